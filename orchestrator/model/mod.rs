//! Calling models. Nothing else knows a provider's wire format.

mod anthropic;
mod assembler;
pub mod claude_code;
mod embed;
mod fault;
mod http;
mod meter;
mod offer;
mod openai;
mod outage;
mod rehearsal;
mod repair;
pub mod stream;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use fault::{Fault, FaultKind, Trouble};
pub use http::Client;
pub use offer::ToolSpec;
pub use outage::{Access, Outage, Outages, Permit};

use crate::config::{Model, ModelId, Secrets, Tokens};

/// Room, in tokens, for the markup that a provider puts round a message, and round the tools.
const MESSAGE_MARKUP: u64 = 32;
const TOOL_LIST_MARKUP: u64 = 512;

/// What a model is shown. Once sent, no part of it may change: it can only grow at the end.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub system: &'a str,
    /// How many bytes at the start of `system` are worth caching by themselves.
    pub lasting: usize,
    pub tools: &'a [ToolSpec],
    pub turns: &'a [Turn],
}

#[derive(Clone, Debug)]
pub enum Turn {
    User(String),
    /// A reply with an outcome for each of its calls, so that neither can be sent without the
    /// other.
    Model(Box<Reply>, Vec<Outcome>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub model: ModelId,
    pub text: String,
    pub calls: Vec<Call>,
    pub finish: Finish,
    pub tokens: Tokens,
    /// The provider gave no counts, so `tokens` is a guess that leaves out any hidden thinking.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub uncounted: bool,
    /// The reply as the provider gave it, with thinking and signatures. It is sent back whole.
    pub raw: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub tool: String,
    /// This is an object, unless the model wrote something else.
    pub arguments: Value,
}

/// Why a reply ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    /// The model said all that it meant to.
    Whole,
    /// It goes on when its reply is sent back.
    Paused,
    MaxTokens,
    WindowFull,
    Refused(String),
    /// Its tool calls can't be trusted, and none may run.
    Garbled,
}

/// What a tool gives back to the model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    pub text: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
}

impl Turn {
    pub fn reply(&self) -> Option<&Reply> {
        if let Self::Model(reply, _) = self {
            Some(reply)
        } else {
            None
        }
    }
}

impl Outcome {
    pub fn ok(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            is_error: false,
        }
    }

    pub fn error(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            is_error: true,
        }
    }
}

impl Request<'_> {
    /// An upper bound on the prompt's tokens. A token is at least a byte, and what this model has
    /// counted already is known exactly.
    pub fn most_tokens(&self, model: &Model) -> u64 {
        let mut tokens = most_tokens_in(self.system);
        if !self.tools.is_empty() {
            tokens += TOOL_LIST_MARKUP;
        }
        for tool in self.tools {
            tokens += most_tokens_in(&tool.description);
            tokens += most_tokens_in(&tool.parameters.to_string());
        }
        for turn in self.turns {
            match turn {
                Turn::User(text) => tokens = tokens.saturating_add(most_tokens_in(text)),
                Turn::Model(reply, outcomes) => {
                    if reply.model == model.id && !reply.uncounted {
                        tokens = reply.tokens.prompt();
                    }
                    let said = most_tokens_in(&reply.raw.to_string()).max(reply.tokens.output);
                    tokens = tokens.saturating_add(said);
                    for outcome in outcomes {
                        tokens = tokens.saturating_add(most_tokens_in(&outcome.text));
                    }
                }
            }
        }
        tokens
    }
}

fn most_tokens_in(message: &str) -> u64 {
    message.len() as u64 + MESSAGE_MARKUP
}

impl Reply {
    /// A model that was never shown a secret can't repeat it, but a proxy in between might.
    pub fn mask(&mut self, secrets: &Secrets) {
        secrets.mask_long(&mut self.text);
        secrets.mask_long_within(&mut self.raw);
        for call in &mut self.calls {
            secrets.mask_long_within(&mut call.arguments);
        }
    }

    /// The id under which a call is sent back. Ids from another provider may break this one's
    /// rules.
    fn call_id(&self, is_native: bool, turn: usize, index: usize) -> String {
        match self.calls.get(index) {
            Some(call) if is_native => call.id.clone(),
            _ => format!("call_{turn}_{index}"),
        }
    }
}

impl Call {
    fn arguments_object(&self) -> Value {
        if self.arguments.is_object() {
            self.arguments.clone()
        } else {
            json!({})
        }
    }
}

/// A field of a provider's JSON that should be text. Anything else counts as none.
fn text_at<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value
        .pointer(pointer)
        .and_then(Value::as_str)
        .unwrap_or_default()
}

fn count_at(value: &Value, pointer: &str) -> u64 {
    value
        .pointer(pointer)
        .and_then(Value::as_u64)
        .unwrap_or_default()
}
