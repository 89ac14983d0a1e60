//! A time to come that setting the clock brings no nearer. These types are a stored format.

use std::fs;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Time, is_simulated, now, until};

/// Until the machine restarts, a deadline goes by its uptime. After that only the clock is left.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Deadline {
    at: Time,
    uptime: Option<Uptime>,
}

/// A moment, counted from one start of the machine. Time asleep counts too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Uptime {
    boot: String,
    seconds: f64,
}

impl Deadline {
    pub fn at(at: Time) -> Self {
        let uptime = Uptime::now().map(|now| Uptime {
            seconds: now.seconds + until(at).as_secs_f64(),
            ..now
        });
        Self { at, uptime }
    }

    pub fn has_passed(&self) -> bool {
        match (&self.uptime, Uptime::now()) {
            (Some(due), Some(now)) if due.boot == now.boot => now.seconds >= due.seconds,
            _ => now() >= self.at,
        }
    }

    /// Whether something other than a clock, which may have been set, says how much time has
    /// passed.
    pub fn is_sure(&self) -> bool {
        match (&self.uptime, Uptime::now()) {
            (Some(due), Some(now)) => due.boot == now.boot,
            _ => is_simulated(),
        }
    }
}

/// How long ago the machine started.
pub(super) fn uptime() -> Option<Duration> {
    Duration::try_from_secs_f64(Uptime::now()?.seconds).ok()
}

impl Uptime {
    /// Only Linux has one. Under `--now` there is none, since that stands for time that has passed.
    fn now() -> Option<Self> {
        if is_simulated() {
            return None;
        }
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
        let figures = fs::read_to_string("/proc/uptime").ok()?;
        Some(Self {
            boot: boot.trim().to_owned(),
            seconds: figures.split_whitespace().next()?.parse().ok()?,
        })
    }
}
