//! What has gone wrong lately: runs that failed, and calls that the gate refused.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use super::steps;
use crate::budget::Ledger;
use crate::clock::{self, Time};
use crate::id::Id;
use crate::journal::{Entry, History};
use crate::name::Name;
use crate::team::Team;

/// Only so many of the latest runs are read, so that a busy team's report costs no more.
const MOST_RUNS: usize = 1_000;
const MOST_SHOWN: usize = 100;

#[derive(Serialize)]
pub struct Failure {
    at: Time,
    agent: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    persona: Option<String>,
    thread: Id,
    what: String,
}

/// The latest first. The ledger says which runs there were, so the archive is never listed.
pub fn recent(team: &Team, days: u32) -> Result<Vec<Failure>> {
    let mut runs = BTreeSet::new();
    for day in std::iter::successors(Some(clock::today(team.settings.timezone)), |day| {
        day.pred_opt()
    })
    .take(days as usize)
    {
        let ledger = Ledger::read(&team.home, day)?;
        for (ticket, _) in ledger.calls().collect::<Vec<_>>().into_iter().rev() {
            runs.extend((runs.len() < MOST_RUNS).then_some(ticket.run));
        }
    }
    let mut failures = Vec::new();
    for History { lines, state } in runs
        .into_iter()
        .filter_map(|run| History::read(&team.home, run).ok()?)
    {
        let mut calls = [].as_slice();
        for line in &lines {
            if let Entry::Replied { reply, .. } = &line.entry {
                calls = &reply.calls;
            }
            let has_failed = match &line.entry {
                Entry::Answered { answer, .. } => answer.is_refusal,
                Entry::Finished { ending, .. } => ending.is_failure(),
                _ => false,
            };
            if let Some(what) = steps::describe(&line.entry, calls).filter(|_| has_failed) {
                let start = &state.start;
                failures.push(Failure {
                    at: line.at,
                    agent: start.agent.clone(),
                    persona: start.brief.persona.clone(),
                    thread: start.thread,
                    what,
                });
            }
        }
    }
    failures.sort_by_key(|failure| std::cmp::Reverse(failure.at));
    failures.truncate(MOST_SHOWN);
    Ok(failures)
}
