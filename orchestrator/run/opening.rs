//! A run's first message: what the letter is, the time, and its text.

use anyhow::Result;

use crate::clock;
use crate::home::HEARTBEAT;
use crate::journal::Told;
use crate::mailbox::{Kind, Letter, Routine, Status};
use crate::schedule::checklist;
use crate::team::{Agent, Team};
use crate::text;

pub fn of(team: &Team, agent: &Agent, letter: &Letter, told: &[Told]) -> Result<String> {
    let (zone, mut body) = (team.settings.timezone, letter.body.clone());
    let from = if letter.from.is_owner() { "the owner" } else { letter.from.as_str() };
    let heading = match (letter.summons().map(|slot| (&slot.routine, slot.due)), letter.kind) {
        (Some((Routine::Heartbeat, _)), _) => {
            // As it is now, since the letter may have waited.
            body = text::enclosed(HEARTBEAT, &checklist::read(team, agent)?.unwrap_or_default());
            if !told.is_empty() {
                body += "\n\nYour recent heartbeats told the owner this. Raise it again only if it has changed or come back:";
                body.extend(told.iter().map(|told| format!("\n- {}: {}", clock::shown(told.at, zone), told.gist)));
            }
            "Your heartbeat: nobody has asked for anything. Work through your checklist. If something needs the owner, your \
             reply goes to them. If not, reply HEARTBEAT_OK alone, and never put it beside news. Prefer `read` and `ls`: \
             after a command or a fetch, the next beat can't be skipped."
                .into()
        }
        (Some((Routine::Job(name), due)), _) => format!(
            "The scheduled job `{name}`{}. This is no new request: it is scheduled already, so just do it. Your reply goes to the \
             owner; reply NO_REPLY if they need not know.",
            due.map(|due| format!(", due {}", clock::shown(due, zone))).unwrap_or_default()
        ),
        (None, Kind::Request) => format!("A request from {from}."),
        (None, Kind::Notice) => format!("A notice from {from}. Act on it if need be; your reply goes to nobody."),
        (None, Kind::Result) => format!(
            "A {}result from {from} that you were not waiting for. Your reply goes to the owner; reply NO_REPLY if they need not know.",
            if letter.status == Some(Status::Failed) { "failed " } else { "" }
        ),
    };
    let now = clock::now().with_timezone(&zone).format("%A %Y-%m-%d %H:%M %Z");
    Ok(format!("{heading} It is {now}.\n\n{body}"))
}
