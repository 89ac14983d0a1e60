//! The reminders that wait, as the owner and the agents see them.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::find;
use crate::clock::{self, Time};
use crate::home::Home;
use crate::id::Id;
use crate::mailbox::Reminder;
use crate::name::Name;
use crate::outside::Mark;
use crate::problem::Misuse;
use crate::team::{Agent, Team};
use crate::text;

/// A reminder may be this late before it is a problem, since cron's ticks are some way apart.
const TOLERATED_LATENESS: Duration = Duration::from_mins(15);

#[derive(Serialize)]
pub struct Listed {
    pub id: Id,
    pub at: Time,
    pub from: Name,
    pub to: Name,
    pub text: String,
    pub thread: Option<Id>,
    #[serde(skip)]
    pub outside: Option<Mark>,
    #[serde(skip)]
    group: bool,
}

impl Listed {
    /// The next one is first. One that can't be read is left out, and is still delivered.
    pub fn all(home: &Home) -> Result<Vec<Self>> {
        let all = Reminder::all(home)?;
        Ok(all.iter().filter_map(|it| Self::of(it).ok()).collect())
    }

    pub fn of(reminder: &Reminder) -> Result<Self> {
        let letter = reminder.letter()?;
        let text = letter.body.strip_prefix(Reminder::LABEL);
        Ok(Self {
            id: reminder.id,
            at: reminder.at,
            text: text.unwrap_or(&letter.body).into(),
            from: letter.from,
            to: letter.to,
            thread: letter.thread,
            outside: letter.outside,
            group: letter.group,
        })
    }

    /// Whether an agent has set it, or will get it.
    pub fn concerns(&self, agent: &Name) -> bool {
        self.from == *agent || self.to == *agent
    }

    /// An agent that works for a group chat is shown only what was set in one.
    pub fn is_shown_to(&self, agent: &Agent) -> bool {
        self.concerns(&agent.name) && (self.group || !agent.is_overheard)
    }

    pub fn line(&self, team: &Team) -> String {
        let Self { id, from, .. } = self;
        let at = clock::dated(self.at, team.settings.timezone);
        let to = if self.to.is_owner() {
            "the owner"
        } else {
            self.to.as_str()
        };
        let text = text::gist(&self.text, 200);
        format!("{id}  {at}, from {from} to {to}: {text}")
    }
}

/// The reminder with this id or ending.
pub fn find(home: &Home, typed: &str) -> Result<Reminder> {
    let all = Reminder::all(home)?;
    let id = find::by_ending(typed.trim(), all.iter().map(|reminder| reminder.id))?;
    let found = all.into_iter().find(|reminder| Some(reminder.id) == id);
    Ok(found.ok_or_else(|| gone(typed))?)
}

pub fn gone(typed: &str) -> Misuse {
    Misuse(format!(
        "no reminder `{}` waits; it may have come, or been cancelled",
        text::gist(typed, 60)
    ))
}

/// The problem of a reminder that nothing has delivered.
pub fn overdue(home: &Home) -> Result<Option<String>> {
    let next = Reminder::all(home)?.into_iter().next();
    let lateness = next.map(|reminder| clock::since(reminder.at));
    Ok(lateness
        .filter(|late| *late > TOLERATED_LATENESS)
        .map(|late| {
            format!(
                "a reminder is {} overdue. Run `orchestrator tick --all`, or start `serve`",
                clock::roughly(late)
            )
        }))
}
