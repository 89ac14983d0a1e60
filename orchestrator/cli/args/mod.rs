//! The command line. Help, completions and the manual pages derive from this module.

mod members;
mod starting;
mod work;

use camino::Utf8PathBuf;
use clap::builder::RangedI64ValueParser;
use clap::{ArgAction, Parser, Subcommand};

pub use members::*;
pub use starting::*;
pub use work::*;

use crate::clock::Time;
use crate::owner::{DEFAULT_COST_DAYS, DEFAULT_DIGEST_DAYS, MOST_DAYS};

/// Runs a standing team of AI agents over a folder of plain files.
#[derive(Parser)]
#[command(
    name = "orchestrator",
    version,
    after_help = "New here? `orchestrator demo` needs no key, and `orchestrator setup` makes your \
                  team. The first week is in docs/guide.md, which a package puts below \
                  share/doc/orchestrator.\nExit status: 0 fine, 1 something failed or is stuck, 2 \
                  wrong usage or settings."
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
    /// Write the starter team, never over a file that you have edited
    Init {
        /// Where [default: --home, or the current folder]
        dir: Option<Utf8PathBuf>,
        #[command(flatten)]
        models: Models,
        /// In a home that exists, renew the starter files that you never edited, and show the rest
        #[arg(long, conflicts_with_all = ["provider", "model", "base_url"])]
        update: bool,
        /// Show what --update would do, and change nothing
        #[arg(long, requires = "update")]
        dry_run: bool,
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
    /// Print a link that signs a browser in to the page, once, and its QR code
    Web,
    /// Print or install a systemd user unit or a launchd agent that runs `serve`
    Service(Service),
    /// Stop agents or projects from working; their letters wait
    Pause(AgentNames),
    /// Let paused agents or projects work again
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
    /// Correct a request while it is being worked on
    Steer(Words),
    /// Send a new request that goes on from an earlier one's result
    Reply {
        #[command(flatten)]
        earlier: ThreadId,
        #[command(flatten)]
        body: Body,
        /// Do the work now, and print the result; exit 1 if it must wait for you or for a cap
        #[arg(long)]
        wait: bool,
    },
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
    /// List all threads, or those that match some words
    Threads {
        words: Vec<String>,
        /// Not only the latest 50, and also the jobs and heartbeats that stayed silent
        #[arg(long)]
        all: bool,
    },
    /// Show what waits for you, what was made, what failed and what it cost
    Digest {
        /// How many days back
        #[arg(long, default_value_t = DEFAULT_DIGEST_DAYS, value_parser = number_of_days())]
        days: u32,
    },
    /// Show how each project stands
    ///
    /// To add one, write shared/projects/NAME.md, or ask an agent to plan it.
    Projects,
    /// Show the files that a thread changed, with diffs
    Changes(ThreadId),
    /// Put back the files that a thread changed; this can itself be undone
    Undo(ThreadId),
    /// Fetch a thread's commits into your repository, as a new branch
    Take(ThreadId),
    /// Show what waits for your word, with the exact command or diff
    Approvals,
    /// Allow a call, or apply a proposal
    Approve(Approval),
    /// Refuse a call or a proposal
    Deny(Decision),
    /// Ask an agent about a call or a proposal, before you decide
    Ask(Words),
    /// List or revoke what you have allowed for good
    Permissions {
        #[command(subcommand)]
        action: Option<Permissions>,
    },
    /// Show what agents have asked you
    Questions,
    /// Answer a question, in words or with an option's number
    Answer(Words),
    /// List, move or cancel the reminders that agents have set
    Reminders {
        #[command(subcommand)]
        action: Option<Reminders>,
    },
    /// Send a failed request again, to go on from where it stopped
    Retry(ThreadId),
    /// Stop a thread, or dismiss a failed letter
    Cancel(ThreadId),
    /// Grant a thread or a project its budget once more
    Extend(ThreadId),
    /// Show what each agent has in hand, and what is stuck
    Status,
    /// Check the home, settings, keys and work, and give each problem its remedy
    Doctor(Doctor),
    /// Break spend down by day, agent, tier, model and thread
    Cost {
        /// How many days, today included
        #[arg(long, default_value_t = DEFAULT_COST_DAYS, value_parser = number_of_days())]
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
    /// Write a manual page for each command
    Man {
        /// Where, such as ~/.local/share/man/man1
        dir: Utf8PathBuf,
    },
}

fn number_of_days() -> RangedI64ValueParser<u32> {
    clap::value_parser!(u32).range(1..=i64::from(MOST_DAYS))
}
