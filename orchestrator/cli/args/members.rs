//! The arguments of the commands for agents, personas, skills and memory.

use camino::Utf8PathBuf;
use clap::{Args, Subcommand};

use super::Body;
use crate::name::Name;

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
pub enum Memory {
    /// Search memory, Markdown in work/, conversations and messages, as that agent would
    Search {
        #[arg(required = true)]
        query: Vec<String>,
        /// How many hits
        #[arg(long, default_value_t = 6, value_parser = clap::value_parser!(u16).range(1..=1_000))]
        limit: u16,
        /// Only from this day on: 2027-01-05, 2027-01, yesterday or 7d
        #[arg(long, value_name = "DATE")]
        since: Option<String>,
        /// Only up to the end of this day or month
        #[arg(long, value_name = "DATE")]
        until: Option<String>,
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
    /// Another file of the agent's, such as SOUL.md, or one like shared/global/VOICE.md
    #[arg(long, value_name = "PATH")]
    pub file: Option<String>,
}
