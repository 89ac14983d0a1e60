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
const FORGIVEN: Duration = Duration::from_mins(5);
const FIRST_REST: Duration = Duration::from_millis(250);

/// How long to rest after so many failures in a row: twice as long each time, up to `longest`.
pub fn rest(failures: u32, longest: Duration) -> Duration {
    let doubled = FIRST_REST * ((1 << failures.min(16)) / 2);
    doubled.min(longest).mul_f64(0.75 + fastrand::f64() / 4.0)
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Health {
    v: V1,
    /// Why nothing comes in.
    #[serde(rename = "deaf")]
    pub inbound: Option<Trouble>,
    /// Why nothing goes out.
    #[serde(rename = "mute")]
    pub outbound: Option<Trouble>,
    /// Why what has gone out doesn't arrive.
    pub beyond: Option<Trouble>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Trouble {
    pub since: Time,
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    In,
    Out,
    Beyond,
}

pub struct Link<'a> {
    pub home: &'a Home,
    pub name: &'a Name,
}

impl Link<'_> {
    /// None until it has first been tried.
    pub fn health(&self) -> Result<Option<Health>> {
        store::load(&self.home.link(self.name))
    }

    /// What an earlier process saw says nothing about now.
    pub fn reset(&self) -> Result<()> {
        store::remove(&self.home.link(self.name))
    }

    /// Returns whether that is news.
    pub fn works(&self, way: Way) -> Result<bool> {
        self.set(way, |_| None).map(|(is_news, _)| is_news)
    }

    /// It has worked for long enough that its next failure deserves another notice.
    pub fn note_steady(&self, way: Way) -> Result<()> {
        alert::clear(self.home, &self.subject(way))
    }

    /// Returns whether that is news. The owner is told once: at once if only they can mend it, and
    /// otherwise if it lasts.
    pub fn fails(&self, way: Way, cause: &str, needs_owner: bool) -> Result<bool> {
        let trouble = |old: Option<Trouble>| Trouble {
            since: old.map_or_else(clock::now, |old| old.since),
            cause: cause.into(),
        };
        let (is_news, trouble) = self.set(way, |old| Some(trouble(old)))?;
        if let Some(trouble) =
            trouble.filter(|trouble| needs_owner || clock::since(trouble.since) >= FORGIVEN)
        {
            alert::once(
                self.home,
                &self.subject(way),
                None,
                &self.problem(way, &trouble),
            )?;
        }
        Ok(is_news)
    }

    pub fn problem(&self, way: Way, Trouble { cause, .. }: &Trouble) -> String {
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

    fn set(
        &self,
        way: Way,
        change: impl FnOnce(Option<Trouble>) -> Option<Trouble>,
    ) -> Result<(bool, Option<Trouble>)> {
        let old = self.health().ok().flatten();
        let mut health = old.clone().unwrap_or_default();
        let old = old.as_ref().map(store::json).transpose()?;
        let place = match way {
            Way::In => &mut health.inbound,
            Way::Out => &mut health.outbound,
            Way::Beyond => &mut health.beyond,
        };
        *place = change(place.take());
        let trouble = place.clone();
        let new = store::json(&health)?;
        store::update(&self.home.link(self.name), &new)?;
        Ok((old != Some(new), trouble))
    }

    fn subject(&self, way: Way) -> String {
        format!("trouble with {}, {way:?}", self.name)
    }
}
