//! What hosts tell each other of a thread that has crossed the bridge. These types are a stored
//! format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::slot::Routine;
use super::steer::{self, Steer};
use crate::clock::Time;
use crate::id::Id;
use crate::money::Usd;
use crate::name::Name;
use crate::store::V1;

/// A note to the bridge that the other hosts have yet to hear of a change to a thread.
#[derive(Serialize, Deserialize)]
pub struct Announcement {
    pub v: V1,
    pub thread: Id,
}

/// What the hosts tell each other of a thread. Its figures only grow, so tallies can arrive twice
/// and in any order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// The host on which it began.
    pub origin: Name,
    pub began: Time,
    pub routine: Option<Routine>,
    /// What each host has used. A host's own file leaves out its own share.
    pub shares: BTreeMap<Name, Share>,
    pub extensions: u32,
    pub cancelled: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steers: Vec<Steer>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Share {
    pub spent_usd: Usd,
    pub letters: usize,
}

impl Tally {
    pub fn is_in_version_1(&self) -> bool {
        self.steers.is_empty() && !matches!(self.routine, Some(Routine::Project(_)))
    }

    pub(super) fn merged(mut self, other: Self) -> Self {
        for (host, heard) in other.shares {
            let known = self.shares.entry(host).or_default();
            *known = Share {
                spent_usd: known.spent_usd.max(heard.spent_usd),
                letters: known.letters.max(heard.letters),
            };
        }
        steer::add_new(&mut self.steers, other.steers);
        Self {
            began: self.began.min(other.began),
            routine: self.routine.or(other.routine),
            extensions: self.extensions.max(other.extensions),
            cancelled: self.cancelled || other.cancelled,
            ..self
        }
    }
}
