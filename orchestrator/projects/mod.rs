//! Projects: the plan that the owner writes, and the record of how far it has got.
//!
//! `schedule::projects` takes the steps.

mod checklist;
mod plan;
mod record;

use anyhow::Result;

pub use checklist::Item;
pub use plan::{Plan, PlanFile};
pub use record::{Event, OpenRecord, Outcome, Record, Review, Step, Ticks};

use crate::clock::Time;
use crate::config::Cap;
use crate::home::Home;
use crate::id::Id;
use crate::name::Name;

/// The word with which an agent begins its reply if a step can't be done.
pub const BLOCKED: &str = "BLOCKED";

/// What a project may spend, and the threads that count against that.
pub struct Purse {
    pub cap: Cap,
    pub began: Time,
    pub threads: Vec<Id>,
}

impl Purse {
    /// There is none unless the project has begun on this host.
    pub fn of(home: &Home, name: &Name) -> Result<Option<Self>> {
        let record = Record::read(home, name)?;
        let (Some(began), Some(last_budget)) = (record.began, record.budget) else {
            return Ok(None);
        };
        // A plan that is being edited, or has been deleted, lifts no cap.
        let plan = PlanFile::named(home, name)?.and_then(|file| file.plan.ok());
        let budget = plan.map_or(last_budget, |plan| plan.budget);
        Ok(Some(Self {
            cap: record.cap(budget),
            began,
            threads: record.threads,
        }))
    }
}

/// What follows [`BLOCKED`], if a reply begins with that.
pub fn why_blocked(reply: &str) -> Option<&str> {
    let is_decoration = |c: char| c.is_whitespace() || "*_#`:.-—".contains(c);
    let rest = reply
        .trim_start_matches(is_decoration)
        .strip_prefix(BLOCKED)?;
    Some(rest.trim_start_matches(is_decoration))
}
