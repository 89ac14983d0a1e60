//! One thing that waits for the owner, and the list of all that do.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::proposal::Proposal;
use crate::clock::{self, Deadline, Time};
use crate::home::Home;
use crate::id::Id;
use crate::mailbox::{Kind, Letter, Posted};
use crate::name::Name;
use crate::store::{self, Staged, V1};
use crate::team::Team;
use crate::text;

/// A team that runs sees an approval's time run out much sooner than this. So one that is further
/// overdue has met a clock that was set, or a machine that was off.
const LATEST_EXPIRY: Duration = Duration::from_hours(14 * 24);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ask {
    pub v: V1,
    pub id: Id,
    pub agent: Name,
    pub tool: String,
    /// The runtime's own account of what would be done: a headline, then the exact command or
    /// diff.
    pub summary: String,
    pub thread: Id,
    pub asked_at: Time,
    pub expires_at: Time,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proposal: Option<Proposal>,
    /// On a copy: the host that asked, and that acts on the answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<Name>,
}

/// An approval as its own host keeps it while it waits.
#[derive(Serialize, Deserialize)]
pub(super) struct OpenAsk {
    #[serde(flatten)]
    pub ask: Ask,
    /// A copy from another host has none.
    #[serde(default)]
    deadline: Option<Deadline>,
    /// The end of a second wait, which it gets if a wrong clock may have ended the first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    reprieve: Option<Deadline>,
}

impl Ask {
    /// Stages its file and the letter to the owner. Both appear once the run has journalled them.
    pub fn stage(&self, team: &Team) -> Result<(Staged, Posted)> {
        let home = &team.home;
        let id = self.id;
        let how_to_answer = format!("Run `orchestrator approve {id}` or `orchestrator deny {id}`");
        let body = self.words(team, &how_to_answer);
        let letter = Letter {
            thread: Some(self.thread),
            ..Letter::bare(Kind::Notice, Name::runtime(), Name::owner(), body).stamped(id)
        };
        let open = OpenAsk {
            ask: self.clone(),
            deadline: Some(Deadline::at(self.expires_at)),
            reprieve: None,
        };
        let file = Staged::write(home.root(), &home.approval(id), id, store::json(&open)?)?;
        Ok((file, Posted::stage(home, id, &letter)?))
    }

    /// The question to the owner. The summary is indented, so that no line of it can pass for ours.
    pub fn words(&self, team: &Team, how_to_answer: &str) -> String {
        let agent = &self.agent;
        let asks = if self.proposal.is_some() {
            "proposes this"
        } else {
            "waits for your approval"
        };
        let summary = self.summary.trim_end().replace('\n', "\n    ");
        let deadline = clock::shown(self.expires_at, team.settings.timezone);
        format!(
            "{agent} {asks}:\n\n    {summary}\n\n{how_to_answer}, with a note if you like. With no \
             answer by {deadline}, it is denied."
        )
    }

    pub fn headline(&self) -> String {
        text::gist(self.summary.lines().next().unwrap_or_default(), 100)
    }
}

impl OpenAsk {
    pub fn has_expired(&self) -> bool {
        self.is_overdue()
            && match &self.reprieve {
                Some(reprieve) => reprieve.has_passed(),
                None => !self.may_have_met_a_wrong_clock(),
            }
    }

    /// Starts the second wait when it is due, and forgets it once the clock has been set right.
    /// Returns whether that changed anything.
    pub fn update_reprieve(&mut self) -> bool {
        let had_one = self.reprieve.is_some();
        if !self.is_overdue() {
            self.reprieve = None;
        } else if !had_one && self.may_have_met_a_wrong_clock() {
            let wait = self.ask.expires_at - self.ask.asked_at;
            self.reprieve = Some(Deadline::at(clock::now() + wait));
        }
        self.reprieve.is_some() != had_one
    }

    fn is_overdue(&self) -> bool {
        match &self.deadline {
            Some(deadline) => deadline.has_passed(),
            None => clock::now() >= self.ask.expires_at,
        }
    }

    fn may_have_met_a_wrong_clock(&self) -> bool {
        let is_sure = match &self.deadline {
            Some(deadline) => deadline.is_sure(),
            None => clock::is_simulated(),
        };
        !is_sure || clock::since(self.ask.expires_at) > LATEST_EXPIRY
    }
}

/// The approvals that can still be answered, oldest first. A damaged file is an `Err` in the list,
/// so that it hides no other.
pub fn pending(home: &Home) -> Result<Vec<Result<Ask>>> {
    let mut pending = Vec::new();
    for path in store::list(&home.approvals())? {
        match store::load::<OpenAsk>(&path) {
            Ok(Some(open)) => {
                if !open.has_expired() && !home.decision(open.ask.id).exists() {
                    pending.push(Ok(open.ask));
                }
            }
            Ok(None) => {}
            Err(error) => pending.push(Err(error)),
        }
    }
    Ok(pending)
}

/// The pending approvals that can be read. `status` reports the rest.
pub fn readable(home: &Home) -> Result<impl Iterator<Item = Ask> + use<>> {
    Ok(pending(home)?.into_iter().flatten())
}
