//! A status in a few lines, for a phone or a model.

use super::{AgentStatus, Status};
use crate::asks;
use crate::team::Team;

impl Status {
    pub fn in_words(&self, team: &Team) -> String {
        let mut lines: Vec<_> = self.agents.iter().filter_map(activity).collect();
        if lines.is_empty() {
            lines.push("Every agent is idle.".into());
        }
        lines.push(self.spend_in_words());

        // If they can't be listed, that is among the problems.
        for ask in asks::readable(&team.home).into_iter().flatten() {
            lines.push(format!("\n{}", ask.offer()));
        }
        for problem in &self.problems {
            lines.push(format!("\nProblem: {problem}"));
        }
        lines.join("\n")
    }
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
