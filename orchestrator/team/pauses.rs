//! Which agents the owner has paused. It is read afresh at every step, so a pause reaches work that
//! is under way.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::home::Home;
use crate::name::Name;
use crate::store::{self, Lock, V1};

#[derive(Default, Serialize, Deserialize)]
pub struct Pauses {
    v: V1,
    /// Whether everyone is paused, including agents that are added later.
    all: bool,
    /// The agents that run although `all` is set, or are paused although it is not.
    except: BTreeSet<Name>,
}

impl Pauses {
    pub fn read(home: &Home) -> Result<Self> {
        Ok(store::load(&home.pauses())?.unwrap_or_default())
    }

    /// Whether this agent is paused.
    pub fn is_paused(&self, agent: &Name) -> bool {
        self.all != self.except.contains(agent)
    }

    /// Pauses or resumes these agents or, if there are none, everyone.
    pub fn set(home: &Home, agents: &[&Name], paused: bool) -> Result<Self> {
        let _lock = Lock::wait(&home.lock("pauses"))?;
        let mut pauses = if agents.is_empty() {
            Self {
                all: paused,
                ..Self::default()
            }
        } else {
            Self::read(home)?
        };
        pauses.except.retain(|agent| !agents.contains(&agent));
        if paused != pauses.all {
            pauses.except.extend(agents.iter().copied().cloned());
        }
        store::replace(&home.pauses(), store::json(&pauses)?)?;
        Ok(pauses)
    }
}
