//! What a tick did.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
use serde::Serialize;

use super::desk::Tray;
use crate::id::Id;
use crate::journal::{Ending, Entry, State, Wait};
use crate::mailbox::{Kind, Letter, Posted, Status};
use crate::money::Usd;
use crate::name::Name;
use crate::problem::{Misuse, explain};
use crate::run::Event;
use crate::schedule::Fired;
use crate::team::Agent;

#[derive(Default, Serialize)]
pub struct Summary {
    pub finished: Vec<Finished>,
    pub refused: Vec<Refusal>,
    pub duplicates: usize,
    pub model_calls: usize,
    pub cost_usd: Usd,
    /// Why work was left waiting, each with its remedy.
    pub held: BTreeSet<String>,
    pub warnings: Vec<String>,
    /// Agents whose inboxes another process is working.
    pub busy: Vec<Name>,
    /// Agents that have work, and are paused.
    pub paused: Vec<Name>,
    /// A line for each run that waits for the owner's approval.
    pub asking: Vec<String>,
    /// A line for each job's slot that did not run.
    pub skipped: Vec<String>,
    pub interrupted: bool,
    /// What is wrong with the settings, among `held`.
    #[serde(skip)]
    pub misuses: Vec<String>,
}

/// A letter whose run has ended.
#[derive(Serialize)]
pub struct Finished {
    pub id: Id,
    pub thread: Id,
    pub agent: Name,
    pub from: Name,
    pub kind: Kind,
    pub status: Status,
    pub cost_usd: Usd,
    /// Where its result was delivered, from the home.
    pub result: Option<Utf8PathBuf>,
    #[serde(skip)]
    pub is_failure: bool,
    #[serde(skip)]
    pub is_silent: bool,
}

#[derive(Serialize)]
pub struct Refusal {
    pub agent: Name,
    pub file: String,
    pub cause: String,
}

impl Summary {
    pub fn is_fine(&self) -> bool {
        !self.interrupted
            && self.refused.is_empty()
            && self.held.is_empty()
            && !self.finished.iter().any(|letter| letter.is_failure)
    }

    pub(super) fn note(&mut self, agent: &Agent, event: Event<'_>) {
        match event {
            Event::Step(_, Entry::Replied { bill, .. } | Entry::Faulted { bill, .. }) => {
                self.model_calls += 1;
                self.cost_usd += bill.cost_usd;
            }
            Event::Step(state, Entry::Finished { letter, .. }) => {
                self.finished.extend(Finished::of(state, letter.as_ref()))
            }
            Event::Refused { file, cause } => self.refused.push(Refusal {
                agent: agent.name.clone(),
                file: file.into(),
                cause: cause.into(),
            }),
            Event::Duplicate { .. } => self.duplicates += 1,
            Event::Warning(text) => self.warnings.push(text.into()),
            Event::Step(..) | Event::Told(_) | Event::Held(_) => {}
        }
    }

    pub(super) fn note_schedule(&mut self, fired: Fired) {
        self.skipped = fired.skipped;
        fired
            .problems
            .iter()
            .for_each(|problem| self.note_problem(problem));
    }

    pub fn note_problem(&mut self, problem: &anyhow::Error) {
        self.misuses
            .extend(problem.is::<Misuse>().then(|| explain(problem)));
        self.held.insert(explain(problem));
    }

    pub(super) fn note_tray(&mut self, agent: &Name, tray: &Tray) {
        self.held.extend(
            tray.holds()
                .filter(|hold| hold.is_problem())
                .map(ToString::to_string),
        );
        self.paused.extend(
            tray.holds()
                .any(|hold| matches!(hold, Wait::Paused(_)))
                .then(|| agent.clone()),
        );
        let asked = tray
            .holds()
            .filter(|hold| matches!(hold, Wait::Approval(_)));
        self.asking
            .extend(asked.map(|hold| format!("{agent} {hold}")));
        self.busy
            .extend(tray.is_busy_elsewhere.then(|| agent.clone()));
    }
}

impl Finished {
    /// A request that another host has answered, with where its result lies.
    pub fn elsewhere(id: Id, result: &Letter, path: Option<Utf8PathBuf>) -> Self {
        let status = result.status.unwrap_or(Status::Ok);
        Self {
            id,
            thread: result.thread.unwrap_or(id),
            agent: result.from.clone(),
            from: result.to.clone(),
            kind: Kind::Request,
            status,
            cost_usd: result.cost_usd.unwrap_or_default(),
            result: path,
            is_failure: status == Status::Failed,
            is_silent: false,
        }
    }

    pub fn of(state: &State, last_word: Option<&Posted>) -> Option<Self> {
        let letter = state.start.letter()?;
        let ending = state.ending()?;
        Some(Self {
            id: state.id,
            thread: state.start.thread,
            agent: state.start.agent.clone(),
            from: letter.from.clone(),
            kind: letter.kind,
            status: ending.status(),
            cost_usd: state.cost(),
            result: last_word.map(|letter| letter.file.target.clone()),
            is_silent: matches!(ending, Ending::Silent(_)),
            is_failure: ending.is_failure(),
        })
    }
}
