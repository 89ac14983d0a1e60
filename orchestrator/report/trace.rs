//! A thread as a tree of runs.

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
use crate::text::{both_ends, count};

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
                    detail: steps::in_full(&line.entry, calls).map(|whole| Detail {
                        is_whole: whole.len() <= 2 * DETAIL_SHOWN,
                        text: both_ends(&whole, DETAIL_SHOWN),
                    }),
                    kind: StepKind::of(&line.entry),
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

impl Trace {
    /// The thread in words, with a branch for each run.
    pub fn tree(&self, team: &Team) -> String {
        let thread = self.thread;
        if self.run.is_none() && !self.is_partial {
            return format!("Thread {thread} has no run: its letter is pending, or was refused.");
        }
        let calls = count(self.model_calls, "model call");
        let mut lines = vec![format!("Thread {thread}: {calls}, {}", self.cost_usd)];
        for run in self.run.iter().chain(&self.branches) {
            draw_run(team, run, "", &mut lines);
        }
        if self.is_partial {
            lines.push("That is this host's part. Run this on the other hosts for theirs.".into());
        }
        lines.join("\n")
    }
}

fn draw_run(team: &Team, run: &TracedRun, margin: &str, lines: &mut Vec<String>) {
    let emoji = team.agent(&run.agent).map_or("", |agent| &agent.emoji);
    let who = match &run.persona {
        Some(persona) => format!("↳ {persona}"),
        None => format!("{emoji} {}", run.agent),
    };
    lines.push(format!(
        "{margin}{who} ({}): {}, {}",
        run.tier, run.status, run.cost_usd
    ));
    // A wait is the run's last step, and is shown there, unless the journal doesn't tell it.
    if let Some(why) = &run.why
        && !run
            .steps
            .last()
            .is_some_and(|last| last.text.ends_with(why))
    {
        lines.push(format!("{margin}│  {why}"));
    }
    for (index, step) in run.steps.iter().enumerate() {
        let (connector, indent) = if index + 1 == run.steps.len() {
            ("└─", "   ")
        } else {
            ("├─", "│  ")
        };
        let time = step
            .at
            .with_timezone(&team.settings.timezone)
            .format("%H:%M:%S");
        lines.push(format!("{margin}{connector} {time} {}", step.text));
        if let Some(caused) = &step.run {
            draw_run(team, caused, &format!("{margin}{indent}"), lines);
        }
    }
}
