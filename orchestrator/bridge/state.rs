//! What the bridge must remember across a restart. These types are a stored format.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::home::Home;
use crate::id::{Digest, Id};
use crate::name::Name;
use crate::store::{self, V1};

/// Only the process that holds the bridge's lock writes this.
#[derive(Default, Serialize, Deserialize)]
pub struct BridgeState {
    v: V1,
    /// When the server made the stream that has been sent to, in nanoseconds.
    pub stream: Option<i128>,
    /// What each other host was last sent, by file.
    pub broadcasts: BTreeMap<Name, BTreeMap<String, Digest>>,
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
