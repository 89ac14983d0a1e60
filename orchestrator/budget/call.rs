//! One model call as the budget sees it: before it is made, while it is in flight, and afterwards.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::caps::Scope;
use crate::clock::Time;
use crate::config::{Model, ModelId, Tier, Tokens};
use crate::id::Id;
use crate::model::{Fault, Reply};
use crate::money::Usd;
use crate::name::Name;

/// A call that is about to be made.
pub struct Quote<'a> {
    pub agent: &'a Name,
    pub run: Id,
    pub thread: Id,
    pub thread_began: Time,
    pub tier: Option<Tier>,
    pub model: &'a ModelId,
    /// The most that it could cost.
    pub worst: Usd,
    /// Whether a job or a heartbeat began its thread.
    pub routine: bool,
    /// The project of which its thread is a step.
    pub project: Option<&'a Name>,
}

/// One call: who made it, and the most that it could cost.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ticket {
    pub call: Id,
    pub day: NaiveDate,
    pub agent: Name,
    pub thread: Id,
    pub run: Id,
    /// An embedding, a transcript or a search has no tier.
    pub tier: Option<Tier>,
    pub model: ModelId,
    pub reserved_usd: Usd,
    /// Whether a job or a heartbeat began its thread.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub routine: bool,
}

/// What a call cost. Savings are worked out at once, since prices change.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Bill {
    pub tokens: Tokens,
    pub cost_usd: Usd,
    pub saved_by_cache_usd: Usd,
    pub saved_by_tier_usd: Usd,
}

impl Quote<'_> {
    /// The caps that the call would count against.
    pub(super) fn scopes(&self) -> Vec<Scope> {
        scopes_of(self.agent, self.thread, self.routine)
    }
}

impl Ticket {
    pub(super) fn new(quote: &Quote<'_>, day: NaiveDate) -> Self {
        Self {
            call: Id::fresh(),
            day,
            agent: quote.agent.clone(),
            thread: quote.thread,
            run: quote.run,
            tier: quote.tier,
            model: quote.model.clone(),
            reserved_usd: quote.worst,
            routine: quote.routine,
        }
    }

    /// The caps that the call counts against.
    pub(super) fn scopes(&self) -> Vec<Scope> {
        scopes_of(&self.agent, self.thread, self.routine)
    }
}

/// A project's budget is not among these, since it is counted from the project's threads.
fn scopes_of(agent: &Name, thread: Id, routine: bool) -> Vec<Scope> {
    let mut scopes = vec![
        Scope::Day,
        Scope::AgentDay(agent.clone()),
        Scope::Thread(thread),
    ];
    if routine {
        scopes.push(Scope::Routines);
    }
    scopes
}

impl Bill {
    /// `coordinator` is the model that would have done the work if there were no cheaper tiers.
    pub fn new(tokens: Tokens, model: &Model, coordinator: &Model) -> Self {
        let cost_usd = model.price.cost(tokens);
        let saved_by_cache_usd = model.price.cost(tokens.uncached()) - cost_usd;
        Self {
            tokens,
            cost_usd,
            saved_by_cache_usd,
            saved_by_tier_usd: coordinator.price.cost(tokens) - cost_usd,
        }
    }

    pub fn of_reply(ticket: &Ticket, reply: &Reply, model: &Model, coordinator: &Model) -> Self {
        match reply.cost(model) {
            Some(cost_usd) => Self {
                cost_usd,
                ..Self::new(reply.tokens, model, coordinator)
            },
            None => Self {
                tokens: reply.tokens,
                ..Self::in_full(ticket)
            },
        }
    }

    /// A call that failed has saved nothing.
    pub fn of_fault(ticket: &Ticket, fault: &Fault, model: &Model) -> Self {
        match fault.used {
            Some(used) => Self {
                tokens: used,
                cost_usd: model.price.cost(used).min(ticket.reserved_usd),
                ..Self::default()
            },
            None if fault.billable => Self::in_full(ticket),
            None => Self::default(),
        }
    }

    /// The bill of a call whose real cost will never be known.
    pub fn in_full(ticket: &Ticket) -> Self {
        Self::flat(ticket.reserved_usd)
    }

    pub fn is_in_full(&self, ticket: &Ticket) -> bool {
        self.cost_usd == ticket.reserved_usd && self.tokens.output == 0
    }

    /// The bill for what is not counted in tokens.
    pub fn flat(cost_usd: Usd) -> Self {
        Self {
            cost_usd,
            ..Self::default()
        }
    }
}
