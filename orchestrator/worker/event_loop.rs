//! The worker's loop. It reads the inboxes and decides what runs, and it takes no lock and waits
//! for no model, probe or command: all of that happens on other threads, which report back here.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::chores::Chores;
use super::deadlines::Deadlines;
use super::election::Tenure;
use super::event::{Chore, Event};
use super::holds_file::HoldsFile;
use super::item::{Lane, State};
use super::lanes::Lanes;
use super::listener::Listener;
use super::orders::{OWN, Order, Orders};
use super::table::Table;
use super::task::Leftovers;
use super::watcher::Watcher;
use crate::clock::{self, Time};
use crate::id::Id;
use crate::journal::Wait;
use crate::live::{Business, Hint, News, Role, Sink};
use crate::mailbox::Inbox;
use crate::name::Name;
use crate::run::{self, Engine};
use crate::schedule::Fired;
use crate::stop::Stop;
use crate::store::Flag;
use crate::team::{LatestTeam, Team};

/// While anything is under way, the loop looks this often for a cancel whose hint was lost, and at
/// notes that are settling.
const GLANCE: Duration = Duration::from_millis(250);
/// How often the inboxes, the waits and the settings are looked at, in case no event or hint came.
const SCAN: Duration = Duration::from_secs(2);
/// How often `serve` tries again whatever is held, for a new day's budget or a repair.
const SWEEP: Duration = Duration::from_mins(1);
/// A worker that has nothing running and can start no thread gives up after this long.
const PATIENCE_WITHOUT_THREADS: Duration = Duration::from_secs(5);

pub struct Worker {
    engine: Arc<Engine>,
    /// The team that the table was last brought in line with.
    team: Arc<Team>,
    table: Table,
    orders: Orders,
    lanes: Lanes,
    chores: Chores,
    listener: Listener,
    holds_file: HoldsFile,
    /// Only `serve` needs file events.
    watcher: Option<Watcher>,
    sender: Sender<Event>,
    events: Receiver<Event>,
    /// This is asked for when the worker ends, which ends all that it had in the background.
    stop: Stop,
    phase: Phase,
    timers: Timers,
    /// Nothing more is started until the next firing, since it would fail too.
    is_disk_full: bool,
    without_threads_since: Option<Instant>,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Working,
    /// Its own business is done. The clients' runs finish their step, and then it lets go.
    HandingOver,
    /// A signal has interrupted every run.
    Stopping,
}

struct Timers {
    started: Instant,
    glance: Instant,
    scan: Instant,
    sweep: Instant,
    next_slot: Option<Time>,
}

impl Worker {
    /// Works until the business is done or the stop is asked for. `sink` gets the events that
    /// concern that business, and `Done` last.
    pub fn run(
        tenure: &Tenure,
        team: Arc<LatestTeam>,
        stop: &Stop,
        business: Business,
        sink: Sink,
    ) -> Result<()> {
        let mut worker = Self::new(team, stop);
        worker.take_order(business, sink);
        worker.listener.keep_listening();
        worker.post_holds();
        let flag = Role::Worker.announce(&worker.engine.home)?;
        while worker.phase == Phase::Working
            || !worker.lanes.are_idle()
            || !worker.chores.are_idle()
        {
            worker.turn()?;
        }
        worker.let_go(flag, tenure);
        Ok(())
    }

    fn new(latest: Arc<LatestTeam>, stop: &Stop) -> Self {
        let (sender, events) = mpsc::channel();
        let team = latest.last_read();
        let mail = sender.clone();
        let engine = Arc::new(Engine::new(latest, move |letter| {
            if let Some(name) = letter
                .file
                .target
                .file_name()
                .filter(|_| !letter.to.is_owner())
            {
                let _ = mail.send(Event::Mail(letter.to.clone(), name.into()));
            }
        }));
        let signal = sender.clone();
        let stop = stop.branch();
        stop.when_asked(move || _ = signal.send(Event::Stop));
        complete_last_steps(&engine, &team);
        let now = clock::instant();
        Self {
            table: Table::read(&team),
            orders: Orders::default(),
            lanes: Lanes::new(Arc::clone(&engine), sender.clone(), stop.clone()),
            chores: Chores::new(Arc::clone(&engine), sender.clone(), stop.branch()),
            listener: Listener::new(engine.home.clone(), sender.clone(), stop.clone()),
            holds_file: HoldsFile::new(engine.home.clone()),
            watcher: None,
            phase: Phase::Working,
            timers: Timers {
                started: now,
                glance: now + GLANCE,
                scan: now + SCAN,
                sweep: now + SWEEP,
                next_slot: None,
            },
            is_disk_full: false,
            without_threads_since: None,
            engine,
            team,
            sender,
            events,
            stop,
        }
    }

    fn turn(&mut self) -> Result<()> {
        if self.stop.is_asked() {
            self.phase = Phase::Stopping;
        }
        self.follow_team();
        self.close_orders();
        self.start_work()?;
        if self.holds_file.is_due() {
            self.post_holds();
        }
        if self.phase != Phase::Working && self.lanes.are_idle() && self.chores.are_idle() {
            return Ok(());
        }
        if let Ok(first) = self.events.recv_timeout(self.time_to_next_timer()) {
            let others: Vec<_> = self.events.try_iter().collect();
            for event in [first].into_iter().chain(others) {
                self.handle_event(event)?;
            }
        }
        self.handle_timers();
        Ok(())
    }

    fn handle_event(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Mail(agent, name) => {
                if let Some(backlog) = self.table.of_mut(&agent) {
                    backlog.look_at(&self.team, &name);
                }
            }
            Event::FilesChanged => self.look_at_home(),
            Event::FoldersChanged => {
                self.look_at_home();
                self.watch_folders();
                self.table.list_inboxes(&self.team);
            }
            Event::Client(Hint::Ping, sink) => _ = sink(News::Done { holds: Vec::new() }.into()),
            Event::Client(Hint::Changed(thread), _) => self.take_hint(thread),
            Event::Client(Hint::Waiting(business), sink) => self.take_client(business, sink),
            Event::LaneFreed(agent, lane, leftovers) => self.free_lane(agent, lane, *leftovers),
            Event::ChoreDone(chore, fired) => self.end_chore(&chore, fired),
            Event::Panicked => {
                bail!("one of its threads crashed; this is a bug, and worth reporting")
            }
            // It only wakes the loop, which looks at the stop in every turn.
            Event::Stop => {}
        }
        Ok(())
    }

    /// The scan bounds every wait, so a clock that jumps or a machine that sleeps delays nothing
    /// for long.
    fn time_to_next_timer(&self) -> Duration {
        let is_under_way = !self.lanes.are_idle()
            || self.without_threads_since.is_some()
            || self.holds_file.is_stale()
            || self.table.has_unsettled_notes();
        let next = if is_under_way {
            self.timers.glance.min(self.timers.scan)
        } else {
            self.timers.scan
        };
        let mut wait = next.saturating_duration_since(clock::instant());
        if self.orders.is_serving() {
            for time in self
                .timers
                .next_slot
                .into_iter()
                .chain(self.engine.outages.next_retry())
            {
                wait = wait.min(clock::until(time));
            }
        }
        wait
    }

    fn handle_timers(&mut self) {
        let now = clock::instant();
        if now >= self.timers.glance {
            self.timers.glance = now + GLANCE;
            self.lanes.interrupt_cancelled(&self.team);
            self.table.look_at_unsettled_notes(&self.team);
        }
        if now >= self.timers.scan {
            self.timers.scan = now + SCAN;
            self.look_at_home();
            self.look_at_work();
            self.holds_file.renew();
            if !Role::Server.is_filled(&self.engine.home) {
                self.orders.remove_guest_server();
            }
        }
        if !self.orders.is_serving() {
            return;
        }
        if now >= self.timers.sweep {
            self.timers.sweep = now + SWEEP;
            self.engine.outages.retry_due();
            self.chores.want(Chore::Tidy);
            self.chores.want(Chore::Fire);
        }
        if self
            .timers
            .next_slot
            .take_if(|slot| *slot <= clock::now())
            .is_some()
        {
            self.chores.want(Chore::Fire);
        }
        if self
            .engine
            .outages
            .next_retry()
            .is_some_and(|time| time <= clock::now())
        {
            self.engine.outages.retry_due();
            self.table.change_each(|_, item| {
                if let Some(Wait::Provider(_)) = item.wait() {
                    item.state = State::Ready;
                }
            });
        }
    }

    fn take_client(&mut self, business: Business, sink: Sink) {
        let own = self.orders.own();
        if own.is_some_and(|own| matches!(own.business, Business::WindDown(_))) {
            // Dropping the sink hangs up, and the client comes back until it is elected.
            return;
        }
        self.look_at_home();
        self.take_order(business, sink);
    }

    fn take_order(&mut self, business: Business, sink: Sink) {
        let mut busy = Vec::new();
        if let Business::Tick { agents, .. } = &business
            && let Some(own) = self.orders.own()
            && self.phase == Phase::Working
        {
            let is_being_worked =
                |agent: &&Name| own.takes_all_of(agent) && self.lanes.is_busy(agent);
            busy.extend(agents.iter().filter(is_being_worked).cloned());
        }
        let order = self.orders.add(business.clone(), busy.clone());
        sink(News::Accepted { busy }.into());
        self.engine.hub.subscribe(order.number, business, sink);
        match order.business {
            Business::Thread(thread) | Business::WindDown(thread) => {
                self.engine.outages.retry_due();
                self.table.list_inboxes(&self.team);
                self.take_hint(Some(thread));
            }
            Business::Tick { .. } => {
                self.engine.outages.retry_all();
                self.chores.want(Chore::Fire);
            }
            Business::Serve => {
                self.watcher.get_or_insert_with(|| {
                    Watcher::start(self.engine.home.inboxes(), self.sender.clone())
                });
                self.watch_folders();
                for chore in [Chore::Reload, Chore::Fire, Chore::Tidy] {
                    self.chores.want(chore);
                }
            }
        }
    }

    /// Acts on a change that a verb has made to one thread, or to the team.
    fn take_hint(&mut self, thread: Option<Id>) {
        let team = &self.team;
        self.lanes.interrupt_cancelled(team);
        if self.watcher.is_none() {
            self.table.list_inboxes(team);
        }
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

    fn free_lane(&mut self, agent: Name, lane: Lane, leftovers: Leftovers) {
        self.is_disk_full |= leftovers.is_disk_full;
        if leftovers.letter.is_some() || leftovers.run.is_some() || self.holds_file.shows_anything()
        {
            self.holds_file.outdate();
        }
        self.lanes.free(
            &self.team,
            agent.clone(),
            lane,
            self.table.of_mut(&agent),
            leftovers,
        );
        if let Some(backlog) = self
            .table
            .of_mut(&agent)
            .filter(|backlog| backlog.is_listing_old())
        {
            backlog.list_inbox(&self.team);
        }
    }

    fn end_chore(&mut self, chore: &Chore, fired: Fired) {
        self.chores.note_done(chore);
        for line in fired.skipped {
            self.engine.hub.publish(News::Skipped(line));
        }
        for problem in &fired.problems {
            self.engine.hub.publish(News::problem(problem));
        }
        for agent in fired.to_probe {
            self.chores.want(Chore::Probe(agent));
        }
        self.timers.next_slot = self.timers.next_slot.into_iter().chain(fired.next).min();
        self.follow_team();
        match chore {
            Chore::Fire => self.try_everything_again(),
            Chore::Probe(_) => self.table.list_inboxes(&self.team),
            Chore::Reload | Chore::Tidy => {}
        }
        // A result that no run waits for wakes nobody. It is read at the agent's next heartbeat.
        if self.orders.is_serving() {
            self.table.change_each(|agent, item| {
                if fired.heartbeats.contains(agent) {
                    item.let_be_read();
                }
            });
        }
    }

    /// Reads the table afresh after a firing, opens the orders that waited for that, and gives
    /// whatever they cover another try.
    fn try_everything_again(&mut self) {
        self.watch_folders();
        let team = &self.team;
        for backlog in self.table.backlogs() {
            backlog.list_inbox(team);
            backlog.list_claims(team, |run| self.lanes.have(run));
        }
        let opened = self.orders.end_firing();
        let is_serving = self.orders.is_serving();
        self.table.change_each(|agent, item| {
            let is_ticked = opened
                .iter()
                .any(|order| order.business != Business::Serve && order.business.involves(agent));
            if is_ticked || self.orders.read_results_at_once(team, agent) {
                item.let_be_read();
            }
            if is_ticked || is_serving {
                item.retry(team);
            }
            item.notice_cancel(team);
        });
        self.is_disk_full = false;
        self.holds_file.outdate();
    }

    /// Looks for edits to the home, and for a socket that has been deleted.
    fn look_at_home(&mut self) {
        if self.engine.team.notice_edits() {
            self.chores.want(Chore::Reload);
        }
        if self.phase != Phase::Stopping && !self.listener.keep_listening() {
            self.table
                .change_each(|_, item| item.notice_cancel(&self.team));
        }
    }

    /// Finds the letters, ended waits and passed deadlines of which no event or hint has told.
    fn look_at_work(&mut self) {
        self.table.list_inboxes(&self.team);
        self.table.end_waits(&self.team);
        let deadlines = self.deadlines();
        let mut overdue = Vec::new();
        for (agent, item) in self.table.items().filter(|(_, item)| item.wait().is_some()) {
            let can_be_written = !matches!(item.wait(), Some(Wait::Repair(_)));
            if can_be_written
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

    fn watch_folders(&mut self) {
        if let Some(watcher) = &mut self.watcher {
            watcher.watch_folders(&self.team);
        }
    }

    /// Takes up a team that any thread has read again.
    fn follow_team(&mut self) {
        let latest = self.engine.team.last_read();
        if Arc::ptr_eq(&latest, &self.team) {
            return;
        }
        if !latest.has_same_providers_as(&self.team) {
            self.engine.outages.retry_all();
        }
        self.team = latest;
        self.table.follow(&self.team);
        self.table.list_inboxes(&self.team);
        self.table.change_each(|_, item| item.retry(&self.team));
        let flaw = self.team.settings_flaw.clone();
        self.engine
            .hub
            .publish(flaw.map_or(News::Reloaded, News::Warning));
        self.chores.want(Chore::Reload);
        if self.orders.is_serving() {
            self.chores.want(Chore::Fire);
        }
    }

    fn start_work(&mut self) -> Result<()> {
        let Err(cause) = self.start_threads() else {
            self.without_threads_since = None;
            return Ok(());
        };
        // A command that has taken every process will end, and give them back.
        let since = self
            .without_threads_since
            .get_or_insert_with(clock::instant);
        if !self.lanes.are_idle() {
            *since = clock::instant();
        } else if since.elapsed() > PATIENCE_WITHOUT_THREADS {
            bail!(
                "it can't start a thread: {cause}. End some of this user's processes, or raise `ulimit -u`"
            );
        }
        Ok(())
    }

    fn start_threads(&mut self) -> io::Result<()> {
        let lanes: &[Lane] = match self.phase {
            Phase::Working if !self.is_disk_full => &Lane::ALL,
            // The owner is heard for as long as other work keeps this worker here.
            Phase::HandingOver if !self.lanes.are_idle() => &[Lane::Cancel, Lane::Talk],
            Phase::Working | Phase::HandingOver | Phase::Stopping => &[],
        };

        for mut choice in self.lanes.choose(&self.table, &self.orders, lanes) {
            if self.orders.read_results_at_once(&self.team, &choice.agent) {
                choice.role.let_be_read();
            }
            let item = self
                .table
                .of(&choice.agent)
                .and_then(|backlog| backlog.get(&choice.source));
            let overdue = item.map(|item| self.deadlines().overdue(&choice.agent, item));
            if let Some(backlog) = self.table.of_mut(&choice.agent) {
                self.lanes
                    .start(&self.team, backlog, choice, overdue.unwrap_or_default())?;
            }
        }
        self.chores.start(&self.team, &mut self.orders)
    }

    fn deadlines(&self) -> Deadlines<'_> {
        Deadlines {
            team: &self.team,
            table: &self.table,
            lanes: &self.lanes,
            orders: &self.orders,
            is_bridge_starting: self.orders.is_serving() && self.timers.started.elapsed() < SWEEP,
        }
    }

    /// Tells each client whose business is done. When the worker's own is, it begins to hand over.
    fn close_orders(&mut self) {
        if self.phase == Phase::Stopping || !self.orders.iter().any(|order| self.is_done(order)) {
            return;
        }
        // A tick that was turned away relies on this last look.
        self.look_at_work();
        let done: Vec<_> = self
            .orders
            .iter()
            .filter(|order| self.is_done(order))
            .cloned()
            .collect();
        for order in done {
            self.post_holds();
            if order.number == OWN {
                self.phase = Phase::HandingOver;
                self.engine.hand_over();
                self.chores.abandon();
                if self.lanes.are_idle() {
                    // It is told once the lock is free, so that it can be elected again at once.
                    continue;
                }
            }
            self.close(&order);
        }
    }

    fn is_done(&self, order: &Order) -> bool {
        // A tick's probes may have been abandoned, and it will take over to run them again.
        let is_unfinished_tick =
            self.phase == Phase::HandingOver && order.business.thread().is_none();
        let is_under_way = is_unfinished_tick
            || order.business == Business::Serve
            || !order.is_open()
            || self.lanes.work_for(order)
            || self.chores.work_for(order);
        !is_under_way
            && (self.is_disk_full
                || !(self.table.has_ready(order) || self.table.has_settling(order)))
    }

    fn close(&mut self, order: &Order) {
        self.orders.remove(order.number);
        if let Some(sink) = self.engine.hub.unsubscribe(order.number) {
            sink(
                News::Done {
                    holds: self.table.holds_on(order),
                }
                .into(),
            );
        }
    }

    fn post_holds(&mut self) {
        self.holds_file.post(|| {
            let mut holds = self.table.holds_for_views(&self.team, &self.orders);
            holds.has_no_socket = !self.listener.is_listening();
            holds
        });
    }

    /// Hangs up on the clients that still wait, one of which then takes over.
    fn let_go(mut self, flag: Flag, tenure: &Tenure) {
        self.post_holds();
        drop(flag);
        let own = self.orders.own().map(|own| News::Done {
            holds: self.table.holds_on(own),
        });
        let own_sink = self.engine.hub.unsubscribe(OWN);
        for order in self.orders.iter() {
            self.engine.hub.unsubscribe(order.number);
        }
        drop(self.events);
        self.listener.close();
        self.stop.ask();
        tenure.give_up();
        if let Some((sink, done)) = own_sink.zip(own) {
            sink(done.into());
        }
    }
}

/// Puts in place the files that the last worker's runs had journalled when it died. This comes
/// before any run starts, since a run in the other lane may be about to change the same file.
fn complete_last_steps(engine: &Engine, team: &Team) {
    for agent in team.residents() {
        for claim in Inbox::of(&team.home, &agent.name)
            .active()
            .unwrap_or_default()
        {
            // The run's own task meets the same error, and reports it.
            if let Err(error) = run::complete_last_step(engine, claim.id) {
                tracing::debug!("the run {} is left as it is: {error:#}", claim.id);
            }
        }
    }
}
