//! What has gone wrong lately: runs that failed, and calls that the gate refused.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::iter::successors;

use anyhow::Result;
use chrono::NaiveDate;
use serde::Serialize;

use super::steps;
use crate::budget::{Ledger, Today};
use crate::clock::Time;
use crate::id::Id;
use crate::journal::{Entry, History};
use crate::name::Name;
use crate::outside::Mark;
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
    #[serde(skip)]
    pub outside: Option<Mark>,
}

/// Returns the failures of the last so many days, the latest first.
pub fn recent(team: &Team, days: u32) -> Result<Vec<Failure>> {
    let mut failures = Vec::new();
    for run in latest_runs(team, days)? {
        if let Ok(Some(history)) = History::read(&team.home, run) {
            failures.extend(failures_in(&history));
        }
    }
    failures.sort_by_key(|failure| Reverse(failure.at));
    failures.truncate(MOST_SHOWN);
    Ok(failures)
}

/// The ledger says which runs there were, so the archive is never listed.
fn latest_runs(team: &Team, days: u32) -> Result<BTreeSet<Id>> {
    let mut runs = BTreeSet::new();
    let today = Today::read(&team.home, team.settings.timezone)?.date;
    for day in successors(Some(today), NaiveDate::pred_opt).take(days as usize) {
        if runs.len() == MOST_RUNS {
            break;
        }
        let ledger = Ledger::read(&team.home, day)?;
        let calls: Vec<_> = ledger.calls().collect();
        for (ticket, _) in calls.iter().rev() {
            if runs.len() < MOST_RUNS {
                runs.insert(ticket.run);
            }
        }
    }
    Ok(runs)
}

fn failures_in(history: &History) -> Vec<Failure> {
    let start = &history.state.start;
    let mut failures = Vec::new();
    let mut calls = [].as_slice();
    for line in &history.lines {
        if let Entry::Replied { reply, .. } = &line.entry {
            calls = &reply.calls;
        }
        let has_failed = match &line.entry {
            Entry::Answered { answer, .. } => answer.is_refusal,
            Entry::Finished { ending, .. } => ending.is_failure(),
            _ => false,
        };
        if has_failed && let Some(what) = steps::describe(&line.entry, calls) {
            failures.push(Failure {
                at: line.at,
                agent: start.agent.clone(),
                persona: start.brief.persona.clone(),
                thread: start.thread,
                what,
                outside: history
                    .state
                    .mark
                    .as_ref()
                    .map(|mark| Mark::new(&mark.source)),
            });
        }
    }
    failures
}
