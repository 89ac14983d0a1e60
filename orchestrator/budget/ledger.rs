//! The ledger: a file for each day, in which every call is first reserved and then booked.

mod summary;

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use chrono::{NaiveDate, TimeDelta};
use serde::{Deserialize, Serialize};

pub use summary::{DaySummary, Detail, Group, Sum};

use super::call::{Bill, Ticket};
use crate::clock::Time;
use crate::home::Home;
use crate::id::Id;
use crate::store::{self, Log, LogEntry};

/// [`Ledger::runs_since`] returns at most this many, which bounds the work for a busy team.
const MOST_RUNS: usize = 1_000;

#[derive(Serialize, Deserialize)]
#[serde(tag = "entry", rename_all = "snake_case")]
pub(super) enum Entry {
    Reserved {
        #[serde(flatten)]
        ticket: Ticket,
        /// The number of the lock that its process holds.
        #[serde(rename = "seat")]
        process: u32,
    },
    Booked {
        #[serde(flatten)]
        ticket: Ticket,
        #[serde(flatten)]
        bill: Bill,
    },
    /// Its process died. It counts in full, unless recovery finds the real cost in the journal.
    CutOff { call: Id },
}

impl LogEntry for Entry {}

/// A day's calls, for reports.
#[derive(Default)]
pub struct Ledger {
    pub booked: Vec<(Ticket, Bill)>,
    /// The calls that are in flight or were cut off. They count at their reservation.
    pub unsettled: Vec<Ticket>,
    pub damage: Vec<String>,
}

impl Ledger {
    /// The days that have a ledger, in order.
    pub fn days(home: &Home) -> Result<Vec<NaiveDate>> {
        let files = store::list_logs(&home.ledgers())?;
        Ok(files
            .iter()
            .filter_map(|path| path.file_stem()?.parse().ok())
            .collect())
    }

    pub fn read(home: &Home, day: NaiveDate) -> Result<Self> {
        let mut ledger = Self::default();
        let mut open = HashMap::new();
        for line in Log::read(&home.ledger(day))? {
            match line.map(|line| line.entry) {
                Ok(Entry::Reserved { ticket, .. }) => {
                    open.insert(ticket.call, ticket);
                }
                Ok(Entry::Booked { ticket, bill }) => {
                    open.remove(&ticket.call);
                    ledger.booked.push((ticket, bill));
                }
                Ok(Entry::CutOff { .. }) => {}
                Err(error) => ledger.damage.push(damage(&error)),
            }
        }
        ledger.unsettled = open.into_values().collect();
        Ok(ledger)
    }

    /// The runs that have made a wanted call since the day of `since`, the latest first. This saves
    /// a view from listing the journals to find them.
    pub fn runs_since(
        home: &Home,
        since: Time,
        is_wanted: impl Fn(&Ticket) -> bool,
    ) -> Result<Vec<Id>> {
        let mut runs = Vec::new();
        let mut seen = HashSet::new();
        for day in Self::days_since(home, since)?.into_iter().rev() {
            let ledger = Self::read(home, day)?;
            let calls: Vec<_> = ledger.calls().collect();
            for (ticket, _) in calls.into_iter().rev() {
                if is_wanted(ticket) && seen.insert(ticket.run) {
                    runs.push(ticket.run);
                }
                if runs.len() == MOST_RUNS {
                    return Ok(runs);
                }
            }
        }
        Ok(runs)
    }

    /// What each thread has spent since this time. A call's id tells when it was made.
    pub fn costs_since(home: &Home, since: Time) -> Result<BTreeMap<Id, Sum>> {
        let mut costs = BTreeMap::<_, Sum>::new();
        for day in Self::days_since(home, since)? {
            for (ticket, bill) in Self::read(home, day)?.calls() {
                if ticket.call.time() >= since {
                    *costs.entry(ticket.thread).or_default() += bill.into();
                }
            }
        }
        Ok(costs)
    }

    /// A ledger's day is a local one, so it may be the day before the time's day in UTC.
    fn days_since(home: &Home, since: Time) -> Result<Vec<NaiveDate>> {
        let first = (since - TimeDelta::days(1)).date_naive();
        let mut days = Self::days(home)?;
        days.retain(|day| *day >= first);
        Ok(days)
    }

    pub fn calls(&self) -> impl Iterator<Item = (&Ticket, Bill)> {
        let unsettled = self
            .unsettled
            .iter()
            .map(|ticket| (ticket, Bill::in_full(ticket)));
        self.booked
            .iter()
            .map(|(ticket, bill)| (ticket, *bill))
            .chain(unsettled)
    }
}

pub(super) fn damage(error: &anyhow::Error) -> String {
    format!("{error:#}. What it recorded is not counted; mend or delete that line")
}
