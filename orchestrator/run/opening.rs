//! A run's first message: what the letter is, the time, and its text.

use anyhow::Result;

use super::{earlier, repo, situation, skill, upkeep};
use crate::clock::{self, Time};
use crate::home::{BOOTSTRAP, HEARTBEAT, SYNTHESIS};
use crate::journal::Told;
use crate::mailbox::{Kind, Letter, Method, Routine, Status};
use crate::memory::conversation::Messages;
use crate::name::Name;
use crate::projects::BLOCKED;
use crate::report::exchange::Exchange;
use crate::schedule::checklist;
use crate::schedule::upkeep::Material;
use crate::skills::reading::{Found, Reading};
use crate::team::{Agent, Team};
use crate::{skills, text};

/// The most of its synthesis that a heartbeat is shown, in bytes.
const SYNTHESIS_SHOWN: usize = 4 << 10;

const HEARTBEAT_HEADING: &str = "Your heartbeat: nobody has asked for anything. Work through your \
                                 checklist. If something needs the owner, your reply goes to them. \
                                 If not, reply HEARTBEAT_OK alone, and never put it beside news. \
                                 Prefer `read` and `ls`: after a command or a fetch, the next beat \
                                 can't be skipped.";
const CHAT_HEADING: &str = "A chat message from the owner, who reads your reply on a phone. Keep \
                            it short. Bold, lists, links and code are shown well, and tables are \
                            not.";
const GROUP: &str = "This was asked in a group chat, where other people read the answer. So your \
                     memory and what you know of the owner are withheld. Say nothing private, and \
                     if you need those, ask the owner to write to you directly.";
/// The most bytes of a request, and of its result, that go with a reminder.
const LARGEST_RECALLED: usize = 16 << 10;

/// What goes with a letter's own text.
#[derive(Default)]
pub struct Background {
    pub told: Vec<Told>,
    pub material: Option<Material>,
    pub messages: Messages,
}

pub fn of(team: &Team, agent: &Agent, letter: &Letter, background: &Background) -> Result<String> {
    let (heading, body) = match letter.summons() {
        Some(slot) => match &slot.routine {
            Routine::Heartbeat => {
                let body = heartbeat_body(team, agent, &background.told)?;
                (HEARTBEAT_HEADING.into(), body)
            }
            Routine::Job(name) => (job_heading(team, name, slot.due), letter.body.clone()),
            Routine::Project(name) => (project_heading(name), letter.body.clone()),
        },
        None => (letter_heading(team, letter), letter.body.clone()),
    };
    let now = clock::in_words(team.settings.timezone);
    let mut parts = vec![format!("{heading} It is {now}.")];
    if letter.group {
        parts.push(GROUP.into());
    } else if letter.conversation.is_some()
        && let Some(script) = agent.bootstrap()
    {
        parts.push(format!(
            "This is your first conversation, so follow this script. The owner approves each \
             change to your identity files and to shared/global/USER.md. When all is done, call \
             `write` on BOOTSTRAP.md with empty content, which removes it.\n{}",
            text::enclosed(BOOTSTRAP, &script)
        ));
    }
    let mut before = Vec::new();
    if let Some(messages) = background.messages.shown(team.settings.timezone) {
        before.push(format!("The conversation so far:\n\n{messages}"));
    }
    if letter.is_talk(&team.settings) {
        before.extend(situation::of(team, agent, letter)?);
    }
    if !before.is_empty() {
        parts.extend(before);
        parts.push("The new message:".into());
    }
    parts.push(body);
    parts.extend(recalled_for_reminder(team, letter));
    parts.extend(letter.repo.iter().map(|it| repo::briefing(agent, it)));
    parts.extend(earlier::account(team, letter)?);
    if let Some(Method::Skill(name)) = &letter.method
        && let Ok(skill) = skills::find(team, agent, name)
    {
        parts.push(skills::instructions(skill));
    }
    if let Some(material) = &background.material {
        parts.push(upkeep::of(team, agent, material)?);
    }
    Ok(team.settings.secrets.mask(parts.join("\n\n").trim_end()))
}

/// The heading of a letter that the schedule didn't send.
fn letter_heading(team: &Team, letter: &Letter) -> String {
    let from = if team.settings.is_owner(&letter.from) {
        "the owner"
    } else {
        letter.from.as_str()
    };
    match letter.kind {
        Kind::Request if team.settings.is_channel(&letter.from) => CHAT_HEADING.into(),
        Kind::Request => format!("A request from {from}."),
        Kind::Notice if letter.is_reminder() => {
            let setter = if letter.from == letter.to {
                "you"
            } else {
                from
            };
            let set = letter.created_at.unwrap_or_else(clock::now);
            format!(
                "A reminder that {setter} set on {}, and whose time has come. Do what it says. \
                 Your reply goes to the owner; reply NO_REPLY if they need not know.",
                clock::dated(set, team.settings.timezone)
            )
        }
        Kind::Notice => {
            format!("A notice from {from}. Act on it if need be; your reply goes to nobody.")
        }
        Kind::Result => {
            let failed = match letter.status {
                Some(Status::Failed) => "failed ",
                Some(Status::Ok) | None => "",
            };
            format!(
                "A {failed}result from {from} that you were not waiting for. Your reply goes to \
                 the owner; reply NO_REPLY if they need not know."
            )
        }
    }
}

/// The request that began a reminder's thread, with its answer, if this host has it.
pub(super) fn origin_of_reminder(team: &Team, letter: &Letter) -> Option<Exchange> {
    let thread = letter.thread.filter(|_| letter.is_reminder())?;
    Exchange::begun(team, thread).ok()?
}

/// That request and its result, as the model is shown them.
fn recalled_for_reminder(team: &Team, letter: &Letter) -> Option<String> {
    let first = origin_of_reminder(team, letter)?;
    let recalled = |text: &str| situation::shortened(text, LARGEST_RECALLED);
    let result = first.answer.as_deref().unwrap_or("None yet.");
    Some(format!(
        "It came of this earlier work of {}, which is not to be done again.\n\nThe request: \
         {}\n\nThe result: {}",
        first.letter.to,
        recalled(&first.letter.body),
        recalled(result)
    ))
}

fn job_heading(team: &Team, name: &Name, due: Option<Time>) -> String {
    let due = match due {
        Some(due) => format!(", due {}", clock::shown(due, team.settings.timezone)),
        None => String::new(),
    };
    let reply = if team.settings.job_delivers(name) {
        "Your reply goes to the owner; reply NO_REPLY if they need not know."
    } else {
        "Your reply goes to nobody."
    };
    format!(
        "The scheduled job `{name}`{due}. This is no new request: it is scheduled already, so just \
         do it. {reply}"
    )
}

fn project_heading(name: &Name) -> String {
    format!(
        "One step of the project `{name}`, which the owner has set. Do this step and no later \
         one: each has a run of its own, and the runtime ticks it off. Keep what you make in \
         work/. Your reply is the step's outcome, from which the next step and the owner go on, \
         so say what you did and where it is. If the step can't be done, begin your reply with \
         {BLOCKED} and say why: the project then waits for the owner."
    )
}

/// The checklist is read now, and not taken from the letter, since the letter may have waited.
fn heartbeat_body(team: &Team, agent: &Agent, told: &[Told]) -> Result<String> {
    let checklist = checklist::read(team, agent)?.unwrap_or_default();
    let mut parts = vec![text::enclosed(HEARTBEAT, &checklist)];
    let synthesis = agent.memory_file(SYNTHESIS);
    parts.extend(upkeep::attached(team, &synthesis, SYNTHESIS_SHOWN));
    if let Some(reading) = Reading::of(team, agent)? {
        parts.push(match &reading.found {
            Found::Facts(facts) => skill::shown(&reading.skill, facts),
            Found::Failure(cause) => {
                format!("Your probe failed, and the owner has been told: {cause}")
            }
        });
    }
    if !told.is_empty() {
        let mut list = String::from(
            "Your recent heartbeats told the owner this. Raise it again only if it has changed or \
             come back:",
        );
        for Told { at, gist, .. } in told {
            list += &format!("\n- {}: {gist}", clock::shown(*at, team.settings.timezone));
        }
        parts.push(list);
    }
    Ok(parts.join("\n\n"))
}
