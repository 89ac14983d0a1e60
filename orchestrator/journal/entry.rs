//! What a journal holds. These types are a stored format.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::answer::Answer;
use super::ending::Ending;
use super::purpose::Seen;
use super::start::Start;
use super::wait::{Asked, Wait};
use crate::budget::{Bill, Scope, Ticket};
use crate::changes::Recorded;
use crate::config::ModelId;
use crate::content::Content;
use crate::id::{Digest, Id};
use crate::mailbox::Posted;
use crate::model::Reply;
use crate::money::Usd;
use crate::outside::{Links, Mark};
use crate::store::{Appended, LogEntry, Staged};

/// One step of a run. `call` is a place in the last reply's list of calls.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "entry", rename_all = "snake_case")]
pub enum Entry {
    Started(Arc<Start>),
    /// A model call is about to be made.
    Calling(Ticket),
    Replied {
        reply: Reply,
        bill: Bill,
        /// The model was not the tier's first choice.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        fallback: bool,
    },
    /// A model call ended with no reply.
    Faulted {
        model: ModelId,
        cause: String,
        bill: Bill,
    },
    /// The last reply could not be passed on, and the model is told this.
    Nudged {
        text: String,
        /// With this, the reply stays in the conversation, and these words of it go to the owner
        /// unless the model answers otherwise. Without, the reply is dropped.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        withheld: Option<String>,
    },
    /// The model is told this of what the owner has added, in these steers.
    Heard {
        steers: Vec<Id>,
        #[serde(flatten)]
        content: Content,
    },
    /// The letter's attachments have been read, and this is added to the first message.
    Unpacked(Unpacked),
    /// The owner has asked about an approval, in this steer, and a child run has answered them.
    Explained {
        steer: Id,
        run: Id,
        cost_usd: Usd,
        letter: Posted,
    },
    /// The prompt no longer fits the model's context.
    Overflowed,
    /// A child run was to sum up the work so far. If it did, the run goes on from this opening.
    Summarised {
        run: Id,
        cost_usd: Usd,
        opening: Option<String>,
    },
    /// A child run was to sum up the conversation. If it did, the run goes on from this opening.
    Closed {
        run: Id,
        cost_usd: Usd,
        opening: Option<String>,
        #[serde(flatten)]
        memories: Memories,
    },
    /// A skill's probe has run. The run goes on from this opening, unless its policy objects.
    Measured {
        opening: String,
        objection: Option<String>,
        warnings: Vec<String>,
        /// The mail and the events that will count as told once the run has ended well.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        gathered: Vec<Id>,
    },
    /// Someone at a roundtable has spoken, in this child run.
    Consulted {
        run: Id,
        speaker: String,
        cost_usd: Usd,
    },
    /// A roundtable has saved its transcript.
    Saved {
        file: Staged,
    },
    /// A call that serves a heartbeat looked at these paths, and this is what
    /// `schedule::appearance` made of each.
    Looked {
        paths: Seen,
    },
    /// A call waits for the owner.
    Asked {
        call: usize,
        question: Asked,
        file: Staged,
        letter: Posted,
    },
    Approved {
        call: usize,
        note: Option<String>,
        /// The later calls that were approved with it, each with the digest of what was shown.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        also: Vec<(usize, Digest)>,
    },
    /// A call that would have asked is covered by this permission.
    Permitted {
        call: usize,
        permission: Id,
    },
    /// The run is about to take in outside text, for the first time.
    Marked(Mark),
    /// A marked run is about to be given these addresses.
    Linked {
        links: Links,
    },
    /// A call is about to reach outside. One that could change something there is never begun
    /// twice.
    Begun {
        call: usize,
        is_repeatable: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reach: Option<Reach>,
    },
    /// A tool is about to change these files, or a command has.
    Changed(Recorded),
    /// The model is told this, since its steps are running out.
    Hurried {
        text: String,
    },
    /// A call waits for the result of this letter.
    Sent {
        call: usize,
        letter: Posted,
        /// That result is to be the run's own.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        forward: bool,
    },
    /// A call waits for this child run.
    Delegated {
        call: usize,
        child: Child,
    },
    Answered {
        call: usize,
        answer: Box<Answer>,
    },
    /// A handoff's deadline starts again, because work further down is held.
    Postponed {
        call: usize,
    },
    Waiting {
        on: Wait,
    },
    /// The run was taken up after a crash.
    Recovered,
    Finished {
        ending: Ending,
        letter: Option<Posted>,
        #[serde(flatten)]
        memories: Memories,
    },
}

/// Where a call can have effects that `undo` doesn't reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// It runs outside the sandbox, with the owner's own rights.
    Machine,
    /// It is confined, and has the network.
    Network,
    /// It asks a service or an MCP server to do something.
    Service,
}

/// A letter's attachments, as a model can take them in.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Unpacked {
    pub content: Content,
    /// Where each file lies, and the words of each recording. This much outlasts the run's context.
    pub record: String,
    pub cost_usd: Usd,
}

/// What a step adds to the agent's memory.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Memories {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<Appended>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<Staged>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Child {
    pub run: Id,
    pub save_to: Option<String>,
    /// The child is a skill, so it may see what its parent has no record of.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub looks_around: bool,
}

impl LogEntry for Entry {
    const LATEST: u64 = 2;

    fn version(&self) -> u64 {
        match self {
            Self::Waiting {
                on: Wait::Crowded(_) | Wait::Trial(_) | Wait::Joined(_),
            }
            | Self::Heard { .. }
            | Self::Unpacked(_)
            | Self::Permitted { .. }
            | Self::Marked(_)
            | Self::Changed(_)
            | Self::Hurried { .. }
            | Self::Sent { forward: true, .. }
            | Self::Linked { .. }
            | Self::Explained { .. } => 2,
            Self::Waiting {
                on: Wait::Cap(over),
            } if matches!(over.scope, Scope::Project(_)) => 2,
            Self::Approved { also, .. } if !also.is_empty() => 2,
            Self::Answered { answer, .. } if answer.has_files() => 2,
            Self::Started(start) if !start.is_in_version_1() => 2,
            Self::Asked { question, .. }
            | Self::Waiting {
                on: Wait::Owner(question),
            } if question.is_question() => 2,
            Self::Nudged {
                withheld: Some(_), ..
            } => 2,
            Self::Waiting {
                on: Wait::Provider(outage),
            } if !outage.trouble.is_in_version_1() => 2,
            Self::Replied { reply, .. } if !reply.is_in_version_1() => 2,
            _ => 1,
        }
    }
}

impl Entry {
    pub fn answered(call: usize, answer: impl Into<Answer>) -> Self {
        let answer = Box::new(answer.into());
        Self::Answered { call, answer }
    }

    /// The letter that this step sends.
    pub fn letter(&self) -> Option<&Posted> {
        match self {
            Self::Sent { letter, .. }
            | Self::Asked { letter, .. }
            | Self::Explained { letter, .. } => Some(letter),
            Self::Answered { answer, .. } => answer.letter.as_ref(),
            Self::Finished { letter, .. } => letter.as_ref(),
            _ => None,
        }
    }

    /// The run that this step causes, if its letter or its child gets one.
    pub fn caused(&self) -> Option<Id> {
        match self {
            Self::Delegated { child, .. } => Some(child.run),
            Self::Summarised { run, .. }
            | Self::Closed { run, .. }
            | Self::Explained { run, .. }
            | Self::Consulted { run, .. } => Some(*run),
            _ => self.letter().map(|letter| letter.id),
        }
    }

    /// Whether this is a wait for a repair. That may follow a step whose effects could not be put
    /// in place, so it doesn't count as the last step.
    pub(super) fn is_wait_for_repair(&self) -> bool {
        matches!(
            self,
            Self::Waiting {
                on: Wait::Repair(_)
            }
        )
    }

    /// The lines that this step adds to files.
    pub(super) fn lines(&self) -> &[Appended] {
        match self {
            Self::Answered { answer, .. } => answer.line.as_slice(),
            Self::Finished { memories, .. } | Self::Closed { memories, .. } => &memories.lines,
            _ => &[],
        }
    }

    /// The files that this step puts in place.
    pub(super) fn files(&self) -> impl Iterator<Item = &Staged> {
        let files = match self {
            Self::Answered { answer, .. } => answer.files.as_slice(),
            Self::Finished { memories, .. } | Self::Closed { memories, .. } => &memories.files,
            Self::Asked { file, .. } | Self::Saved { file } => std::slice::from_ref(file),
            _ => &[],
        };
        files.iter().chain(self.letter().map(|letter| &letter.file))
    }
}
