//! A run's first message: what the letter is, the time, and its text.

use anyhow::Result;

use super::{skill, upkeep};
use crate::clock;
use crate::home::{BOOTSTRAP, HEARTBEAT, SYNTHESIS};
use crate::journal::Told;
use crate::mailbox::{Kind, Letter, Method, Routine, Status};
use crate::memory::conversation::Messages;
use crate::schedule::checklist;
use crate::schedule::upkeep::Material;
use crate::skills::reading::{Found, Reading};
use crate::team::{Agent, Team};
use crate::{skills, text};

/// The most of its synthesis that a heartbeat is shown, in bytes.
const SYNTHESIS_SHOWN: usize = 4 << 10;

/// What goes with a letter's own text.
#[derive(Default)]
pub struct Background {
    pub told: Vec<Told>,
    pub material: Option<Material>,
    pub messages: Messages,
}

pub fn of(
    team: &Team,
    agent: &Agent,
    letter: &Letter,
    Background {
        told,
        material,
        messages,
    }: &Background,
) -> Result<String> {
    let zone = team.settings.timezone;
    let mut body = letter.body.clone();
    let from = if team.settings.is_owner(&letter.from) {
        "the owner"
    } else {
        letter.from.as_str()
    };
    let heading = match (
        letter.summons().map(|slot| (&slot.routine, slot.due)),
        letter.kind,
    ) {
        (Some((Routine::Heartbeat, _)), _) => {
            // As it is now, since the letter may have waited.
            body = text::enclosed(
                HEARTBEAT,
                &checklist::read(team, agent)?.unwrap_or_default(),
            );
            body.extend(
                upkeep::attached(team, &agent.memory_file(SYNTHESIS), SYNTHESIS_SHOWN)
                    .map(|file| format!("\n\n{file}")),
            );
            body.extend(
                Reading::of(team, agent)?.map(|reading| match &reading.found {
                    Found::Facts(facts) => format!("\n\n{}", skill::shown(&reading.skill, facts)),
                    Found::Failure(cause) => {
                        format!("\n\nYour probe failed, and the owner has been told: {cause}")
                    }
                }),
            );
            if !told.is_empty() {
                body += "\n\nYour recent heartbeats told the owner this. Raise it again only if \
                         it has changed or come back:";
                body.extend(
                    told.iter()
                        .map(|told| format!("\n- {}: {}", clock::shown(told.at, zone), told.gist)),
                );
            }
            "Your heartbeat: nobody has asked for anything. Work through your checklist. If \
             something needs the owner, your reply goes to them. If not, reply HEARTBEAT_OK alone, \
             and never put it beside news. Prefer `read` and `ls`: after a command or a fetch, the \
             next beat can't be skipped."
                .into()
        }
        (Some((Routine::Job(name), due)), _) => format!(
            "The scheduled job `{name}`{}. This is no new request: it is scheduled already, so \
             just do it. Your reply goes to the owner; reply NO_REPLY if they need not know.",
            due.map(|due| format!(", due {}", clock::shown(due, zone)))
                .unwrap_or_default()
        ),
        (None, Kind::Request) if team.settings.is_channel(&letter.from) => {
            "A chat message from the owner. They will see your reply as plain text, so keep it \
             short and use no Markdown."
                .into()
        }
        (None, Kind::Request) => format!("A request from {from}."),
        (None, Kind::Notice) => {
            format!("A notice from {from}. Act on it if need be; your reply goes to nobody.")
        }
        (None, Kind::Result) => format!(
            "A {}result from {from} that you were not waiting for. Your reply goes to the owner; \
             reply NO_REPLY if they need not know.",
            if letter.status == Some(Status::Failed) {
                "failed "
            } else {
                ""
            }
        ),
    };
    let now = clock::in_words(zone);
    let mut parts = vec![format!("{heading} It is {now}.")];
    if let Some(script) = letter.conversation.as_ref().and_then(|_| agent.bootstrap()) {
        parts.push(format!(
            "This is your first conversation, so follow this script. The owner approves each \
             change to your identity files and to shared/global/USER.md. When all is done, call \
             `write` on BOOTSTRAP.md with empty content, which removes it.\n{}",
            text::enclosed(BOOTSTRAP, &script)
        ));
    }
    parts.extend(
        messages
            .shown()
            .map(|messages| format!("The conversation so far:\n\n{messages}\n\nThe new message:")),
    );
    parts.push(body);
    if let Some(Method::Skill(name)) = &letter.method {
        parts.extend(skills::find(team, agent, name).map(skills::instructions));
    }
    parts.extend(
        material
            .as_ref()
            .map(|material| upkeep::of(team, agent, material))
            .transpose()?,
    );
    Ok(team.settings.secrets.mask(parts.join("\n\n").trim_end()))
}
