//! The command line: it turns arguments into letters, and files into views.

mod approvals;
mod args;
mod chat;
mod control;
mod demo;
mod eval;
mod follow;
mod import;
mod inbox;
mod init;
mod jobs;
mod mcp;
mod members;
mod memory;
mod narration;
mod out;
mod send;
mod serve;
mod service;
mod skills;
mod tick;
mod views;
mod wait;

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use camino::Utf8Path;
use clap::{CommandFactory, Parser};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use args::{Agents, Cli, Command, Jobs, Personas};
use out::Out;

use crate::approvals::Verdict;
use crate::home::Home;
use crate::mcp::Servers;
use crate::owner::Verb;
use crate::problem::{self, Misuse};
use crate::stop::Stop;
use crate::team::{NewAgent, Team};
use crate::{clock, sandbox, worker};

/// How a command that ran to its end went.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Went {
    Fine,
    /// Something failed or is stuck, and the output says what.
    Badly,
    /// The settings are wrong, and the output says how.
    Misused,
}

impl Went {
    fn fine_if(is_fine: bool) -> Self {
        if is_fine { Self::Fine } else { Self::Badly }
    }
}

pub fn main() -> ExitCode {
    if std::env::args_os()
        .nth(1)
        .is_some_and(|first| first == sandbox::FLAG)
    {
        return sandbox::supervise();
    }
    let cli = Cli::parse();
    start_logging(cli.verbose);
    cli.now.into_iter().for_each(clock::start_at);
    let out = Out::new(cli.json);
    let code = match run(cli, out) {
        Ok(Went::Fine) => ExitCode::SUCCESS,
        Ok(Went::Badly) => ExitCode::FAILURE,
        Ok(Went::Misused) => ExitCode::from(2),
        Err(error) => {
            out.error(&problem::explain(&error));
            ExitCode::from(if error.is::<Misuse>() { 2 } else { 1 })
        }
    };
    worker::wait_for_handover(|| {
        out.aside("Finishing a step of other work, before another process takes over.")
    });
    code
}

fn run(cli: Cli, out: Out) -> Result<Went> {
    // An empty variable counts as unset.
    let given = cli
        .home
        .as_deref()
        .filter(|home| !home.is_empty())
        .map(Utf8Path::new);
    let team = || open(&Home::find(given)?, out);
    let shared = || team().map(Arc::new);
    match cli.command {
        Command::Demo(demo) => demo::run(&demo, out),
        Command::Init { dir, models } => {
            init::run(dir.as_deref().or(given).unwrap_or(".".into()), &models, out)
        }
        Command::Import(what) => import::run(given, what, out),
        Command::Tick(tick) => tick::run(&shared()?, &tick, out),
        Command::Serve { web } => serve::run(Home::find(given)?, web, out),
        Command::Service(service) => service::run(&team()?, &service, out),
        Command::Pause(whom) => control::pause(
            Home::find(given)?,
            Verb::Pause {
                agents: whom.agents,
            },
            out,
        ),
        Command::Resume(whom) => control::pause(
            Home::find(given)?,
            Verb::Resume {
                agents: whom.agents,
            },
            out,
        ),
        Command::Jobs {
            action: None | Some(Jobs::List),
        } => jobs::list(&team()?, out),
        Command::Jobs {
            action: Some(Jobs::Run { name, heartbeat }),
        } => jobs::run(&shared()?, &name, heartbeat, out),
        Command::Jobs {
            action: Some(Jobs::History { name, days }),
        } => jobs::history(&team()?, name.as_deref(), days, out),
        Command::Forecast => jobs::forecast(&team()?, out),
        Command::Send(send) => send::run(&shared()?, &send, out),
        Command::Chat {
            agent,
            conversation,
        } => chat::run(team()?, &agent, conversation, out),
        Command::Memory { agent, action } => memory::run(&team()?, agent.as_deref(), &action, out),
        Command::Inbox { name, ack } => inbox::run(&team()?, &name, ack, out),
        Command::Trace(which) => views::trace(&team()?, &which.id, out),
        Command::Approvals => approvals::list(&team()?, out),
        Command::Approve(decision) => {
            control::run(&shared()?, decision.verb(Verdict::Approved), out)
        }
        Command::Deny(decision) => control::run(&shared()?, decision.verb(Verdict::Denied), out),
        Command::Retry(which) => control::retry(&shared()?, which.id, out),
        Command::Cancel(which) => control::cancel(&shared()?, which.id, out),
        Command::Extend(which) => control::run(&shared()?, Verb::Extend { id: which.id }, out),
        Command::Status => views::status(&team()?, out),
        Command::Doctor => views::doctor(team().and_then(connected), out),
        Command::Cost { days } => views::cost(&team()?, days, out),
        Command::Prompt { agent, text } => members::prompt(&connected(team()?)?, &agent, text, out),
        Command::Agents {
            action: None | Some(Agents::List),
        } => members::agents(&connected(team()?)?, out),
        Command::Agents {
            action: Some(Agents::Add { name, role, emoji }),
        } => init::agent(
            &Home::find(given)?,
            &NewAgent {
                name,
                role,
                emoji,
                soul: None,
                manual: None,
            },
            out,
        ),
        Command::Personas {
            action: None | Some(Personas::List),
        } => members::personas(&team()?, out),
        Command::Personas {
            action: Some(Personas::Run { name, body, agent }),
        } => send::to_persona(&shared()?, name, body, agent, out),
        Command::Skills { agent, action } => skills::run(&shared()?, agent.as_deref(), action, out),
        Command::Roundtable(table) => send::roundtable(&shared()?, table, out),
        Command::Mcp => mcp::serve(team()?.home, out),
        Command::Broadcast(body) => send::broadcast(&team()?, &body, out),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "orchestrator", &mut script);
            out::print(&String::from_utf8_lossy(&script));
            Ok(Went::Fine)
        }
    }
}

/// Wrong settings stop a command but not `serve`, and the owner may fear that they have.
fn open(home: &Home, out: Out) -> Result<Team> {
    Team::open(home.clone()).inspect_err(|_| {
        if crate::live::Role::Server.is_filled(home) {
            out.aside("`serve` is still running, with the last valid settings.");
        }
    })
}

/// For a view that shows what the MCP servers offer now.
fn connected(team: Team) -> Result<Team> {
    let stop = Stop::on_signals()?;
    let servers = Servers::default();
    team.settings
        .mcp
        .iter()
        .try_for_each(|server| servers.refresh(&team, server, &stop).map(drop))?;
    Ok(team)
}

fn start_logging(verbose: u8) {
    let (own, others) = match verbose {
        0 => (Level::WARN, Level::ERROR),
        1 => (Level::DEBUG, Level::WARN),
        _ => (Level::DEBUG, Level::DEBUG),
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
                .with_default(others),
        )
        .init();
}
