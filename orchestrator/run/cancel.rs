//! Leaving nothing open behind a run that has been cancelled.

use anyhow::Result;

use super::env::Env;
use super::{Run, closing, roundtable, summary};
use crate::approvals;
use crate::id::Id;
use crate::journal::{Ending, Journal};

impl Run<'_> {
    /// Ends the child runs that are still open, and withdraws all that the thread has asked.
    pub(super) fn clear_up_after_cancel(&self, ending: &Ending) -> Result<()> {
        for id in self.possible_children() {
            // A damaged child must not keep its thread from being cancelled.
            let Ok(Some(journal)) = Journal::resume(self.env.home(), id) else {
                continue;
            };
            if journal.state().ending().is_none() {
                let env = Env {
                    agent: self.actor(),
                    ..self.env.clone()
                };
                Run::resume(env, journal)?.finish(ending.clone())?;
            }
        }
        approvals::withdraw_thread(self.env.home(), self.state().start.thread)
    }

    /// The journal names a summary or a speaker only once it has ended, but their ids are known.
    fn possible_children(&self) -> Vec<Id> {
        let state = self.state();
        let mut children: Vec<_> = state.children().map(|(_, child)| child.run).collect();
        children.extend([summary::child_id(state), closing::child_id(state)]);
        children.extend(roundtable::child_ids(state));
        children
    }
}
