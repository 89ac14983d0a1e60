//! `pause` and `resume`.

use anyhow::Result;
use serde_json::json;

use super::outcome::Outcome;
use crate::live::nudge;
use crate::name::Name;
use crate::problem::Misuse;
use crate::team::{Pauses, Team};

pub(super) fn pause(team: &Team, typed: &[String]) -> Result<Outcome> {
    let pauses = Pauses::set(&team.home, &residents(team, typed)?, true)?;
    nudge(&team.home, None);
    Ok(outcome(team, &pauses))
}

pub(super) fn resume(team: &Team, typed: &[String]) -> Result<Outcome> {
    let pauses = Pauses::set(&team.home, &residents(team, typed)?, false)?;
    nudge(&team.home, None);
    Ok(outcome(team, &pauses))
}

/// The agents with these names, all of whom must live on this host.
fn residents<'a>(team: &'a Team, typed: &[String]) -> Result<Vec<&'a Name>> {
    let mut names = Vec::new();
    for typed in typed {
        let agent = team.find(typed).map_err(Misuse)?;
        team.must_be_here(&agent.name)?;
        names.push(&agent.name);
    }
    Ok(names)
}

fn outcome(team: &Team, pauses: &Pauses) -> Outcome {
    let paused: Vec<_> = team
        .agents
        .iter()
        .filter(|agent| pauses.is_paused(&agent.name))
        .map(|agent| agent.name.as_str())
        .collect();
    let text = if paused.is_empty() {
        "No agent is paused.".into()
    } else {
        format!(
            "Paused: {}. A run stops after its current step, and letters wait for `resume`.",
            paused.join(", ")
        )
    };
    Outcome::new(json!({"paused": paused}), text)
}
