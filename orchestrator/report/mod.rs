//! Views of the files, computed once for every edge. Nothing here writes.

pub mod activity;
pub mod cost;
pub mod exchange;
pub mod failures;
pub mod find;
pub mod forecast;
pub mod links;
pub mod open_work;
pub mod reminders;
pub mod schedule;
pub mod stalls;
pub mod standing;
pub mod status;
pub mod steps;
pub mod strays;
pub mod told;
pub mod trace;
pub mod transcript;
