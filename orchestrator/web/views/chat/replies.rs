//! The commands that were typed in the page's chat, with their replies. They are kept apart from
//! the conversation, so no model is shown them.

use anyhow::Result;
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::clock::Time;
use crate::home::Home;
use crate::id::{Digest, Id};
use crate::store::{self, Lock, Log};
use crate::team::Agent;

/// Only the end of the log is read, so that a long one does not slow the page.
const BYTES_READ: u64 = 64 << 10;

pub struct ReplyLog {
    path: Utf8PathBuf,
}

pub struct Reply {
    pub id: Id,
    pub at: Time,
    pub typed: String,
    pub text: String,
}

/// A line of the log, which is a stored format.
#[derive(Serialize, Deserialize)]
struct Entry {
    id: Id,
    #[serde(flatten)]
    effect: Effect,
}

impl store::LogEntry for Entry {}

#[derive(Serialize, Deserialize)]
#[serde(tag = "entry", rename_all = "snake_case")]
pub enum Effect {
    Replied {
        typed: String,
        reply: String,
    },
    /// It has no reply, and is here so that it is obeyed once.
    StartedAfresh,
}

impl ReplyLog {
    /// It lies among the agent's conversations. Their names are folded to lower case, so none of
    /// them can have this one.
    pub fn of(home: &Home, agent: &Agent) -> Self {
        let id = Digest::of("Commands on the page").id();
        Self {
            path: home.conversation(&agent.name, id),
        }
    }

    /// Oldest first.
    pub fn latest(&self) -> Result<Vec<Reply>> {
        let mut replies = Vec::new();
        for line in Log::<Entry>::read_end(&self.path, BYTES_READ)? {
            let line = line?;
            match line.entry.effect {
                Effect::Replied { typed, reply } => replies.push(Reply {
                    id: line.entry.id,
                    at: line.at,
                    typed,
                    text: reply,
                }),
                Effect::StartedAfresh => {}
            }
        }
        Ok(replies)
    }

    /// Calls `obey` and records its effect, unless the command with this id is on record.
    pub fn record_once(&self, id: Id, obey: impl FnOnce() -> Effect) -> Result<()> {
        let mut log = Log::<Entry>::open_near_end(&self.path, BYTES_READ)?;
        // A double click sends both forms at once.
        let _alone = Lock::wait(&self.path)?;
        let lines = log.catch_up()?;
        if lines.iter().flatten().any(|line| line.entry.id == id) {
            return Ok(());
        }
        log.append(Entry { id, effect: obey() })?;
        log.sync()
    }
}
