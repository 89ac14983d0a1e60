//! Giving up on a handoff whose result will not come.

use anyhow::Result;

use super::Run;
use crate::home::Home;
use crate::journal::{Entry, Handoff, History, Wait, holds};
use crate::mailbox::Inbox;
use crate::model::Outcome;
use crate::{approvals, clock};

/// What has become of a handoff, from the least hopeful.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    /// Nobody is working on it: the letter or its agent has gone, or no tick takes that agent.
    Abandoned,
    /// It is being worked on, or waits on a handoff of its own, whose deadline goes first.
    Alive,
    /// A cap, an outage or a repair holds it, which is not its agent's fault.
    Held,
}

impl Run<'_> {
    /// Call only when the team has had its chance to work, or a machine that was switched off would
    /// miss every deadline.
    pub fn enforce_deadlines(&mut self) -> Result<()> {
        let patience = self.shift.engine.team.settings.limits.handoff_wait;
        let overdue = self
            .state()
            .handoffs()
            .filter(|(_, handoff)| clock::since(handoff.since) > patience);
        for (call, handoff) in overdue
            .map(|(call, handoff)| (call, handoff.clone()))
            .collect::<Vec<_>>()
        {
            let home = self.shift.home();
            let thread = self.state().start.thread;
            // All that is known of a run on another host is what it asks the owner.
            let asks =
                approvals::readable(home)?.any(|it| it.thread == thread && it.host.is_some());
            match if asks {
                Fate::Held
            } else {
                fate(home, &handoff)?
            } {
                Fate::Alive => {}
                Fate::Held => self.record(Entry::Postponed { call })?,
                Fate::Abandoned => {
                    let text = format!(
                        "{} gave no result within {}. Go on without it, and say so.",
                        handoff.to,
                        clock::roughly(patience)
                    );
                    self.record(Entry::Answered {
                        call,
                        answer: Outcome::error(text).into(),
                    })?;
                }
            }
        }
        Ok(())
    }
}

fn fate(home: &Home, handoff: &Handoff) -> Result<Fate> {
    let Some(_vacancy) = Inbox::of(home, &handoff.to).post().keep_vacant() else {
        return Ok(Fate::Alive);
    };
    let history = History::read(home, handoff.letter)?;
    let result = history.as_ref().and_then(History::last_word);
    if result.is_some_and(|result| home.root().join(&result.file.target).exists()) {
        return Ok(Fate::Alive);
    }
    let Some(History { state, .. }) = history else {
        return Ok(if holds::read(home, &handoff.to).is_empty() {
            Fate::Abandoned
        } else {
            Fate::Held
        });
    };
    match &state.wait {
        Some(Wait::Results(_)) => state.handoffs().try_fold(Fate::Alive, |best, (_, deeper)| {
            Ok(best.max(fate(home, deeper)?))
        }),
        Some(wait) if wait.is_hold() => Ok(Fate::Held),
        _ => Ok(Fate::Abandoned),
    }
}
