//! Runs a standing team of AI agents over a folder of plain files.
//!
//! This crate offers no Rust API: the library exists so that the binary and the fuzz targets share one source.
//! `docs/architecture.md` is the map. Each group below uses only the groups after it.

mod chat;
mod cli;
#[cfg(any(test, feature = "fuzz"))]
#[doc(hidden)]
pub mod properties;
mod web;

mod runtime;

mod run;

mod tools;

mod report;

mod approvals;
mod bridge;
mod budget;
mod fetch;
mod import;
mod journal;
mod mailbox;
mod mcp;
mod memory;
mod model;
mod sandbox;
mod schedule;
mod skills;

mod clock;
mod config;
mod home;
mod id;
mod json;
mod money;
mod name;
mod problem;
mod stop;
mod store;
mod team;
mod text;
mod threads;

#[doc(hidden)]
pub use cli::main;
