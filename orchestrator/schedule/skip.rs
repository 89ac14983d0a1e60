//! Whether a slot that is due should run.

use std::fmt;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{AgentRoutine, GRACE, Position, heartbeat};
use crate::clock::{self, Time};
use crate::config::Missed;
use crate::journal::History;

/// Why a slot did not run. This type is a stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Skip {
    Missed,
    Late,
    Outstanding,
    AlreadyRun,
    SwitchedOff,
    OutsideHours,
    EmptyChecklist,
    UnreadableChecklist,
    Unchanged,
    NothingNew,
    Fruitless,
    Watch,
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Missed => "nothing ran in time, and a later slot stands in",
            Self::Late => "it was over 15 minutes late",
            Self::Outstanding => "the last one has not finished",
            Self::AlreadyRun => "it has run already",
            Self::SwitchedOff => "it was switched off",
            Self::OutsideHours => "outside the active hours",
            Self::EmptyChecklist => "the checklist is empty",
            Self::UnreadableChecklist => "the checklist can't be read",
            Self::NothingNew => "there is nothing new",
            Self::Watch => "the files that it watches hold no news",
            Self::Unchanged => "nothing has changed",
            Self::Fruitless => "the last three got nowhere, and nothing has changed",
        })
    }
}

impl AgentRoutine<'_> {
    pub(super) fn reason_to_skip(self, slot: Time, position: &Position) -> Result<Option<Skip>> {
        if let Some(why) = self.reason_not_to_start(slot) {
            return Ok(Some(why));
        }
        if self.has_run(slot) && !self.ran_early(slot) {
            return Ok(Some(Skip::AlreadyRun));
        }
        if self.outstanding()?.is_some() {
            return Ok(Some(Skip::Outstanding));
        }
        if self.lacks_watched_news(position.run)? {
            return Ok(Some(Skip::Watch));
        }
        if self.is_heartbeat()
            && let Some(last) = position.run
        {
            return heartbeat::reason_to_rest(self.team, self.agent, last);
        }
        match self.material(position.run)? {
            Some(material) if !material.has_news() => Ok(Some(Skip::NothingNew)),
            _ => Ok(None),
        }
    }

    /// Why a slot should not start now, whatever ran before.
    pub(super) fn reason_not_to_start(self, slot: Time) -> Option<Skip> {
        let now = clock::now();
        if !self.is_enabled() {
            return Some(Skip::SwitchedOff);
        }
        if self.job.is_some_and(|job| job.missed == Missed::Skip) && now - slot > GRACE {
            return Some(Skip::Late);
        }
        if !self.may_start_at(now) {
            return Some(Skip::OutsideHours);
        }
        match self.has_work() {
            Ok(true) => None,
            Ok(false) => Some(Skip::EmptyChecklist),
            Err(_) => Some(Skip::UnreadableChecklist),
        }
    }

    /// Whether the slot's run is dated later than now, which means that the clock was ahead then.
    fn ran_early(self, slot: Time) -> bool {
        match History::read(&self.team.home, self.letter_id(slot)) {
            Ok(Some(run)) => run.state.started_at > clock::now() + GRACE,
            Ok(None) | Err(_) => false,
        }
    }
}
