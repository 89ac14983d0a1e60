//! `pause`, `resume` and `extend`, where they name a project.

use anyhow::{Result, bail};
use serde_json::json;

use super::caller::Caller;
use super::outcome::Outcome;
use crate::config::Cap;
use crate::live::nudge;
use crate::name::Name;
use crate::problem::Misuse;
use crate::projects::{Event, OpenRecord, PlanFile, Record};
use crate::schedule::projects;
use crate::team::Team;

/// The project that was typed, if any. An agent's name goes first.
pub(super) fn named(team: &Team, typed: &str) -> Result<Option<PlanFile>> {
    match typed.parse::<Name>() {
        Ok(name) if team.agent(&name).is_none() => PlanFile::named(&team.home, &name),
        _ => Ok(None),
    }
}

/// The projects that are paused. One that can't be read is left to `status`.
pub(super) fn paused(team: &Team) -> Vec<Name> {
    let is_paused = |name: &Name| {
        Record::read(&team.home, name).is_ok_and(|record| record.is_paused && !record.is_finished)
    };
    let files = PlanFile::all(&team.home).unwrap_or_default();
    files
        .into_iter()
        .map(|file| file.name)
        .filter(is_paused)
        .collect()
}

pub(super) fn pause(team: &Team, name: &Name) -> Result<String> {
    projects::pause(team, name)?;
    Ok(format!(
        "The project `{name}` is paused, until `orchestrator resume {name}`. A step that is \
         under way is finished first."
    ))
}

pub(super) fn resume(team: &Team, name: &Name) -> Result<String> {
    projects::resume(team, name)?;
    Ok(format!("The project `{name}` may go on."))
}

pub(super) fn extend(team: &Team, caller: Caller, file: PlanFile) -> Result<Outcome> {
    let name = &file.name;
    let budget = file.plan.map_err(Misuse)?.budget;
    if budget == Cap::Unlimited {
        bail!(Misuse(format!(
            "the project `{name}` has no cap, so there is nothing to extend"
        )));
    }
    let mut log = OpenRecord::open(&team.home, name)?;
    let message = caller.message();
    if message.is_none() || !log.record.extensions.contains(&message) {
        log.append(Event::Extended { message }, Vec::new())?;
    }
    nudge(&team.home, None);
    let cap = log.record.cap(budget);
    let text = format!("The project `{name}` may now spend {cap} in all.");
    Ok(Outcome::new(json!({"project": name, "cap_usd": cap}), text))
}
