//! What is happening on a request right now, in a few words for someone who waits for it.

use super::exchange::Exchange;
use super::standing::Standing;
use super::steps;
use crate::id::Id;
use crate::journal::{History, Wait};
use crate::name::Name;
use crate::team::Team;
use crate::{asks, text};

pub enum Activity {
    /// It has no run of its own at work.
    Queued,
    Doing(String),
    Held,
    Ended,
}

impl Activity {
    /// A request that can't be found or read counts as held, and `status` says why.
    pub fn of(team: &Team, request: Id) -> Self {
        let Ok(Some(exchange)) = Exchange::of(team, request) else {
            return Self::Held;
        };
        // All that is known of a run on another host is what it asks.
        let mut asks = asks::readable(&team.home).into_iter().flatten();
        let asks_from_afar =
            asks.any(|ask| ask.thread == request && ask.host.is_some() && ask.proposal.is_none());
        match exchange.standing {
            Standing::Ended(_) => Self::Ended,
            standing if standing.hold().is_some() || asks_from_afar => Self::Held,
            Standing::Queued | Standing::Waiting(Wait::Joined(_)) => Self::Queued,
            _ => Self::Doing(deepest_step(team, &exchange.letter.to, request)),
        }
    }
}

/// The latest step of whoever has the work, down any handoffs.
fn deepest_step(team: &Team, agent: &Name, run: Id) -> String {
    let Ok(Some(History { state, .. })) = History::read(&team.home, run) else {
        return format!("{agent} has it");
    };
    if let Some((_, handoff)) = state.handoffs().next() {
        return deepest_step(team, &handoff.to, handoff.letter);
    }
    if let Some(cause) = &state.last_fault {
        return format!(
            "{agent}'s model has failed, and is tried again: {}",
            text::gist(cause, 120)
        );
    }
    match state.last_reply().and_then(|reply| reply.calls.last()) {
        Some(call) => {
            let what = text::gist(&steps::headline(call), 80);
            format!("{agent} is at step {}: {what}", state.steps)
        }
        None => format!("{agent} is thinking"),
    }
}
