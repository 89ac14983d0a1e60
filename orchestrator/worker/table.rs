//! All the open work of a home. It is only a cache of the files, and is rebuilt by each worker.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use camino::Utf8Path;

use super::backlog::Backlog;
use super::item::{Condition, Item, Lane, Source, State};
use super::orders::{Order, Orders};
use crate::journal::Wait;
use crate::live::Holds;
use crate::mailbox::Inbox;
use crate::name::Name;
use crate::team::Team;

/// The longest that a tick waits for a note that keeps changing.
const PATIENCE_WITH_NOTES: Duration = Duration::from_secs(10);

/// A backlog for each agent that works on this host.
#[derive(Default)]
pub struct Table(BTreeMap<Name, Backlog>);

impl Table {
    /// Letters start out as held as the last worker left them, since this one may never try them.
    pub fn read(team: &Team) -> Self {
        let mut table = Self::default();
        table.follow(team);
        let earlier = Holds::read(&team.home).unwrap_or_default();
        let held: HashMap<_, _> = earlier
            .iter()
            .map(|(path, wait)| (team.home.root().join(path).into_std_path_buf(), wait))
            .collect();
        for backlog in table.backlogs_mut() {
            backlog.list_inbox(team);
            backlog.list_claims(team, |_| false);
            backlog.change_each(|item| {
                if let Some(wait) = held
                    .get(item.source.path())
                    .filter(|_| item.state == State::Ready)
                {
                    item.state = State::Waiting((*wait).clone());
                }
            });
        }
        table
    }

    /// Adds the agents that have come, and forgets those that have gone.
    pub fn follow(&mut self, team: &Team) {
        self.0.retain(|name, _| team.resident(name).is_some());
        for agent in team.residents() {
            let new = || Backlog::new(Inbox::of(&team.home, &agent.name));
            self.0.entry(agent.name.clone()).or_insert_with(new);
        }
    }

    pub fn of(&self, agent: &Name) -> Option<&Backlog> {
        self.0.get(agent)
    }

    pub fn item(&self, agent: &Name, source: &Source) -> Option<&Item> {
        self.of(agent)?.get(source)
    }

    pub fn of_mut(&mut self, agent: &Name) -> Option<&mut Backlog> {
        self.0.get_mut(agent)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Name, &Backlog)> {
        self.0.iter()
    }

    pub fn backlogs_mut(&mut self) -> impl Iterator<Item = &mut Backlog> {
        self.0.values_mut()
    }

    pub fn items(&self) -> impl Iterator<Item = (&Name, &Item)> {
        self.iter()
            .flat_map(|(agent, backlog)| backlog.items().map(move |item| (agent, item)))
    }

    pub fn change_each(&mut self, mut change: impl FnMut(&Name, &mut Item)) {
        for (agent, backlog) in &mut self.0 {
            backlog.change_each(|item| change(agent, item));
        }
    }

    pub fn list_inboxes(&mut self, team: &Team) {
        for backlog in self.backlogs_mut() {
            backlog.list_inbox(team);
        }
    }

    pub fn has_unsettled_notes(&self) -> bool {
        self.0
            .values()
            .any(|backlog| backlog.may_have_unsettled_notes)
    }

    pub fn look_at_unsettled_notes(&mut self, team: &Team) {
        for backlog in self
            .backlogs_mut()
            .filter(|backlog| backlog.may_have_unsettled_notes)
        {
            backlog.list_inbox(team);
        }
    }

    /// Makes ready whatever the files show to have waited long enough.
    pub fn end_waits(&mut self, team: &Team) {
        // A pause or a cap holds many letters alike, and one look at the files serves them all.
        let mut last: Option<(Wait, bool)> = None;
        self.change_each(|_, item| {
            let Some(wait) = item.wait() else { return };
            let is_over = match &last {
                Some((same, is_over)) if same == wait => *is_over,
                _ => last.insert((wait.clone(), wait.is_over(team))).1,
            };
            if is_over {
                item.state = State::Ready;
            }
        });
    }

    pub fn has_ready(&self, order: &Order) -> bool {
        self.iter().any(|(agent, backlog)| {
            let mut ready = Lane::ALL.into_iter().flat_map(|lane| backlog.ready(lane));
            order.involves(agent) && ready.any(|item| order.covers(agent, item))
        })
    }

    /// Whether the order has a note that is worth waiting for.
    pub fn has_settling(&self, order: &Order) -> bool {
        self.items().any(|(agent, item)| {
            item.state == State::Settling
                && item.since.elapsed() < PATIENCE_WITH_NOTES
                && order.covers(agent, item)
        })
    }

    /// What holds the order's work, each once for an agent.
    pub fn holds_on(&self, order: &Order) -> Vec<(Name, Wait)> {
        let mut holds = Vec::new();
        for (agent, backlog) in self.iter().filter(|(agent, _)| order.involves(agent)) {
            let mut items: Vec<_> = backlog
                .items()
                .filter(|item| order.covers(agent, item))
                .collect();
            items.sort_by_key(|item| item.rank);
            let waits = items
                .into_iter()
                .filter_map(Item::wait)
                .chain(&backlog.problem);
            for wait in waits.filter(|wait| wait.is_hold()) {
                let hold = (agent.clone(), wait.clone());
                if !holds.contains(&hold) {
                    holds.push(hold);
                }
            }
        }
        holds
    }

    /// What the views can't learn from the journals and the pauses.
    pub fn holds_for_views(&self, team: &Team, orders: &Orders) -> Holds {
        let mut holds = Holds::default();
        for (agent, backlog) in self.iter() {
            let mut items: Vec<_> = backlog
                .items()
                .filter(|item| item.state != State::Active)
                .collect();
            items.sort_by_key(|item| item.source.path());
            for item in items {
                let is_cut_off =
                    matches!(item.condition, Condition::CutOff | Condition::CrashedTwice);
                let will_be_taken_up = orders.cover(agent, item)
                    || orders.iter().any(|order| order.takes_all_of(agent));
                if is_cut_off && !will_be_taken_up {
                    holds.cut_off.extend(item.id);
                }
                if let Some(wait) = item.wait()
                    && is_unjournalled(item, wait)
                    && let Some(path) = Utf8Path::from_path(item.source.path())
                {
                    holds.add(team.home.relative(path), wait);
                }
            }
        }
        holds
    }
}

/// Whether no journal may show this wait. A pending letter has none, and what needs a repair may be
/// the very disk that the journal is on.
fn is_unjournalled(item: &Item, wait: &Wait) -> bool {
    matches!(wait, Wait::Repair(_)) || (wait.is_problem() && !item.is_claimed())
}
