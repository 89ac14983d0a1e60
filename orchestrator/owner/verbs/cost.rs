//! `cost`, short enough for a phone.

use anyhow::{Result, bail};
use serde_json::json;

use crate::owner::Outcome;
use crate::owner::verb::{Context, Rules, Syntax, Verb};
use crate::problem::Misuse;
use crate::report::cost::Cost;

pub const DEFAULT_COST_DAYS: u32 = 30;
pub const MOST_DAYS: u32 = 36_500;
const THREADS_SHOWN: usize = 3;
/// The answer is built in memory, in a process that stays, so it has only the dearest threads.
const MOST_THREADS: usize = 1_000;

pub(super) const COST: Syntax = Syntax {
    names: &["cost"],
    help: "[DAYS] shows what was spent",
    verb: |command, _| {
        let days = parse_days(command.argument(), DEFAULT_COST_DAYS)?;
        Ok(Box::new(ShowCost { days }))
    },
};

pub struct ShowCost {
    pub days: u32,
}

impl Verb for ShowCost {
    fn rules(&self) -> Rules {
        Rules::FOR_LOOKING
    }

    fn run(&self, Context { team, .. }: Context<'_>) -> Result<Outcome> {
        check_days(self.days)?;
        let mut cost = Cost::of(team, self.days)?;
        cost.by_thread.truncate(MOST_THREADS);
        Ok(Outcome::new(json!(cost), cost.in_words(THREADS_SHOWN)))
    }
}

pub(super) fn check_days(days: u32) -> Result<()> {
    if !(1..=MOST_DAYS).contains(&days) {
        bail!(wrong_days());
    }
    Ok(())
}

/// Reads "7", "7d" or "7 days".
pub(super) fn parse_days(typed: &str, default: u32) -> Result<u32> {
    if typed.is_empty() {
        return Ok(default);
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
