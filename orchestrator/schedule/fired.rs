//! What a round of firing tells the worker.

use super::{AgentRoutine, Skip};
use crate::clock::{self, Time};
use crate::name::Name;
use crate::text::count;

#[derive(Default)]
pub struct Fired {
    /// The agents whose heartbeat came round, even if it had nothing to do.
    pub heartbeats: Vec<Name>,
    /// The agents whose heartbeat is due, and waits for [`AgentRoutine::probe_and_fire`].
    pub to_probe: Vec<Name>,
    /// A line for each job's slot that will not run.
    pub skipped: Vec<String>,
    pub problems: Vec<anyhow::Error>,
    /// When to fire again.
    pub next: Option<Time>,
}

impl Fired {
    /// Notes that slots were skipped. The owner hears only of jobs' skips, since skipping is normal
    /// for heartbeats, for upkeep and under `watch`.
    pub(super) fn note_skip(
        &mut self,
        routine: AgentRoutine<'_>,
        slot: Time,
        slots: usize,
        why: Skip,
    ) {
        let when = clock::shown(slot, routine.team.settings.timezone);
        let line = format!(
            "{routine} skips {} from {when}: {why}",
            count(slots, "slot")
        );
        tracing::debug!("{line}");
        if why != Skip::Watch && routine.job.is_some_and(|job| job.upkeep.is_none()) {
            self.skipped.push(line);
        }
    }

    pub(super) fn fire_again_by(&mut self, slot: Time) {
        self.next = Some(self.next.map_or(slot, |next| next.min(slot)));
    }
}
