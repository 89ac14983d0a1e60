//! The one process that runs a home.
//!
//! Any process that wants work done calls [`attend`], or [`tick`] or [`Server`], which are built on
//! it. If the home has no worker the process becomes that, and otherwise it tells the worker what
//! it waits for. The worker's [`event_loop`] drives a [`dispatcher`], which keeps a [`table`] of
//! all open work and gives each free lane a [`task`], on a thread of its own.

mod attachments;
mod backlog;
mod chores;
mod client;
mod deadlines;
mod digest;
mod dispatcher;
mod election;
mod event;
mod event_loop;
mod holds_file;
mod housekeeping;
mod identity;
mod intake;
mod item;
mod lanes;
mod listener;
mod orders;
mod recovery;
mod retention;
mod serve;
mod silence;
mod summary;
mod table;
mod task;
mod tick;
mod timers;
mod watcher;

pub use client::{Update, attend, wait_for_handover};
pub use serve::Server;
pub use silence::tell_of_stalls;
pub use summary::Summary;
pub use tick::{tick, wind_down};
