//! A thread as a tree of runs.

mod tree;

use anyhow::Result;
use serde::Serialize;

use super::standing::{Look, Stage};
use super::steps::{self, StepKind};
use crate::clock::Time;
use crate::config::{ModelId, Tier, Tokens};
use crate::id::Id;
use crate::journal::{Ending, Entry, History};
use crate::mailbox::Thread;
use crate::money::Usd;
use crate::name::Name;
use crate::team::Team;
use crate::text::both_ends;

/// So many bytes from each end of a step are in its detail.
const DETAIL_SHOWN: usize = 1_000;

#[derive(Serialize)]
pub struct Trace {
    pub thread: Id,
    pub cost_usd: Usd,
    /// The part of the cost that is calls in flight or cut off, which count at their worst case.
    #[serde(skip)]
    pub reserved_usd: Usd,
    pub model_calls: usize,
    /// None until the first letter has been taken, and if another host took it.
    pub run: Option<TracedRun>,
    /// The runs here that other hosts caused.
    pub branches: Vec<TracedRun>,
    /// Whether any of it is on another host.
    pub is_partial: bool,
}

#[derive(Serialize)]
pub struct TracedRun {
    pub id: Id,
    pub agent: Name,
    pub persona: Option<String>,
    pub tier: Tier,
    pub status: Stage,
    #[serde(skip)]
    pub is_cancelled: bool,
    /// Why it stands still, if it does.
    pub why: Option<String>,
    /// This includes its personas and its finished handoffs.
    pub cost_usd: Usd,
    #[serde(skip)]
    pub reserved_usd: Usd,
    pub steps: Vec<Step>,
}

#[derive(Serialize)]
pub struct Step {
    /// Its line in the journal.
    #[serde(skip)]
    pub line: usize,
    pub at: Time,
    pub text: String,
    /// More of what `text` quotes, if that had to be cut. [`steps::read_in_full`] has all of it.
    #[serde(skip)]
    pub detail: Option<Detail>,
    #[serde(skip)]
    pub kind: StepKind,
    /// Whether `text` is the runtime's own word on a hold or a fault.
    #[serde(skip)]
    pub may_have_remedy: bool,
    #[serde(flatten)]
    pub call: Option<ModelCall>,
    /// The run that this step caused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<TracedRun>,
}

pub struct Detail {
    pub text: String,
    pub is_whole: bool,
}

#[derive(Serialize)]
pub struct ModelCall {
    model: ModelId,
    fallback: bool,
    tokens: Tokens,
    cost_usd: Usd,
}

impl Trace {
    pub fn of(team: &Team, thread: Id) -> Result<Self> {
        let Thread {
            arrivals, tally, ..
        } = Thread::read(&team.home, thread)?;
        let mut trace = Self {
            thread,
            cost_usd: Usd::ZERO,
            reserved_usd: Usd::ZERO,
            model_calls: 0,
            run: None,
            branches: Vec::new(),
            is_partial: tally.is_some(),
        };
        let look = &Look::at(team);
        trace.run = trace.follow(team, look, thread)?;
        for id in arrivals {
            if let Some(run) = trace.follow(team, look, id)? {
                trace.branches.push(run);
            }
        }
        Ok(trace)
    }

    /// Traces a run and all that it caused, and adds them to the totals.
    fn follow(&mut self, team: &Team, look: &Look<'_>, id: Id) -> Result<Option<TracedRun>> {
        let Some(History { lines, state }) = History::read(&team.home, id)? else {
            return Ok(None);
        };
        let mut steps = Vec::new();
        let mut calls = [].as_slice();
        for (number, line) in (1..).zip(&lines) {
            let mut call = None;
            match &line.entry {
                Entry::Calling(_) => self.model_calls += 1,
                Entry::Replied {
                    reply,
                    bill,
                    fallback,
                } => {
                    calls = &reply.calls;
                    call = Some(ModelCall {
                        model: reply.model.clone(),
                        fallback: *fallback,
                        tokens: bill.tokens,
                        cost_usd: bill.cost_usd,
                    });
                }
                _ => {}
            }
            if let Some(text) = steps::describe(&line.entry, calls) {
                let run = match line.entry.caused() {
                    Some(id) => self.follow(team, look, id)?,
                    None => None,
                };
                steps.push(Step {
                    line: number,
                    at: line.at,
                    text,
                    detail: steps::in_full(&line.entry, calls)
                        .as_deref()
                        .map(Detail::of),
                    kind: StepKind::of(&line.entry),
                    may_have_remedy: steps::may_have_remedy(&line.entry),
                    call,
                    run,
                });
            }
        }
        self.cost_usd += state.own_cost;
        self.reserved_usd += state.reserved_cost;
        let standing = look.of_run(&state);
        let cost_usd = state.cost();
        let is_cancelled = state.ending().is_some_and(Ending::is_cancelled);
        let start = state.start;
        Ok(Some(TracedRun {
            id,
            agent: start.agent.clone(),
            persona: start.brief.persona.clone(),
            tier: start.brief.tier,
            status: standing.stage(),
            is_cancelled,
            why: standing.why(),
            cost_usd,
            reserved_usd: state.reserved_cost,
            steps,
        }))
    }
}

impl Detail {
    fn of(whole: &str) -> Self {
        Self {
            text: both_ends(whole, DETAIL_SHOWN),
            is_whole: whole.len() <= 2 * DETAIL_SHOWN,
        }
    }
}
