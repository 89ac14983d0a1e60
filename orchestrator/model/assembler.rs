//! What each wire format provides for reading a reply.

use serde_json::Value;

use super::{Fault, Reply};
use crate::config::{ModelId, Tokens};

/// What has come of a reply so far.
#[derive(Clone, Copy, Default)]
pub(super) struct Arrived {
    /// The provider's latest counts. Any that it has not given are zero.
    pub tokens: Tokens,
    /// The size of what the model has written, with its thinking and its calls.
    pub bytes: usize,
}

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

    fn arrived(&self) -> Arrived;

    /// The reply, if the provider said that it is complete.
    fn reply(&mut self, model: &ModelId) -> Option<Reply>;
}

/// The bytes of all the texts within a value.
pub(super) fn size_of_texts(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(size_of_texts).sum(),
        Value::Object(fields) => fields.values().map(size_of_texts).sum(),
        Value::Null | Value::Bool(_) | Value::Number(_) => 0,
    }
}
