//! Reading the owner's mail and calendars for a skill. Nothing here can change them.

mod caldav;
mod calendar;
mod imap;
mod mail;
mod recurrence;
pub mod told;
mod zones;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::config::{Account, AccountKind};
use crate::fetch;
use crate::id::{Digest, Id};
use crate::stop::Stop;
use crate::team::{Agent, Facts, Team};

/// What an agent's accounts hold for it.
#[derive(Default)]
pub struct Gathered {
    pub facts: Facts,
    /// An id for each message and event that is there, whether or not it is among the facts.
    pub items: Vec<Id>,
}

/// What one account holds.
struct Found {
    facts: Value,
    items: Vec<Id>,
}

/// Reads each of these kinds of account that the agent is lent. Mail whose id is in `told` is left out.
/// One account that fails is an error, so that no silence passes for good news.
pub fn gather(
    team: &Team,
    agent: &Agent,
    kinds: &[AccountKind],
    told: &[Id],
    stop: &Stop,
) -> Result<Gathered> {
    let mut gathered = Gathered::default();
    for kind in kinds {
        let mut by_name = Facts::new();
        for account in team.settings.accounts_of(&agent.name, *kind) {
            let found = read(team, account, told, stop);
            let found = found.with_context(|| format!("can't read [{kind}.{}]", account.name))?;
            by_name.insert(account.name.to_string(), found.facts);
            gathered.items.extend(found.items);
        }
        if !by_name.is_empty() {
            gathered.facts.insert(kind.to_string(), json!(by_name));
        }
    }
    Ok(gathered)
}

fn read(team: &Team, account: &Account, told: &[Id], stop: &Stop) -> Result<Found> {
    let settings = &team.settings;
    let url = account.url(&settings.keys).map_err(anyhow::Error::msg)?;
    let limit = settings.limits.fetch_time;
    match account.kind {
        AccountKind::Mail => {
            let unread = stop.wait_for(fetch::within(
                limit,
                imap::unread(settings, account, &url, told),
            ))??;
            Ok(mail::summarise(settings, unread))
        }
        AccountKind::Calendars => {
            let window = calendar::Window::of(settings.timezone, account.days);
            let files = stop.wait_for(caldav::download(settings, account, url, &window))??;
            calendar::summarise(settings, account, &files, &window, stop)
        }
    }
}

/// The id of something in an account, which is the same whenever it is found again.
fn item_id(account: &Account, key: impl std::fmt::Display) -> Id {
    Digest::of(format!("{}/{}/{key}", account.kind, account.name)).id()
}
