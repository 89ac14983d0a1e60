//! Calling models. Nothing else knows a provider's wire format.

mod adjustment;
mod anthropic;
mod assembler;
pub mod claude_code;
mod counts;
mod embed;
mod fault;
mod finish;
mod http;
pub mod local;
mod meter;
mod offer;
mod openai;
mod outage;
mod parts;
mod refusals;
mod rehearsal;
mod remedy;
mod repair;
mod responses;
pub mod stream;
mod transcribe;
mod worst_case;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use adjustment::{Adjustment, Adjustments};
pub use fault::{Blame, Fault, FaultKind, Next, Trouble};
pub use finish::Finish;
pub use http::Client;
pub use offer::{Schema, ToolSpec};
pub use outage::{Access, Outage, Outages, Permit};

use crate::config::{CacheLife, Dialect, Model, ModelId, Secrets, Tokens};
use crate::content::{Content, Picture};
use crate::money::Usd;

/// What a model is shown. Once sent, no part of it may change: it can only grow at the end.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub system: &'a str,
    /// How many bytes at the start of `system` are worth caching by themselves.
    pub lasting: usize,
    /// For how long those bytes and the tools are worth keeping.
    pub cache_life: CacheLife,
    pub tools: &'a [ToolSpec],
    /// How many of the tools, from the first on, are worth caching for other agents.
    pub shared_tools: usize,
    pub turns: &'a [Turn],
}

#[derive(Clone, Debug)]
pub enum Turn {
    User(Content),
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
    /// This goes into the bill, and is not stored by itself.
    #[serde(skip)]
    pub charge: Charge,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub tool: String,
    /// This is an object, unless the model wrote something else.
    pub arguments: Value,
}

/// What a provider says of a reply's price, beside the tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Charge {
    #[default]
    Listed,
    /// The call was kept within the US, which costs more.
    InTheUs,
    Reported(Usd),
}

/// What a tool gives back to the model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pictures: Vec<Picture>,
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
    pub fn ok(content: impl Into<Content>) -> Self {
        let Content { text, pictures } = content.into();
        Self {
            text,
            pictures,
            is_error: false,
        }
    }

    pub fn error(text: impl Into<String>) -> Self {
        Self {
            is_error: true,
            ..Self::ok(text)
        }
    }

    /// The text for a format that has no flag for an error.
    fn marked_text(&self) -> String {
        let mark = if self.is_error { "Error: " } else { "" };
        format!("{mark}{}", self.text)
    }
}

impl Request<'_> {
    /// The life that this model's provider is asked for.
    fn cache_life_at(&self, model: &Model) -> CacheLife {
        if model.provider.takes_cache_life {
            self.cache_life
        } else {
            CacheLife::Usual
        }
    }
}

impl Reply {
    fn empty(model: &ModelId, finish: Finish) -> Self {
        Self {
            model: model.clone(),
            text: String::new(),
            calls: Vec::new(),
            finish,
            tokens: Tokens::default(),
            uncounted: false,
            raw: Value::Null,
            charge: Charge::Listed,
        }
    }

    /// What it cost, unless the provider left too much unsaid. Others than OpenRouter may report a
    /// cost in units of their own.
    pub fn cost(&self, model: &Model) -> Option<Usd> {
        match self.charge {
            Charge::Reported(cost) if model.provider.dialect == Dialect::OpenRouter => Some(cost),
            _ if self.uncounted => None,
            Charge::InTheUs => Some(model.price.in_the_us(self.tokens)),
            Charge::Listed | Charge::Reported(_) => Some(model.price.cost(self.tokens)),
        }
    }

    /// Whether a reader of version 1 of a journal understands it, and could send it back.
    pub fn is_in_version_1(&self) -> bool {
        !matches!(self.finish, Finish::Unknown(_)) && self.raw["output"].is_null()
    }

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
            _ => Call::plain_id(turn, index),
        }
    }
}

impl Call {
    /// An id that every server takes. Mistral's rule is the strictest: nine letters or digits.
    fn plain_id(turn: usize, index: usize) -> String {
        format!("c{turn:04}{index:04}")
    }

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

/// A field of a provider's JSON that should be a count. Anything else counts as zero.
fn count_at(value: &Value, pointer: &str) -> u64 {
    value
        .pointer(pointer)
        .and_then(Value::as_u64)
        .unwrap_or_default()
}
