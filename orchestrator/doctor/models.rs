//! What came of trying each model, as findings.

use std::time::Duration;

use super::Findings;
use crate::budget::OverCap;
use crate::config::Model;
use crate::home::SETTINGS;
use crate::model::{Finish, Outage, Reply, Trouble};
use crate::money::Usd;

/// The starter team's prompts and one step of work fill a smaller context than this, in tokens.
const SMALLEST_CONTEXT: u64 = 8_192;

/// One model's live test.
pub struct Tried {
    pub model: Model,
    /// The tiers that use it, in words.
    pub roles: String,
    pub answer: Answer,
    /// Its context in tokens, if it is on a local server that tells.
    pub context: Option<u64>,
    pub took: Duration,
    pub cost_usd: Usd,
}

pub enum Answer {
    Replied(Box<Reply>),
    /// It is down, for this cause.
    Down(Trouble, String),
    Rejected(String),
    /// No call was made.
    OverCap(OverCap),
}

impl Tried {
    /// Whether both are down, and one remedy serves for both.
    fn is_down_like(&self, other: &Self) -> bool {
        let (Answer::Down(trouble, cause), Answer::Down(_, other_cause)) =
            (&self.answer, &other.answer)
        else {
            return false;
        };
        let shares_the_fault = self.model.id == other.model.id
            || (trouble.concerns_the_whole_provider()
                && self.model.id.provider == other.model.id.provider);
        shares_the_fault && cause == other_cause
    }
}

pub fn findings(all: &[Tried]) -> Findings {
    let mut found = Findings::default();
    for tried in all {
        let roles = &tried.roles;
        let id = &tried.model.id;
        match &tried.answer {
            Answer::Replied(reply) => judge_reply(tried, reply, &mut found),
            Answer::Down(trouble, cause) => {
                let alike: Vec<_> = all.iter().filter(|it| it.is_down_like(tried)).collect();
                let roles: Vec<_> = alike.iter().map(|it| it.roles.as_str()).collect();
                let outage = Outage::new(&alike[0].model, *trouble, cause.clone());
                found.problem(format!("{}: {outage}", roles.join(", ")));
            }
            Answer::Rejected(cause) => found.problem(format!(
                "{roles}: {id} rejected the simplest request: {}. Check the tier's `model`, \
                 `effort` and `max_tokens`, and the provider's `api`, in {SETTINGS}",
                cause.trim_end_matches('.')
            )),
            Answer::OverCap(over) => found.problem(format!("{roles}: {id} was not tried: {over}")),
        }
    }
    found
}

fn judge_reply(tried: &Tried, reply: &Reply, found: &mut Findings) {
    let Tried {
        roles, cost_usd, ..
    } = tried;
    let id = &tried.model.id;
    let answered = format!(
        "{roles}: {id} answered in {:.1} s, for {cost_usd}",
        tried.took.as_secs_f64()
    );
    match &reply.finish {
        Finish::Whole | Finish::Paused if !reply.calls.is_empty() => {
            found.note(format!("{answered}, and called the tool"));
        }
        // No model can be made to call a tool, so one that doesn't may still be able to.
        Finish::Whole | Finish::Paused => found.note(format!(
            "{answered}, but did not call the tool. If it never does, agents can only talk: name \
             a model that uses tools"
        )),
        Finish::MaxTokens | Finish::WindowFull => found.problem(format!(
            "{answered}, but was cut off. Raise the tier's `max_tokens`, or lower its `effort`"
        )),
        Finish::Garbled => found.problem(format!(
            "{answered}, but its tool call can't be read. Name a model that uses tools"
        )),
        Finish::Refused(reason) | Finish::Unknown(reason) => found.problem(format!(
            "{answered}, but not with a whole reply ({reason}). Name another model"
        )),
    }
    if let Some(tokens) = tried.context.filter(|tokens| *tokens < SMALLEST_CONTEXT) {
        found.problem(format!(
            "{id} has a context of only {tokens} tokens, which the team's prompts fill. Restart \
             its server with 16384 or more, in OLLAMA_CONTEXT_LENGTH or after llama-server's -c"
        ));
    }
}
