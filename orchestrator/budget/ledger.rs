//! The ledger: a file for each day, in which every call is first reserved and then booked.

mod summary;

use std::collections::HashMap;

use anyhow::Result;
use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

pub use summary::{DaySummary, Detail, Group, Sum};

use super::call::{Bill, Ticket};
use crate::home::Home;
use crate::id::Id;
use crate::store::{self, Log, LogEntry};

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
    pub(super) fn days(home: &Home) -> Result<Vec<NaiveDate>> {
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
