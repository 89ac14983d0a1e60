//! The ledger: a file for each day, in which every call is first reserved and then booked.

use std::collections::HashMap;

use anyhow::Result;
use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::{Quote, Scope};
use crate::config::{Model, ModelId, Tier, Tokens};
use crate::home::Home;
use crate::id::Id;
use crate::money::Usd;
use crate::name::Name;
use crate::store::{Log, LogEntry};

/// One call: who made it, and the most that it could cost.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ticket {
    pub call: Id,
    pub day: NaiveDate,
    pub agent: Name,
    pub thread: Id,
    pub run: Id,
    /// None for an embedding.
    pub tier: Option<Tier>,
    pub model: ModelId,
    pub reserved_usd: Usd,
    /// A job or a heartbeat began its thread.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub routine: bool,
}

/// What a call cost. Savings are worked out at once, since prices change.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Bill {
    pub tokens: Tokens,
    pub cost_usd: Usd,
    pub saved_by_cache_usd: Usd,
    pub saved_by_tier_usd: Usd,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "entry", rename_all = "snake_case")]
enum Entry {
    Reserved {
        #[serde(flatten)]
        ticket: Ticket,
        seat: u32,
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

impl Ticket {
    pub(super) fn new(quote: &Quote<'_>, day: NaiveDate) -> Self {
        let Quote {
            agent,
            run,
            thread,
            tier,
            model,
            worst,
            routine,
            ..
        } = *quote;
        Self {
            call: Id::fresh(),
            day,
            agent: agent.clone(),
            thread,
            run,
            tier,
            model: model.clone(),
            reserved_usd: worst,
            routine,
        }
    }

    pub(super) fn scopes(&self) -> Vec<Scope> {
        let mut scopes = vec![
            Scope::Day,
            Scope::AgentDay(self.agent.clone()),
            Scope::Thread(self.thread),
        ];
        scopes.extend(self.routine.then_some(Scope::Routines));
        scopes
    }
}

impl Bill {
    /// `coordinator` is the model that would have done the work if there were no cheaper tiers.
    pub fn new(tokens: Tokens, model: &Model, coordinator: &Model) -> Self {
        let cost_usd = model.price.cost(tokens);
        let saved_by_cache_usd = model.price.cost(tokens.uncached()) - cost_usd;
        Self {
            tokens,
            cost_usd,
            saved_by_cache_usd,
            saved_by_tier_usd: coordinator.price.cost(tokens) - cost_usd,
        }
    }

    /// For a call whose real cost will never be known.
    pub fn in_full(ticket: &Ticket) -> Self {
        Self {
            cost_usd: ticket.reserved_usd,
            ..Self::default()
        }
    }
}

/// A day's calls, for reports.
#[derive(Default)]
pub struct Ledger {
    pub booked: Vec<(Ticket, Bill)>,
    /// In flight or cut off. They count at their reservation.
    pub unsettled: Vec<Ticket>,
    pub damage: Vec<String>,
}

impl Ledger {
    pub fn read(home: &Home, day: NaiveDate) -> Result<Self> {
        let mut ledger = Self::default();
        let mut open = HashMap::new();
        for line in Log::read(&home.ledger(day))? {
            match line.map(|line| line.entry) {
                Ok(Entry::Reserved { ticket, .. }) => drop(open.insert(ticket.call, ticket)),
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

/// A day's totals, kept up by reading only what is new. All use is under the ledger's lock.
pub(super) struct Day {
    log: Log<Entry>,
    totals: Totals,
}

#[derive(Default)]
struct Totals {
    booked: HashMap<Scope, Usd>,
    /// Each with its process's seat, until it is cut off.
    unsettled: HashMap<Id, (Ticket, Option<u32>)>,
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

    pub fn spent(&self, scope: &Scope) -> Usd {
        let booked = self.totals.booked.get(scope);
        booked.copied().unwrap_or_default() + self.reserved(scope, Option::is_none)
    }

    pub fn in_flight(&self, scope: &Scope) -> Usd {
        self.reserved(scope, Option::is_some)
    }

    pub fn open_calls(&self) -> Vec<(Id, u32)> {
        self.totals
            .unsettled
            .iter()
            .filter_map(|(call, (_, seat))| Some((*call, (*seat)?)))
            .collect()
    }

    /// Returns the sync that must come before the call.
    pub fn reserve(
        &mut self,
        ticket: &Ticket,
        seat: u32,
    ) -> Result<impl FnOnce() -> Result<()> + use<>> {
        self.add(Entry::Reserved {
            ticket: ticket.clone(),
            seat,
        })?;
        Ok(self.log.sync_later())
    }

    pub fn book(&mut self, ticket: &Ticket, bill: Bill) -> Result<()> {
        if self.totals.unsettled.contains_key(&ticket.call) {
            self.add(Entry::Booked {
                ticket: ticket.clone(),
                bill,
            })
        } else {
            Ok(())
        }
    }

    pub fn cut_off(&mut self, call: Id) -> Result<()> {
        self.add(Entry::CutOff { call })
    }

    fn reserved(&self, scope: &Scope, counts: fn(&Option<u32>) -> bool) -> Usd {
        let calls = self
            .totals
            .unsettled
            .values()
            .filter(|(ticket, seat)| counts(seat) && ticket.scopes().contains(scope));
        calls.map(|(ticket, _)| ticket.reserved_usd).sum()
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
            Entry::Reserved { ticket, seat } => {
                drop(self.unsettled.insert(ticket.call, (ticket, Some(seat))))
            }
            Entry::CutOff { call } => drop(
                self.unsettled
                    .entry(call)
                    .and_modify(|(_, seat)| *seat = None),
            ),
            Entry::Booked { ticket, bill } => {
                self.unsettled.remove(&ticket.call);
                for scope in ticket.scopes() {
                    *self.booked.entry(scope).or_default() += bill.cost_usd;
                }
            }
        }
    }
}

fn damage(error: &anyhow::Error) -> String {
    format!("{error:#}. What it recorded is not counted; mend or delete that line")
}
