//! Taking back the letters that waited until their reason had gone.

use anyhow::Result;

use super::log::SlotLog;
use super::{AgentRoutine, Fired, SlotEvent};
use crate::journal::{History, Wait};
use crate::mailbox::{Inbox, Letter, Thread};
use crate::team::{Agent, Team};

/// Withdraws the stale letters in an agent's inbox, and cancels the stale runs that have been held
/// since before their first reply.
pub(super) fn stale_letters(team: &Team, agent: &Agent, fired: &mut Fired) -> Result<()> {
    let home = &team.home;
    let inbox = Inbox::of(home, &agent.name);
    for file in inbox.pending()? {
        if let Some(letter) = inbox.summons(&file.path) {
            let archive = || Ok(inbox.archive(&file.path)?.exists());
            withdraw_if_stale(team, &letter, fired, archive)?;
        }
    }
    for claim in inbox.active()? {
        if let Some(letter) = inbox.summons(claim.path.as_std_path())
            && let Ok(Some(History { state, .. })) = History::read(home, claim.id)
            && state.steps == 0
            && state.wait.as_ref().is_some_and(Wait::is_hold)
            && !Thread::read(home, claim.id)?.cancelled
        {
            let cancel = || Ok(Thread::cancel(home, claim.id)?.cancelled);
            withdraw_if_stale(team, &letter, fired, cancel)?;
        }
    }
    Ok(())
}

/// `take_back` withdraws the letter, and returns false if a run took it first.
fn withdraw_if_stale(
    team: &Team,
    letter: &Letter,
    fired: &mut Fired,
    take_back: impl FnOnce() -> Result<bool>,
) -> Result<()> {
    let (Some(id), Some(slot)) = (letter.stamp(), letter.summons()) else {
        return Ok(());
    };
    // A letter that the owner asked for is wanted, however late.
    let Some(due) = slot.due else {
        return Ok(());
    };
    let agent = team.agent(&letter.to);
    let Some(routine) = agent.and_then(|agent| AgentRoutine::find(team, agent, &slot.routine))
    else {
        if take_back()? {
            let removed = &slot.routine;
            fired.skipped.push(format!(
                "the {removed} has been removed, so its letter is withdrawn"
            ));
        }
        return Ok(());
    };
    // A letter that `retry` sent has an id of its own, and is wanted however late.
    if routine.letter_id(due) != id {
        return Ok(());
    }
    if let Some(why) = routine.reason_not_to_start(due)
        && take_back()?
    {
        let mut log = SlotLog::open(routine)?;
        if let Some(position) = log.last_position().cloned() {
            log.append(SlotEvent::Withdrawn { letter: id, why }, &position)?;
        }
        fired.note_skip(routine, due, 1, why);
    }
    Ok(())
}
