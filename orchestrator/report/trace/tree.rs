//! Drawing a trace as text.

use super::{Trace, TracedRun};
use crate::team::Team;
use crate::text::count;

impl Trace {
    /// The thread in words, with a branch for each run.
    pub fn tree(&self, team: &Team) -> String {
        let thread = self.thread;
        if self.run.is_none() && !self.is_partial {
            return format!("Thread {thread} has no run: its letter is pending, or was refused.");
        }
        let calls = count(self.model_calls, "model call");
        let cost = self.cost_usd.with_reserved(&self.reserved_usd);
        let mut lines = vec![format!("Thread {thread}: {calls}, {cost}")];
        for run in self.run.iter().chain(&self.branches) {
            draw_run(team, run, "", &mut lines);
        }
        if self.is_partial {
            lines.push("That is this host's part. Run this on the other hosts for theirs.".into());
        }
        lines.join("\n")
    }
}

fn draw_run(team: &Team, run: &TracedRun, margin: &str, lines: &mut Vec<String>) {
    let emoji = team.agent(&run.agent).map_or("", |agent| &agent.emoji);
    let who = match &run.persona {
        Some(persona) => format!("↳ {persona}"),
        None => format!("{emoji} {}", run.agent),
    };
    let status = if run.is_cancelled {
        "cancelled".into()
    } else {
        run.status.to_string()
    };
    lines.push(format!(
        "{margin}{who} ({}): {status}, {}",
        run.tier,
        run.cost_usd.with_reserved(&run.reserved_usd)
    ));
    // A wait is the run's last step, and is shown there, unless the journal doesn't tell it.
    if let Some(why) = &run.why
        && !run
            .steps
            .last()
            .is_some_and(|last| last.text.ends_with(why))
    {
        lines.push(format!("{margin}│  {why}"));
    }
    for (index, step) in run.steps.iter().enumerate() {
        let (connector, indent) = if index + 1 == run.steps.len() {
            ("└─", "   ")
        } else {
            ("├─", "│  ")
        };
        let time = step
            .at
            .with_timezone(&team.settings.timezone)
            .format("%H:%M:%S");
        lines.push(format!("{margin}{connector} {time} {}", step.text));
        if let Some(caused) = &step.run {
            draw_run(team, caused, &format!("{margin}{indent}"), lines);
        }
    }
}
