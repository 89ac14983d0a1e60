//! When a tick last took up all that it could of an agent's work. What it left had a reason to
//! wait. Once that reason has gone, the work has not been waiting for a tick any longer than since
//! then.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::clock::{self, Time};
use crate::home::Home;
use crate::mailbox::Inbox;
use crate::name::Name;
use crate::store::{self, V1};

#[derive(Default, Serialize, Deserialize)]
pub struct LastTicks {
    v: V1,
    by_agent: BTreeMap<Name, Time>,
}

impl LastTicks {
    /// A record that can't be read counts as none, since it is only a cache.
    pub fn read(home: &Home) -> Self {
        let kept = store::load_if_sound(&home.last_ticks());
        kept.ok().flatten().unwrap_or_default()
    }

    pub fn of(&self, agent: &Name) -> Option<Time> {
        self.by_agent.get(agent).copied()
    }

    /// Nothing is written if the tick has left these agents no work.
    pub fn record(home: &Home, agents: &BTreeSet<Name>) -> Result<()> {
        let has_work = |agent: &&Name| {
            let inbox = Inbox::of(home, agent);
            inbox.active().is_ok_and(|claims| !claims.is_empty())
                || inbox.census().is_ok_and(|letters| letters.total() > 0)
        };
        let with_work: Vec<_> = agents.iter().filter(has_work).collect();
        if with_work.is_empty() {
            return Ok(());
        }
        let mut ticks = Self::read(home);
        for agent in with_work {
            ticks.by_agent.insert(agent.clone(), clock::now());
        }
        store::replace(&home.last_ticks(), store::json(&ticks)?)
    }
}
