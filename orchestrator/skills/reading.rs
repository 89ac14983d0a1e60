//! What the probe of an agent's heartbeat last found. It is one more file that the heartbeat sees,
//! so a change in it wakes one.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::store::{self, V1};
use crate::team::{Agent, Facts, Team};

#[derive(Serialize, Deserialize)]
pub struct Reading {
    v: V1,
    pub skill: String,
    #[serde(flatten)]
    pub found: Found,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Found {
    Facts(Facts),
    Failure(String),
}

impl Reading {
    pub fn new(skill: &str, measured: Result<Facts, String>) -> Self {
        Self {
            v: V1,
            skill: skill.into(),
            found: measured.map_or_else(Found::Failure, Found::Facts),
        }
    }

    /// Loads the last reading, unless it is from another probe than the one that the agent has now.
    pub fn of(team: &Team, agent: &Agent) -> Result<Option<Self>> {
        let Some(probe) = &team.settings.rules(&agent.name).probe else {
            return Ok(None);
        };
        Ok(store::load::<Self>(&team.home.reading(&agent.name))?
            .filter(|reading| reading.skill == *probe))
    }

    pub fn save(&self, team: &Team, agent: &Agent) -> Result<()> {
        let path = team.home.reading(&agent.name);
        // A reading that a later release wrote must not be replaced.
        store::load_if_sound::<Self>(&path)?;
        store::update(&path, &store::json(self)?)
    }

    pub fn problem(&self, agent: &Agent) -> Option<String> {
        let Found::Failure(cause) = &self.found else {
            return None;
        };
        Some(format!(
            "{}'s probe `{}` fails, so nothing out there is watched: {cause}",
            agent.name, self.skill
        ))
    }
}
