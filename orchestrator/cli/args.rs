//! The command line. Help and completions derive from this file.

use std::num::NonZeroUsize;

use camino::Utf8PathBuf;
use chrono_tz::Tz;
use clap::{ArgAction, ArgGroup, Args, Parser, Subcommand, ValueEnum};

use crate::clock::Time;
use crate::config::{self, ChatService, Preset};
use crate::name::Name;
use crate::owner::DEFAULT_COST_DAYS;

pub const DEFAULT_SERVICE_NAME: &str = "orchestrator";

/// Runs a standing team of AI agents over a folder of plain files.
#[derive(Parser)]
#[command(
    name = "orchestrator",
    version,
    after_help = "New here? `orchestrator demo` needs no key, and `orchestrator setup` makes your team.\nExit status: 0 fine, 1 something \
                  failed or is stuck, 2 wrong usage or settings."
)]
pub struct Cli {
    /// The team's folder [default: the nearest one upward with an orchestrator.toml]
    #[arg(
        long,
        global = true,
        env = "ORCHESTRATOR_HOME",
        value_name = "DIR",
        help_heading = "Global options"
    )]
    pub home: Option<String>,
    /// Print one JSON value, and nothing else, on standard output
    #[arg(long, global = true, help_heading = "Global options")]
    pub json: bool,
    /// Start the clock at this time (RFC 3339), for tests in scratch homes
    #[arg(
        long,
        global = true,
        value_name = "TIME",
        help_heading = "Global options"
    )]
    pub now: Option<Time>,
    /// Log more on standard error; twice for the network too
    #[arg(long, short, global = true, action = ArgAction::Count, help_heading = "Global options")]
    pub verbose: u8,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show the team at work in a scratch home; needs no key
    Demo(Demo),
    /// Set a team up by answering a few questions, and try it
    ///
    /// It adds only what is missing, so it can be run again. Without a terminal, the flags answer.
    Setup(Box<Setup>),
    /// Write the starter team, never over an existing file
    Init {
        /// Where [default: --home, or the current folder]
        dir: Option<Utf8PathBuf>,
        #[command(flatten)]
        models: Models,
    },
    /// Bring in a team from another program, never over an existing file
    #[command(subcommand)]
    Import(Import),
    /// Work the inboxes and whatever is due, until all is quiet or waiting
    Tick(Tick),
    /// Do the same for ever, waking for each letter, job and heartbeat
    Serve {
        /// Serve the page and the API, even if the settings leave them off
        #[arg(long)]
        web: bool,
    },
    /// Print or install a systemd user unit or a launchd agent that runs `serve`
    Service(Service),
    /// Stop agents from working; their letters wait
    Pause(AgentNames),
    /// Let paused agents work again
    Resume(AgentNames),
    /// List or run scheduled jobs, or show what became of each slot
    ///
    /// To add one, put a [[jobs]] table in orchestrator.toml.
    Jobs {
        #[command(subcommand)]
        action: Option<Jobs>,
    },
    /// Show the coming week's wake-ups, and their likely and worst cost
    Forecast,
    /// Deliver a request, and print its id
    Send(Send),
    /// Talk to an agent in the terminal
    Chat {
        agent: String,
        /// Which conversation to go on with
        #[arg(long, default_value = "terminal", value_name = "NAME")]
        conversation: String,
    },
    /// Search the agents' memory, or go back to an earlier MEMORY.md
    Memory {
        /// Whose [default, for search and index: everyone's]
        #[arg(long, global = true)]
        agent: Option<String>,
        #[command(subcommand)]
        action: Memory,
    },
    /// Read the letters in an inbox, a page at a time
    Inbox(ReadInbox),
    /// Show a thread as a tree, with steps, models and cost
    Trace(ThreadId),
    /// Show what waits for your word, with the exact command or diff
    Approvals,
    /// Allow one call, once, or apply a proposal
    Approve(Decision),
    /// Refuse a call or a proposal
    Deny(Decision),
    /// Send a failed request again, as a new one
    Retry(ThreadId),
    /// Stop a thread, or dismiss a failed letter
    Cancel(ThreadId),
    /// Grant a thread its budget once more
    Extend(ThreadId),
    /// Show what each agent has in hand, and what is stuck
    Status,
    /// Check the home, settings, keys and work, and give each problem its remedy
    Doctor(Doctor),
    /// Break spend down by day, agent, tier, model and thread
    Cost {
        /// How many days, today included
        #[arg(long, default_value_t = DEFAULT_COST_DAYS, value_parser = clap::value_parser!(u32).range(1..=36_500))]
        days: u32,
    },
    /// Show exactly what an agent's model would be sent, with sizes
    Prompt {
        agent: String,
        /// The request to show it with
        #[arg(default_value = "hi")]
        text: String,
    },
    /// List or add agents
    Agents {
        #[command(subcommand)]
        action: Option<Agents>,
    },
    /// List, run, write, install or test skills
    Skills {
        /// The agent that runs it, or that gets it for its own [default: one that can; shared]
        #[arg(long, global = true)]
        agent: Option<String>,
        #[command(subcommand)]
        action: Option<Skills>,
    },
    /// Have personas debate a topic, and print a summary that keeps the dissent
    Roundtable(Roundtable),
    /// Serve the team to Claude Code or another MCP client, on standard input and output
    Mcp,
    /// List or run personas
    ///
    /// To add one, write personas/NAME.md.
    Personas {
        #[command(subcommand)]
        action: Option<Personas>,
    },
    /// Tell every agent what matters now, replacing shared/context/interests.md
    Broadcast(Body),
    /// Save the home as a .tar.gz, even while it works, without keys or caches
    Backup {
        /// Where. An earlier backup is replaced, and any other file is not
        file: Utf8PathBuf,
    },
    /// Bring a backup back into --home, which must be empty or missing
    Restore { file: Utf8PathBuf },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
pub enum Agents {
    /// Show each agent's role and tier, and what it can do in fact
    List,
    /// Make an agent's folder and inbox
    Add {
        name: Name,
        /// One line on its domain, by which the other agents choose it
        #[arg(long)]
        role: Option<String>,
        /// What marks its lines in a tick
        #[arg(long)]
        emoji: Option<String>,
    },
}

#[derive(Subcommand)]
pub enum Personas {
    /// Show each persona's tier and description
    List,
    /// Run one persona, and print its output
    Run {
        name: String,
        #[command(flatten)]
        body: Body,
        /// The agent whose budget pays [default: the central one]
        #[arg(long)]
        agent: Option<String>,
    },
}

#[derive(Subcommand)]
pub enum Skills {
    /// Show each skill, and why any is off
    List,
    /// Run one now, and print its answer
    Run { name: String, input: Vec<String> },
    /// Start a new one from a template
    New {
        name: Name,
        /// When an agent should use it
        #[arg(long, default_value = "Use when …")]
        description: String,
    },
    /// Install from a folder or a git URL, and show what each skill asks for
    Add {
        source: String,
        /// Only this one, of several there; may be repeated
        #[arg(long, value_name = "NAME")]
        only: Vec<String>,
        /// Show, and install nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Run its cases, each in a clean context, and give the pass rate
    Eval(Eval),
}

#[derive(Args)]
pub struct Eval {
    pub name: String,
    /// Compare with another version: a skill's folder, or just a SKILL.md
    #[arg(long, value_name = "PATH")]
    pub against: Option<Utf8PathBuf>,
    /// Run each case so many times
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=20))]
    pub repeat: u16,
    /// Run nothing, but keep this for the next revision
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["against", "repeat"])]
    pub feedback: Option<String>,
}

#[derive(Args)]
pub struct Roundtable {
    #[command(flatten)]
    pub topic: Body,
    /// Seat this persona; may be repeated
    #[arg(long, alias = "personas", value_name = "NAME", value_delimiter = ',')]
    pub persona: Vec<String>,
    /// Seat someone like this; may be repeated
    #[arg(long, value_name = "TEXT")]
    pub describe: Vec<String>,
    /// How many speak in all; the rest are made up [default: those given, or 3]
    #[arg(long)]
    pub count: Option<usize>,
    /// [default: 3]
    #[arg(long)]
    pub rounds: Option<usize>,
    /// The agent whose budget pays [default: the central one]
    #[arg(long)]
    pub agent: Option<String>,
}

#[derive(Subcommand)]
pub enum Jobs {
    /// Show each job's schedule, and its last and next slot
    List,
    /// Run a job now, and print its reply; its schedule is not moved
    Run {
        name: String,
        /// NAME is an agent: run its heartbeat
        #[arg(long)]
        heartbeat: bool,
    },
    /// Show every slot of the jobs and heartbeats, as run or skipped
    History {
        /// Only this job's, or this agent's
        name: Option<String>,
        /// How many days back
        #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u32).range(1..=36_500))]
        days: u32,
    },
}

#[derive(Subcommand)]
pub enum Memory {
    /// Search notes, MEMORY.md and mistakes, as that agent would
    Search {
        #[arg(required = true)]
        query: Vec<String>,
        /// How many hits
        #[arg(long, default_value_t = 6, value_parser = clap::value_parser!(u16).range(1..=1_000))]
        limit: u16,
    },
    /// Bring the index up to date now; a search does so too
    Index,
    /// Show the earlier versions of an agent's MEMORY.md, the latest first
    History(MemoryFile),
    /// Put an earlier version back
    Restore {
        /// An id from `memory history`, its ending, or `last` for the latest
        version: String,
        #[command(flatten)]
        file: MemoryFile,
    },
}

#[derive(Args)]
pub struct MemoryFile {
    /// Another file of the agent's, such as SOUL.md or memory/SYNTHESIS.md
    #[arg(long, value_name = "PATH")]
    pub file: Option<String>,
}

#[derive(Args)]
pub struct Service {
    /// Write it where the service manager looks, and say how to start it
    #[arg(long)]
    pub install: bool,
    /// Replace an installed one that differs
    #[arg(long, requires = "install")]
    pub force: bool,
    /// The service manager [default: this system's]
    #[arg(long, ignore_case = true)]
    pub manager: Option<Manager>,
    /// The service's name, if you run several homes
    #[arg(long, default_value = DEFAULT_SERVICE_NAME)]
    pub name: String,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Manager {
    Systemd,
    Launchd,
}

#[derive(Args)]
pub struct AgentNames {
    /// Which agents [default: all]
    #[arg(value_name = "AGENT")]
    pub agents: Vec<String>,
    /// Every agent, and any added later
    #[arg(long, conflicts_with = "agents")]
    pub all: bool,
}

#[derive(Args)]
pub struct Demo {
    /// A request of your own
    pub text: Vec<String>,
    /// Use the built-in stand-in, even if a key is set
    #[arg(long, conflicts_with_all = ["provider", "model", "base_url"])]
    pub rehearsal: bool,
    #[command(flatten)]
    pub models: Models,
}

#[derive(Args, Clone)]
pub struct Models {
    /// anthropic, openai, deepseek, gemini, openrouter, ollama or llama.cpp
    #[arg(long, value_name = "NAME", value_parser = Preset::named)]
    pub provider: Option<&'static Preset>,
    /// One model for every tier; a local server needs it
    #[arg(long, value_name = "NAME")]
    pub model: Option<String>,
    /// The provider's address, if it isn't the usual one
    #[arg(long, value_name = "URL", value_parser = web_address)]
    pub base_url: Option<reqwest::Url>,
}

#[derive(Args)]
pub struct Setup {
    /// Where [default: --home, the home that you are in, or the current folder]
    pub dir: Option<Utf8PathBuf>,
    #[command(flatten)]
    pub models: Models,
    /// Read the provider's key from standard input [default: from the environment]
    #[arg(long)]
    pub key_stdin: bool,
    /// What the team should call you
    #[arg(long)]
    pub name: Option<String>,
    /// Your time zone, like Europe/Berlin
    #[arg(long, alias = "time-zone", value_name = "ZONE", value_parser = config::time_zone)]
    pub timezone: Option<Tz>,
    #[command(flatten)]
    pub chat: NewChannel,
    /// Install the service that runs `serve`
    #[arg(long)]
    pub service: bool,
    /// Ask nothing, even in a terminal
    #[arg(long, short)]
    pub yes: bool,
}

#[derive(Args)]
pub struct NewChannel {
    /// Add telegram, slack, dingtalk or feishu, whose secrets are in the environment
    #[arg(id = "chat", long = "chat", value_name = "SERVICE")]
    pub service: Option<ChatService>,
    /// Your own id there
    #[arg(long = "chat-user", value_name = "ID", requires = "chat")]
    pub user: Option<String>,
    /// The chat that gets your alerts [default, on Telegram: your own]
    #[arg(
        long = "chat-owner",
        value_name = "ID",
        requires = "chat",
        allow_negative_numbers = true
    )]
    pub owner: Option<String>,
    /// The app's id, for DingTalk and Feishu
    #[arg(long = "chat-app", value_name = "ID", requires = "chat")]
    pub app_id: Option<String>,
    /// The chat service's address, if it isn't the usual one
    #[arg(long = "chat-url", value_name = "URL", value_parser = web_address)]
    pub url: Option<reqwest::Url>,
}

#[derive(Args)]
pub struct Doctor {
    /// Also try each tier's model and fallbacks, with one tiny paid call each
    #[arg(long)]
    pub live: bool,
    /// Also list what is fine, what the sandbox can't stop, and how to switch skills on
    #[arg(long)]
    pub all: bool,
}

#[derive(Args)]
#[command(group = ArgGroup::new("who").args(["all", "agents"]).required(true))]
pub struct Tick {
    /// The agents to work
    #[arg(value_name = "AGENT")]
    pub agents: Vec<String>,
    /// Every agent
    #[arg(long)]
    pub all: bool,
    /// One pass: take only the letters that are there now
    #[arg(long)]
    pub once: bool,
}

#[derive(Args)]
pub struct Send {
    pub agent: String,
    #[command(flatten)]
    pub body: Body,
    /// The inbox that gets the result
    #[arg(long, default_value = "user", value_name = "NAME")]
    pub from: Name,
    /// Run this persona on the text, with no call to the agent's own model
    #[arg(long, value_name = "NAME")]
    pub persona: Option<String>,
    /// Share a history with the other letters that have this name
    #[arg(long, value_name = "NAME")]
    pub conversation: Option<String>,
    /// Do the work now, and print the result
    #[arg(long)]
    pub wait: bool,
}

#[derive(Args)]
pub struct ReadInbox {
    /// Whose
    #[arg(default_value = "user")]
    pub name: Name,
    /// Archive the results and notices that are shown
    #[arg(long)]
    pub ack: bool,
    /// Which page; the first has the newest letters
    #[arg(long, value_name = "N")]
    pub page: Option<NonZeroUsize>,
    /// How many letters a page has [default: 50, or all with --json and no --page]
    #[arg(long, value_name = "N")]
    pub limit: Option<NonZeroUsize>,
    /// Show every letter
    #[arg(long, conflicts_with_all = ["page", "limit"])]
    pub all: bool,
}

#[derive(Args)]
pub struct Body {
    /// The text, or - for standard input
    #[arg(required_unless_present = "file")]
    pub text: Vec<String>,
    /// Add a file's text; may be repeated
    #[arg(long, value_name = "PATH")]
    pub file: Vec<Utf8PathBuf>,
}

#[derive(Args)]
pub struct Decision {
    /// From `approvals`, or its thread's id if only this waits there; an ending will do
    pub id: String,
    /// A note for the agent
    #[arg(value_name = "NOTE")]
    pub words: Vec<String>,
    /// The same
    #[arg(long, value_name = "TEXT")]
    pub note: Option<String>,
}

#[derive(Args)]
pub struct ThreadId {
    /// An id or its ending, `last` for your latest request, or a letter's own id or file name
    pub id: String,
}

#[derive(Subcommand)]
pub enum Import {
    /// From OpenClaw, into --home, which is made if need be
    Openclaw {
        /// Its state folder, usually ~/.openclaw. It is only read
        dir: Utf8PathBuf,
        /// Print the report, and write nothing
        #[arg(long)]
        dry_run: bool,
    },
}

pub fn web_address(typed: &str) -> Result<reqwest::Url, &'static str> {
    match typed.parse::<reqwest::Url>() {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err("write an address that starts with http:// or https://"),
    }
}
