//! What becomes of a handoff whose time is up. The worker decides, since it knows all that runs.

use anyhow::Result;

use super::Run;
use crate::clock;
use crate::id::Id;
use crate::journal::Entry;

#[derive(Clone, Copy)]
pub enum Overdue {
    /// A cap, an outage or the owner holds it up, so its deadline starts again.
    Held,
    /// Nobody is working on it, so the run goes on without it.
    Abandoned,
}

impl Run<'_> {
    pub fn pass_deadline(&mut self, letter: Id, overdue: Overdue) -> Result<()> {
        let handoff = self
            .state()
            .handoffs()
            .find(|(_, handoff)| handoff.letter == letter);
        let Some((call, handoff)) = handoff else {
            return Ok(());
        };
        match overdue {
            Overdue::Held => self.record(Entry::Postponed { call }),
            Overdue::Abandoned => {
                let patience = clock::roughly(self.env.team.settings.limits.handoff_wait);
                let text = format!(
                    "{} gave no result within {patience}. Go on without it, and say so.",
                    handoff.to
                );
                self.record_error(call, text)
            }
        }
    }
}
