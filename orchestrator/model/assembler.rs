//! What each wire format provides for reading a reply.

use serde_json::Value;

use super::{Fault, Reply};
use crate::config::ModelId;

/// Puts one provider's events together into a reply.
pub(super) trait Assembler: Send {
    fn add_event(&mut self, event: &Value) -> Result<(), Fault>;

    /// Takes the one JSON object of a server that ignored `stream`.
    fn add_whole_response(&mut self, response: &Value) -> Result<(), Fault>;

    /// Takes `[DONE]`, the closing mark that isn't JSON.
    fn add_done_mark(&mut self) {}

    /// The piece of the reply's text that an event holds, which may be empty.
    fn text_in<'a>(&self, event: &'a Value) -> &'a str;

    fn has_ended(&self) -> bool;

    /// The reply, if the provider said that it is complete.
    fn reply(&mut self, model: &ModelId) -> Option<Reply>;
}
