//! Caps on spend. A call's worst case is reserved against every cap before it is made, under one
//! lock for all processes.

mod call;
mod caps;
mod day;
mod ledger;
mod open_ledger;
mod precedence;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use chrono::NaiveDate;
use chrono_tz::Tz;

pub use call::{Bill, Quote, Ticket};
pub use caps::{OverCap, Scope};
pub use ledger::{DaySummary, Detail, Group, Ledger, Sum};
use open_ledger::OpenLedger;
pub use precedence::KeptRoom;
use precedence::Precedence;

use crate::clock::{self, Time};
use crate::config::{Cap, Caps, Settings};
use crate::home::Home;
use crate::id::Id;
use crate::mailbox::Thread;
use crate::money::Usd;
use crate::stop::Stop;
use crate::store::Lock;

/// How often a call that waits for others looks again. They may be in another process, which sends
/// no signal.
pub const LOOK_AGAIN: Duration = Duration::from_millis(25);

/// The caps of one version of the settings, over the home's ledger.
#[derive(Clone)]
pub struct Budget {
    home: Home,
    caps: Caps,
    zone: Tz,
    ledger: Arc<Mutex<OpenLedger>>,
    precedence: Precedence,
}

/// Why a call can't be reserved now.
pub enum Obstacle {
    /// It would fit under this cap but for calls in flight, which may cost less than they reserved.
    Crowded(Scope),
    Over(OverCap),
}

/// A call in flight. If it is dropped without being booked, it counts in full.
pub struct Reservation {
    ledger: Arc<Mutex<OpenLedger>>,
    pub ticket: Ticket,
}

impl Budget {
    pub fn new(home: &Home, settings: &Settings) -> Self {
        Self {
            home: home.clone(),
            caps: settings.budget,
            zone: settings.timezone,
            ledger: Arc::new(Mutex::new(OpenLedger::new(home))),
            precedence: Precedence::default(),
        }
    }

    /// The same ledger, with the same calls in flight, under the caps of these settings.
    pub fn under(&self, settings: &Settings) -> Self {
        Self {
            caps: settings.budget,
            zone: settings.timezone,
            ..self.clone()
        }
    }

    /// The cap that would hold this call now, if any.
    pub fn check(&self, quote: &Quote<'_>) -> Result<Option<OverCap>> {
        let (mut ledger, _lock) = self.lock_ledger()?;
        match self.obstacle(&mut ledger, quote, clock::today(self.zone))? {
            Some(Obstacle::Over(over)) => Ok(Some(over)),
            Some(Obstacle::Crowded(_)) | None => Ok(None),
        }
    }

    /// Reserves a call's worst case, durably, if it fits now.
    pub fn try_reserve(&self, quote: &Quote<'_>) -> Result<Result<Reservation, Obstacle>> {
        let (mut ledger, lock) = self.lock_ledger()?;
        let today = clock::today(self.zone);
        if let Some(obstacle) = self.obstacle(&mut ledger, quote, today)? {
            return Ok(Err(obstacle));
        }
        let ticket = Ticket::new(quote, today);
        let sync = ledger.reserve(&ticket)?;
        // The wait for the disk comes after the locks, so that calls can share it.
        drop(lock);
        drop(ledger);
        let reservation = Reservation {
            ledger: Arc::clone(&self.ledger),
            ticket,
        };
        sync()?;
        Ok(Ok(reservation))
    }

    /// Like [`Self::try_reserve`], but waits for the calls that crowd it.
    pub fn reserve(&self, quote: &Quote<'_>, stop: &Stop) -> Result<Result<Reservation, OverCap>> {
        loop {
            match self.try_reserve(quote)? {
                Ok(reservation) => return Ok(Ok(reservation)),
                Err(Obstacle::Over(over)) => return Ok(Err(over)),
                Err(Obstacle::Crowded(_)) => stop.sleep(LOOK_AGAIN)?,
            }
        }
    }

    /// Keeps the next room under a crowded cap for a conversation's call.
    pub fn keep_room(&self, scope: Scope) -> KeptRoom {
        self.precedence.keep(scope)
    }

    /// A cap under which this call would take room that is being kept.
    pub fn room_kept_from(&self, quote: &Quote<'_>) -> Option<Scope> {
        if quote.worst == Usd::ZERO {
            return None;
        }
        let scopes = Ticket::new(quote, clock::today(self.zone)).scopes();
        scopes
            .into_iter()
            .find(|scope| self.precedence.is_kept(scope))
    }

    /// Frees the totals of other days. A thread that still needs one reads it again.
    pub fn forget_other_days(&self) {
        let today = clock::today(self.zone);
        lock_in_process(&self.ledger).forget_days_except(today);
    }

    /// Books what a call really cost, unless that was done. Without a sync, a power cut can only
    /// leave the reservation.
    pub fn book(&self, ticket: &Ticket, bill: Bill) -> Result<()> {
        let (mut ledger, _lock) = self.lock_ledger()?;
        ledger.day(ticket.day)?.book(ticket, bill)
    }

    /// What this host has spent on a thread, without the calls in flight.
    pub fn spent_on(&self, thread: Id, began: Time) -> Result<Usd> {
        let (mut ledger, _lock) = self.lock_ledger()?;
        let mut spent = Usd::ZERO;
        for day in self.days_since(began) {
            spent += ledger.day(day)?.spent(&Scope::Thread(thread));
        }
        Ok(spent)
    }

    /// The days from then until today that have a ledger.
    fn days_since(&self, began: Time) -> impl Iterator<Item = NaiveDate> {
        let today = clock::today(self.zone);
        let first = clock::day_of(began, self.zone).min(today);
        first
            .iter_days()
            .take_while(move |day| *day <= today)
            .filter(|day| self.home.ledger(*day).exists())
    }

    /// Keeps out this process's other threads, and then all other processes.
    fn lock_ledger(&self) -> Result<(MutexGuard<'_, OpenLedger>, Lock)> {
        let ledger = lock_in_process(&self.ledger);
        Ok((ledger, Lock::wait_for_folder(&self.home.ledgers())?))
    }

    /// What keeps a call from being reserved now. A cap that it is over goes before a crowded one.
    fn obstacle(
        &self,
        ledger: &mut OpenLedger,
        quote: &Quote<'_>,
        today: NaiveDate,
    ) -> Result<Option<Obstacle>> {
        ledger.cut_off_dead_calls(today)?;
        if quote.worst == Usd::ZERO {
            return Ok(None);
        }
        let thread = Thread::read(&self.home, quote.thread)?;
        let used_by_thread =
            thread.elsewhere().spent_usd + self.used_by_thread_before(ledger, quote, today)?;
        let totals = ledger.day(today)?;
        let mut crowded = None;
        for scope in Ticket::new(quote, today).scopes() {
            let Cap::At(mut cap) = scope.cap(self.caps) else {
                continue;
            };
            let mut needed = totals.spent(&scope) + quote.worst;
            if matches!(scope, Scope::Thread(_)) {
                cap = cap.times(thread.grants());
                needed += used_by_thread;
            }
            if needed > cap {
                let over = OverCap::new(scope, cap, today, quote.worst);
                return Ok(Some(Obstacle::Over(over)));
            }
            if needed + totals.in_flight(&scope) > cap {
                crowded = Some(Obstacle::Crowded(scope));
            }
        }
        Ok(crowded)
    }

    /// What a call's thread has spent or reserved on this host, on the days before `today`.
    fn used_by_thread_before(
        &self,
        ledger: &mut OpenLedger,
        quote: &Quote<'_>,
        today: NaiveDate,
    ) -> Result<Usd> {
        let scope = Scope::Thread(quote.thread);
        let mut used = Usd::ZERO;
        for day in self.days_since(quote.thread_began) {
            if day < today {
                let totals = ledger.day(day)?;
                used += totals.spent(&scope) + totals.in_flight(&scope);
            }
        }
        Ok(used)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        lock_in_process(&self.ledger).end_flight(self.ticket.call);
    }
}

fn lock_in_process(ledger: &Mutex<OpenLedger>) -> MutexGuard<'_, OpenLedger> {
    ledger.lock().unwrap_or_else(PoisonError::into_inner)
}
