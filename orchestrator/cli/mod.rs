//! The command line: it turns arguments into letters, and files into views.

mod allocator;
mod approvals;
mod args;
mod backup;
mod chat;
mod control;
mod demo;
mod doctor;
mod follow;
mod forecast;
mod generated;
mod import;
mod inbox;
mod init;
mod jobs;
mod mcp;
mod members;
mod memory;
mod narration;
mod open;
mod out;
mod send;
mod serve;
mod service;
mod setup;
mod skills;
mod tick;
mod update;
mod views;
mod wait;
mod web;

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use camino::Utf8Path;
use clap::Parser;
use tracing::Level;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use args::{AgentNames, Agents, Cli, Command, Memory, Permissions, Personas, Reminders, Words};
use open::with_mcp_tools;
use out::Out;

use crate::asks::{Extent, Verdict};
use crate::content::convert;
use crate::home::Home;
use crate::owner::Verb;
use crate::owner::verbs::*;
use crate::problem::{self, Misuse};
use crate::team::NewAgent;
use crate::{clock, sandbox, worker};

/// How a command ends. Each value is its exit code.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Success = 0,
    /// Something failed or is stuck, and the output says what.
    Failure = 1,
    /// The command or the settings are wrong, and the output says how.
    Misuse = 2,
}

impl Exit {
    fn success_if(has_succeeded: bool) -> Self {
        if has_succeeded {
            Self::Success
        } else {
            Self::Failure
        }
    }
}

pub fn main() -> ExitCode {
    match std::env::args_os().nth(1) {
        Some(first) if first == sandbox::FLAG => return sandbox::supervise(),
        Some(first) if first == convert::FLAG => return convert::main(),
        _ => {}
    }
    let cli = Cli::parse();
    start_logging(cli.verbose);
    if let Some(now) = cli.now {
        clock::start_at(now);
    }
    let out = Out::new(cli.json);
    let exit = run(cli, out).unwrap_or_else(|error| {
        out.error(&error, &problem::explain(&error));
        if error.is::<Misuse>() {
            Exit::Misuse
        } else {
            Exit::Failure
        }
    });
    worker::wait_for_handover(|| {
        out.aside(
            "Your part is done. This process exits when a step of someone else's work has ended; \
             Ctrl-C would interrupt that step.",
        );
    });
    ExitCode::from(exit as u8)
}

fn run(cli: Cli, out: Out) -> Result<Exit> {
    // An empty variable counts as unset.
    let given = cli
        .home
        .as_deref()
        .filter(|home| !home.is_empty())
        .map(Utf8Path::new);
    // Each command opens only what it needs, so that some work even while the settings are wrong.
    let home = || Home::find(given);
    let team = || open::team(&home()?, out);
    let team_to_read = || open::team_to_read(home()?, out);
    let shared_team = || team().map(Arc::new);
    let apply = |verb: &dyn Verb| control::run(home()?, verb, out);
    match cli.command {
        Command::Demo(demo) => demo::run(&demo, out),
        Command::Init {
            dir,
            update: true,
            dry_run,
            ..
        } => update::run(&Home::find(dir.as_deref().or(given))?, dry_run, out),
        Command::Init { dir, models, .. } => {
            init::run(dir.as_deref().or(given).unwrap_or(".".into()), &models, out)
        }
        Command::Setup(asked) => setup::run(given, &asked, out),
        Command::Import(what) => import::run(given, what, out),
        Command::Tick(tick) => {
            let team = shared_team().inspect_err(|_| tick::tell_of_held_work(home()))?;
            tick::run(&team, &tick, out)
        }
        Command::Serve { web } => {
            allocator::share_heaps_between_threads();
            serve::run(home()?, web, out)
        }
        Command::Web => web::run(&team_to_read()?, out),
        Command::Service(service) => service::run(&team()?, &service, out),
        Command::Pause(AgentNames { agents, .. }) => apply(&pause::Pause { agents }),
        Command::Resume(AgentNames { agents, .. }) => apply(&pause::Resume { agents }),
        Command::Jobs { action } => jobs::run(&shared_team()?, action, out),
        Command::Forecast => forecast::run(&team()?, out),
        Command::Send(send) => send::run(&shared_team()?, &send, out),
        Command::Steer(Words { id, text }) => {
            let text = text.join(" ");
            apply(&steer::SteerThread { id, text })
        }
        Command::Reply {
            earlier,
            body,
            wait,
        } => send::reply(&shared_team()?, &earlier.id, &body, wait, out),
        Command::Chat {
            agent,
            conversation,
        } => chat::run(team()?, &agent, conversation, out),
        Command::Memory { agent, action } => {
            let team = match action {
                Memory::Search { .. } | Memory::History(_) => team_to_read()?,
                Memory::Index | Memory::Restore { .. } => team()?,
            };
            memory::run(&team, agent.as_deref(), &action, out)
        }
        Command::Inbox(asked) => inbox::run(&team_to_read()?, &asked, out),
        Command::Trace(which) => views::trace(&team_to_read()?, &which.id, out),
        Command::Threads { words, all } => {
            let words = words.join(" ");
            apply(&history::Threads { words, all })
        }
        Command::Digest { days } => apply(&history::ShowDigest { days }),
        Command::Projects => apply(&history::Projects),
        Command::Changes(which) => apply(&history::ShowChanges { id: which.id }),
        Command::Undo(which) => apply(&undo::Undo { id: which.id }),
        Command::Take(which) => apply(&take::Take { id: which.id }),
        Command::Approvals => approvals::list(&team_to_read()?, out),
        Command::Approve(approval) => apply(&approval.verb()),
        Command::Permissions { action } => match action.unwrap_or(Permissions::List) {
            Permissions::List => apply(&permissions::ListPermissions),
            Permissions::Revoke { id } => apply(&permissions::Revoke { id }),
        },
        Command::Deny(decision) => apply(&decision.verb(Verdict::Denied, Extent::Once)),
        Command::Ask(Words { id, text }) => {
            let text = text.join(" ");
            apply(&ask_back::AskBack { id, text })
        }
        Command::Questions => apply(&answer::Questions),
        Command::Answer(Words { id, text }) => {
            let text = text.join(" ");
            apply(&answer::Answer { id, text })
        }
        Command::Reminders { action } => match action.unwrap_or(Reminders::List) {
            Reminders::List => apply(&reminders::ListReminders),
            Reminders::Move { id, when } => {
                let when = when.join(" ");
                apply(&reminders::MoveReminder { id, when })
            }
            Reminders::Cancel { id } => apply(&reminders::CancelReminder { id }),
        },
        Command::Retry(which) => control::retry(&shared_team()?, which.id, out),
        Command::Cancel(which) => apply(&cancel::Cancel { id: which.id }),
        Command::Extend(which) => apply(&extend::Extend { id: which.id }),
        Command::Status => views::status(home()?, out),
        Command::Doctor(asked) => doctor::run(team().and_then(with_mcp_tools), &asked, out),
        Command::Cost { days } => views::cost(&team_to_read()?, days, out),
        Command::Prompt { agent, text } => {
            members::prompt(&with_mcp_tools(team()?)?, &agent, text, out)
        }
        Command::Agents { action } => match action.unwrap_or(Agents::List) {
            Agents::List => members::agents(&with_mcp_tools(team()?)?, out),
            Agents::Add { name, role, emoji } => {
                let agent = NewAgent {
                    name,
                    role,
                    emoji,
                    soul: None,
                    manual: None,
                };
                init::agent(&home()?, &agent, out)
            }
        },
        Command::Personas { action } => match action.unwrap_or(Personas::List) {
            Personas::List => members::personas(&team_to_read()?, out),
            Personas::Run { name, body, agent } => {
                send::to_persona(&shared_team()?, name, body, agent, out)
            }
        },
        Command::Skills { agent, action } => {
            skills::run(&shared_team()?, agent.as_deref(), action, out)
        }
        Command::Roundtable(table) => send::roundtable(&shared_team()?, table, out),
        Command::Mcp => mcp::serve(team_to_read()?.home, out),
        Command::Broadcast(body) => send::broadcast(&team()?, &body, out),
        Command::Backup { file } => backup::make(&team_to_read()?, &file, out),
        Command::Restore { file } => backup::restore(given.unwrap_or(".".into()), &file, out),
        Command::Completions { shell } => generated::completions(shell),
        Command::Man { dir } => generated::manual_pages(&dir, out),
    }
}

fn start_logging(verbose: u8) {
    let (own, others) = match verbose {
        0 => (Level::WARN, Level::ERROR),
        1 => (Level::DEBUG, Level::WARN),
        _ => (Level::DEBUG, Level::DEBUG),
    };
    // The NATS client logs the errors that it also returns, and the bridge explains those.
    let nats = if verbose == 0 {
        LevelFilter::OFF
    } else {
        others.into()
    };
    let lines = tracing_subscriber::fmt::layer()
        .without_time()
        .with_target(false)
        .with_writer(std::io::stderr);
    tracing_subscriber::registry()
        .with(lines)
        .with(
            Targets::new()
                .with_target("orchestrator", own)
                .with_target("async_nats", nats)
                .with_default(others),
        )
        .init();
}
