//! Why a run exists. It is part of a journal's first line, so these types are a stored format.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::clock::Time;
use crate::config::Upkeep;
use crate::id::Digest;
use crate::mailbox::Routine;
use crate::name::Name;
use crate::outside::Mark;

/// Files as a run saw them, by their path from the home.
pub type Seen = BTreeMap<Utf8PathBuf, Digest>;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub enum Purpose {
    /// Someone asked for the work.
    Requested,
    /// Someone asked for the work, in a conversation that has to be summed up first.
    ClosesConversation,
    /// A heartbeat began the thread. A child run has no context of its own.
    Heartbeat(Option<HeartbeatContext>),
    /// This job began the thread.
    Job(Name),
    /// The thread is a step of this project.
    Project(Name),
    /// This job began the thread, to look after the agent's memory. Only the first run has the
    /// material.
    Upkeep(Name, Option<UpkeepJob>),
}

/// What a heartbeat knows as it starts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct HeartbeatContext {
    /// How its checklist and its prompt's files looked.
    pub looked: Seen,
    pub told: Vec<Told>,
    /// How many beats in a row have failed, or only repeated themselves.
    pub fruitless: u32,
}

/// Something that an earlier heartbeat told the owner.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Told {
    pub at: Time,
    pub gist: String,
    pub words: Digest,
    /// Every beat since has said it too.
    pub standing: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outside: Option<Mark>,
}

/// The upkeep that a run is for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UpkeepJob {
    /// This is `None` for a task that the owner wrote.
    pub builtin: Option<Upkeep>,
    /// How the files that it covers looked.
    pub material: Seen,
    /// The length and the digest of the text of each note among them. The next run is shown only
    /// what has been added.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub texts: BTreeMap<Utf8PathBuf, (usize, Digest)>,
    /// When it was gathered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gathered_at: Option<Time>,
}

impl Purpose {
    /// The purpose of a run of which only the thread's routine is known.
    pub fn of_routine(routine: Option<Routine>) -> Self {
        match routine {
            None => Self::Requested,
            Some(Routine::Heartbeat) => Self::Heartbeat(None),
            Some(Routine::Job(name)) => Self::Job(name),
            Some(Routine::Project(name)) => Self::Project(name),
        }
    }

    /// The purpose of a persona or a skill that works for this run.
    pub fn for_child(&self) -> Self {
        match self {
            Self::Upkeep(name, _) => Self::Upkeep(name.clone(), None),
            other => Self::of_routine(other.routine()),
        }
    }

    /// The purpose of another agent's run in the thread that this run began. It inherits what the
    /// owner has been told, so that it doesn't say that again.
    pub fn for_handoff(&self) -> Self {
        match self.heartbeat() {
            Some(first) => Self::Heartbeat(Some(HeartbeatContext {
                told: first.told.clone(),
                ..HeartbeatContext::default()
            })),
            None => self.for_child(),
        }
    }

    /// What began the thread, if nobody asked for it.
    pub fn routine(&self) -> Option<Routine> {
        match self {
            Self::Requested | Self::ClosesConversation => None,
            Self::Heartbeat(_) => Some(Routine::Heartbeat),
            Self::Project(name) => Some(Routine::Project(name.clone())),
            Self::Job(name) | Self::Upkeep(name, _) => Some(Routine::Job(name.clone())),
        }
    }

    pub fn is_routine(&self) -> bool {
        self.routine().is_some()
    }

    /// Whether what the run writes must wake no heartbeat and no upkeep.
    pub fn is_quiet(&self) -> bool {
        matches!(self, Self::Heartbeat(_) | Self::Upkeep(..))
    }

    pub fn project(&self) -> Option<&Name> {
        match self {
            Self::Project(name) => Some(name),
            _ => None,
        }
    }

    pub fn heartbeat(&self) -> Option<&HeartbeatContext> {
        match self {
            Self::Heartbeat(context) => context.as_ref(),
            _ => None,
        }
    }

    pub fn upkeep(&self) -> Option<&UpkeepJob> {
        match self {
            Self::Upkeep(_, job) => job.as_ref(),
            _ => None,
        }
    }
}

/// The fields in which a journal stores a purpose.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    #[serde(skip_serializing_if = "Option::is_none")]
    routine: Option<Routine>,
    #[serde(rename = "vigil", skip_serializing_if = "Option::is_none")]
    heartbeat: Option<HeartbeatContext>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_upkeep: bool,
    #[serde(rename = "chore", skip_serializing_if = "Option::is_none")]
    upkeep: Option<UpkeepJob>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    closes: bool,
}

impl From<Stored> for Purpose {
    fn from(stored: Stored) -> Self {
        match stored.routine {
            None if stored.closes => Self::ClosesConversation,
            None => Self::Requested,
            Some(Routine::Heartbeat) => Self::Heartbeat(stored.heartbeat),
            Some(Routine::Project(name)) => Self::Project(name),
            Some(Routine::Job(name)) if stored.is_upkeep => Self::Upkeep(name, stored.upkeep),
            Some(Routine::Job(name)) => Self::Job(name),
        }
    }
}

impl From<Purpose> for Stored {
    fn from(purpose: Purpose) -> Self {
        let plain = Self {
            routine: purpose.routine(),
            ..Self::default()
        };
        match purpose {
            Purpose::Requested | Purpose::Job(_) | Purpose::Project(_) => plain,
            Purpose::ClosesConversation => Self {
                closes: true,
                ..plain
            },
            Purpose::Heartbeat(heartbeat) => Self { heartbeat, ..plain },
            Purpose::Upkeep(_, upkeep) => Self {
                is_upkeep: true,
                upkeep,
                ..plain
            },
        }
    }
}
