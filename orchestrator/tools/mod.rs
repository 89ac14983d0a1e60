//! What an agent can do. Every call passes `gate`, and every path `bounds`.
//!
//! A tool changes nothing itself. It stages its effects, and they take place when the run has
//! journalled them. What can't be staged, such as a command, it hands to the run as an errand.

mod arguments;
mod bounds;
mod broadcast;
mod cell;
mod command;
mod edit;
mod errand;
mod exec;
mod files;
mod gate;
mod handoff;
mod letters;
mod ls;
mod mcp;
mod memory_search;
mod mistake;
mod notify;
mod persona;
mod probe;
mod propose;
mod read;
mod remember;
mod report;
mod roundtable;
mod service;
mod skill;
mod spec;
mod web_fetch;
mod write;

use std::cell::RefCell;
use std::time::Duration;

use chrono::TimeDelta;

pub use bounds::real;
pub use cell::workshop;
pub use errand::Errand;
pub use gate::{call, levels, offered};
pub use persona::hand_back;
pub use probe::measure;
pub use roundtable::table;
use spec::BuiltIn;

use crate::approvals::{Approval, LARGEST_SUMMARY};
use crate::budget::Budget;
use crate::id::{Digest, Id};
use crate::journal::{Answer, Seen, State, Table};
use crate::mailbox::{Posted, Routine};
use crate::model::Outcome;
use crate::stop::Stop;
use crate::store::V1;
use crate::team::{Agent, Persona, Skill, Team};
use crate::{clock, text};

/// The most that one call gives back to the model, in bytes.
const LARGEST_OUTPUT: usize = 48_000;
const SHOWN_OF_END: usize = 8_000;

const TOO_LARGE_TO_SHOW: &str =
    "Refused: that needs the owner's approval, and at over 256 KiB is too large to show them.";

/// The call that is being answered.
pub struct Context<'a> {
    pub team: &'a Team,
    pub agent: &'a Agent,
    pub run: &'a State,
    pub call: usize,
    pub budget: &'a Budget,
    pub stop: &'a Stop,
    /// The digest of the deed that the owner approved for this call.
    pub approved: Option<Digest>,
    /// What it has looked at on a heartbeat's behalf.
    pub looked: RefCell<Seen>,
}

pub enum Action<'a> {
    Done(Answer),
    /// Send this request. Its result is the answer.
    Await(Posted),
    /// Run this child. Its output is the answer.
    Delegate(Assignment<'a>),
    /// Wait for the owner, and then call again.
    Ask(Approval),
    /// Do this outside. Its outcome is the answer.
    Perform(Errand),
}

pub struct Assignment<'a> {
    pub hand: Hand<'a>,
    /// With the attached files.
    pub task: String,
    pub save_to: Option<String>,
}

/// Who works in an agent's place.
pub enum Hand<'a> {
    /// With the folder that Claude Code is to work in.
    Persona(&'a Persona, Option<String>),
    Skill(&'a Skill),
    Roundtable(Table),
}

/// Says who must react.
pub enum Error {
    /// The model reads it, and may try something else.
    Model(String),
    /// The same, but the agent tried what it may not.
    Refused(String),
    /// The machine is at fault, and the run waits until it is mended.
    Machine(anyhow::Error),
}

/// Makes an answer of something long. Secrets are masked, what is over the cap is saved, and the
/// model is told how to read on.
pub fn capped(context: &Context<'_>, outcome: Outcome) -> anyhow::Result<Answer> {
    let outcome = Outcome {
        text: context.team.settings.secrets.mask(outcome.text),
        ..outcome
    };
    if outcome.text.len() <= LARGEST_OUTPUT {
        return Ok(outcome.into());
    }
    let path = format!("work/overflow/{}.md", context.id_for("overflow"));
    let saved = files::save(context, &path, &outcome.text);
    let (mut answer, rest) = match saved {
        Ok(answer) => (
            answer,
            format!("All of it is in {path}: `read` that for the rest"),
        ),
        Err(error) => (
            error.into_answer()?,
            "The rest could not be saved: ask for less at a time".into(),
        ),
    };
    // A command's last lines are often the ones that matter.
    let head = text::head(&outcome.text, LARGEST_OUTPUT - SHOWN_OF_END);
    let tail = text::tail(&outcome.text, SHOWN_OF_END);
    let text = format!(
        "{head}\n\n[Cut here, to {LARGEST_OUTPUT} of {} bytes. {rest}.]\n\n{tail}",
        outcome.text.len()
    );
    answer.outcome = Outcome { text, ..outcome };
    Ok(answer)
}

impl Context<'_> {
    fn approval(&self, tool: &str, summary: String) -> Result<Approval, Error> {
        if summary.len() > LARGEST_SUMMARY {
            return Err(TOO_LARGE_TO_SHOW.into());
        }
        let settings = &self.team.settings;
        let now = clock::now();
        let wait = TimeDelta::from_std(
            settings
                .limits
                .approval_wait
                .min(Duration::from_hours(24 * 36_500)),
        )
        .unwrap_or_default();
        Ok(Approval {
            v: V1,
            id: self.id_for("approval"),
            agent: self.agent.name.clone(),
            tool: tool.to_owned(),
            summary: settings.secrets.mask(summary),
            thread: self.run.start.thread,
            asked_at: now,
            expires_at: now + wait,
            host: None,
            proposal: None,
        })
    }

    fn serves_heartbeat(&self) -> bool {
        self.run.start.purpose.routine() == Some(Routine::Heartbeat)
    }

    /// The id of something that this call makes.
    pub fn id_for(&self, thing: &str) -> Id {
        self.run.id_for(format_args!("{}/{thing}", self.call))
    }
}

impl Action<'_> {
    fn said(text: impl Into<String>) -> Self {
        Self::Done(Outcome::ok(text).into())
    }
}

impl Error {
    fn into_answer(self) -> anyhow::Result<Answer> {
        match self {
            Self::Model(text) => Ok(Outcome::error(text).into()),
            Self::Refused(why) => Ok(Answer {
                is_refusal: true,
                ..Outcome::error(format!("Refused: {why}")).into()
            }),
            Self::Machine(error) => Err(error),
        }
    }
}

impl From<String> for Error {
    fn from(text: String) -> Self {
        Self::Model(text)
    }
}

impl From<&str> for Error {
    fn from(text: &str) -> Self {
        Self::Model(text.into())
    }
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        Self::Machine(error)
    }
}
