//! Judging the handoffs whose time is up, by what has become of each.

use super::item::{Item, Role, State};
use super::lanes::Lanes;
use super::orders::Orders;
use super::table::Table;
use crate::id::Id;
use crate::journal::{Handoff, Wait};
use crate::name::Name;
use crate::run::Overdue;
use crate::team::Team;
use crate::{asks, clock};

/// What has become of a handoff. `Held` is the greatest, so it wins when the fates of several are
/// combined.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    /// Nobody is working on it: the letter or its agent has gone, or no tick takes that agent.
    Abandoned,
    /// It is being worked on, will have its turn, or waits on a handoff whose deadline goes first.
    /// So a machine that was switched off misses no deadline.
    Alive,
    /// A cap, an outage, a repair or the owner holds it, which is not its agent's fault.
    Held,
}

/// All that the worker knows about who is working on what.
pub struct Deadlines<'a> {
    pub team: &'a Team,
    pub table: &'a Table,
    pub lanes: &'a Lanes,
    pub orders: &'a Orders,
    /// The bridge has had no time yet to fetch what other hosts have answered.
    pub is_bridge_starting: bool,
}

impl Deadlines<'_> {
    /// The handoffs of an agent's run that are past their deadline and not alive.
    pub fn overdue(&self, agent: &Name, run: &Item) -> Vec<(Id, Overdue)> {
        let patience = self.team.settings.limits.handoff_wait;
        let mut overdue = Vec::new();
        for handoff in run
            .handoffs
            .iter()
            .filter(|handoff| clock::since(handoff.since) > patience)
        {
            match self.fate(agent, run, handoff) {
                Fate::Alive => {}
                Fate::Held => overdue.push((handoff.letter, Overdue::Held)),
                Fate::Abandoned => overdue.push((handoff.letter, Overdue::Abandoned)),
            }
        }
        overdue
    }

    fn fate(&self, asker: &Name, run: &Item, handoff: &Handoff) -> Fate {
        if self.lanes.have_run(handoff.letter) || self.has_result_to_take(asker, run) {
            return Fate::Alive;
        }
        // All that is known of a run on another host is what it asks the owner.
        let mut questions = asks::readable(&self.team.home).into_iter().flatten();
        if questions.any(|asked| Some(asked.thread) == run.thread && asked.host.is_some()) {
            return Fate::Held;
        }
        if self.is_bridge_starting && self.team.settings.remote_host_of(&handoff.to).is_some() {
            return Fate::Alive;
        }
        let Some(backlog) = self.table.of(&handoff.to) else {
            return Fate::Abandoned;
        };
        if backlog.problem.is_some() {
            return Fate::Held;
        }
        let Some(item) = backlog.items().find(|item| item.id == Some(handoff.letter)) else {
            return Fate::Abandoned;
        };
        match &item.state {
            State::Waiting(Wait::Results(_)) => {
                let deeper = item
                    .handoffs
                    .iter()
                    .map(|deeper| self.fate(&handoff.to, item, deeper));
                deeper.fold(Fate::Alive, Fate::max)
            }
            State::Waiting(wait) if wait.is_hold() => Fate::Held,
            State::Active => Fate::Alive,
            _ if self.orders.cover(&handoff.to, item) => Fate::Alive,
            _ if !Wait::Paused(handoff.to.clone()).is_over(self.team) => Fate::Held,
            _ => Fate::Abandoned,
        }
    }

    fn has_result_to_take(&self, asker: &Name, run: &Item) -> bool {
        let mut items = self
            .table
            .of(asker)
            .into_iter()
            .flat_map(|backlog| backlog.items());
        items.any(|item| {
            let is_for_run =
                matches!(item.role, Role::Result { addressee, .. } if addressee == run.id);
            is_for_run
                && matches!(
                    item.state,
                    State::Ready | State::Active | State::Waiting(Wait::Repair(_))
                )
        })
    }
}
