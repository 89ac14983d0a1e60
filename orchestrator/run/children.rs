//! Child runs: giving one its journal, and driving it.

use anyhow::{Result, anyhow};

use super::{Env, Rest, Run};
use crate::id::Id;
use crate::journal::{Brief, Journal, Origin, Start};
use crate::money::Usd;

impl Run<'_> {
    /// Gives a child run its journal, durably, unless an attempt that crashed has done so.
    pub(super) fn create_child(&self, id: Id, brief: Brief) -> Result<()> {
        let home = self.env.home();
        if let Some(journal) = Journal::resume(home, id)? {
            return journal.sync();
        }
        let parent = self.state();
        let start = Start {
            agent: parent.start.agent.clone(),
            thread: parent.start.thread,
            thread_began: parent.start.thread_began,
            purpose: parent.start.purpose.for_child(),
            origin: Origin::Parent(parent.id),
            outside: parent
                .mark
                .as_ref()
                .map(|mark| mark.for_text(&brief.opening)),
            is_overheard: parent.start.is_overheard,
            watched: None,
            brief,
            flaw: None,
        };
        Journal::begin(home, id, start)?.sync()
    }

    /// Returns where the child comes to rest, and what it has cost so far.
    pub(super) fn drive_child(&self, id: Id) -> Result<(Rest, Usd)> {
        let journal = Journal::resume(self.env.home(), id)?
            .ok_or_else(|| anyhow!("the journal of the run {id} is missing. Cancel its thread"))?;
        let mut child = Run::resume(self.child_env(), journal)?;
        let rest = child.drive()?;
        Ok((rest, child.state().cost()))
    }

    /// Creates a child run unless it exists, and drives it.
    pub(super) fn run_child(&self, id: Id, brief: Brief) -> Result<(Rest, Usd)> {
        self.create_child(id, brief)?;
        self.drive_child(id)
    }

    pub(super) fn child_env(&self) -> Env<'_> {
        Env {
            agent: &self.actor,
            ..self.env.clone()
        }
    }
}
