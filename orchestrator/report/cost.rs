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
    /// Against paying for all input afresh.
    pub saved_by_cache_usd: Usd,
    /// Against sending the same tokens to the judgment tier.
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
    /// The last so many days, today included.
    pub fn of(team: &Team, days: u32) -> Result<Self> {
        let to = clock::today(team.settings.timezone);
        let from = to
            .checked_sub_days(Days::new(days.saturating_sub(1).into()))
            .unwrap_or(to);
        let days = from.iter_days().take_while(|day| *day <= to);
        let ledgers: Vec<_> = days
            .map(|day| Ledger::read(&team.home, day))
            .collect::<Result<_>>()?;
        let calls = || ledgers.iter().flat_map(Ledger::calls);
        let by = |name: fn(&Ticket) -> String| {
            let mut sums = BTreeMap::<_, Sum>::new();
            calls().for_each(|(ticket, bill)| sums.entry(name(ticket)).or_default().add(bill));
            sums.into_iter()
                .map(|(name, sum)| Row { name, sum })
                .collect::<Vec<_>>()
        };
        let dearest_first = |mut rows: Vec<Row>| {
            rows.sort_by_key(|row| Reverse(row.sum.cost_usd));
            rows
        };
        let mut total = Sum::default();
        let mut by_day_and_tier = BTreeMap::new();
        for (ticket, bill) in calls() {
            total.add(bill);
            *by_day_and_tier
                .entry((ticket.day, ticket.tier))
                .or_default() += bill.cost_usd;
        }
        Ok(Self {
            from,
            to,
            total,
            saved_by_cache_usd: calls().map(|(_, bill)| bill.saved_by_cache_usd).sum(),
            saved_by_tiers_usd: calls().map(|(_, bill)| bill.saved_by_tier_usd).sum(),
            unsettled_usd: ledgers
                .iter()
                .flat_map(|ledger| &ledger.unsettled)
                .map(|ticket| ticket.reserved_usd)
                .sum(),
            by_day: by(|ticket| ticket.day.to_string()),
            by_agent: dearest_first(by(|ticket| ticket.agent.to_string())),
            by_tier: dearest_first(by(|ticket| {
                ticket
                    .tier
                    .map_or("embedding".into(), |tier| tier.to_string())
            })),
            by_model: dearest_first(by(|ticket| ticket.model.to_string())),
            by_thread: dearest_first(by(|ticket| ticket.thread.to_string())),
            by_day_and_tier,
            problems: ledgers
                .iter()
                .flat_map(|ledger| ledger.damage.clone())
                .collect(),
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
