//! Taking back the letters that waited until their reason had gone.

use anyhow::Result;

use super::log::Book;
use super::{Duty, Event, Fired};
use crate::journal::{History, Wait};
use crate::mailbox::{Inbox, Letter, Slot, Thread};
use crate::team::{Agent, Team};

/// Covers letters in the inbox, and runs that have been held since before their first reply.
pub(super) fn stale_letters(team: &Team, agent: &Agent, fired: &mut Fired) -> Result<()> {
    let home = &team.home;
    let inbox = Inbox::of(&team.home, &agent.name);
    for file in inbox.pending()? {
        if let Some(letter) = inbox.summons(&file.path) {
            judge(team, &letter, fired, || {
                Ok(inbox.archive(&file.path)?.exists())
            })?;
        }
    }
    for claim in inbox.active()? {
        if let Some(letter) = inbox.summons(claim.path.as_std_path())
            && let Ok(Some(History { state, .. })) = History::read(home, claim.id)
            && state.steps == 0
            && state.wait.as_ref().is_some_and(Wait::is_hold)
            && !Thread::read(home, claim.id)?.cancelled
        {
            judge(team, &letter, fired, || {
                Ok(Thread::cancel(home, claim.id)?.cancelled)
            })?;
        }
    }
    Ok(())
}

/// `take_back` says whether it was in time.
fn judge(
    team: &Team,
    letter: &Letter,
    fired: &mut Fired,
    take_back: impl FnOnce() -> Result<bool>,
) -> Result<()> {
    let (
        Some(id),
        Some(Slot {
            routine,
            due: Some(due),
            ..
        }),
    ) = (letter.stamp(), letter.summons())
    else {
        return Ok(());
    };
    let Some(duty) = team
        .agent(&letter.to)
        .and_then(|agent| Duty::summoned(team, agent, routine))
    else {
        fired.skipped.extend(
            take_back()?
                .then(|| format!("the {routine} has been removed, so its letter is withdrawn")),
        );
        return Ok(());
    };
    // A letter that `retry` sent is the owner's wish, however late.
    let why = duty.objection(*due).filter(|_| duty.letter_id(*due) == id);
    if let Some(why) = why
        && take_back()?
    {
        let mut book = Book::open(duty)?;
        if let Some(last) = book.last.clone() {
            book.add(Event::Withdrawn { letter: id, why }, &last.entry.standing)?;
        }
        fired.note(duty, *due, 1, why);
    }
    Ok(())
}
