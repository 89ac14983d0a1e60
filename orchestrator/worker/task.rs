//! What passes between the event loop and a lane's thread.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::item::{Item, Lane, Role, Source, State};
use crate::id::Id;
use crate::mailbox::{Filed, Inbox};
use crate::run::Overdue;
use crate::stop::Stop;
use crate::team::Agent;

/// All that a thread is told about its item.
pub struct Task {
    pub agent: Agent,
    pub inbox: Inbox,
    pub source: Source,
    pub lane: Lane,
    pub role: Role,
    /// The run's handoffs whose time is up.
    pub overdue: Vec<(Id, Overdue)>,
    pub grip: Grip,
    pub stop: Stop,
}

/// The runs that a task has, and their thread. The task adds a run before it touches that run's
/// files, so the event loop never gives one run to two threads.
#[derive(Clone, Default)]
pub struct Grip(Arc<Mutex<Gripped>>);

#[derive(Default)]
pub struct Gripped {
    pub runs: Vec<Id>,
    pub thread: Option<Id>,
}

/// What a task leaves behind.
#[derive(Default)]
pub struct Leftovers {
    /// The state of its letter, if that is still in the inbox.
    pub letter: Option<State>,
    /// The claimed letter that it worked on, whether or not that is still there.
    pub claim: Option<Filed>,
    /// The run that it leaves open.
    pub run: Option<Item>,
    pub is_disk_full: bool,
}

impl Grip {
    pub fn lock(&self) -> MutexGuard<'_, Gripped> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Leftovers {
    /// Whether any of the task's work is still open.
    pub fn has_open_work(&self) -> bool {
        self.letter.is_some() || self.run.is_some()
    }
}
