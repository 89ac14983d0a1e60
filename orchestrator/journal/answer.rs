//! What a journal holds of a call that has been answered. This type is a stored format.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::ending::Ending;
use super::purpose::Seen;
use crate::changes::Change;
use crate::content::Attachment;
use crate::id::Digest;
use crate::mailbox::Posted;
use crate::memory::passage::Passage;
use crate::model::Outcome;
use crate::money::Usd;
use crate::store::{Appended, Staged};

/// A call's outcome, with the effects that take place once it is journalled.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answer {
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub letter: Option<Posted>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<Staged>,
    #[serde(default, skip_serializing_if = "Seen::is_empty")]
    pub saw: Seen,
    /// What a child run or another agent spent on the call.
    #[serde(default)]
    pub cost_usd: Usd,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<Appended>,
    /// The agent tried what it may not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_refusal: bool,
    /// What the call meant to tell the owner, whether or not it was news.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub said: Option<String>,
    /// The fingerprint of the result that brought this answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<Digest>,
    /// The files that the call has attached to the run's result.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attached: Vec<Attachment>,
    /// The files that came with another's result. They pass up unless the run attaches its own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub received: Vec<Attachment>,
    /// A change that goes to the owner when the run ends, since the run is marked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proposed: Option<Passage>,
    /// The files that a child run or another agent has changed for the call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed_by_others: Vec<Utf8PathBuf>,
    /// How the run ends, if the call has forwarded a request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forwarded: Option<Ending>,
    /// What its own files change. The run journals that in a line of its own.
    #[serde(skip)]
    pub changes: Vec<Change>,
}

impl Answer {
    pub(super) fn has_files(&self) -> bool {
        !(self.outcome.pictures.is_empty() && self.attached.is_empty() && self.received.is_empty())
    }
}

impl From<Outcome> for Answer {
    fn from(outcome: Outcome) -> Self {
        Self {
            outcome,
            letter: None,
            files: Vec::new(),
            saw: Seen::new(),
            cost_usd: Usd::ZERO,
            line: None,
            is_refusal: false,
            said: None,
            result: None,
            attached: Vec::new(),
            received: Vec::new(),
            proposed: None,
            forwarded: None,
            changed_by_others: Vec::new(),
            changes: Vec::new(),
        }
    }
}
