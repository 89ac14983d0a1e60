//! What happens in the worker, as it happens.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::content::Attachment;
use crate::id::Id;
use crate::journal::{State, Wait};
use crate::mailbox::{Kind, Letter, Status};
use crate::money::Usd;
use crate::name::Name;
use crate::problem::{Misuse, explain};

/// A piece of news, with the agent and the thread that it is about.
#[derive(Clone, Serialize, Deserialize)]
pub struct Event {
    pub agent: Option<Name>,
    pub thread: Option<Id>,
    pub news: News,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum News {
    /// The worker has taken on the client's business, apart from these agents, whose inboxes it is
    /// working already.
    Accepted {
        busy: Vec<Name>,
    },
    /// A run has written this line of its journal.
    Step {
        run: Id,
        line: usize,
        persona: Option<String>,
        text: String,
        /// What the model call cost, if the step is the end of one.
        cost_usd: Option<Usd>,
    },
    /// More of the reply that a model is writing. The run's next step ends that reply.
    Text {
        run: Id,
        text: String,
    },
    /// The run on a letter has ended, and the letter has been filed.
    Finished {
        letter: Box<Finished>,
        is_failure: bool,
    },
    Refused {
        file: String,
        cause: String,
    },
    Duplicate {
        file: String,
        of: Id,
    },
    /// The owner has a new notice from the runtime, at this path.
    Told(Utf8PathBuf),
    Held(Wait),
    /// A job's slot will not run.
    Skipped(String),
    /// The home was edited, and has been read again.
    Reloaded,
    Warning(String),
    /// Something went wrong that belongs to no letter.
    Problem {
        text: String,
        is_misuse: bool,
    },
    /// The client's business is done, apart from the work that these waits hold.
    Done {
        holds: Vec<(Name, Wait)>,
    },
}

/// A letter whose run has ended, as `--json` shows it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Finished {
    pub id: Id,
    pub thread: Id,
    pub agent: Name,
    pub from: Name,
    pub kind: Kind,
    pub status: Status,
    pub cost_usd: Usd,
    /// Where its result was delivered, from the home.
    pub result: Option<Utf8PathBuf>,
    /// The request that it has joined, whose result says the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub joined: Option<Id>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// The files that it has changed, as its result names them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<Utf8PathBuf>,
}

/// News that is about no agent and no thread.
impl From<News> for Event {
    fn from(news: News) -> Self {
        Self {
            agent: None,
            thread: None,
            news,
        }
    }
}

impl Event {
    /// Whether a client hears nothing after it.
    pub fn is_last(&self) -> bool {
        matches!(self.news, News::Done { .. })
    }
}

impl News {
    pub fn problem(error: &anyhow::Error) -> Self {
        Self::Problem {
            text: explain(error),
            is_misuse: error.is::<Misuse>(),
        }
    }
}

impl Finished {
    /// Gives `None` for a child run, and for a run that has not ended.
    pub fn of(state: &State) -> Option<Self> {
        let letter = state.start.letter()?;
        Some(Self {
            id: state.id,
            thread: state.start.thread,
            agent: state.start.agent.clone(),
            from: letter.from.clone(),
            kind: letter.kind,
            status: state.ending()?.status(),
            cost_usd: state.cost(),
            result: state
                .last_word
                .as_ref()
                .map(|letter| letter.file.target.clone()),
            joined: state.start.joined(),
            attachments: state.attachments().to_vec(),
            files: state.files_for_letter(),
        })
    }

    /// A request that another host has answered, with where its result lies.
    pub fn elsewhere(id: Id, result: &Letter, path: Option<Utf8PathBuf>) -> Self {
        Self {
            id,
            thread: result.thread.unwrap_or(id),
            agent: result.from.clone(),
            from: result.to.clone(),
            kind: Kind::Request,
            status: result.status.unwrap_or(Status::Ok),
            cost_usd: result.cost_usd.unwrap_or_default(),
            result: path,
            joined: result.joined,
            attachments: result.attachments.clone(),
            files: result.files.clone(),
        }
    }
}
