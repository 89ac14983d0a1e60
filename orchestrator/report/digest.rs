//! What has happened while the owner was away, from the files alone.

mod words;

use std::cmp::Reverse;

use anyhow::Result;
use camino::Utf8PathBuf;
use chrono::TimeDelta;
use serde::Serialize;

use super::changes::{self, Changes};
use super::projects::{Project, Status as ProjectStatus};
use super::status::{Problem, Status};
use crate::asks;
use crate::budget::Ledger;
use crate::clock::{self, Time};
use crate::id::Id;
use crate::journal::{Ending, History, Outline};
use crate::money::Usd;
use crate::name::Name;
use crate::outside::Mark;
use crate::parallel;
use crate::team::Team;
use crate::text;

/// How much of an answer or a cause is shown, in characters.
const OUTCOME_SHOWN: usize = 200;
/// The journals of so many threads are in memory together.
const THREADS_READ_AT_ONCE: usize = 64;

#[derive(Serialize)]
pub struct Digest {
    pub from: Time,
    pub to: Time,
    /// What needs the owner's word or repair now, each with its command.
    pub waiting: Vec<String>,
    /// Those of them that are problems.
    #[serde(skip)]
    pub problems: Vec<Problem>,
    pub outside_sandbox: Vec<Unconfined>,
    /// The threads that have ended well, and were not silent. The newest is first.
    pub made: Vec<Work>,
    pub failed: Vec<Work>,
    pub projects: Vec<Project>,
    /// How many threads have had a model call, and have yet to end.
    pub open: usize,
    /// How many jobs and heartbeats had nothing to tell.
    pub silent: usize,
    pub calls: usize,
    pub cost_usd: Usd,
    /// The mark of whatever it quotes.
    #[serde(skip)]
    pub outside: Option<Mark>,
}

#[derive(Serialize)]
pub struct Work {
    pub id: Id,
    pub agent: Name,
    pub subject: String,
    pub started_at: Time,
    pub files: Vec<Utf8PathBuf>,
    pub undone: bool,
    /// The start of its answer.
    pub outcome: Option<String>,
    /// The branch that it worked on, if it was about a repository.
    pub branch: Option<String>,
    /// Why it failed, if it did.
    pub cause: Option<String>,
    /// It has failed, and the owner has sent it again.
    pub retried: bool,
    pub cost_usd: Usd,
}

/// A call that ran outside the sandbox.
#[derive(Serialize)]
pub struct Unconfined {
    pub thread: Id,
    pub agent: Name,
    pub at: Time,
    pub command: String,
}

impl Digest {
    pub fn since(team: &Team, from: Time) -> Result<Self> {
        let status = Status::of(team)?;
        let asks = asks::readable(&team.home)?.map(|ask| ask.offer());
        let mut digest = Self {
            from,
            to: clock::now(),
            outside: status.mark(team),
            waiting: asks
                .chain(status.problems.iter().map(ToString::to_string))
                .collect(),
            problems: status.problems,
            outside_sandbox: Vec::new(),
            made: Vec::new(),
            failed: Vec::new(),
            projects: Project::all(team)?,
            open: 0,
            silent: 0,
            calls: 0,
            cost_usd: Usd::ZERO,
        };
        let costs = Vec::from_iter(Ledger::costs_since(&team.home, from)?);
        for batch in costs.chunks(THREADS_READ_AT_ONCE) {
            let read = parallel::on_all_cores(batch, |(thread, _)| Changes::of(team, *thread));
            for ((thread, cost), changes) in batch.iter().zip(read) {
                digest.calls += cost.calls;
                digest.cost_usd += cost.cost_usd;
                // `status` names a journal that can't be read, if its run is still open.
                if let Ok(changes) = changes {
                    digest.add(team, *thread, cost.cost_usd, &changes)?;
                }
            }
        }
        let is_news = |project: &Project| {
            project.status != ProjectStatus::Done
                || costs
                    .iter()
                    .any(|(thread, _)| project.thread == Some(*thread))
        };
        digest.projects.retain(is_news);
        for list in [&mut digest.made, &mut digest.failed] {
            list.sort_by_key(|work| Reverse(work.started_at));
        }
        digest.outside_sandbox.sort_by_key(|it| Reverse(it.at));
        Ok(digest)
    }

    pub fn of_days(team: &Team, days: u32) -> Result<Self> {
        Self::since(team, clock::now() - TimeDelta::days(days.into()))
    }

    /// Whether every run was silent, if there was any.
    pub fn is_uneventful(&self) -> bool {
        self.made.is_empty() && self.failed.is_empty() && self.open == 0
    }

    fn add(&mut self, team: &Team, thread: Id, cost_usd: Usd, changes: &Changes) -> Result<()> {
        let ran_before = self.outside_sandbox.len();
        for run in &changes.runs {
            self.add_unconfined(thread, run);
        }
        let Some(first_run) = changes.runs.first() else {
            return Ok(());
        };
        let first = &first_run.state;
        let outline = Outline::of(first).filter(|outline| !outline.is_silent);
        if outline.is_some() || self.outside_sandbox.len() > ran_before {
            self.outside = self.outside.take().or(changes.mark());
        }
        let Some(outline) = outline else {
            self.silent += usize::from(first.id == thread);
            return Ok(());
        };

        let files = changes.files.iter().filter(|file| file.kind().is_some());
        let mut work = Work {
            id: thread,
            agent: outline.agent,
            subject: outline.subject,
            started_at: outline.started_at,
            files: files.map(|file| file.latest.path.clone()).collect(),
            undone: changes.log.standing_undo(&team.home)?.is_some(),
            outcome: None,
            branch: first
                .start
                .letter()
                .and_then(|it| Some(it.repo.as_ref()?.branch.clone())),
            cause: None,
            retried: false,
            cost_usd,
        };
        match first.ending() {
            Some(Ending::Failed { cause, .. }) => {
                work.cause = Some(cause.clone());
                work.retried = first_run.retried_as(&team.home).is_some();
                self.failed.push(work);
            }
            Some(Ending::Done(answer) | Ending::Silent(answer)) => {
                work.outcome = Some(text::gist(answer, OUTCOME_SHOWN)).filter(|it| !it.is_empty());
                self.made.push(work);
            }
            None => self.open += 1,
        }
        Ok(())
    }

    fn add_unconfined(&mut self, thread: Id, run: &History) {
        for made in run.calls() {
            if made.at >= self.from
                && let Some(command) = changes::unconfined(&made)
            {
                self.outside_sandbox.push(Unconfined {
                    thread,
                    agent: run.state.start.agent.clone(),
                    at: made.at,
                    command,
                });
            }
        }
    }
}
