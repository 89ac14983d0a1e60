//! The end of a run: nothing is left open behind it, and the owner hears of a failure.

use anyhow::Result;

use super::{
    Env, Run, closing, explain, hearing, last_word, memories, proposing, repo, roundtable, summary,
};
use crate::asks;
use crate::id::Id;
use crate::journal::{Ending, Entry, FailureKind, Journal, State};
use crate::mailbox::{Kind, Posted, Reminder, Status, Thread, changes_in_words};

const TOO_LARGE: &str =
    "the answer is over 4 MiB, too large for a letter; it is in the run's journal";

impl Run<'_> {
    pub(super) fn finish(&mut self, ending: Ending) -> Result<()> {
        let home = self.env.home();
        let state = self.state();
        let mut ending = repo::with_branch(&self.env.team, &self.actor, state, ending);
        let mut last_word = last_word::of(&self.env.team, state, &ending);
        if last_word.as_ref().is_some_and(|letter| !letter.fits()) {
            ending = Ending::failed(FailureKind::Other, TOO_LARGE);
            last_word = last_word::of(&self.env.team, state, &ending);
        }
        update_failure_alert(&self.env, state, &ending)?;
        if ending.is_cancelled() {
            self.finish_open_children(&ending)?;
            asks::withdraw_thread(home, state.start.thread)?;
            Reminder::cancel_all_of(home, state.start.thread)?;
        } else if let Some(question) = state.asked() {
            asks::withdraw(home, question.id)?;
        }
        let mut memories = memories::stage(&self.env, state, &ending, last_word.as_ref())?;
        if !ending.is_cancelled() {
            memories
                .files
                .extend(proposing::stage(&self.env.team, state)?);
        }
        let letter = match &last_word {
            Some(letter) => Some(Posted::stage(home, last_word::id(state), letter)?),
            None => None,
        };
        let has_succeeded = ending.status() == Status::Ok;
        // Sending a letter syncs the journal anyway.
        let needs_sync = letter.is_none() && state.start.letter().is_some();
        self.record(Entry::Finished {
            ending,
            letter,
            memories,
        })?;
        if needs_sync {
            self.journal.sync()?;
        }
        if has_succeeded {
            hearing::tell_of_late_steers(&self.env, self.state())?;
        }
        Ok(())
    }

    fn finish_open_children(&self, ending: &Ending) -> Result<()> {
        let thread = Thread::read(self.env.home(), self.state().start.thread)?;
        for id in possible_children(self.state(), &thread) {
            // A damaged child must not keep its thread from being cancelled.
            let Ok(Some(journal)) = Journal::resume(self.env.home(), id) else {
                continue;
            };
            if journal.state().ending().is_none() {
                Run::resume(self.child_env(), journal)?.finish(ending.clone())?;
            }
        }
        Ok(())
    }
}

/// The journal names a summary, a speaker or an explanation only once it has ended, but their ids
/// are known.
fn possible_children(state: &State, thread: &Thread) -> Vec<Id> {
    let mut children: Vec<_> = state.children().map(|(_, child)| child.run).collect();
    children.extend([summary::child_id(state), closing::child_id(state)]);
    children.extend(roundtable::child_ids(state));
    let questions = thread.steers.iter().filter(|steer| steer.about.is_some());
    children.extend(questions.map(|question| explain::child_id(state, question)));
    children
}

/// Tells the owner of a failure that no result reports, and of a runaway whose result goes to
/// someone else. One notice covers a routine until it next succeeds.
fn update_failure_alert(env: &Env<'_>, state: &State, ending: &Ending) -> Result<()> {
    // A project tells of its own steps.
    let Some(letter) = state.start.letter().filter(|it| it.project().is_none()) else {
        return Ok(());
    };
    let id = state.id;
    let thread = state.start.thread;
    let agent = &state.start.agent;
    let routine_subject = letter
        .summons()
        .map(|slot| format!("failure of {agent}'s {}", slot.routine));
    let Ending::Failed { kind, cause } = ending else {
        if let Some(subject) = routine_subject {
            env.engine.clear_alert(&subject)?;
        }
        return Ok(());
    };
    let subject = match (kind, letter.kind) {
        (FailureKind::Cancelled, _) => return Ok(()),
        (FailureKind::Runaway, Kind::Request) if !env.team.settings.is_owner(&letter.from) => {
            format!("runaway in thread {thread}")
        }
        (_, Kind::Request) => return Ok(()),
        (_, Kind::Notice | Kind::Result) => {
            routine_subject.unwrap_or_else(|| format!("failure of run {id}"))
        }
    };
    let mut body = format!(
        "{agent} failed on {}: {cause}. `orchestrator trace {thread}` shows the steps.",
        letter.title()
    );
    // An alert has no mark, so it can't hold names that outside text may have chosen.
    if state.mark.is_none()
        && let Some(changed) = changes_in_words(&state.changed_files(), thread)
    {
        body += &format!(" {changed}");
    }
    env.alert(&subject, Some(thread), &body)
}
