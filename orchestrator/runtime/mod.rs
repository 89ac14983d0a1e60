//! Who works, and when. A tick gives each agent a thread for as long as it has mail, and ends when all are quiet.

mod desk;
mod intake;
mod queue;
mod summary;

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Mutex, PoisonError, RwLock};
use std::time::Duration;

use desk::{Desk, Pass};
pub use summary::{Finished, Summary};

use crate::clock;
use crate::id::Id;
use crate::name::Name;
use crate::run::{Engine, Event, Shift};
use crate::stop::Stop;
use crate::team::{Agent, Team};

/// Which letters a tick takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// All, and all that they cause.
    Everything,
    /// Those that were there when it began.
    Once,
    Thread(Id),
}

/// Every reason for the dispatcher to wake.
enum Wake {
    Mail(Name),
    /// The desk in this place has done what it can.
    Idle(usize),
}

pub fn tick(
    team: &Team,
    stop: &Stop,
    agents: &[&Agent],
    scope: Scope,
    show: &(dyn Fn(&Agent, Event<'_>) + Sync),
) -> Summary {
    let (engine, floor, summary) = (Engine::new(team, stop), RwLock::new(()), Mutex::new(Summary::default()));
    let (mail, posted) = mpsc::channel();
    let watch = |agent: &Agent, event: Event<'_>| {
        summary.lock().unwrap_or_else(PoisonError::into_inner).note(agent, event);
        show(agent, event);
        if let Event::Step(_, entry) = event
            && let Some(letter) = entry.letter()
        {
            let _ = mail.send(Wake::Mail(letter.to.clone()));
        }
    };
    // Every desk takes stock before any works, so that "there when the tick began" means the same for all.
    let desk = |agent| Some(Desk::new(Shift { engine: &engine, agent, watch: &watch }, scope, &floor));
    let mut desks: Vec<_> = agents.iter().copied().map(desk).collect();
    let mut pass = Pass::First;
    while stop.check().is_ok() {
        round(agents, &mut desks, pass, (&mail, &posted), stop);
        let moved = desks.iter_mut().flatten().map(Desk::take_moved).filter(|moved| *moved).count();
        if pass == Pass::Late && moved == 0 {
            break;
        }
        pass = Pass::Late;
    }
    let held = desks.iter().flatten().flat_map(Desk::holds).map(ToString::to_string);
    let busy = desks.iter().flatten().filter_map(Desk::busy_elsewhere).cloned().collect();
    std::mem::take(&mut *summary.lock().unwrap_or_else(PoisonError::into_inner)).close(
        held,
        busy,
        stop.check().is_err(),
    )
}

/// Every desk makes one pass, and then another whenever it gets mail, until none has more to do.
fn round(
    agents: &[&Agent],
    desks: &mut [Option<Desk<'_>>],
    first: Pass,
    (wake, woken): (&Sender<Wake>, &Receiver<Wake>),
    stop: &Stop,
) {
    let mut due = vec![Some(first); desks.len()];
    std::thread::scope(|threads| {
        let mut working: Vec<_> = desks.iter().map(|_| None).collect();
        loop {
            for (place, slot) in desks.iter_mut().enumerate() {
                if slot.as_ref().and_then(Desk::look_again).is_some_and(|when| when <= clock::instant()) {
                    due[place].get_or_insert(Pass::Mail);
                }
                if let Some(pass) = due[place].take_if(|_| slot.is_some() && stop.check().is_ok())
                    && let Some(mut desk) = slot.take()
                {
                    working[place] = Some(threads.spawn(move || {
                        let _bell = Bell(wake, place);
                        desk.work(pass);
                        desk
                    }));
                }
            }
            let timer = desks.iter().flatten().filter_map(Desk::look_again).min().filter(|_| stop.check().is_ok());
            if timer.is_none() && working.iter().all(Option::is_none) {
                return;
            }
            match woken
                .recv_timeout(timer.map_or(Duration::MAX, |when| when.saturating_duration_since(clock::instant())))
            {
                Ok(Wake::Mail(to)) => {
                    if let Some(place) = agents.iter().position(|agent| agent.name == to) {
                        due[place].get_or_insert(Pass::Mail);
                    }
                }
                Ok(Wake::Idle(place)) => {
                    let desk = working[place].take().map(|thread| thread.join());
                    desks[place] = desk.map(|desk| desk.unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
                }
                Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => {}
            }
        }
    });
}

/// Rings when its thread ends, however it ends.
struct Bell<'a>(&'a Sender<Wake>, usize);

impl Drop for Bell<'_> {
    fn drop(&mut self) {
        let _ = self.0.send(Wake::Idle(self.1));
    }
}
