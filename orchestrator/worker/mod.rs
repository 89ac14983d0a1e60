//! The one process that runs a home.
//!
//! Any process that wants work done calls a function of [`client`]. If the home has no worker it
//! becomes that, and otherwise it tells the worker what it waits for. The worker's
//! [`event_loop`] keeps a [`table`] of all open work, and gives each [`task`] a thread.

mod backlog;
mod chores;
mod client;
mod deadlines;
mod election;
mod event;
mod event_loop;
mod holds_file;
mod housekeeping;
mod item;
mod lanes;
mod listener;
mod orders;
mod serve;
mod summary;
mod table;
mod task;
mod tick;
mod watcher;

pub use client::{Update, attend, wait_for_handover};
pub use serve::Server;
pub use summary::Summary;
pub use tick::{tick, wind_down};
