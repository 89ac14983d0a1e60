//! The business that the worker has taken on: its own process's, and its clients'. Only the work
//! that some order covers is started.

use std::collections::BTreeSet;
use std::time::Instant;

use super::item::{Item, Role};
use crate::clock;
use crate::live::Business;
use crate::name::Name;
use crate::team::Team;

/// The number of the order that the worker's own process came with. A client's has the number of
/// its connection.
pub const OWN: u64 = 0;

#[derive(Clone)]
pub struct Order {
    pub number: u64,
    pub business: Business,
    /// The agents of a tick that are left to the worker's own business, which was working them.
    pub busy: Vec<Name>,
    stage: Stage,
    is_abandoned: bool,
}

/// A tick and `serve` fire what is due before they take any letter.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Unfired,
    Firing,
    OpenSince(Instant),
}

#[derive(Default)]
pub struct Orders {
    all: Vec<Order>,
}

impl Order {
    pub fn is_open(&self) -> bool {
        matches!(self.stage, Stage::OpenSince(_))
    }

    pub fn involves(&self, agent: &Name) -> bool {
        self.business.involves(agent) && !self.busy.contains(agent)
    }

    /// Whether it takes every letter of this agent's, also those that are still to come.
    pub fn takes_all_of(&self, agent: &Name) -> bool {
        matches!(
            self.business,
            Business::Serve | Business::Tick { once: false, .. }
        ) && self.involves(agent)
    }

    pub fn covers(&self, agent: &Name, item: &Item) -> bool {
        let Stage::OpenSince(opened) = self.stage else {
            return false;
        };
        match self.business {
            Business::Thread(thread) | Business::WindDown(thread) => item.thread == Some(thread),
            // A heartbeat that waited for its probe was due at the start, though it comes later.
            Business::Tick { once: true, .. } => {
                self.involves(agent)
                    && (item.is_claimed() || item.seen <= opened || item.role == Role::Summons)
            }
            Business::Tick { once: false, .. } | Business::Serve => self.involves(agent),
        }
    }
}

impl Orders {
    pub fn add(&mut self, number: u64, business: Business, busy: Vec<Name>) -> Order {
        let stage = match business.thread() {
            Some(_) => Stage::OpenSince(clock::instant()),
            None => Stage::Unfired,
        };
        let order = Order {
            number,
            business,
            busy,
            stage,
            is_abandoned: false,
        };

        self.all.push(order.clone());
        order
    }

    pub fn remove(&mut self, number: u64) {
        self.all.retain(|order| order.number != number);
    }

    /// A tick or a `serve` that has gone wants nothing more started. But a tick that was turned
    /// away has its slots fired, and a request that has been sent goes on.
    pub fn note_client_gone(&mut self, number: u64) {
        for order in self.all.iter_mut().filter(|order| order.number == number) {
            order.is_abandoned = order.business.thread().is_none();
        }
        self.drop_abandoned();
    }

    pub fn drop_abandoned(&mut self) {
        self.all
            .retain(|order| !(order.is_abandoned && order.is_open()));
    }

    pub fn iter(&self) -> impl Iterator<Item = &Order> {
        self.all.iter()
    }

    pub fn own(&self) -> Option<&Order> {
        self.iter().find(|order| order.number == OWN)
    }

    pub fn is_serving(&self) -> bool {
        self.iter().any(|order| order.business == Business::Serve)
    }

    /// Under `serve`, a result that no run waits for is left to the agent's next heartbeat, unless
    /// it has none.
    pub fn are_results_read_at_once(&self, team: &Team, agent: &Name) -> bool {
        self.is_serving() && team.settings.rules(agent).heartbeat.is_none()
    }

    pub fn cover(&self, agent: &Name, item: &Item) -> bool {
        self.iter().any(|order| order.covers(agent, item))
    }

    /// The agents whose slots are to be fired now. A tick's are fired only at its start, so that it
    /// ends however short an interval is.
    pub fn begin_firing(&mut self, team: &Team) -> BTreeSet<Name> {
        let mut agents = BTreeSet::new();
        for order in &mut self.all {
            if order.stage == Stage::Unfired {
                order.stage = Stage::Firing;
            }
            if order.stage == Stage::Firing || order.business == Business::Serve {
                let names = team.agents.iter().map(|agent| &agent.name);
                agents.extend(names.filter(|name| order.business.involves(name)).cloned());
            }
        }
        agents
    }

    /// Opens the orders whose slots have been fired, and returns them.
    pub fn end_firing(&mut self) -> Vec<Order> {
        let mut opened = Vec::new();
        for order in self
            .all
            .iter_mut()
            .filter(|order| order.stage == Stage::Firing)
        {
            order.stage = Stage::OpenSince(clock::instant());
            opened.push(order.clone());
        }
        opened
    }
}
