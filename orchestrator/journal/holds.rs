//! Why the last tick left letters in an agent's inbox. They have no journal yet to say so.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Wait;
use crate::home::Home;
use crate::name::Name;
use crate::store::{self, V1};

#[derive(Serialize, Deserialize)]
struct Holds {
    v: V1,
    waits: Vec<Wait>,
}

/// The next tick writes them again, so a damaged file counts as none.
pub fn read(home: &Home, agent: &Name) -> Vec<Wait> {
    store::load::<Holds>(&home.holds(agent)).ok().flatten().map(|holds| holds.waits).unwrap_or_default()
}

pub fn write(home: &Home, agent: &Name, waits: &[Wait]) -> Result<()> {
    match waits {
        [] => store::remove(&home.holds(agent)),
        _ if read(home, agent) == waits => Ok(()),
        _ => store::replace(&home.holds(agent), store::json(&Holds { v: V1, waits: waits.to_vec() })?),
    }
}
