//! Reading the owner's mail and calendars for a skill. Nothing here can change them.

mod caldav;
mod calendar;
mod imap;
mod mail;
mod occurrence;
mod recurrence;
pub mod told;
mod zones;

use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use regex_lite::Regex;
use serde_json::{Value, json};

use occurrence::Window;
use told::Told;

use crate::config::{Account, AccountKind, Settings};
use crate::id::{Digest, Id};
use crate::stop::Stop;
use crate::team::{Agent, Facts, Team};
use crate::{clock, fetch, text};

/// This is in characters.
const LONGEST_FAULT: usize = 400;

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

/// Reads each of these kinds of account that the agent is lent. Mail whose id is in `told` is left
/// out. An account that can't be read is news each day, so that no silence passes for good news. If
/// none can, that is an error.
pub fn gather(
    team: &Team,
    agent: &Agent,
    kinds: &[AccountKind],
    told: &Told,
    stop: &Stop,
) -> Result<Gathered> {
    let accounts = kinds
        .iter()
        .flat_map(|kind| team.settings.accounts_of(&agent.name, *kind));
    let mut gathered = Gathered::default();
    let mut faults = Vec::new();
    let mut has_read_any = false;
    for account in accounts {
        let Account { kind, name, .. } = account;
        let found = read(team, account, told, stop);
        has_read_any |= found.is_ok();
        let found = found.unwrap_or_else(|error| {
            let fault = team
                .settings
                .secrets
                .mask(format!("can't read [{kind}.{name}]: {error:#}"));
            faults.push(fault.clone());
            Found {
                facts: json!({"error": text::gist(&fault, LONGEST_FAULT)}),
                items: vec![item_id(account, clock::today(team.settings.timezone))],
            }
        });
        let of_its_kind = gathered.facts.entry(kind.to_string()).or_insert(json!({}));
        of_its_kind[name.as_str()] = found.facts;
        gathered.items.extend(found.items);
    }
    ensure!(has_read_any || faults.is_empty(), faults.join("; "));
    Ok(gathered)
}

fn read(team: &Team, account: &Account, told: &Told, stop: &Stop) -> Result<Found> {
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
            let window = Window::of(settings.timezone, account.days);
            let files = match stop.wait_for(caldav::download(settings, account, url, &window))? {
                // No mask knows which part of a path is the secret.
                Err(error) if account.has_private_address() => {
                    bail!(without_paths(&format!("{error:#}")))
                }
                files => files?,
            };
            calendar::summarise(settings, account, &files, &window, told, stop)
        }
    }
}

/// A text whose addresses name only their servers.
fn without_paths(text: &str) -> String {
    static ADDRESS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(://[^/?\s>]*)[^\s>]*").expect("the pattern is valid"));
    ADDRESS.replace_all(text, "$1").into()
}

/// The start of a text, in at most `width` characters. Secrets are masked before the cut, which
/// could leave a part of one that no mask matches.
fn masked_gist(settings: &Settings, text: &str, width: usize) -> String {
    text::gist(&settings.secrets.mask(text), width)
}

/// The id of something in an account, which is the same whenever it is found again.
fn item_id(account: &Account, key: impl std::fmt::Display) -> Id {
    Digest::of(format!("{}/{}/{key}", account.kind, account.name)).id()
}
