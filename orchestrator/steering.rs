//! Changing or ending work that is under way, for the owner or for an agent that speaks for them.
//!
//! Both are a line in the thread's log, which every run of the thread reads before each step.

use anyhow::Result;

use crate::asks;
use crate::id::Id;
use crate::journal::History;
use crate::live::nudge;
use crate::mailbox::{Abroad, Inbox, Kind, Reminder, Steer, Thread};
use crate::team::Team;

/// The most bytes that a steer holds. It goes into the prompt of every run of its thread.
pub const LARGEST_STEER: usize = 64 << 10;

/// Has the thread's runs hear this before they act again, and withdraws what they have asked. The
/// same steer again changes nothing.
pub fn steer(team: &Team, thread: Id, steer: Steer) -> Result<()> {
    let home = &team.home;
    // What a run asks after it has heard the steer must stay, so the list is made first.
    let mut outdated: Vec<_> = asks::readable(home)?.collect();
    outdated.retain(|ask| ask.thread == thread && ask.proposal.is_none());
    let is_correction = steer.about.is_none();
    if Thread::steer(home, thread, steer)? && is_correction {
        // Another host withdraws its own, when it hears of the steer.
        for ask in outdated.iter().filter(|ask| ask.host.is_none()) {
            asks::withdraw(home, ask.id)?;
        }
    }
    spread(team, thread)
}

/// Has the thread's runs end at their next step. Returns how many reminders that has cancelled.
pub fn cancel(team: &Team, thread: Id) -> Result<usize> {
    // The log comes first. A run that found its approval gone before then would take that for a
    // refusal, and go on.
    Thread::cancel(&team.home, thread)?;
    spread(team, thread)?;
    asks::withdraw_thread(&team.home, thread)?;
    Reminder::cancel_all_of(&team.home, thread)
}

/// Whether any run, here or on another host, can still hear a steer of this thread.
pub fn is_open(team: &Team, thread: Id) -> Result<bool> {
    let abroad = Abroad::read(&team.home, thread)?;
    Ok(abroad.is_some_and(|abroad| abroad.result.is_none()) || is_at_work(team, thread)?)
}

/// Whether an agent on this host has a letter of the thread that it has yet to finish.
pub fn is_at_work(team: &Team, thread: Id) -> Result<bool> {
    let home = &team.home;
    // A letter for another host lies in its agent's inbox here until it leaves.
    for agent in &team.agents {
        let inbox = Inbox::of(home, &agent.name);
        let mut letters = Vec::new();
        for file in inbox.pending()? {
            if let Ok(letter) = inbox.read(&file.path) {
                let id = letter.identities().next();
                letters.extend(id.map(|id| (id, letter)));
            }
        }
        for claim in inbox.active()? {
            let letter = inbox.read(claim.path.as_std_path()).ok();
            letters.extend(letter.map(|letter| (claim.id, letter)));
        }
        let is_unfinished = letters.iter().any(|(id, letter)| {
            letter.kind != Kind::Result
                && letter.thread_as(*id) == thread
                && !History::has_ended(home, *id)
        });
        if is_unfinished {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Tells the worker, and the other hosts, that the thread's log has changed.
fn spread(team: &Team, thread: Id) -> Result<()> {
    nudge(&team.home, Some(thread));
    if team.settings.bridge.is_some() {
        Thread::announce(&team.home, thread)?;
    }
    Ok(())
}
