//! What the bridge must remember across a restart. These types are a stored format.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::clock::Time;
use crate::home::Home;
use crate::id::{Digest, Id};
use crate::name::Name;
use crate::store::{self, V1};

/// Only the process that holds the bridge's lock writes this.
#[derive(Default, Serialize, Deserialize)]
pub struct BridgeState {
    v: V1,
    /// This is set in a home whose letters left with no outbox to keep them, until the recent ones
    /// are in it. It is when the server made the stream that they went to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stream: Option<i128>,
    /// What each other host has, or has been sent since it last said so, by file.
    pub broadcasts: BTreeMap<Name, BTreeMap<String, Digest>>,
    /// What the central host has sent to this one, by file.
    #[serde(default)]
    pub broadcasts_taken: BTreeMap<String, Digest>,
    /// The second in which the newest dropped file that has been claimed was written.
    #[serde(default)]
    pub newest_drop: Option<Time>,
    /// The open approvals that another host has too, each with that host.
    pub approvals: BTreeMap<Id, Name>,
}

impl BridgeState {
    pub fn read(home: &Home) -> Result<Self> {
        Ok(store::load(&home.bridge_marks())?.unwrap_or_default())
    }

    pub fn change<T>(home: &Home, change: impl FnOnce(&mut Self) -> T) -> Result<()> {
        let mut state = Self::read(home)?;
        change(&mut state);
        store::update(&home.bridge_marks(), &store::json(&state)?)
    }
}
