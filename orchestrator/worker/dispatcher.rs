//! Keeping the table in step with the files, and starting what the orders cover.

use std::ffi::OsStr;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::deadlines::Deadlines;
use super::item::{Item, Lane, Role, State};
use super::lanes::Lanes;
use super::orders::{Order, Orders};
use super::table::Table;
use super::task::Leftovers;
use super::timers::SWEEP;
use crate::clock;
use crate::config::ModelId;
use crate::id::Id;
use crate::journal::Wait;
use crate::live::Business;
use crate::name::Name;
use crate::team::Team;

/// A handover waits for every active run to finish its step, and starting more would prolong it.
/// But behind a step that has taken this long, all work goes on.
const WORK_WAITS_FOR_HANDOVER: Duration = Duration::from_secs(10);

pub struct Dispatcher {
    /// The team that the table was last brought in line with.
    pub team: Arc<Team>,
    pub table: Table,
    pub orders: Orders,
    pub lanes: Lanes,
    /// Nothing more is started until the next firing or verb, since it would fail too.
    is_disk_full: bool,
    began: Instant,
}

impl Dispatcher {
    pub fn new(team: Arc<Team>, lanes: Lanes) -> Self {
        Self {
            table: Table::read(&team),
            team,
            orders: Orders::default(),
            lanes,
            is_disk_full: false,
            began: clock::instant(),
        }
    }

    /// Takes on a client's business. A tick leaves to the worker's own business the agents that it
    /// is working already.
    pub fn take_order(&mut self, number: u64, business: Business) -> Order {
        let mut busy = Vec::new();
        if let Business::Tick { agents, .. } = &business
            && let Some(own) = self.orders.own()
        {
            let is_being_worked =
                |agent: &&Name| own.takes_all_of(agent) && self.lanes.is_busy(agent);
            busy.extend(agents.iter().filter(is_being_worked).cloned());
        }
        self.orders.add(number, business, busy)
    }

    /// Whether any of the order's work is active, or can start.
    pub fn has_work_for(&self, order: &Order) -> bool {
        if order.business == Business::Serve
            || !order.is_open()
            || self.lanes.are_working_for(order)
        {
            return true;
        }
        !self.is_disk_full && (self.table.has_ready(order) || self.table.has_settling(order))
    }

    /// Gives each free lane its next item.
    pub fn start_runs(&mut self) -> io::Result<()> {
        self.start_runs_if(|_, _, _| true)
    }

    /// While runs keep the worker from letting go, it still starts whatever the owner waits for.
    pub fn start_runs_during_handover(&mut self, began: Instant) -> io::Result<()> {
        let Some(oldest) = self.lanes.oldest_start() else {
            return Ok(());
        };
        let delay = oldest.max(began).elapsed();
        self.start_runs_if(|orders, agent, item| {
            let is_awaited = || {
                orders
                    .iter()
                    .any(|order| order.business.thread().is_some() && order.covers(agent, item))
            };
            item.lane != Lane::Work || delay > WORK_WAITS_FOR_HANDOVER || is_awaited()
        })
    }

    fn start_runs_if(
        &mut self,
        may_start: impl Fn(&Orders, &Name, &Item) -> bool,
    ) -> io::Result<()> {
        if self.is_disk_full {
            return Ok(());
        }
        let is_wanted = |agent: &Name, item: &Item| {
            self.orders.cover(agent, item) && may_start(&self.orders, agent, item)
        };
        for mut choice in self.lanes.choose(&self.table, &is_wanted) {
            if self
                .orders
                .are_results_read_at_once(&self.team, &choice.agent)
            {
                choice.role.let_be_read();
            }
            let Some(item) = self.table.item(&choice.agent, &choice.source) else {
                continue;
            };
            let overdue = self.deadlines().overdue(&choice.agent, item);
            if let Some(backlog) = self.table.of_mut(&choice.agent) {
                self.lanes.start(&self.team, backlog, choice, overdue)?;
            }
        }
        Ok(())
    }

    pub fn free_lane(&mut self, agent: Name, lane: Lane, leftovers: Leftovers) {
        self.is_disk_full |= leftovers.is_disk_full;
        let mut backlog = self.table.of_mut(&agent);
        // A pause holds all of an agent's letters alike, and they need no thread each to find out.
        if let Some(pause @ State::Waiting(Wait::Paused(_))) = &leftovers.letter
            && let Some(backlog) = &mut backlog
        {
            backlog.change_each(|item| {
                let would_start_a_run =
                    !item.is_claimed() && matches!(item.role, Role::Ordinary | Role::Summons);
                if would_start_a_run && item.state == State::Ready && item.lane != Lane::Cancel {
                    item.state = pause.clone();
                }
            });
        }
        self.lanes
            .free(&self.team, agent, lane, backlog.as_deref_mut(), leftovers);
        // A letter of a higher priority may have come with no event.
        if let Some(backlog) = backlog
            && backlog.is_listing_old()
        {
            backlog.list_inbox(&self.team);
        }
    }

    pub fn look_at_file(&mut self, agent: &Name, name: &OsStr) {
        if let Some(backlog) = self.table.of_mut(agent) {
            backlog.look_at(&self.team, name);
        }
    }

    pub fn look_at_inboxes(&mut self) {
        self.table.list_inboxes(&self.team);
    }

    /// Acts on a change that a verb has made to one thread, or to the team.
    pub fn look_at_change(&mut self, thread: Option<Id>) {
        // The owner may have freed some space first.
        self.is_disk_full = false;
        let team = &self.team;
        self.lanes.interrupt_cancelled(team);
        if thread.is_none() {
            return self.table.end_waits(team);
        }
        self.table.change_each(|_, item| {
            if item.thread == thread {
                item.retry(team);
                item.notice_cancel(team);
            }
        });
    }

    pub fn look_for_cancels(&mut self) {
        self.table
            .change_each(|_, item| item.notice_cancel(&self.team));
    }

    /// Looks at what can't wait for the next scan.
    pub fn glance(&mut self) {
        self.lanes.interrupt_cancelled(&self.team);
        self.table.look_at_unsettled_notes(&self.team);
    }

    /// Finds the letters, ended waits and passed deadlines of which no event or hint has told.
    pub fn scan(&mut self) {
        self.orders.drop_abandoned();
        self.look_at_inboxes();
        self.table.end_waits(&self.team);
        let deadlines = self.deadlines();
        let mut overdue = Vec::new();
        for (agent, item) in self.table.items() {
            let can_take_a_step = item
                .wait()
                .is_some_and(|wait| !matches!(wait, Wait::Repair(_)));
            if can_take_a_step
                && self.orders.cover(agent, item)
                && !deadlines.overdue(agent, item).is_empty()
            {
                overdue.push(item.source.clone());
            }
        }
        self.table.change_each(|_, item| {
            if overdue.contains(&item.source) {
                item.state = State::Ready;
            }
        });
    }

    /// Reads the table afresh, opens the orders that waited for their slots to be fired, and gives
    /// whatever they cover another try.
    pub fn open_after_firing(&mut self) {
        let team = &self.team;
        for backlog in self.table.backlogs_mut() {
            backlog.list_inbox(team);
            backlog.list_claims(team, |run| self.lanes.have_run(run));
        }
        let mut new_ticks = self.orders.end_firing();
        new_ticks.retain(|order| order.business != Business::Serve);
        let is_serving = self.orders.is_serving();
        self.table.change_each(|agent, item| {
            let is_ticked = new_ticks.iter().any(|tick| tick.business.involves(agent));
            if is_ticked || self.orders.are_results_read_at_once(team, agent) {
                item.let_be_read();
            }
            if is_ticked || is_serving {
                item.retry(team);
            }
            item.notice_cancel(team);
        });
        self.is_disk_full = false;
    }

    /// Lets these agents read the results that no run of theirs waits for.
    pub fn let_results_be_read(&mut self, agents: &[Name]) {
        self.table.change_each(|agent, item| {
            if agents.contains(agent) {
                item.let_be_read();
            }
        });
    }

    pub fn retry_outages(&mut self, is_worth_trying: impl Fn(&ModelId) -> bool) {
        self.table.change_each(|_, item| {
            if matches!(item.wait(), Some(Wait::Provider(outage)) if is_worth_trying(&outage.model))
            {
                item.state = State::Ready;
            }
        });
    }

    /// Takes up an edited team, under which whatever was held may go on.
    pub fn follow(&mut self, team: Arc<Team>) {
        self.table.follow(&team);
        self.table.list_inboxes(&team);
        self.table.change_each(|_, item| item.retry(&team));
        self.team = team;
    }

    fn deadlines(&self) -> Deadlines<'_> {
        Deadlines {
            team: &self.team,
            table: &self.table,
            lanes: &self.lanes,
            orders: &self.orders,
            is_bridge_starting: self.orders.is_serving() && self.began.elapsed() < SWEEP,
        }
    }
}
