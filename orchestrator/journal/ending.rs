//! How a run ends. These types are a stored format.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::mailbox::Status;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Done(String),
    /// A skill has nothing to tell, for this reason.
    Silent(String),
    Failed {
        #[serde(rename = "why")]
        kind: FailureKind,
        /// What went wrong, in words for the owner.
        cause: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    Cancelled,
    /// The run would not have ended by itself: too many steps, repeats or crashes.
    Runaway,
    /// Its prompt doesn't fit the model's context.
    TooLong,
    Other,
}

/// The body of the result.
impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Done(text) => f.write_str(text),
            Self::Silent(reason) => write!(f, "Nothing to tell: {}.", reason.trim_end_matches('.')),
            Self::Failed { cause, .. } => {
                write!(f, "{}{}.", Self::NOT_DONE, cause.trim_end_matches('.'))
            }
        }
    }
}

impl Ending {
    /// How the result of a failed request begins.
    pub const NOT_DONE: &str = "The request was not done: ";

    pub fn failed(kind: FailureKind, cause: impl Into<String>) -> Self {
        Self::Failed {
            kind,
            cause: cause.into(),
        }
    }

    pub fn status(&self) -> Status {
        match self {
            Self::Done(_) | Self::Silent(_) => Status::Ok,
            Self::Failed { .. } => Status::Failed,
        }
    }

    pub fn is_cancelled(&self) -> bool {
        matches!(
            self,
            Self::Failed {
                kind: FailureKind::Cancelled,
                ..
            }
        )
    }

    /// Whether it counts as a failure. What the owner cancelled does not.
    pub fn is_failure(&self) -> bool {
        self.status() == Status::Failed && !self.is_cancelled()
    }
}
