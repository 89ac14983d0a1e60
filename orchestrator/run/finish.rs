//! The end of a run, and who hears of it.

use anyhow::Result;

use super::Run;
use crate::journal::{Ending, Entry, Why};
use crate::mailbox::{Kind, Letter, Posted};
use crate::name::Name;

const SILENCE: [&str; 3] = ["", "NO_REPLY", "HEARTBEAT_OK"];

impl Run<'_> {
    pub(super) fn finish(&mut self, mut ending: Ending) -> Result<()> {
        if self.last_word(&ending).is_some_and(|letter| !letter.fits()) {
            ending = Ending::Failed {
                why: Why::Other,
                cause: "the answer is over 4 MiB, too large for a letter; it is in the run's journal".into(),
            };
        }
        self.tell_owner(&ending)?;
        let id = self.state().id_for("last word");
        let letter = self.last_word(&ending).map(|letter| Posted::stage(self.shift.home(), id, &letter)).transpose()?;
        // Sending a letter syncs the journal anyway.
        let needs_sync = letter.is_none() && self.state().start.letter().is_some();
        self.record(Entry::Finished { ending, letter })?;
        if needs_sync { self.journal.sync() } else { Ok(()) }
    }

    /// A request gets its result. What an agent makes of a result that nobody waited for goes to the owner.
    fn last_word(&self, ending: &Ending) -> Option<Letter> {
        let state = self.state();
        let (letter, from) = (state.start.letter()?, state.start.agent.clone());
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
            (Kind::Result, Ending::Done(text)) if !is_silent(text) => {
                Some(write(Kind::Notice, Name::owner(), text.clone()))
            }
            (Kind::Result | Kind::Notice, _) => None,
        }
    }

    /// Of a failure that no result reports, and of a runaway whose result goes to someone else.
    fn tell_owner(&self, ending: &Ending) -> Result<()> {
        let state = self.state();
        let (Some(letter), Ending::Failed { why, cause }) = (state.start.letter(), ending) else { return Ok(()) };
        let (id, thread) = (state.id, state.start.thread);
        let subject = match (why, letter.kind) {
            (Why::Cancelled, _) => return Ok(()),
            (Why::Runaway, Kind::Request) if !letter.from.is_owner() => format!("runaway in thread {thread}"),
            (_, Kind::Request) => return Ok(()),
            (_, Kind::Notice | Kind::Result) => format!("failure of run {id}"),
        };
        let (agent, kind, from) = (&state.start.agent, letter.kind, &letter.from);
        let body =
            format!("{agent} failed on a {kind} from {from}: {cause}. `orchestrator trace {thread}` shows the steps.");
        self.shift.alert(&subject, Some(thread), &body)
    }
}

fn is_silent(text: &str) -> bool {
    SILENCE.contains(&text.trim_matches(|c: char| c.is_whitespace() || "*_~`.!".contains(c)))
}
