//! The end of a run, and who hears of it.

use anyhow::Result;

use super::Run;
use crate::approvals;
use crate::journal::{Ending, Entry, Why};
use crate::mailbox::{Kind, Letter, Posted, Slot};
use crate::name::Name;
use crate::schedule::{heartbeat, silence};

impl Run<'_> {
    pub(super) fn finish(&mut self, mut ending: Ending) -> Result<()> {
        if self.last_word(&ending).is_some_and(|letter| !letter.fits()) {
            ending = Ending::Failed {
                why: Why::Other,
                cause: "the answer is over 4 MiB, too large for a letter; it is in the run's \
                        journal"
                    .into(),
            };
        }
        self.tell_owner(&ending)?;
        if matches!(
            ending,
            Ending::Failed {
                why: Why::Cancelled,
                ..
            }
        ) {
            self.clear_up_after_cancel(&ending)?;
        } else if let Some(question) = self.state().question() {
            approvals::withdraw(self.env.home(), question.approval)?;
        }
        let id = self.state().id_for("last word");
        let last_word = self.last_word(&ending);
        let memories = self.memories(&ending, last_word.as_ref())?;
        let letter = last_word
            .map(|letter| Posted::stage(self.env.home(), id, &letter))
            .transpose()?;
        // Sending a letter syncs the journal anyway.
        let needs_sync = letter.is_none() && self.state().start.letter().is_some();
        self.record(Entry::Finished {
            ending,
            letter,
            memories,
        })?;
        if needs_sync {
            self.journal.sync()
        } else {
            Ok(())
        }
    }

    /// A request gets its result. What comes of a routine, or of a result that nobody waited for,
    /// goes to the owner.
    fn last_word(&self, ending: &Ending) -> Option<Letter> {
        let state = self.state();
        let Some(letter) = state.start.letter() else {
            return self.verdict_of_child(ending);
        };
        let from = state.start.agent.clone();
        let write = |kind, to, body| Letter {
            thread: Some(state.start.thread),
            hops: letter.hops.saturating_add(1),
            conversation: letter.conversation.clone(),
            ..Letter::bare(kind, from, to, body).stamped(state.id_for("last word"))
        };
        match (letter.kind, ending) {
            (Kind::Request, _) => Some(Letter {
                in_reply_to: Some(letter.id.clone().unwrap_or_else(|| state.id.to_string())),
                status: Some(ending.status()),
                cost_usd: Some(state.cost()),
                ..write(Kind::Result, letter.from.clone(), ending.to_string())
            }),
            (kind, Ending::Done(reply)) if kind == Kind::Result || letter.summons().is_some() => {
                let text = silence::spoken(
                    reply,
                    kind == Kind::Notice && state.start.purpose.heartbeat().is_some(),
                );
                let news = text.filter(|text| !heartbeat::is_repeat(state, text))?;
                let schedule = letter.summons().map(|slot| Slot {
                    follows: None,
                    ..slot.clone()
                });
                Some(Letter {
                    schedule,
                    ..write(Kind::Notice, Name::owner(), news.to_owned())
                })
            }
            (Kind::Result | Kind::Notice, _) => None,
        }
    }

    /// A skill that judges tells the owner itself, also when an agent has started it.
    fn verdict_of_child(&self, ending: &Ending) -> Option<Letter> {
        let (state, Ending::Done(reason)) = (self.state(), ending) else {
            return None;
        };
        let notice = Letter::bare(
            Kind::Notice,
            state.start.agent.clone(),
            Name::owner(),
            reason.clone(),
        );
        let notice = Letter {
            thread: Some(state.start.thread),
            ..notice.stamped(state.id_for("last word"))
        };
        state
            .start
            .brief
            .skill_run()
            .filter(|skill_run| skill_run.judges)
            .map(|_| notice)
    }

    /// Of a failure that no result reports, and of a runaway whose result goes to someone else.
    fn tell_owner(&self, ending: &Ending) -> Result<()> {
        let state = self.state();
        let Some(letter) = state.start.letter() else {
            return Ok(());
        };
        let id = state.id;
        let thread = state.start.thread;
        let agent = &state.start.agent;
        // One notice covers a routine for as long as it keeps failing.
        let streak = letter
            .summons()
            .map(|slot| format!("failure of {agent}'s {}", slot.routine));
        let Ending::Failed { why, cause } = ending else {
            return streak.map_or(Ok(()), |subject| self.env.engine.all_clear(&subject));
        };
        let subject = match (why, letter.kind) {
            (Why::Cancelled, _) => return Ok(()),
            (Why::Runaway, Kind::Request) if !self.env.team.settings.is_owner(&letter.from) => {
                format!("runaway in thread {thread}")
            }
            (_, Kind::Request) => return Ok(()),
            (_, Kind::Notice | Kind::Result) => {
                streak.unwrap_or_else(|| format!("failure of run {id}"))
            }
        };
        let body = format!(
            "{agent} failed on {}: {cause}. `orchestrator trace {thread}` shows the steps.",
            letter.title()
        );
        self.env.alert(&subject, Some(thread), &body)
    }
}
