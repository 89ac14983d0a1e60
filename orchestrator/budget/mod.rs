//! Caps on spend. A call's worst case is reserved against every cap before it is made, under one
//! lock for all processes.

mod call;
mod caps;
mod day;
mod last_call;
mod ledger;
mod open_ledger;
mod payer;
mod precedence;
mod today;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use chrono_tz::Tz;

pub use call::{Bill, Quote, Ticket};
pub use caps::{OverCap, Scope};
pub use last_call::has_called_since;
pub use ledger::{DaySummary, Detail, Group, Ledger, Sum};
use open_ledger::OpenLedger;
pub use payer::Payer;
pub use precedence::KeptRoom;
use precedence::Precedence;
pub use today::Today;

use crate::clock::{self, Time};
use crate::config::{Cap, Caps, Settings};
use crate::home::Home;
use crate::id::Id;
use crate::mailbox::Thread;
use crate::money::Usd;
use crate::projects::Purse;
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
        let today = Today::settle(&self.home, self.zone)?;
        match self.obstacle(&mut ledger, quote, &today)? {
            Some(Obstacle::Over(over)) => Ok(Some(over)),
            Some(Obstacle::Crowded(_)) | None => Ok(None),
        }
    }

    /// Reserves a call's worst case, durably, if it fits now.
    pub fn try_reserve(&self, quote: &Quote<'_>) -> Result<Result<Reservation, Obstacle>> {
        let (mut ledger, lock) = self.lock_ledger()?;
        let today = Today::settle(&self.home, self.zone)?;
        if let Some(obstacle) = self.obstacle(&mut ledger, quote, &today)? {
            return Ok(Err(obstacle));
        }
        let ticket = Ticket::new(quote, today.date);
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
        quote
            .scopes()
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
        let today = Today::read(&self.home, self.zone)?;
        let on_other_days = self.used_on_other_days(&mut ledger, &[thread], began, &today)?;
        Ok(on_other_days + ledger.day(today.date)?.spent(&Scope::Thread(thread)))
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
        today: &Today,
    ) -> Result<Option<Obstacle>> {
        ledger.cut_off_dead_calls(today.date)?;
        if quote.worst == Usd::ZERO {
            return Ok(None);
        }
        let thread = Thread::read(&self.home, quote.thread)?;
        let used_by_thread = thread.elsewhere().spent_usd
            + self.used_on_other_days(ledger, &[quote.thread], quote.thread_began, today)?;
        let of_project = self.obstacle_of_project(ledger, quote, today)?;
        if matches!(of_project, Some(Obstacle::Over(_))) {
            return Ok(of_project);
        }
        let totals = ledger.day(today.date)?;
        let mut crowded = of_project;
        for scope in quote.scopes() {
            let Cap::At(mut cap) = scope.cap(self.caps) else {
                continue;
            };
            let mut needed = totals.spent(&scope) + quote.worst;
            if matches!(scope, Scope::Thread(_)) {
                cap = cap.times(thread.grants());
                needed += used_by_thread;
            }
            if needed > cap {
                let over = OverCap::new(scope, cap, today.date, quote.worst);
                return Ok(Some(Obstacle::Over(over)));
            }
            if needed + totals.in_flight(&scope) > cap {
                crowded = Some(Obstacle::Crowded(scope));
            }
        }
        Ok(crowded)
    }

    /// A project's spend is that of its threads, on every day and host.
    fn obstacle_of_project(
        &self,
        ledger: &mut OpenLedger,
        quote: &Quote<'_>,
        today: &Today,
    ) -> Result<Option<Obstacle>> {
        let Some(name) = quote.project else {
            return Ok(None);
        };
        let Some(Purse {
            cap: Cap::At(cap),
            began,
            threads,
        }) = Purse::of(&self.home, name)?
        else {
            return Ok(None);
        };
        let mut needed = quote.worst + self.used_on_other_days(ledger, &threads, began, today)?;
        let mut in_flight = Usd::ZERO;
        let totals = ledger.day(today.date)?;
        for thread in threads {
            needed += Thread::read(&self.home, thread)?.elsewhere().spent_usd;
            needed += totals.spent(&Scope::Thread(thread));
            in_flight += totals.in_flight(&Scope::Thread(thread));
        }
        let scope = Scope::Project(name.clone());
        if needed > cap {
            let over = OverCap::new(scope, cap, today.date, quote.worst);
            return Ok(Some(Obstacle::Over(over)));
        }
        Ok((needed + in_flight > cap).then_some(Obstacle::Crowded(scope)))
    }

    /// What some threads have spent or reserved on this host on any day but today. After a wrong
    /// clock, some of those days are still to come.
    fn used_on_other_days(
        &self,
        ledger: &mut OpenLedger,
        threads: &[Id],
        began: Time,
        today: &Today,
    ) -> Result<Usd> {
        let mut used = Usd::ZERO;
        let Some(first) = today.first_day_of(began, self.zone) else {
            return Ok(used);
        };
        for day in Ledger::days(&self.home)? {
            if day >= first && day != today.date {
                used += ledger.used_by_threads(day, threads)?;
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
