//! The arguments of the commands that send, run and decide work.

use std::num::NonZeroUsize;

use camino::Utf8PathBuf;
use clap::{ArgGroup, Args, Subcommand};

use super::number_of_days;
use crate::name::Name;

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
#[command(mut_arg("text", |text| text.required_unless_present("attach")))]
pub struct Send {
    pub agent: String,
    #[command(flatten)]
    pub body: Body,
    /// Send a picture, a document or a recording with it; may be repeated
    #[arg(long, value_name = "FILE")]
    pub attach: Vec<Utf8PathBuf>,
    /// Work on a clone of this git repository; `take` brings the commits back
    #[arg(long, value_name = "PATH")]
    pub repo: Option<Utf8PathBuf>,
    /// The inbox that gets the result
    #[arg(long, default_value = "user", value_name = "NAME")]
    pub from: Name,
    /// Run this persona on the text, with no call to the agent's own model
    #[arg(long, value_name = "NAME")]
    pub persona: Option<String>,
    /// Share a history with the other letters that have this name
    #[arg(long, value_name = "NAME")]
    pub conversation: Option<String>,
    /// Do the work now, and print the result; exit 1 if it must wait for you or for a cap
    #[arg(long)]
    pub wait: bool,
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
        #[arg(long, default_value_t = 7, value_parser = number_of_days())]
        days: u32,
    },
}

#[derive(Args)]
pub struct ReadInbox {
    /// Whose
    #[arg(default_value = "user")]
    pub name: Name,
    /// Archive the results and notices that are shown
    #[arg(long)]
    pub ack: bool,
    /// Copy the attachments of the letters that are shown into this folder
    #[arg(long, value_name = "DIR")]
    pub save: Option<Utf8PathBuf>,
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
pub struct Decision {
    /// From `approvals`, or its thread's id if only this waits there; an ending will do
    pub id: String,
    /// A note for the agent
    #[arg(value_name = "NOTE")]
    pub words: Vec<String>,
    /// The note for the agent, given as an option
    #[arg(long, value_name = "TEXT")]
    pub note: Option<String>,
}

#[derive(Args)]
#[command(group = ArgGroup::new("extent").args(["step", "always", "like"]))]
pub struct Approval {
    #[command(flatten)]
    pub decision: Decision,
    /// Also the later calls of its step that were shown, up to the first that fails
    #[arg(long)]
    pub step: bool,
    /// From now on, let this agent make this very call unasked
    #[arg(long)]
    pub always: bool,
    /// The same for calls that match, like "zfs list *"
    #[arg(long, value_name = "PATTERN")]
    pub like: Option<String>,
}

#[derive(Subcommand)]
pub enum Permissions {
    /// Show each permission, and how often it was used
    List,
    /// Take one back
    Revoke { id: String },
}

#[derive(Args)]
pub struct ThreadId {
    /// An id or its ending, `last` for your latest request, or a letter's own id or file name
    pub id: String,
}

#[derive(Args)]
pub struct AgentNames {
    /// Which agents or projects [default: every agent]
    #[arg(value_name = "AGENT")]
    pub agents: Vec<String>,
    /// Every agent, and any added later
    #[arg(long, conflicts_with = "agents")]
    pub all: bool,
}

#[derive(Args)]
pub struct Words {
    /// Its id, or the last four characters of that
    pub id: String,
    #[arg(required = true, allow_negative_numbers = true)]
    pub text: Vec<String>,
}

#[derive(Subcommand)]
pub enum Reminders {
    /// Show each reminder, the next one first
    List,
    /// Give one another time
    Move {
        id: String,
        /// A time like 2027-01-05T09:00 or 18:30, or a wait like 2h
        #[arg(required = true)]
        when: Vec<String>,
    },
    /// Cancel one
    Cancel { id: String },
}
