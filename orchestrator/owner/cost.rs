//! `cost`, short enough for a phone.

use anyhow::{Result, bail};
use serde_json::json;

use super::outcome::Outcome;
use crate::problem::Misuse;
use crate::report::cost::Cost;
use crate::team::Team;
use crate::text::count;

pub const DEFAULT_COST_DAYS: u32 = 30;
const MOST_DAYS: u32 = 36_500;
/// The answer is built in memory, in a process that stays, so it has only the dearest threads.
const MOST_THREADS: usize = 1_000;

pub(super) fn cost(team: &Team, days: u32) -> Result<Outcome> {
    if !(1..=MOST_DAYS).contains(&days) {
        bail!(wrong_days());
    }
    let mut cost = Cost::of(team, days)?;
    cost.by_thread.truncate(MOST_THREADS);
    let mut lines = vec![format!(
        "{} for {}, from {} to {}.",
        cost.total.cost_usd,
        count(cost.total.calls, "model call"),
        cost.from,
        cost.to
    )];
    for agent in &cost.by_agent {
        lines.push(format!("{}: {}", agent.name, agent.sum.cost_usd));
    }
    for problem in &cost.problems {
        lines.push(format!("\nProblem: {problem}"));
    }
    Ok(Outcome::new(json!(cost), lines.join("\n")))
}

/// Reads "7", "7d" or "7 days".
pub(super) fn parse_days(typed: &str) -> Result<u32> {
    if typed.is_empty() {
        return Ok(DEFAULT_COST_DAYS);
    }
    let typed = typed.to_lowercase();
    let number = ["days", "day", "d"]
        .iter()
        .find_map(|unit| typed.strip_suffix(unit))
        .unwrap_or(&typed);
    Ok(number.trim().parse().map_err(|_| wrong_days())?)
}

fn wrong_days() -> Misuse {
    Misuse(format!("give a number of days from 1 to {MOST_DAYS}"))
}
