//! Caps on spend. A call's worst case is reserved against every cap before it is made, under one
//! lock for all processes.

mod ledger;

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use chrono::NaiveDate;
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use ledger::Day;
pub use ledger::{Bill, Ledger, Ticket};

use crate::clock::{self, Time};
use crate::config::{Cap, Caps, ModelId, Settings, Tier};
use crate::home::Home;
use crate::id::Id;
use crate::mailbox::Thread;
use crate::money::Usd;
use crate::name::Name;
use crate::stop::Stop;
use crate::store::Lock;

/// How often a call that waits for others looks again. They may be in another process, which sends
/// no signal.
pub const LOOK_AGAIN: Duration = Duration::from_millis(25);

/// What a cap covers.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Day,
    AgentDay(Name),
    Thread(Id),
    /// The day's jobs and heartbeats, with all that they cause.
    Routines,
}

impl Scope {
    /// For a thread, before any extension.
    pub fn cap(&self, caps: Caps) -> Cap {
        match (self, caps.day) {
            (Self::Routines, Cap::At(day)) => Cap::At(day.half()),
            (Self::Day | Self::Routines, day) => day,
            (Self::AgentDay(_), _) => caps.agent_day,
            (Self::Thread(_), _) => caps.thread,
        }
    }
}

/// A call that is about to be made.
pub struct Quote<'a> {
    pub agent: &'a Name,
    pub run: Id,
    pub thread: Id,
    pub thread_began: Time,
    pub tier: Option<Tier>,
    pub model: &'a ModelId,
    pub worst: Usd,
    pub routine: bool,
}

/// A call that doesn't fit under a cap.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OverCap {
    pub scope: Scope,
    cap: Usd,
    day: NaiveDate,
    /// Its worst case, if that alone is over the cap, so that waiting won't help.
    never_fits: Option<Usd>,
}

/// The caps of one version of the settings, over the home's ledger.
#[derive(Clone)]
pub struct Budget {
    home: Home,
    caps: Caps,
    zone: Tz,
    books: Arc<Mutex<Books>>,
}

#[derive(Default)]
struct Books {
    days: BTreeMap<NaiveDate, Day>,
    /// A lock that this process holds for life. A reservation whose seat is free was left by a
    /// dead process.
    seat: Option<(u32, Lock)>,
    in_flight: HashSet<Id>,
}

/// Why a call can't be reserved now.
pub enum Obstacle {
    /// It would fit under this cap but for calls in flight, which may cost less than they reserved.
    Crowded(Scope),
    Over(OverCap),
}

/// A call in flight. If it is dropped without being booked, it counts in full.
pub struct Reservation {
    books: Arc<Mutex<Books>>,
    pub ticket: Ticket,
}

impl Budget {
    pub fn new(home: &Home, settings: &Settings) -> Self {
        Self {
            home: home.clone(),
            caps: settings.budget,
            zone: settings.timezone,
            books: Arc::default(),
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
        let (mut books, _lock) = self.open()?;
        Ok(
            match self.obstacle(&mut books, quote, clock::today(self.zone))? {
                Some(Obstacle::Over(over)) => Some(over),
                Some(Obstacle::Crowded(_)) | None => None,
            },
        )
    }

    /// Reserves a call's worst case, durably, if it fits now.
    pub fn try_reserve(&self, quote: &Quote<'_>) -> Result<Result<Reservation, Obstacle>> {
        let (mut books, lock) = self.open()?;
        let today = clock::today(self.zone);
        if let Some(obstacle) = self.obstacle(&mut books, quote, today)? {
            return Ok(Err(obstacle));
        }
        let ticket = Ticket::new(quote, today);
        let seat = books.seat(&self.home)?;
        let sync = books.day(&self.home, today)?.reserve(&ticket, seat)?;
        books.in_flight.insert(ticket.call);
        drop(lock);
        drop(books);
        let reservation = Reservation {
            books: Arc::clone(&self.books),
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

    /// Frees the totals of other days. A thread that still needs one reads it again.
    pub fn forget_other_days(&self) {
        let today = clock::today(self.zone);
        let mut books = self.books.lock().unwrap_or_else(PoisonError::into_inner);
        books.days.retain(|day, _| *day == today);
    }

    /// Books what a call really cost, unless that was done. Without a sync, a power cut can only
    /// leave the reservation.
    pub fn book(&self, ticket: &Ticket, bill: Bill) -> Result<()> {
        let (mut books, _alone) = self.open()?;
        books.day(&self.home, ticket.day)?.book(ticket, bill)
    }

    /// What this host has spent on a thread, without the calls in flight.
    pub fn spent_on(&self, thread: Id, began: Time) -> Result<Usd> {
        let (mut books, _alone) = self.open()?;
        self.days_since(began)
            .map(|day| Ok(books.day(&self.home, day)?.spent(&Scope::Thread(thread))))
            .sum()
    }

    /// Those that have a ledger.
    fn days_since(&self, began: Time) -> impl Iterator<Item = NaiveDate> {
        let today = clock::today(self.zone);
        let days = clock::day_of(began, self.zone)
            .min(today)
            .iter_days()
            .take_while(move |day| *day <= today);
        days.filter(|day| self.home.ledger(*day).exists())
    }

    fn open(&self) -> Result<(MutexGuard<'_, Books>, Lock)> {
        let books = self.books.lock().unwrap_or_else(PoisonError::into_inner);
        Ok((books, Lock::wait_for_folder(&self.home.ledgers())?))
    }

    fn obstacle(
        &self,
        books: &mut Books,
        quote: &Quote<'_>,
        today: NaiveDate,
    ) -> Result<Option<Obstacle>> {
        books.cut_off_the_dead(&self.home, today)?;
        if quote.worst == Usd::ZERO {
            return Ok(None);
        }
        let thread = Scope::Thread(quote.thread);
        let shared = Thread::read(&self.home, quote.thread)?;
        let mut earlier = shared.elsewhere().spent_usd;
        for day in self
            .days_since(quote.thread_began)
            .filter(|day| *day < today)
        {
            let totals = books.day(&self.home, day)?;
            earlier += totals.spent(&thread) + totals.in_flight(&thread);
        }
        let totals = books.day(&self.home, today)?;
        let mut crowded = None;
        for scope in Ticket::new(quote, today).scopes() {
            let Cap::At(cap) = scope.cap(self.caps) else {
                continue;
            };
            let (times, earlier) = if scope == thread {
                (shared.grants(), earlier)
            } else {
                (1, Usd::ZERO)
            };
            let cap = cap.times(times);
            let needed = earlier + totals.spent(&scope) + quote.worst;
            if needed > cap {
                return Ok(Some(Obstacle::Over(OverCap {
                    scope,
                    cap,
                    day: today,
                    never_fits: (quote.worst > cap).then_some(quote.worst),
                })));
            } else if needed + totals.in_flight(&scope) > cap {
                crowded = Some(Obstacle::Crowded(scope));
            }
        }
        Ok(crowded)
    }
}

impl Books {
    /// A day's totals, with whatever other processes have added.
    fn day(&mut self, home: &Home, date: NaiveDate) -> Result<&mut Day> {
        use std::collections::btree_map::Entry;
        if self.days.get(&date).is_some_and(Day::is_stale) {
            self.days.remove(&date);
        }
        let day = match self.days.entry(date) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(Day::open(home, date)?),
        };
        day.catch_up()?;
        Ok(day)
    }

    fn seat(&mut self, home: &Home) -> Result<u32> {
        let mut number = 0;
        loop {
            if let Some((taken, _)) = self.seat {
                return Ok(taken);
            }
            self.seat =
                Lock::attempt(&home.lock(&format!("seat.{number}")))?.map(|lock| (number, lock));
            number += 1;
        }
    }

    fn cut_off_the_dead(&mut self, home: &Home, day: NaiveDate) -> Result<()> {
        let own = self.seat(home)?;
        for (call, seat) in self.day(home, day)?.open_calls() {
            let is_alive = if seat == own {
                self.in_flight.contains(&call)
            } else {
                Lock::is_held(&home.lock(&format!("seat.{seat}")))
            };
            if !is_alive {
                self.day(home, day)?.cut_off(call)?;
            }
        }
        Ok(())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.books
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .in_flight
            .remove(&self.ticket.call);
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Day => f.write_str("the team's cap for the day"),
            Self::AgentDay(agent) => write!(f, "{agent}'s cap for the day"),
            Self::Thread(_) => f.write_str("the thread's cap"),
            Self::Routines => f.write_str("the cap for jobs and heartbeats"),
        }
    }
}

impl OverCap {
    /// Whether a new day, new settings or an extension has lifted it since.
    pub fn is_lifted(&self, home: &Home, settings: &Settings) -> bool {
        let (times, is_past) = match self.scope {
            Scope::Thread(id) => (
                Thread::read(home, id).map_or(1, |thread| thread.grants()),
                false,
            ),
            _ => (
                1,
                self.day != clock::today(settings.timezone) && self.never_fits.is_none(),
            ),
        };
        is_past
            || !matches!(self.scope.cap(settings.budget), Cap::At(cap) if cap.times(times) <= self.cap)
    }

    /// The same for all that one alert covers.
    pub fn subject(&self) -> String {
        let Self {
            scope, cap, day, ..
        } = self;
        match scope {
            Scope::Day => format!("cap of {cap} on {day}"),
            Scope::AgentDay(agent) => format!("cap of {cap} for {agent} on {day}"),
            Scope::Thread(thread) => format!("cap of {cap} for thread {thread}"),
            Scope::Routines => format!("cap of {cap} for routines on {day}"),
        }
    }
}

impl fmt::Display for OverCap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            scope,
            cap,
            day,
            never_fits,
        } = self;
        let (whose, key) = match scope {
            Scope::Day => (format!("the team's cap of {cap} for {day}"), "day"),
            Scope::AgentDay(agent) => (format!("{agent}'s cap of {cap} for {day}"), "agent_day"),
            Scope::Thread(thread) => (format!("the cap of {cap} for thread {thread}"), "thread"),
            Scope::Routines => (
                format!(
                    "the {cap} that jobs and heartbeats may spend on {day}, half the day's cap"
                ),
                "day",
            ),
        };
        let raise = format!("raise `{key}` under [budget] in orchestrator.toml");
        match (never_fits, scope) {
            (Some(worst), _) => {
                write!(
                    f,
                    "one call could cost {worst}, more than {whose}. Lower the tier's \
                     `max_tokens`, or {raise}"
                )
            }
            (None, Scope::Thread(thread)) => {
                write!(
                    f,
                    "the next call could go over {whose}. Run `orchestrator extend {thread}` to \
                     go on, or `cancel` to stop"
                )
            }
            (None, _) => write!(
                f,
                "the next call could go over {whose}. Work goes on the next day, or {raise}"
            ),
        }
    }
}
