//! Runs a standing team of AI agents over a folder of plain files.
//!
//! This crate offers no Rust API: the library exists so that the binary and the fuzz targets share
//! one source. `docs/architecture.md` is the map. Each group below uses only the groups after it.

mod bridge;
mod chat;
mod cli;
mod import;
#[cfg(any(test, feature = "fuzz"))]
#[doc(hidden)]
pub mod properties;
mod web;

mod owner;

mod worker;

mod doctor;
mod run;

mod tools;

mod report;

mod accounts;
mod asks;
mod backup;
mod budget;
mod changes;
mod content;
mod fetch;
mod journal;
mod live;
mod mailbox;
mod marked_files;
mod mcp;
mod memory;
mod model;
mod projects;
mod repos;
mod sandbox;
mod schedule;
mod skills;
mod starter;
mod steering;

mod clock;
mod config;
mod home;
mod host;
mod http;
mod id;
mod json;
mod money;
mod name;
mod outside;
mod parallel;
mod problem;
mod stop;
mod store;
mod team;
mod text;
mod tls;

#[doc(hidden)]
pub use cli::main;
