//! The dispatcher that `tick` and `serve` share: it gives an agent a thread for as long as it has
//! something to do.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, RwLock};
use std::thread;
use std::time::Duration;

use super::desk::{Desk, Pass, Tray};
use super::{Scope, Show};
use crate::clock;
use crate::mailbox::Inbox;
use crate::name::Name;
use crate::run::{Engine, Event, Shift};
use crate::team::Agent;

/// Every reason for the dispatcher to wake, besides its timers.
pub enum Wake {
    Mail(Name),
    /// This agent has done what it can.
    Idle(Name, Box<Tray>),
    /// Something outside the inboxes may have changed.
    Files,
    /// A folder has come or gone, or events were lost.
    Folders,
    Stop,
}

pub struct Office<'scope, 'env> {
    threads: &'scope thread::Scope<'scope, 'env>,
    /// For the passes that start from now on.
    pub engine: Arc<Engine<'env>>,
    scope: Scope,
    show: Show<'env>,
    places: BTreeMap<Name, Place>,
    floor: Arc<RwLock<()>>,
    pub wake: Sender<Wake>,
    woken: Receiver<Wake>,
}

#[derive(Default)]
struct Place {
    tray: Tray,
    /// A thread has the real tray.
    is_working: bool,
    due: Option<Pass>,
    takes_stock: bool,
}

impl<'scope, 'env> Office<'scope, 'env> {
    pub fn open(
        threads: &'scope thread::Scope<'scope, 'env>,
        engine: Engine<'env>,
        scope: Scope,
        show: Show<'env>,
    ) -> Self {
        let (wake, woken) = mpsc::channel();
        let stop = wake.clone();
        engine.stop.when_asked(move || drop(stop.send(Wake::Stop)));
        Self {
            threads,
            engine: engine.into(),
            scope,
            show,
            places: BTreeMap::new(),
            floor: Arc::default(),
            wake,
            woken,
        }
    }

    /// Gives an agent a place, unless it has one.
    pub fn seat(&mut self, agent: &Name) {
        self.places.entry(agent.clone()).or_default();
    }

    pub fn call(&mut self, agent: &Name, pass: Pass) {
        if let Some(place) = self.places.get_mut(agent) {
            place.due = place.due.max(Some(pass));
        }
    }

    pub fn call_all(&mut self, pass: Pass) {
        self.places
            .values_mut()
            .for_each(|place| place.due = place.due.max(Some(pass)));
    }

    /// Lets an agent read the results that lie in its inbox with no run waiting for them.
    pub fn let_read(&mut self, agent: &Name) {
        self.call(agent, Pass::First);
        if let Some(place) = self.places.get_mut(agent) {
            place.takes_stock = true;
        }
    }

    pub fn is_quiet(&self) -> bool {
        self.places.values().all(|place| {
            !place.is_working && place.due.is_none() && place.tray.look_again().is_none()
        })
    }

    /// Those of the agents that are not at work.
    pub fn trays(&mut self) -> impl Iterator<Item = (&Name, &mut Tray)> {
        self.places
            .iter_mut()
            .filter(|(_, place)| !place.is_working)
            .map(|(name, place)| (name, &mut place.tray))
    }

    /// Starts the passes that are due.
    pub fn dispatch(&mut self) {
        let team = &self.engine.team;
        let is_open = self.engine.stop.check().is_ok();
        let mut ready = Vec::new();
        // All take stock before any works, so that "there at the start" means the same for all.
        for (name, place) in self
            .places
            .iter_mut()
            .filter(|(_, place)| !place.is_working)
        {
            let timer = place
                .tray
                .queue
                .look_again
                .take_if(|when| !is_open || *when <= clock::instant());
            let Some(pass) = place
                .due
                .take()
                .or(timer.map(|_| Pass::Mail))
                .filter(|_| is_open)
            else {
                continue;
            };
            let inbox = Inbox::of(&team.home, name);
            if std::mem::take(&mut place.takes_stock) {
                place.tray.take_stock(&inbox);
            }
            // Someone is waiting for one thread, and most agents have no part in it.
            if matches!(self.scope, Scope::Thread(_)) && inbox.is_empty() {
                continue;
            }
            let resident = team.residents().find(|agent| agent.name == *name);
            if let Some(agent) =
                resident.filter(|_| pass != Pass::Mail || place.tray.queue.has_news(&inbox))
            {
                place.is_working = true;
                ready.push((agent.clone(), std::mem::take(&mut place.tray), pass));
            }
        }
        ready
            .into_iter()
            .for_each(|(agent, tray, pass)| self.spawn(agent, tray, pass));
    }

    fn spawn(&self, agent: Agent, tray: Tray, pass: Pass) {
        let engine = Arc::clone(&self.engine);
        let floor = Arc::clone(&self.floor);
        let wake = self.wake.clone();
        let scope = self.scope;
        let show = self.show;
        self.threads.spawn(move || {
            let watch = |agent: &Agent, event: Event<'_>| {
                show(agent, event);
                if let Event::Step(_, entry) = event
                    && let Some(letter) = entry.letter()
                {
                    let _ = wake.send(Wake::Mail(letter.to.clone()));
                }
            };
            let tray = Desk::work(
                Shift {
                    engine: &engine,
                    agent: &agent,
                    watch: &watch,
                },
                scope,
                &floor,
                tray,
                pass,
            );
            let _ = wake.send(Wake::Idle(agent.name, tray.into()));
        });
    }

    /// Waits for at most so long, and returns what happened that is not the dispatcher's own
    /// business.
    pub fn wait(&mut self, longest: Duration) -> Vec<Wake> {
        let timer = self
            .places
            .values()
            .filter_map(|place| place.tray.look_again())
            .min();
        let longest = timer.map_or(longest, |when| {
            when.saturating_duration_since(clock::instant())
                .min(longest)
        });
        let wakes: Vec<_> = self
            .woken
            .recv_timeout(longest)
            .into_iter()
            .chain(self.woken.try_iter())
            .collect();
        let mut others = Vec::new();
        for wake in wakes {
            match wake {
                Wake::Mail(agent) => self.call(&agent, Pass::Mail),
                Wake::Idle(agent, tray) => {
                    let place = self.places.entry(agent).or_default();
                    place.tray = *tray;
                    place.is_working = false;
                }
                Wake::Files | Wake::Folders | Wake::Stop => others.push(wake),
            }
        }
        others
    }

    /// Works until nobody has more to do.
    pub fn settle(&mut self) {
        self.dispatch();
        while !self.is_quiet() {
            self.wait(Duration::MAX);
            self.dispatch();
        }
    }
}
