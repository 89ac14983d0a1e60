//! The times at which the event loop looks at the files without being told to.

use std::time::{Duration, Instant};

use crate::clock::{self, Time};

const GLANCE: Duration = Duration::from_millis(250);
const SCAN: Duration = Duration::from_secs(2);
pub const SWEEP: Duration = Duration::from_mins(1);

#[derive(Clone, Copy)]
pub enum Timer {
    /// Look for a cancel whose hint was lost, and at notes that are settling.
    Glance,
    /// Look at the inboxes, the waits and the settings, in case no event or hint came.
    Scan,
    /// Try again whatever is held, for a new day's budget or a repair.
    Sweep,
    /// A job's or a heartbeat's slot has come, or a reminder's time.
    Slot,
    /// A model that was down is worth another try.
    Retry,
    /// Look for work that has stood still for too long.
    Watch,
}

pub struct Timers {
    glance: Instant,
    scan: Instant,
    sweep: Instant,
    watch: Instant,
    slot: Option<Time>,
    pub retry: Option<Time>,
}

impl Timers {
    pub fn new() -> Self {
        let now = clock::instant();
        Self {
            glance: now + GLANCE,
            scan: now + SCAN,
            sweep: now + SWEEP,
            // By then a new worker has taken up whatever it can.
            watch: now + SCAN,
            slot: None,
            retry: None,
        }
    }

    pub fn add_slot(&mut self, time: Time) {
        self.slot = Some(self.slot.map_or(time, |earlier| earlier.min(time)));
    }

    /// The scan bounds every wait, so a clock that jumps or a machine that sleeps delays nothing
    /// for long. An idle worker has no need to glance.
    pub fn time_to_next(&self, is_idle: bool) -> Duration {
        let next = if is_idle {
            self.scan
        } else {
            self.scan.min(self.glance)
        };
        let wait = next.saturating_duration_since(clock::instant());
        let by_the_clock = self.slot.into_iter().chain(self.retry);
        by_the_clock.map(clock::until).fold(wait, Duration::min)
    }

    /// The timers that have run out. Those that repeat start again.
    pub fn take_due(&mut self) -> Vec<Timer> {
        let now = clock::instant();
        let mut due = Vec::new();
        for (timer, next, interval) in [
            (Timer::Glance, &mut self.glance, GLANCE),
            (Timer::Scan, &mut self.scan, SCAN),
            (Timer::Sweep, &mut self.sweep, SWEEP),
            (Timer::Watch, &mut self.watch, SWEEP),
        ] {
            if now >= *next {
                *next = now + interval;
                due.push(timer);
            }
        }
        for (timer, time) in [
            (Timer::Slot, &mut self.slot),
            (Timer::Retry, &mut self.retry),
        ] {
            if time.take_if(|time| *time <= clock::now()).is_some() {
                due.push(timer);
            }
        }
        due
    }
}
