//! Who applies a verb.

use crate::id::Id;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    CommandLine,
    /// A line in the terminal's chat, the page's, or a chat service. A form of the page that must act
    /// only once counts as one.
    Chat {
        /// It is the same when the line is delivered again, and its time is when it was written.
        message: Id,
    },
    /// The page's other forms, or the HTTP API.
    Web,
    /// Another model. It may look and stop work, but not decide what only the owner may.
    McpClient,
}

impl Caller {
    pub(super) fn message(self) -> Option<Id> {
        match self {
            Self::Chat { message } => Some(message),
            Self::CommandLine | Self::Web | Self::McpClient => None,
        }
    }
}
