//! The real binary, driven from outside, against a scripted model on loopback.

mod support;

mod budgets;
mod commands;
mod crashes;
mod heartbeats;
mod jobs;
mod letters;
mod local_model;
mod loops;
mod month;
mod providers;
mod runs;
mod serve;
mod settings;
mod soak;
mod tidy;
mod tools;
mod wire;
