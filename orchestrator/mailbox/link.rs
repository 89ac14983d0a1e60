//! The health of a link to the outside, which `serve` writes down so that `status` can show it.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::alert;
use crate::clock::{self, Time};
use crate::home::Home;
use crate::name::Name;
use crate::store::{self, V1};

/// A link that is down for less than this is not worth a notice.
const TOLERATED_OUTAGE: Duration = Duration::from_mins(5);
const FIRST_BACKOFF: Duration = Duration::from_millis(250);

/// Returns how long to wait after so many failures in a row. The delay is zero for none and then
/// doubles up to `longest`, less some jitter.
pub fn backoff(failures: u32, longest: Duration) -> Duration {
    let Some(doublings) = failures.min(16).checked_sub(1) else {
        return Duration::ZERO;
    };
    let delay = FIRST_BACKOFF * 2_u32.pow(doublings);
    delay.min(longest).mul_f64(0.75 + fastrand::f64() / 4.0)
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Health {
    v: V1,
    /// Why nothing comes in.
    #[serde(rename = "deaf")]
    pub inbound: Option<Failure>,
    /// Why nothing goes out.
    #[serde(rename = "mute")]
    pub outbound: Option<Failure>,
    /// Why what has gone out doesn't arrive.
    pub beyond: Option<Failure>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Failure {
    pub since: Time,
    pub cause: String,
}

/// The part of a link that works or fails. The variants' names are in the subjects of stored
/// alerts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    In,
    Out,
    Beyond,
}

/// When the owner is told of a failure.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Notify {
    /// Only the owner can mend it.
    AtOnce,
    /// It may well pass by itself.
    IfItLasts,
}

impl Health {
    fn failure_mut(&mut self, way: Way) -> &mut Option<Failure> {
        match way {
            Way::In => &mut self.inbound,
            Way::Out => &mut self.outbound,
            Way::Beyond => &mut self.beyond,
        }
    }
}

/// A chat channel's connection, or the bridge's.
pub struct Link<'a> {
    pub home: &'a Home,
    pub name: &'a Name,
}

impl Link<'_> {
    /// Returns `None` until the link has first been tried.
    pub fn health(&self) -> Result<Option<Health>> {
        store::load(&self.home.link(self.name))
    }

    /// Reads a record that is about to be replaced. It may be damaged, but not from a later
    /// release.
    fn sound_health(&self) -> Result<Option<Health>> {
        store::load_if_sound(&self.home.link(self.name))
    }

    /// Forgets the health that an earlier process saw, since it says nothing about now.
    pub fn reset(&self) -> Result<()> {
        self.sound_health()?;
        store::remove(&self.home.link(self.name))
    }

    /// Records that the link works this way. Returns whether its health has changed.
    pub fn record_success(&self, way: Way) -> Result<bool> {
        let recorded = self.sound_health()?;
        let is_first_record = recorded.is_none();
        let mut health = recorded.unwrap_or_default();
        let was_failing = health.failure_mut(way).take().is_some();
        self.save(&health)?;
        Ok(is_first_record || was_failing)
    }

    /// Records a failure, and tells the owner once. Returns whether the link's health has changed.
    pub fn record_failure(&self, way: Way, cause: &str, notify: Notify) -> Result<bool> {
        let mut health = self.sound_health()?.unwrap_or_default();
        let earlier = health.failure_mut(way).take();
        let failure = Failure {
            since: earlier
                .as_ref()
                .map_or_else(clock::now, |earlier| earlier.since),
            cause: cause.into(),
        };
        *health.failure_mut(way) = Some(failure.clone());
        self.save(&health)?;
        if notify == Notify::AtOnce || clock::since(failure.since) >= TOLERATED_OUTAGE {
            let notice = self.problem(way, &failure);
            alert::once(self.home, &self.alert_subject(way), None, &notice)?;
        }
        Ok(earlier.is_none_or(|earlier| earlier.cause != cause))
    }

    /// Lets the next failure send another notice. Call it once the link has worked for a while.
    pub fn clear_alert(&self, way: Way) -> Result<()> {
        alert::clear(self.home, &self.alert_subject(way))
    }

    /// Puts a failure in words for the owner.
    pub fn problem(&self, way: Way, failure: &Failure) -> String {
        let cause = &failure.cause;
        match way {
            Way::Beyond => cause.clone(),
            Way::In => format!(
                "nothing comes in through `{}`: {cause}. It is tried again by itself",
                self.name
            ),
            Way::Out => {
                format!(
                    "nothing goes out through `{}`: {cause}. The letters wait, and are tried again",
                    self.name
                )
            }
        }
    }

    fn save(&self, health: &Health) -> Result<()> {
        store::update(&self.home.link(self.name), &store::json(health)?)
    }

    fn alert_subject(&self, way: Way) -> String {
        format!("trouble with {}, {way:?}", self.name)
    }
}
