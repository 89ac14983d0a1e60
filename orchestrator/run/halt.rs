//! How a step tells the run's loop that it can't go on.

use crate::journal::{Ending, FailureKind, Wait};

/// The outcome of one step. Ending and waiting are on the error side, so that `?` leads from any
/// depth back to the loop.
pub(super) type Step = Result<(), Halt>;

pub(super) enum Halt {
    End(Ending),
    Wait(Wait),
    /// Something on this machine has failed, such as the disk.
    Broken(anyhow::Error),
}

impl Halt {
    pub fn failed(kind: FailureKind, cause: impl Into<String>) -> Self {
        Self::End(Ending::failed(kind, cause))
    }
}

impl<E: Into<anyhow::Error>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Broken(error.into())
    }
}
