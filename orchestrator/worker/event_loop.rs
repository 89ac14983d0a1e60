//! The worker's loop. It takes no lock and waits for no model, probe or command: all of that
//! happens on other threads, which report back here.

mod clients;

use std::collections::HashSet;
use std::mem::discriminant;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::chores::Chores;
use super::dispatcher::Dispatcher;
use super::election::Tenure;
use super::event::{Chore, Event};
use super::holds_file::HoldsFile;
use super::lanes::Lanes;
use super::listener::Listener;
use super::orders::OWN;
use super::recovery;
use super::timers::{Timer, Timers};
use super::watcher::Watcher;
use crate::clock;
use crate::live::{Business, Hint, News, Role, Sink};
use crate::mailbox::{Posted, Reminder};
use crate::run::Engine;
use crate::schedule::{Fired, projects};
use crate::stop::Stop;
use crate::store::Stamp;
use crate::team::LatestTeam;

/// A worker that has nothing running and can start no thread gives up after this long.
const PATIENCE_WITHOUT_THREADS: Duration = Duration::from_secs(5);

pub struct Worker {
    engine: Arc<Engine>,
    dispatcher: Dispatcher,
    chores: Chores,
    listener: Listener,
    holds_file: HoldsFile,
    /// Only `serve` needs file events.
    watcher: Option<Watcher>,
    timers: Timers,
    project_stamps: Vec<Option<Stamp>>,
    sender: Sender<Event>,
    events: Receiver<Event>,
    /// This is also asked for when the worker ends, which ends all that it had in the background.
    stop: Stop,
    phase: Phase,
    without_threads_since: Option<Instant>,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Working,
    /// Its own business has been done since then. The clients' runs finish their step, and then it
    /// lets go.
    HandingOver(Instant),
    /// It starts nothing more, and ends when its threads have.
    Ending,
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
        worker.take_order(OWN, business, sink);
        worker.listener.keep_listening();
        worker.post_holds();
        let flag = Role::Worker.announce(&worker.engine.home)?;
        loop {
            tenure.check_home()?;
            worker.act()?;
            if worker.has_ended() {
                break;
            }
            for event in worker.next_events() {
                worker.handle_event(event)?;
            }
        }
        worker.post_holds();
        drop(flag);
        worker.let_go(tenure);
        Ok(())
    }

    fn new(team: Arc<LatestTeam>, stop: &Stop) -> Self {
        let (sender, events) = mpsc::channel();
        let deliveries = sender.clone();
        let engine = Arc::new(Engine::new(team, move |letter| {
            tell_of_delivery(&deliveries, letter)
        }));
        let stop = stop.branch();
        let signals = sender.clone();
        stop.when_asked(move || _ = signals.send(Event::Stop));

        let team = engine.team.last_read();
        recovery::complete_last_steps(&engine, &team);
        let lanes = Lanes::new(Arc::clone(&engine), sender.clone(), stop.clone());
        Self {
            dispatcher: Dispatcher::new(team, lanes),
            chores: Chores::new(Arc::clone(&engine), sender.clone(), stop.branch()),
            listener: Listener::new(engine.home.clone(), sender.clone(), stop.clone()),
            holds_file: HoldsFile::new(engine.home.clone()),
            watcher: None,
            timers: Timers::new(),
            project_stamps: Vec::new(),
            phase: Phase::Working,
            without_threads_since: None,
            engine,
            sender,
            events,
            stop,
        }
    }

    /// Waits until something happens, and returns all that has.
    fn next_events(&mut self) -> Vec<Event> {
        let is_idle = self.dispatcher.lanes.are_idle()
            && !self.dispatcher.table.has_unsettled_notes()
            && !self.holds_file.is_stale()
            && self.without_threads_since.is_none();
        self.timers.retry = self
            .engine
            .outages
            .next_retry()
            .filter(|_| self.is_serving());
        let first = self.events.recv_timeout(self.timers.time_to_next(is_idle));
        let timers = self.timers.take_due().into_iter().map(Event::Timer);
        let mut events: Vec<_> = first
            .into_iter()
            .chain(self.events.try_iter())
            .chain(timers)
            .collect();
        // One look at the files serves a whole burst of changes to them.
        let mut looks = HashSet::new();
        events.retain(|event| {
            !matches!(event, Event::FilesChanged | Event::FoldersChanged)
                || looks.insert(discriminant(event))
        });
        events
    }

    fn handle_event(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Mail(agent, name) => self.dispatcher.look_at_file(&agent, &name),
            Event::FilesChanged => self.look_at_home(),
            Event::FoldersChanged => {
                self.look_at_home();
                self.watch_folders();
                self.dispatcher.look_at_inboxes();
            }
            Event::Client(_, Hint::Ping, sink) => _ = sink(News::Done { holds: Vec::new() }.into()),
            Event::Client(_, Hint::Changed(thread), _) => {
                if self.watcher.is_none() {
                    self.dispatcher.look_at_inboxes();
                }
                self.dispatcher.look_at_change(thread);
            }
            // Dropping the sink hangs up, and the client comes back until it is elected.
            Event::Client(_, Hint::Waiting(_), _) if !self.takes_clients() => {}
            Event::Client(number, Hint::Waiting(business), sink) => {
                self.look_at_home();
                self.take_order(number, business, sink);
            }
            Event::Client(number, Hint::Watching, sink) => {
                self.engine.hub.subscribe(number, None, sink)
            }
            Event::ClientGone(number) => {
                self.engine.hub.unsubscribe(number);
                self.dispatcher.orders.note_client_gone(number);
            }
            Event::LaneFreed(agent, lane, leftovers) => {
                if leftovers.has_open_work() || self.holds_file.shows_anything() {
                    self.holds_file.outdate();
                }
                self.dispatcher.free_lane(agent, lane, *leftovers);
            }
            Event::ChoreDone(chore, fired) => self.end_chore(&chore, fired),
            Event::Timer(timer) => self.handle_timer(timer),
            Event::Panicked => {
                bail!("one of its threads crashed; this is a bug, and worth reporting")
            }
            // It only wakes the loop, which looks at the stop before it starts anything.
            Event::Stop => {}
        }
        Ok(())
    }

    fn handle_timer(&mut self, timer: Timer) {
        match timer {
            Timer::Glance => self.dispatcher.glance(),
            Timer::Scan => {
                self.look_at_home();
                self.dispatcher.scan();
                // A call that was already under way can end an outage, and then no retry is ever
                // due.
                self.dispatcher
                    .retry_outages(|model| self.engine.outages.is_up(model));
                self.holds_file.renew();
                self.look_at_reminders();
                self.look_at_projects();
            }
            // A tick fires and retries only at its start, so that it ends.
            Timer::Sweep | Timer::Slot | Timer::Retry | Timer::Watch if !self.is_serving() => {}
            Timer::Sweep => {
                self.engine.outages.retry_due();
                self.chores.want(Chore::Fire);
                self.chores.want(Chore::Tidy);
            }
            Timer::Slot => self.chores.want(Chore::Fire),
            Timer::Watch => self.chores.want(Chore::Watch),
            Timer::Retry => {
                self.engine.outages.retry_due();
                self.dispatcher.retry_outages(|_| true);
            }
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
        if let Some(time) = fired.next {
            self.timers.add_slot(time);
        }
        self.follow_team();
        match chore {
            Chore::Fire => {
                self.watch_folders();
                self.dispatcher.open_after_firing();
                self.holds_file.outdate();
            }
            Chore::Probe(_) => self.dispatcher.look_at_inboxes(),
            Chore::Reload | Chore::Tidy | Chore::Watch => {}
        }
        // A result that no run waits for wakes nobody. It is read at the agent's next heartbeat.
        if self.is_serving() {
            self.dispatcher.let_results_be_read(&fired.heartbeats);
        }
    }

    /// Looks for edits to the home, and for a socket that has been deleted.
    fn look_at_home(&mut self) {
        if self.engine.team.notice_edits() {
            self.chores.want(Chore::Reload);
        }
        if !self.listener.keep_listening() {
            self.dispatcher.look_for_cancels();
        }
    }

    /// A reminder comes when the slots are next fired. If they can't be listed, that firing says
    /// so.
    fn look_at_reminders(&mut self) {
        if self.is_serving()
            && let Ok(reminders) = Reminder::all(&self.engine.home)
            && let Some(next) = reminders.first()
        {
            self.timers.add_slot(next.at);
        }
    }

    /// A project goes on when the slots are next fired, so an edit or an answer brings that
    /// forward.
    fn look_at_projects(&mut self) {
        if !self.is_serving() {
            return;
        }
        let stamps = projects::stamps(&self.engine.home);
        if stamps != self.project_stamps {
            self.project_stamps = stamps;
            self.chores.want(Chore::Fire);
        }
    }

    fn watch_folders(&mut self) {
        if let Some(watcher) = &mut self.watcher {
            watcher.watch_folders(&self.dispatcher.team);
        }
    }

    /// Takes up a team that any thread has read again.
    fn follow_team(&mut self) {
        let latest = self.engine.team.last_read();
        if Arc::ptr_eq(&latest, &self.dispatcher.team) {
            return;
        }
        if !latest.has_same_providers_as(&self.dispatcher.team) {
            self.engine.outages.retry_all();
        }
        let flaw = latest.settings_flaw.clone();
        self.engine
            .hub
            .publish(flaw.map_or(News::Reloaded, News::Warning));
        self.dispatcher.follow(latest);
        self.chores.want(Chore::Reload);
        if self.is_serving() {
            self.chores.want(Chore::Fire);
        }
    }

    /// Does all that follows from the events so far.
    fn act(&mut self) -> Result<()> {
        self.follow_team();
        if self.phase != Phase::Ending && !self.stop.is_asked() {
            self.close_orders();
        }
        let can_let_go = self.phase != Phase::Working && self.dispatcher.lanes.are_idle();
        if can_let_go || self.stop.is_asked() {
            self.phase = Phase::Ending;
            self.chores.abandon();
        }
        self.start_threads()?;
        if self.holds_file.is_due() {
            self.post_holds();
        }
        Ok(())
    }

    fn start_threads(&mut self) -> Result<()> {
        let dispatcher = &mut self.dispatcher;
        let started = match self.phase {
            Phase::Working => dispatcher.start_runs(),
            Phase::HandingOver(began) => dispatcher.start_runs_during_handover(began),
            Phase::Ending => return Ok(()),
        };
        let Err(cause) =
            started.and_then(|()| self.chores.start(&dispatcher.team, &mut dispatcher.orders))
        else {
            self.without_threads_since = None;
            return Ok(());
        };
        // A command that has taken every process will end, and give them back.
        let since = self
            .without_threads_since
            .get_or_insert_with(clock::instant);
        if !dispatcher.lanes.are_idle() {
            *since = clock::instant();
        } else if since.elapsed() > PATIENCE_WITHOUT_THREADS {
            bail!(
                "it can't start a thread: {cause}. End some of this user's processes, or raise \
                   `ulimit -u`"
            );
        }
        Ok(())
    }

    fn post_holds(&mut self) {
        let Dispatcher {
            team,
            table,
            orders,
            ..
        } = &self.dispatcher;
        self.holds_file.post(|| {
            let mut holds = table.holds_for_views(team, orders);
            holds.has_no_socket = !self.listener.is_listening();
            holds
        });
    }

    fn is_serving(&self) -> bool {
        self.dispatcher.orders.is_serving()
    }

    fn has_ended(&self) -> bool {
        self.phase == Phase::Ending && self.dispatcher.lanes.are_idle() && self.chores.are_idle()
    }
}

/// Has the loop look at a letter that a run has sent. No lane takes the owner's.
fn tell_of_delivery(events: &Sender<Event>, letter: &Posted) {
    if !letter.to.is_owner()
        && let Some(name) = letter.file.target.file_name()
    {
        let _ = events.send(Event::Mail(letter.to.clone(), name.into()));
    }
}
