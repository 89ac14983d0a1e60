//! Which agents the owner has paused. It is read afresh at every step, so a pause reaches work that
//! is under way.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::home::Home;
use crate::name::Name;
use crate::store::{self, Lock, Log, LogEntry, V1};

/// Each change is a line of a log, since a log is what git can't put back in time.
#[derive(Default, Serialize, Deserialize)]
pub struct Pauses {
    /// Whether everyone is paused, including agents that are added later.
    all: bool,
    /// The agents that run although `all` is set, or are paused although it is not.
    except: BTreeSet<Name>,
}

/// How 0.1.0 kept them. Its file counts until the next change.
#[derive(Deserialize)]
struct PausesFile {
    #[serde(rename = "v")]
    _version: V1,
    #[serde(flatten)]
    pauses: Pauses,
}

impl LogEntry for Pauses {}

impl Pauses {
    pub fn read(home: &Home) -> Result<Self> {
        if let Some(last) = Log::latest(&home.pauses())? {
            return last.context("run `orchestrator pause` or `resume` to say who works");
        }
        let file = store::load::<PausesFile>(&home.pauses_before_the_log())?;
        Ok(file.map(|file| file.pauses).unwrap_or_default())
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
        let pauses = Log::set_latest(&home.pauses(), pauses)?;
        store::remove(&home.pauses_before_the_log())?;
        Ok(pauses)
    }
}
