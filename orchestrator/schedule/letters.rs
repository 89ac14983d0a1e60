//! A routine's letters: sending one, and finding those that it has sent.

use std::path::Path;

use anyhow::Result;

use super::log::SlotLog;
use super::{AgentRoutine, Position, SlotEvent};
use crate::clock::Time;
use crate::id::{Digest, Id};
use crate::journal::History;
use crate::mailbox::{Inbox, Kind, Letter, Method, Posted, Priority, Slot, Thread};
use crate::name::Name;
use crate::skills;

const HEARTBEAT_BODY: &str = "Work through HEARTBEAT.md.";
/// The body of a builtin job's letter. Its brief is made when its run starts.
const UPKEEP_BODY: &str = "Upkeep of your memory.";

impl AgentRoutine<'_> {
    /// Sends the routine's letter, and logs that. `due` is `None` if the owner asked for it.
    pub(super) fn send(
        self,
        log: &mut SlotLog<'_>,
        position: &mut Position,
        id: Id,
        due: Option<Time>,
    ) -> Result<()> {
        // This run is the retry, so a routine that keeps failing leaves one failed letter and not a
        // heap.
        let inbox = self.inbox();
        for failed in inbox.failed()? {
            if self.own_letter(&inbox, failed.path.as_std_path()).is_some() {
                inbox.archive(failed.path.as_std_path())?;
            }
        }
        let slot = Slot {
            routine: self.as_routine(),
            due,
            follows: position.run,
        };
        position.run = Some(id);
        let letter = Posted::stage(&self.team.home, id, &self.letter(id, slot))?;
        log.append(SlotEvent::Fired { slot: due, letter }, position)
    }

    /// Finds the routine's letter that is pending or claimed. Letters move in that order, so one
    /// that moves meanwhile is still found.
    pub(super) fn outstanding(self) -> Result<Option<Id>> {
        let inbox = self.inbox();
        for file in inbox.pending()? {
            if let Some(id) = self.own_letter(&inbox, &file.path) {
                return Ok(Some(id));
            }
        }
        for claim in inbox.active()? {
            if let Some(id) = self.own_letter(&inbox, claim.path.as_std_path())
                && !Thread::read(&self.team.home, id).is_ok_and(|thread| thread.cancelled)
            {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    pub(super) fn has_run(self, slot: Time) -> bool {
        History::exists(&self.team.home, self.letter_id(slot))
    }

    /// The id derives from the routine and the slot alone, so a slot that is fired twice is
    /// noticed.
    pub(super) fn letter_id(self, slot: Time) -> Id {
        Digest::of(self.key())
            .id()
            .child(slot, slot.timestamp_millis())
    }

    fn letter(self, id: Id, slot: Slot) -> Letter {
        let body = match self.job {
            None => HEARTBEAT_BODY,
            Some(job) if !job.task.is_empty() => &job.task,
            Some(job) if job.skill.is_some() => skills::NO_INPUT,
            Some(_) => UPKEEP_BODY,
        };
        let skill = self.job.and_then(|job| job.skill.clone());
        let is_background = self.job.is_none_or(|job| job.upkeep.is_some());
        let to = self.agent.name.clone();
        Letter {
            schedule: Some(slot),
            method: skill.map(Method::Skill),
            priority: is_background.then_some(Priority::Low),
            ..Letter::bare(Kind::Notice, Name::runtime(), to, body.into()).stamped(id)
        }
    }

    /// Returns the id of the letter at this path, if this routine sent it.
    fn own_letter(self, inbox: &Inbox, path: &Path) -> Option<Id> {
        let letter = inbox.summons(path)?;
        if letter.summons()?.routine != self.as_routine() {
            return None;
        }
        letter.stamp()
    }

    fn inbox(self) -> Inbox {
        Inbox::of(&self.team.home, &self.agent.name)
    }
}
