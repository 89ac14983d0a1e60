//! Where the money went.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use chrono::{Days, NaiveDate, TimeDelta};
use serde::Serialize;

use super::exchange::Exchange;
use crate::budget::{DaySummary, Detail, Group, Ledger, Sum, Today};
use crate::clock::Time;
use crate::config::Tier;
use crate::home::Home;
use crate::id::Id;
use crate::money::Usd;
use crate::outside::Mark;
use crate::team::Team;
use crate::text::count;

/// So many of the dearest threads are shown, by their subject.
pub const THREADS_NAMED: usize = 10;

#[derive(Default, Serialize)]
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
    /// How many threads there were, even if `by_thread` has been cut short.
    pub threads: usize,
    pub by_thread: Vec<Row<Id>>,
    /// Embeddings have no tier.
    #[serde(skip)]
    pub by_day_and_tier: BTreeMap<(NaiveDate, Option<Tier>), Usd>,
    pub problems: Vec<String>,
    /// The mark of a subject, if one has any.
    #[serde(skip)]
    pub outside: Option<Mark>,
}

#[derive(Serialize)]
pub struct Row<Key = String> {
    pub name: Key,
    /// What a thread is about. Only the dearest threads have one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    #[serde(flatten)]
    pub sum: Sum,
}

/// Sums that are being gathered, each under its name.
#[derive(Default)]
struct Breakdown(BTreeMap<String, Sum>);

impl Cost {
    /// Covers the last so many days, today included.
    pub fn of(team: &Team, days: u32) -> Result<Self> {
        Self::of_last_days(team, days, Detail::Threads)
    }

    /// Like [`Self::of`], at a price that does not grow with the number of threads.
    pub fn without_threads(team: &Team, days: u32) -> Result<Self> {
        Self::of_last_days(team, days, Detail::Groups)
    }

    pub fn of_day(team: &Team, day: NaiveDate) -> Result<Self> {
        Self::gather(team, day, day, Detail::Threads)
    }

    /// Short enough for a phone, with so many of the dearest threads.
    pub fn in_words(&self, threads: usize) -> String {
        let calls = count(self.total.calls, "model call");
        let mut lines = vec![format!(
            "{} for {calls}, from {} to {}.",
            self.total.cost_usd, self.from, self.to
        )];
        lines.extend(
            self.by_agent
                .iter()
                .map(|agent| format!("{}: {}", agent.name, agent.sum.cost_usd)),
        );
        if !self.by_thread.is_empty() {
            lines.push("\nThe dearest:".into());
        }
        for Row { name, subject, sum } in self.by_thread.iter().take(threads) {
            let subject = subject.as_deref().unwrap_or("no longer on record");
            lines.push(format!("{} {subject} ({})", sum.cost_usd, name.ending()));
        }
        lines.extend(
            self.problems
                .iter()
                .map(|problem| format!("\nProblem: {problem}")),
        );
        lines.join("\n")
    }

    fn of_last_days(team: &Team, days: u32, detail: Detail) -> Result<Self> {
        let to = Today::read(&team.home, team.settings.timezone)?.date;
        let earlier_days = Days::new(days.saturating_sub(1).into());
        let from = to.checked_sub_days(earlier_days).unwrap_or(to);
        Self::gather(team, from, to, detail)
    }

    fn gather(team: &Team, from: NaiveDate, to: NaiveDate, detail: Detail) -> Result<Self> {
        let mut cost = Self {
            from,
            to,
            ..Self::default()
        };
        let mut by_day = Breakdown::default();
        let mut by_agent = Breakdown::default();
        let mut by_tier = Breakdown::default();
        let mut by_model = Breakdown::default();
        let mut by_thread = Vec::new();
        for day in from.iter_days().take_while(|day| *day <= to) {
            let summary = DaySummary::read(&team.home, day, detail)?;
            for group in &summary.groups {
                by_day.add(day, group.sum);
                by_agent.add(&group.agent, group.sum);
                by_tier.add(tier_name(group), group.sum);
                by_model.add(&group.model, group.sum);
                *cost.by_day_and_tier.entry((day, group.tier)).or_default() += group.sum.cost_usd;
                cost.total += group.sum;
            }
            cost.saved_by_cache_usd += summary.saved_by_cache_usd;
            cost.saved_by_tiers_usd += summary.saved_by_tier_usd;
            cost.unsettled_usd += summary.unsettled_usd;
            cost.problems.extend(summary.damage);
            by_thread.extend(summary.threads.into_iter().map(Row::from));
        }
        cost.by_day = by_day.rows();
        cost.by_agent = dearest_first(by_agent.rows());
        cost.by_tier = dearest_first(by_tier.rows());
        cost.by_model = dearest_first(by_model.rows());
        cost.by_thread = dearest_first(one_row_each(by_thread));
        cost.threads = cost.by_thread.len();
        cost.name_dearest_threads(team);
        Ok(cost)
    }

    fn name_dearest_threads(&mut self, team: &Team) {
        for row in self.by_thread.iter_mut().take(THREADS_NAMED) {
            let Ok(Some(exchange)) = Exchange::begun(team, row.name) else {
                continue;
            };
            let letter = &exchange.letter;
            row.subject = Some(format!("{}: {}", letter.to, letter.subject()));
            if self.outside.is_none() && letter.outside.is_some() {
                self.outside = exchange.outside;
            }
        }
    }
}

impl<Key> From<(Key, Sum)> for Row<Key> {
    fn from((name, sum): (Key, Sum)) -> Self {
        Self {
            name,
            subject: None,
            sum,
        }
    }
}

/// What each thread has cost on this host, if it began no earlier than `since`.
pub(super) fn by_thread(home: &Home, since: Time) -> Result<HashMap<Id, Usd>> {
    // The ledger's days are those of the team's zone, which may be a day behind UTC.
    let first = (since - TimeDelta::days(1)).date_naive();
    let mut costs = HashMap::new();
    for day in Ledger::days(home)?.into_iter().filter(|day| *day >= first) {
        for (thread, sum) in DaySummary::read(home, day, Detail::Threads)?.threads {
            *costs.entry(thread).or_default() += sum.cost_usd;
        }
    }
    Ok(costs)
}

impl Breakdown {
    fn add(&mut self, name: impl ToString, sum: Sum) {
        *self.0.entry(name.to_string()).or_default() += sum;
    }

    /// One row for each name, in the order of the names.
    fn rows(self) -> Vec<Row> {
        self.0.into_iter().map(Row::from).collect()
    }
}

/// Joins the rows of a thread that took several days. It does so in place, since a map of all
/// threads would need twice the memory.
fn one_row_each(mut rows: Vec<Row<Id>>) -> Vec<Row<Id>> {
    rows.sort_unstable_by_key(|row| row.name);
    rows.dedup_by(|later, earlier| {
        let is_same_thread = later.name == earlier.name;
        if is_same_thread {
            earlier.sum += later.sum;
        }
        is_same_thread
    });
    rows
}

fn dearest_first<Key: Ord>(mut rows: Vec<Row<Key>>) -> Vec<Row<Key>> {
    rows.sort_unstable_by(|a, b| {
        (Reverse(a.sum.cost_usd), &a.name).cmp(&(Reverse(b.sum.cost_usd), &b.name))
    });
    rows
}

fn tier_name(group: &Group) -> String {
    match group.tier {
        Some(tier) => tier.to_string(),
        None => "embedding".into(),
    }
}
