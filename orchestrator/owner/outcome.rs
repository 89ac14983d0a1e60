//! What came of a verb.

use serde_json::Value;

use super::respell::in_chat_form;
use crate::id::Id;

#[derive(Default)]
pub struct Outcome {
    /// For programs. Its fields are a promise: add to them, and change none.
    pub json: Value,
    /// For people, as plain text. It names any next step as the command line spells it.
    pub text: String,
    /// What keeps the verb from taking full effect, each with its remedy.
    pub problems: Vec<String>,
    /// The threads that the verb started or let go on, for an edge that waits for their answers.
    pub threads: Vec<Id>,
}

impl Outcome {
    pub(super) fn new(json: Value, text: String) -> Self {
        Self {
            json,
            text,
            ..Self::default()
        }
    }

    /// An error, as the reply of a chat whose commands start with this prefix.
    pub fn not_done(error: &anyhow::Error, prefix: char) -> Self {
        let cause = in_chat_form(&format!("{error:#}"), prefix);
        Self::new(Value::Null, format!("Not done: {cause}."))
    }

    pub(super) fn continuing(mut self, thread: Id) -> Self {
        self.threads.push(thread);
        self
    }
}
