//! Getting business done, as the worker or through it.

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};

use super::election::Tenure;
use super::event_loop::Worker;
use crate::home::Home;
use crate::live::{Business, Connection, Event, Heard, Hint};
use crate::stop::Stop;
use crate::team::LatestTeam;
use crate::{clock, problem};

/// How often a client that has no connection tries again to be elected, or to connect.
const TRY_AGAIN: Duration = Duration::from_millis(25);
/// How often a wait for this process's own worker checks whether the stop has been asked for.
const LOOK_AGAIN: Duration = Duration::from_millis(500);
/// After a signal, a worker has this long to stop before its process ends without it.
const TIME_TO_STOP: Duration = Duration::from_secs(5);

/// This process's last worker. It may outlast its business, to finish the steps of others' runs.
/// Nothing is sent to the receiver, which only disconnects when that worker has ended.
static LAST_WORKER: Mutex<Option<(Receiver<()>, Stop)>> = Mutex::new(None);

/// What a client learns while it waits.
pub enum Update {
    /// This process is the worker from now on.
    Elected,
    Event(Event),
    /// Another process is the worker, has taken on the business, and has no news at the moment.
    Lull,
    /// Another process is the worker, and has not taken on the business for this long.
    Unheard(Duration),
}

/// Hears a client's updates. It can give up on another process's worker, which goes on regardless.
pub type Watch<'a> = &'a mut dyn FnMut(Update) -> ControlFlow<()>;

/// Returns when the business is done, when `watch` gives up, or when the stop is asked for. If the
/// worker lets go or dies before that, this process takes over.
pub fn attend(
    team: &Arc<LatestTeam>,
    stop: &Stop,
    business: &Business,
    watch: Watch<'_>,
) -> Result<()> {
    let home = team.last_read().home.clone();
    let mut unheard_since = clock::instant();
    while !stop.is_asked() {
        if let Some(tenure) = Tenure::take(&home)? {
            return work(tenure, team, stop, business, watch);
        }
        if follow(&home, stop, business, &mut unheard_since, watch).is_break() {
            break;
        }
        std::thread::sleep(TRY_AGAIN);
    }
    Ok(())
}

/// Waits until this process's worker, if it has one, has let go. `on_delay` is called if that takes
/// a while.
pub fn wait_for_handover(on_delay: impl FnOnce()) {
    let last = last_worker().take();
    let Some((ended, stop)) = last else { return };
    if ended.recv_timeout(LOOK_AGAIN) == Err(RecvTimeoutError::Timeout) {
        on_delay();
        // What a stuck worker leaves is like what a crash leaves.
        let _ = receive(&ended, &stop);
    }
}

/// Passes on the events of another process's worker. `Continue` means that the connection is over
/// and the business is not.
fn follow(
    home: &Home,
    stop: &Stop,
    business: &Business,
    unheard_since: &mut Instant,
    watch: Watch<'_>,
) -> ControlFlow<()> {
    let mut is_accepted = false;
    if let Ok(mut connection) = Connection::open(home, Hint::Waiting(business.clone())) {
        while !stop.is_asked() {
            match connection.listen() {
                Heard::Event(event) => {
                    is_accepted = true;
                    let is_done = event.is_last();
                    watch(Update::Event(*event))?;
                    if is_done {
                        return ControlFlow::Break(());
                    }
                }
                Heard::Nothing if is_accepted => watch(Update::Lull)?,
                Heard::Nothing => watch(Update::Unheard(unheard_since.elapsed()))?,
                Heard::End => break,
            }
        }
    }
    if is_accepted {
        *unheard_since = clock::instant();
        return ControlFlow::Continue(());
    }
    watch(Update::Unheard(unheard_since.elapsed()))
}

/// Runs the worker on a thread of its own, so that a terminal or a pipe that takes no output holds
/// up no work.
fn work(
    tenure: Tenure,
    team: &Arc<LatestTeam>,
    stop: &Stop,
    business: &Business,
    watch: Watch<'_>,
) -> Result<()> {
    // A client may have waited for hours with the team that it first read.
    team.notice_edits();
    team.fresh()?;
    let (sender, events) = mpsc::channel();
    let (is_alive, ended) = mpsc::channel();
    let run = {
        let team = Arc::clone(team);
        let stop = stop.clone();
        let business = business.clone();
        // The sender below keeps the channel open, so a worker that dies is not taken to be done.
        let sender = sender.clone();
        let sink = Box::new(move |event| sender.send(event).is_ok());
        move |tenure: &Tenure| Worker::run(tenure, team, &stop, business, sink)
    };
    let thread = std::thread::Builder::new()
        .name("worker".into())
        .spawn(move || {
            exit_on_failure(|| run(&tenure));
            drop((is_alive, sender));
        });
    thread.context("can't start a thread for the worker")?;
    *last_worker() = Some((ended, stop.clone()));

    let _ = watch(Update::Elected);
    while let Some(event) = receive(&events, stop)? {
        let is_done = event.is_last();
        let _ = watch(Update::Event(event));
        if is_done {
            break;
        }
    }
    Ok(())
}

/// A loop that has died must not leave a process that looks alive, or runs that go on under no
/// lock. So the process ends at once, which to the runs is a crash like any other.
fn exit_on_failure(run: impl FnOnce() -> Result<()>) {
    let crashed = |_| Err(anyhow!("it crashed; this is a bug, and worth reporting"));
    if let Err(error) = catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(crashed) {
        tracing::error!(
            "the worker can't go on, and nothing is lost: {}",
            problem::explain(&error)
        );
        std::process::exit(1);
    }
}

/// Waits for the next message from this process's worker, or gives `None` if there will be none.
fn receive<T>(messages: &Receiver<T>, stop: &Stop) -> Result<Option<T>> {
    let mut stopping_for = Duration::ZERO;
    while stopping_for < TIME_TO_STOP {
        match messages.recv_timeout(LOOK_AGAIN) {
            Ok(message) => return Ok(Some(message)),
            Err(RecvTimeoutError::Disconnected) => return Ok(None),
            Err(RecvTimeoutError::Timeout) if stop.is_asked() => stopping_for += LOOK_AGAIN,
            Err(RecvTimeoutError::Timeout) => {}
        }
    }
    *last_worker() = None;
    bail!("the worker is stuck, and is ended by force. Nothing is lost: the next start goes on")
}

fn last_worker() -> MutexGuard<'static, Option<(Receiver<()>, Stop)>> {
    LAST_WORKER.lock().unwrap_or_else(PoisonError::into_inner)
}
