//! What an agent can do. Every call goes through `gate`, and every path through `bounds`.
//!
//! A tool changes nothing itself. It stages its effects, and they take place when the run has
//! journalled them. What can't be staged, such as a command, it hands to the run as an errand.
//!
//! A built-in tool is a module with the tool's name, whose `tool()` returns a [`BuiltIn`]. To add
//! one, declare its module here and list it in `config/tool_names.rs`. See `broadcast.rs`.

mod arguments;
mod ask_access;
mod ask_owner;
mod attach;
mod background;
mod bounds;
mod broadcast;
mod chain;
mod change;
mod child;
mod command;
mod confinement;
mod edit;
mod errand;
mod exec;
mod files;
mod forward;
mod gate;
mod handoff;
mod intake;
mod later;
mod letters;
mod lookup;
mod ls;
mod mcp;
mod memory_search;
mod mistake;
mod notify;
mod output;
mod page;
mod persona;
mod probe;
mod propose;
mod read;
mod received;
mod refusals;
mod registry;
mod remember;
mod report;
mod roundtable;
mod service;
mod skill;
mod space;
mod spec;
mod steer;
mod step;
mod web_fetch;
mod web_search;
mod workplace;
mod write;

use std::cell::{Cell, RefCell};

pub use arguments::fitted;
pub use bounds::{is_teams_own, real, real_if_sound};
pub use chain::{must_wait, next_independent};
pub use child::child_answer;
pub use confinement::{confine_to_folder, recorded_places};
pub use errand::Errand;
pub use gate::call;
pub use intake::Intake;
pub use output::capped;
pub use probe::{mark_of_facts, measure};
pub use received::{keep_copy, with_changed_files, with_files};
pub use registry::{
    changes_files, consults, count_alike, levels, offered, offered_in_conversation,
    offered_to_coder, only_records, works_on_a_file,
};
pub use roundtable::table;
pub use space::tell_owner_if_disk_is_low;
use spec::BuiltIn;
pub use step::{next_free_reading, note_if_early};
pub use workplace::{Workplace, real_folder};

use crate::asks::{Ask, LARGEST_SUMMARY};
use crate::budget::Budget;
use crate::content::Content;
use crate::id::{Digest, Id};
use crate::journal::{Answer, Seen, State, Table};
use crate::mailbox::{Posted, Routine};
use crate::model::Outcome;
use crate::stop::Stop;
use crate::team::{Agent, Persona, Skill, Team};

const TOO_LARGE_TO_SHOW: &str =
    "Refused: that needs the owner's approval, and at over 256 KiB is too large to show them.";

/// The call that is being answered.
pub struct Context<'a> {
    pub team: &'a Team,
    pub agent: &'a Agent,
    pub run: &'a State,
    /// The call's position in the model's reply.
    pub call: usize,
    pub budget: &'a Budget,
    pub stop: &'a Stop,
    /// The digest of the summary that the owner was shown, if they or a permission approved this call.
    pub approved: Cell<Option<Digest>>,
    /// The permission that approved this call, if one did.
    pub permission: Cell<Option<Id>>,
    /// What the call is about to show the model, as far as the outside mark goes.
    pub intake: RefCell<Intake>,
    /// The paths that the call has looked at, if it serves a heartbeat.
    pub looked: RefCell<Seen>,
}

/// What the run must do to answer a call.
pub enum Action<'a> {
    Done(Answer),
    /// Send this request. Its result is the answer, and with `forward` the run's result too.
    Await {
        letter: Posted,
        forward: bool,
    },
    /// Run this child. Its output is the answer.
    Delegate(Assignment<'a>),
    /// Wait for the owner. Their answer to a question is the answer, and after an approval the call
    /// is made again.
    Ask(Ask),
    /// Do this outside. Its outcome is the answer.
    Perform(Errand),
}

/// The work of a child run.
pub struct Assignment<'a> {
    pub delegate: Delegate<'a>,
    /// The task, followed by any attached files.
    pub task: Content,
    pub save_to: Option<String>,
}

/// Who works in an agent's place.
pub enum Delegate<'a> {
    Persona(&'a Persona, Workplace),
    Skill(&'a Skill),
    Roundtable(Table),
}

/// Why a call failed. The variant says who must react.
pub enum Error {
    /// The model reads it, and may try something else.
    Model(String),
    /// The agent tried what it may not. The model reads it, and it is filed as a mistake.
    Refused(String),
    /// The agent lacks access that it could not know of. The model reads it, and it is no mistake.
    NoAccess(String),
    /// The machine is at fault, and the run waits until it is mended.
    Machine(anyhow::Error),
}

impl Context<'_> {
    fn approval(&self, tool: &str, summary: String) -> Result<Ask, Error> {
        if summary.len() > LARGEST_SUMMARY {
            return Err(TOO_LARGE_TO_SHOW.into());
        }
        Ok(Ask::new(
            self.team,
            self.id_for("approval"),
            self.run,
            tool,
            summary,
        ))
    }

    fn is_approved(&self) -> bool {
        self.approved.get().is_some()
    }

    /// The context of another call of the same step, for finding out what that would do.
    fn for_call(&self, call: usize) -> Self {
        Self {
            call,
            approved: Cell::default(),
            permission: Cell::default(),
            intake: RefCell::default(),
            looked: RefCell::default(),
            ..*self
        }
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
    /// Answers at once with this text, and stages nothing.
    fn reply(text: impl Into<String>) -> Self {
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
            Self::NoAccess(why) => Ok(Outcome::error(format!("Refused: {why}")).into()),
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
