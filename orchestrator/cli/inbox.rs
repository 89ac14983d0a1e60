//! `inbox`: reading letters, and putting them away.

use anyhow::{Result, bail};

use super::Went;
use super::out::{self, Out};
use crate::clock;
use crate::mailbox::{Inbox, Item, Letters, Status};
use crate::name::{self, Name};
use crate::problem::Misuse;
use crate::team::Team;
use crate::text::count;

pub fn run(team: &Team, name: &Name, ack: bool, out: Out) -> Result<Went> {
    let inbox = Inbox::of(&team.home, name);
    if team.agent(name).is_some() && ack {
        bail!(Misuse(format!(
            "the letters in the inbox of {name} are its work; to withdraw one, use `orchestrator \
             cancel ID`"
        )));
    } else if team.agent(name).is_none() && !name.is_owner() && !inbox.folder.exists() {
        let inboxes = Inbox::all(&team.home)?;
        let agents = team.agents.iter().map(|agent| agent.name.as_str());
        bail!(Misuse(name::unknown(
            "inbox",
            name.as_str(),
            inboxes
                .iter()
                .map(|inbox| inbox.name.as_str())
                .chain(agents)
        )));
    }
    let letters = Letters::of(inbox)?;
    out.report(&letters.items, |items| match items.as_slice() {
        [] => format!("The inbox of {name} is empty."),
        items => items
            .iter()
            .map(|item| words(team, item))
            .collect::<Vec<_>>()
            .join("\n\n"),
    })?;
    if ack && out::was_heard() {
        out.aside(&format!(
            "Archived {}.",
            count(letters.archive()?, "letter")
        ));
    }
    Ok(Went::Fine)
}

fn words(team: &Team, item: &Item) -> String {
    let Some(letter) = &item.letter else {
        return format!(
            "── {} can't be read: {}",
            item.path,
            item.problem.as_deref().unwrap_or_default()
        );
    };
    let failed = if letter.status == Some(Status::Failed) {
        "failed "
    } else {
        ""
    };
    let details = [
        Some(format!("{failed}{} from {}", letter.kind, letter.from)),
        letter
            .created_at
            .map(|time| clock::shown(time, team.settings.timezone)),
        letter
            .schedule
            .as_ref()
            .map(|slot| slot.routine.to_string()),
        letter.cost_usd.map(|cost| cost.to_string()),
        Some(
            letter
                .thread
                .map_or_else(|| item.path.clone(), |thread| format!("thread {thread}")),
        ),
    ];
    format!(
        "── {}\n{}",
        details
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" · "),
        letter.body
    )
}
