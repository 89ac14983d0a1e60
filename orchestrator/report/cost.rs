//! Where the money went.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use chrono::{Days, NaiveDate};
use serde::Serialize;

use crate::budget::{Bill, Ledger, Ticket};
use crate::clock;
use crate::config::{Tier, Tokens};
use crate::money::Usd;
use crate::team::Team;

#[derive(Serialize)]
pub struct Cost {
    pub from: NaiveDate,
    pub to: NaiveDate,
    #[serde(flatten)]
    pub total: Sum,
    /// What was saved, compared with paying for all input afresh.
    pub saved_by_cache_usd: Usd,
    /// What was saved, compared with sending the same tokens to the judgment tier.
    pub saved_by_tiers_usd: Usd,
    /// The part of the total that is calls in flight or cut off, which count at their reservation.
    pub unsettled_usd: Usd,
    pub by_day: Vec<Row>,
    pub by_agent: Vec<Row>,
    pub by_tier: Vec<Row>,
    pub by_model: Vec<Row>,
    pub by_thread: Vec<Row>,
    /// Embeddings have no tier.
    #[serde(skip)]
    pub by_day_and_tier: BTreeMap<(NaiveDate, Option<Tier>), Usd>,
    pub problems: Vec<String>,
}

#[derive(Default, Serialize)]
pub struct Sum {
    pub calls: usize,
    pub tokens: Tokens,
    pub cost_usd: Usd,
}

#[derive(Serialize)]
pub struct Row {
    pub name: String,
    #[serde(flatten)]
    pub sum: Sum,
}

impl Cost {
    /// Covers the last so many days, today included.
    pub fn of(team: &Team, days: u32) -> Result<Self> {
        let to = clock::today(team.settings.timezone);
        let earlier_days = Days::new(days.saturating_sub(1).into());
        let from = to.checked_sub_days(earlier_days).unwrap_or(to);
        let mut ledgers = Vec::new();
        for day in from.iter_days().take_while(|day| *day <= to) {
            ledgers.push(Ledger::read(&team.home, day)?);
        }
        let calls: Vec<_> = ledgers.iter().flat_map(Ledger::calls).collect();

        let mut total = Sum::default();
        let mut by_day_and_tier = BTreeMap::new();
        for (ticket, bill) in &calls {
            total.add(*bill);
            let day_and_tier = (ticket.day, ticket.tier);
            *by_day_and_tier.entry(day_and_tier).or_default() += bill.cost_usd;
        }
        let unsettled = ledgers.iter().flat_map(|ledger| &ledger.unsettled);
        let damage = ledgers.iter().flat_map(|ledger| ledger.damage.clone());
        Ok(Self {
            from,
            to,
            total,
            saved_by_cache_usd: calls.iter().map(|(_, bill)| bill.saved_by_cache_usd).sum(),
            saved_by_tiers_usd: calls.iter().map(|(_, bill)| bill.saved_by_tier_usd).sum(),
            unsettled_usd: unsettled.map(|ticket| ticket.reserved_usd).sum(),
            by_day: group_by(&calls, |ticket| ticket.day.to_string()),
            by_agent: dearest_first(group_by(&calls, |ticket| ticket.agent.to_string())),
            by_tier: dearest_first(group_by(&calls, tier_name)),
            by_model: dearest_first(group_by(&calls, |ticket| ticket.model.to_string())),
            by_thread: dearest_first(group_by(&calls, |ticket| ticket.thread.to_string())),
            by_day_and_tier,
            problems: damage.collect(),
        })
    }
}

impl Sum {
    fn add(&mut self, bill: Bill) {
        self.calls += 1;
        self.tokens += bill.tokens;
        self.cost_usd += bill.cost_usd;
    }
}

/// One row for each name, in the order of the names.
fn group_by(calls: &[(&Ticket, Bill)], name_of: fn(&Ticket) -> String) -> Vec<Row> {
    let mut sums = BTreeMap::<String, Sum>::new();
    for (ticket, bill) in calls {
        sums.entry(name_of(ticket)).or_default().add(*bill);
    }
    sums.into_iter()
        .map(|(name, sum)| Row { name, sum })
        .collect()
}

fn dearest_first(mut rows: Vec<Row>) -> Vec<Row> {
    rows.sort_by_key(|row| Reverse(row.sum.cost_usd));
    rows
}

fn tier_name(ticket: &Ticket) -> String {
    match ticket.tier {
        Some(tier) => tier.to_string(),
        None => "embedding".into(),
    }
}
