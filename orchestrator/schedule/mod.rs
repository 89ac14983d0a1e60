//! Jobs and heartbeats. A slot that is due becomes a letter, and from there on it is work like any
//! other.

pub mod appearance;
pub mod checklist;
pub mod evidence;
mod fire;
mod fired;
pub mod heartbeat;
mod letters;
mod log;
mod position;
mod probe;
pub mod projects;
mod routine;
pub mod silence;
mod skip;
pub mod upkeep;
mod watch;
mod watched;
mod withdraw;

use chrono::TimeDelta;

pub use fire::fire;
pub use fired::Fired;
pub use log::{SlotEntry, SlotEvent, trim_logs};
pub use position::Position;
pub use routine::AgentRoutine;
pub use skip::Skip;

/// How late a slot may be before it counts as missed, or as overdue.
pub const GRACE: TimeDelta = TimeDelta::minutes(15);
