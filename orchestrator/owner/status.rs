//! `status`, short enough for a phone.

use anyhow::Result;

use super::decide::offer;
use super::outcome::Outcome;
use crate::asks;
use crate::report::status::{AgentStatus, Status};
use crate::team::Team;

pub(super) fn status(team: &Team) -> Result<Outcome> {
    let status = Status::of(team)?;
    let mut lines: Vec<_> = status.agents.iter().filter_map(activity).collect();
    if lines.is_empty() {
        lines.push("Every agent is idle.".into());
    }
    lines.push(status.spend_in_words());
    // If they can't be listed, that is among the problems.
    for approval in asks::readable(&team.home).into_iter().flatten() {
        lines.push(format!("\n{}", offer(&approval)));
    }
    for problem in &status.problems {
        lines.push(format!("\nProblem: {problem}"));
    }
    Ok(Outcome::new(status.to_json(team), lines.join("\n")))
}

/// A line like "tacitus: paused, 2 pending" and one for each run, or none for an idle agent.
fn activity(agent: &AgentStatus) -> Option<String> {
    let mut parts = Vec::new();
    if agent.paused {
        parts.push("paused".to_owned());
    }
    for (number, state) in [
        (agent.running, "running"),
        (agent.waiting, "waiting"),
        (agent.pending, "pending"),
    ] {
        if number > 0 {
            parts.push(format!("{number} {state}"));
        }
    }
    if parts.is_empty() {
        return None;
    }
    let mut text = format!("{}: {}", agent.name, parts.join(", "));
    for run in &agent.runs {
        text += &format!("\n  {} “{}”", run.id, run.subject);
    }
    for wait in &agent.waits {
        text += &format!("\n  {} waits", wait.id);
    }
    Some(text)
}
