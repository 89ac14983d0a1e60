//! Whether an agent has lately called a model, from the end of the ledger alone.

use anyhow::Result;
use camino::Utf8Path;

use super::ledger::Entry;
use crate::clock::{self, Time};
use crate::name::Name;
use crate::store::{Line, Log};
use crate::team::Team;

/// How much of a ledger's end is read first. It is a dozen calls or so.
const FIRST_LOOK: u64 = 8 << 10;

/// Whether a model has taken a prompt of this agent's since a time within the last day.
pub fn has_called_since(team: &Team, agent: &Name, since: Time) -> Result<bool> {
    let now = clock::now();
    let is_such_a_call = |line: &Line<Entry>| match &line.entry {
        Entry::Booked { ticket, bill } => {
            let is_of_a_model = ticket.tier.is_some() && bill.tokens.prompt() > 0;
            ticket.agent == *agent && is_of_a_model && (since..=now).contains(&line.at)
        }
        Entry::Reserved { .. } | Entry::CutOff { .. } => false,
    };
    let mut days = vec![
        clock::day_of(now, team.settings.timezone),
        clock::day_of(since, team.settings.timezone),
    ];
    days.dedup();
    for day in days {
        if has_line_since(&team.home.ledger(day), since, is_such_a_call)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Reads further back only while it must, since every run asks, and a busy day's ledger is long.
fn has_line_since(
    ledger: &Utf8Path,
    since: Time,
    is_wanted: impl Fn(&Line<Entry>) -> bool,
) -> Result<bool> {
    let size = ledger.metadata().map_or(0, |file| file.len());
    let mut bytes = FIRST_LOOK;
    loop {
        let lines: Vec<_> = Log::read_end(ledger, bytes)?
            .into_iter()
            .flatten()
            .collect();
        if lines.iter().any(&is_wanted) {
            return Ok(true);
        }
        if bytes >= size || lines.first().is_some_and(|line| line.at < since) {
            return Ok(false);
        }
        bytes = bytes.saturating_mul(8);
    }
}
