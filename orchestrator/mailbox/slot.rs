//! What the schedule has sent a letter for. These types are a stored format.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::clock::Time;
use crate::id::Id;
use crate::name::Name;

/// One occasion of a job or a heartbeat.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slot {
    pub routine: Routine,
    /// This is `None` if the owner asked for the run.
    pub due: Option<Time>,
    /// The routine's last run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub follows: Option<Id>,
}

/// Work that nobody asks for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Routine {
    Heartbeat,
    Job(Name),
    Project(Name),
}

impl fmt::Display for Routine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Heartbeat => f.write_str("heartbeat"),
            Self::Job(name) => write!(f, "job {name}"),
            Self::Project(name) => write!(f, "project {name}"),
        }
    }
}
