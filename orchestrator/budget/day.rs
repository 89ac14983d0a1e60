//! One day's ledger, open for reserving and booking.

use std::collections::HashMap;

use anyhow::Result;
use chrono::NaiveDate;

use super::call::{Bill, Ticket};
use super::caps::Scope;
use super::ledger::{Entry, damage};
use crate::home::Home;
use crate::id::Id;
use crate::money::Usd;
use crate::store::Log;

/// A day's totals, kept up by reading only what is new. All use is under the ledger's lock.
pub(super) struct Day {
    log: Log<Entry>,
    totals: Totals,
}

#[derive(Default)]
struct Totals {
    booked: HashMap<Scope, Usd>,
    unbooked: HashMap<Id, Unbooked>,
}

/// A call that has been reserved, and not booked.
struct Unbooked {
    ticket: Ticket,
    /// The number of its process's lock, or `None` once the call has been cut off.
    process: Option<u32>,
}

impl Day {
    pub fn open(home: &Home, day: NaiveDate) -> Result<Self> {
        Ok(Self {
            log: Log::open(&home.ledger(day))?,
            totals: Totals::default(),
        })
    }

    pub fn is_stale(&self) -> bool {
        self.log.is_stale()
    }

    pub fn catch_up(&mut self) -> Result<()> {
        self.log.catch_up_with(|line| match line {
            Ok(line) => self.totals.apply(line.entry),
            Err(error) => tracing::warn!("{}", damage(&error)),
        })
    }

    /// What has been booked, together with the reservations of calls that were cut off.
    pub fn spent(&self, scope: &Scope) -> Usd {
        let booked = self.totals.booked.get(scope).copied().unwrap_or_default();
        booked + self.reserved(scope, |call| call.process.is_none())
    }

    pub fn in_flight(&self, scope: &Scope) -> Usd {
        self.reserved(scope, |call| call.process.is_some())
    }

    /// What each thread has spent or reserved.
    pub fn used_by_threads(&self) -> HashMap<Id, Usd> {
        let mut used = HashMap::new();
        for (scope, booked) in &self.totals.booked {
            if let Scope::Thread(thread) = scope {
                used.insert(*thread, *booked);
            }
        }
        for Unbooked { ticket, .. } in self.totals.unbooked.values() {
            *used.entry(ticket.thread).or_default() += ticket.reserved_usd;
        }
        used
    }

    /// The calls that seem to be in flight, each with the number of its process's lock.
    pub fn open_calls(&self) -> Vec<(Id, u32)> {
        let calls = self.totals.unbooked.iter();
        calls
            .filter_map(|(id, call)| Some((*id, call.process?)))
            .collect()
    }

    /// Writes a reservation, and returns the sync that must come before its call.
    pub fn reserve(
        &mut self,
        ticket: &Ticket,
        process: u32,
    ) -> Result<impl FnOnce() -> Result<()> + use<>> {
        let ticket = ticket.clone();
        self.add(Entry::Reserved { ticket, process })?;
        Ok(self.log.sync_later())
    }

    /// Booking a call again changes nothing.
    pub fn book(&mut self, ticket: &Ticket, bill: Bill) -> Result<()> {
        if !self.totals.unbooked.contains_key(&ticket.call) {
            return Ok(());
        }
        let ticket = ticket.clone();
        self.add(Entry::Booked { ticket, bill })
    }

    pub fn cut_off(&mut self, call: Id) -> Result<()> {
        self.add(Entry::CutOff { call })
    }

    fn reserved(&self, scope: &Scope, counts: impl Fn(&Unbooked) -> bool) -> Usd {
        self.totals
            .unbooked
            .values()
            .filter(|call| counts(call) && call.ticket.scopes().contains(scope))
            .map(|call| call.ticket.reserved_usd)
            .sum()
    }

    fn add(&mut self, entry: Entry) -> Result<()> {
        let line = self.log.append(entry)?;
        self.totals.apply(line.entry);
        Ok(())
    }
}

impl Totals {
    fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Reserved { ticket, process } => {
                let process = Some(process);
                self.unbooked
                    .insert(ticket.call, Unbooked { ticket, process });
            }
            Entry::CutOff { call } => {
                if let Some(call) = self.unbooked.get_mut(&call) {
                    call.process = None;
                }
            }
            Entry::Booked { ticket, bill } => {
                self.unbooked.remove(&ticket.call);
                for scope in ticket.scopes() {
                    *self.booked.entry(scope).or_default() += bill.cost_usd;
                }
            }
        }
    }
}
