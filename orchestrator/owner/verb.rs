//! The verbs, and who may use each.

use std::sync::Arc;

use anyhow::{Result, bail};
use camino::Utf8PathBuf;

use super::*;
use crate::asks::{Extent, Verdict, Word};
use crate::id::Digest;
use crate::problem::Misuse;
use crate::team::{Agent, Team};

/// Ids and names are as they were typed. None of these calls a model.
pub enum Verb<'a> {
    Status,
    Cost {
        days: u32,
    },
    Digest {
        days: u32,
    },
    /// With `all`, the words are as complete as the JSON.
    Threads {
        words: String,
        all: bool,
    },
    Projects,
    Changes {
        id: String,
    },
    Undo {
        id: String,
    },
    Take {
        id: String,
    },
    Cancel {
        id: String,
    },
    /// Cancels what a chat has asked for and has no answer to yet.
    CancelOpen {
        chat: &'a Chat<'a>,
        agent: Option<&'a Agent>,
    },
    Decide {
        id: String,
        verdict: Verdict,
        extent: Extent,
        note: String,
    },
    /// Asks the agent about an approval, which stays open.
    AskBack {
        id: String,
        text: String,
    },
    Permissions,
    Revoke {
        id: String,
    },
    Questions,
    Answer {
        id: String,
        text: String,
    },
    Steer {
        id: String,
        text: String,
    },
    /// Sends a new request that goes on from this one's result.
    Reply {
        id: String,
        text: String,
    },
    /// Saves one of the owner's files, unless it has changed since it had the digest `seen`.
    Edit {
        path: Utf8PathBuf,
        seen: Digest,
        text: String,
    },
    Reminders,
    CancelReminder {
        id: String,
    },
    MoveReminder {
        id: String,
        when: String,
    },
    Retry {
        id: String,
    },
    Extend {
        id: String,
    },
    /// With no agents, it means everyone.
    Pause {
        agents: Vec<String>,
    },
    Resume {
        agents: Vec<String>,
    },
    /// Starts a chat afresh. The letter that it posts has the old turns summed up.
    New {
        chat: &'a Chat<'a>,
        agent: Option<&'a Agent>,
        first_request: &'a str,
    },
}

pub fn apply(team: &Arc<Team>, caller: Caller, verb: Verb<'_>) -> Result<Outcome> {
    if caller == Caller::McpClient && !verb.is_open_to_models() {
        bail!(Misuse(
            "only the owner can approve, deny, answer, extend or resume. Ask them to do it in \
             a chat, on the page or on the command line"
                .into()
        ));
    }
    match verb {
        Verb::Status => status::status(team),
        Verb::Digest { days } => history::digest(team, days),
        Verb::Threads { words, all } => history::threads(team, caller, &words, all),
        Verb::Projects => history::projects(team),
        Verb::Changes { id } => history::changes(team, caller, &id),
        Verb::Undo { id } => undo::undo(team, &id),
        Verb::Take { id } => take::take(team, caller, &id),
        Verb::Cost { days } => cost::cost(team, days),
        Verb::Cancel { id } => cancel::cancel(team, &id),
        Verb::CancelOpen { chat, agent } => cancel::cancel_open(chat, agent),
        Verb::Decide {
            id,
            verdict,
            extent,
            note,
        } => decide::approve_or_deny(
            team,
            caller,
            &id,
            Word {
                verdict,
                extent,
                note: Some(note),
            },
        ),
        Verb::Permissions => permissions::list(team),
        Verb::Revoke { id } => permissions::revoke(team, &id),
        Verb::AskBack { id, text } => ask_back::ask_back(team, caller, &id, &text),
        Verb::Questions => answer::list(team),
        Verb::Answer { id, text } => answer::answer(team, caller, &id, &text),
        Verb::Steer { id, text } => steer::steer(team, caller, &id, &text),
        Verb::Reply { id, text } => reply::reply(team, caller, &id, &text),
        Verb::Edit { path, seen, text } => edit::edit(team, &path, seen, &text),
        Verb::Reminders => reminders::list(team),
        Verb::CancelReminder { id } => reminders::cancel(team, &id),
        Verb::MoveReminder { id, when } => reminders::postpone(team, &id, &when),
        Verb::Retry { id } => retry::retry(team, caller, &id),
        Verb::Extend { id } => extend::extend(team, caller, &id),
        Verb::Pause { agents } => pause::pause(team, &agents),
        Verb::Resume { agents } => pause::resume(team, &agents),
        Verb::New {
            chat,
            agent,
            first_request,
        } => new::start_afresh(chat, agent, first_request),
    }
}

/// Each list names the exceptions. A verb that is in none is the owner's alone, and needs valid
/// settings.
impl Verb<'_> {
    /// A model never answers for the owner, and never lifts a limit that the owner has set.
    fn is_open_to_models(&self) -> bool {
        matches!(
            self,
            Self::Status
                | Self::Cost { .. }
                | Self::Digest { .. }
                | Self::Threads { .. }
                | Self::Projects
                | Self::Changes { .. }
                | Self::Cancel { .. }
                | Self::CancelOpen { .. }
                | Self::Permissions
                | Self::Questions
                | Self::Steer { .. }
                | Self::Reply { .. }
                | Self::Reminders
                | Self::Retry { .. }
                | Self::Pause { .. }
                | Self::New { .. }
        )
    }

    /// Whether it needs none of the owner's rules and caps, so that wrong settings don't stop it.
    pub fn works_without_settings(&self) -> bool {
        matches!(
            self,
            Self::Status
                | Self::Cost { .. }
                | Self::Digest { .. }
                | Self::Threads { .. }
                | Self::Projects
                | Self::Changes { .. }
                | Self::Permissions
                | Self::Revoke { .. }
                | Self::Questions
                | Self::Reminders
                | Self::Pause { .. }
                | Self::Resume { .. }
        )
    }

    /// Whether it interrupts work that may be on another host, which should then hear of it at once.
    pub fn concerns_other_hosts(&self) -> bool {
        matches!(
            self,
            Self::Cancel { .. }
                | Self::CancelOpen { .. }
                | Self::Steer { .. }
                | Self::AskBack { .. }
        )
    }
}
