//! Every reason for the event loop to wake.

use std::ffi::OsString;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::Sender;

use super::item::Lane;
use super::task::Leftovers;
use super::timers::Timer;
use crate::live::{Hint, Sink};
use crate::name::Name;
use crate::schedule::Fired;

pub enum Event {
    /// The file of this name in an agent's inbox has come, changed or gone.
    Mail(Name, OsString),
    /// A file outside the inboxes may have changed.
    FilesChanged,
    /// A folder has come or gone, or file events were lost.
    FoldersChanged,
    /// The client with this number has said something, and can be answered through the sink.
    Client(u64, Hint, Sink),
    /// The client with this number has hung up while it waited.
    ClientGone(u64),
    /// The task in this lane of an agent's has ended.
    LaneFreed(Name, Lane, Box<Leftovers>),
    ChoreDone(Chore, Fired),
    Timer(Timer),
    /// A thread has ended without a report, so what the loop knows is no longer true.
    Panicked,
    Stop,
}

/// Work besides runs that could keep the loop waiting, and so gets a thread.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Chore {
    /// Reading the edits to the home.
    Reload,
    /// Turning the slots that are due into letters, and expiring approvals.
    Fire,
    /// Running the probe of this agent's heartbeat, and then firing that.
    Probe(Name),
    /// Deleting what `[retention]` no longer keeps.
    Tidy,
    /// Telling the owner of work that has stood still for too long.
    Watch,
}

/// Starts a thread whose end the loop always hears of.
pub fn spawn(
    events: &Sender<Event>,
    work: impl FnOnce() -> Event + Send + 'static,
) -> io::Result<()> {
    let events = events.clone();
    std::thread::Builder::new().spawn(move || {
        let report = catch_unwind(AssertUnwindSafe(work)).unwrap_or(Event::Panicked);
        // Only a loop that has died no longer listens.
        let _ = events.send(report);
    })?;
    Ok(())
}
