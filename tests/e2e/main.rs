//! The real binary, driven from outside, against a scripted model on loopback.

mod support;

mod accidents;
mod accounts;
mod approvals;
mod bridge;
mod browser;
mod budgets;
mod chat;
mod claude_code;
mod commands;
mod conversations;
mod crashes;
mod docs;
mod files;
mod heartbeats;
mod history;
mod import;
mod jobs;
mod lanes;
mod letters;
mod live;

mod loops;
mod mcp;
mod memory;
mod models;
mod month;
mod newer;
#[cfg(target_os = "linux")]
mod packages;

mod reach;
mod roundtable;
mod runs;
#[cfg(target_os = "linux")]
mod sandbox;
mod search;
mod secrets;
mod serve;
mod services;
mod settings;
mod setup;
mod skill_runs;
mod skills;
mod soak;
mod starter_skills;
mod starter_update;
#[cfg(debug_assertions)]
mod takeover;
mod talking;
mod thrift;
mod tidy;
mod tools;
mod trust;
mod upgrade;
mod upkeep;
mod verbs;
mod web;

mod worker;
