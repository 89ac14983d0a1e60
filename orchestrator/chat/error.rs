//! The ways in which a chat service fails, sorted by what should happen next.

use std::time::Duration;

use crate::problem::explain;
use crate::{http, text};

const LONGEST_CAUSE: usize = 300;

#[derive(Debug)]
pub struct ChatError {
    pub cause: String,
    pub kind: ErrorKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The same call may work next time.
    Transient,
    /// The service wants a pause, and may have said how long.
    Busy(Option<Duration>),
    /// Nothing will work until the owner mends the set-up.
    Misconfigured,
    /// This message will never get through.
    Permanent,
}

impl ErrorKind {
    pub fn because(self, cause: impl AsRef<str>) -> ChatError {
        ChatError {
            cause: text::gist(cause.as_ref(), LONGEST_CAUSE),
            kind: self,
        }
    }
}

impl From<anyhow::Error> for ChatError {
    fn from(error: anyhow::Error) -> Self {
        ErrorKind::Transient.because(explain(&error))
    }
}

impl From<reqwest::Error> for ChatError {
    fn from(error: reqwest::Error) -> Self {
        // The URL may hold a token or a ticket.
        ErrorKind::Transient.because(http::root_cause(&error.without_url()))
    }
}
