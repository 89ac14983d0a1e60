//! The ledger as one process has it open: the totals that it has read, and its own calls in flight.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use camino::Utf8PathBuf;
use chrono::NaiveDate;

use super::call::Ticket;
use super::day::Day;
use crate::home::Home;
use crate::id::Id;
use crate::money::Usd;
use crate::store::{self, Lock, Stamp};

pub(super) struct OpenLedger {
    home: Home,
    days: BTreeMap<NaiveDate, Day>,
    /// The days that are only read. They keep no file open, since a thread may span a year of them.
    closed_days: BTreeMap<NaiveDate, ClosedDay>,
    process_lock: Option<ProcessLock>,
    in_flight: HashSet<Id>,
}

struct ClosedDay {
    stamp: Option<Stamp>,
    used_by_threads: HashMap<Id, Usd>,
}

/// A numbered lock that shows that this process is alive. Each reservation names that number, so
/// one whose lock is free was left by a process that has died.
struct ProcessLock {
    number: u32,
    _lock: Lock,
}

impl OpenLedger {
    pub fn new(home: &Home) -> Self {
        Self {
            home: home.clone(),
            days: BTreeMap::new(),
            closed_days: BTreeMap::new(),
            process_lock: None,
            in_flight: HashSet::new(),
        }
    }

    /// A day's totals, with whatever other processes have added.
    pub fn day(&mut self, date: NaiveDate) -> Result<&mut Day> {
        if self.days.get(&date).is_some_and(Day::is_stale) {
            self.days.remove(&date);
        }
        let day = match self.days.entry(date) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(Day::open(&self.home, date)?),
        };
        day.catch_up()?;
        Ok(day)
    }

    /// What some threads have spent or reserved on a day on which no call is being made.
    pub fn used_by_threads(&mut self, date: NaiveDate, threads: &[Id]) -> Result<Usd> {
        let path = self.home.ledger(date);
        let known = self.closed_days.remove(&date);
        let closed = match known.filter(|known| known.stamp == store::stamp(&path)) {
            Some(closed) => closed,
            None => {
                let mut day = Day::open(&self.home, date)?;
                day.catch_up()?;
                ClosedDay {
                    stamp: store::stamp(&path),
                    used_by_threads: day.used_by_threads(),
                }
            }
        };
        let each = threads
            .iter()
            .filter_map(|thread| closed.used_by_threads.get(thread));
        let used = each.copied().sum();
        self.closed_days.insert(date, closed);
        Ok(used)
    }

    pub fn forget_days_except(&mut self, kept: NaiveDate) {
        self.closed_days.clear();
        self.days.retain(|day, _| *day == kept);
    }

    /// Writes a reservation, and returns the sync that must come before its call.
    pub fn reserve(&mut self, ticket: &Ticket) -> Result<impl FnOnce() -> Result<()> + use<>> {
        let process = self.process_number()?;
        let sync = self.day(ticket.day)?.reserve(ticket, process)?;
        self.in_flight.insert(ticket.call);
        Ok(sync)
    }

    /// From now on the call counts as cut off, unless it has been booked.
    pub fn end_flight(&mut self, call: Id) {
        self.in_flight.remove(&call);
    }

    /// Marks the reservations that nobody is going to book, so that no call waits for them.
    pub fn cut_off_dead_calls(&mut self, day: NaiveDate) -> Result<()> {
        let this_process = self.process_number()?;
        for (call, process) in self.day(day)?.open_calls() {
            let is_alive = if process == this_process {
                self.in_flight.contains(&call)
            } else {
                Lock::is_held(&self.process_lock_path(process))
            };
            if !is_alive {
                self.day(day)?.cut_off(call)?;
            }
        }
        Ok(())
    }

    /// The number of this process's lock. On first use it takes the lowest that is free.
    fn process_number(&mut self) -> Result<u32> {
        if let Some(held) = &self.process_lock {
            return Ok(held.number);
        }
        let mut number = 0;
        loop {
            if let Some(lock) = Lock::attempt(&self.process_lock_path(number))? {
                self.process_lock = Some(ProcessLock {
                    number,
                    _lock: lock,
                });
                return Ok(number);
            }
            number += 1;
        }
    }

    fn process_lock_path(&self, number: u32) -> Utf8PathBuf {
        self.home.lock(&format!("seat.{number}"))
    }
}
