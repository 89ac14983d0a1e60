//! The repository of the owner's that a request is about. This type is a stored format.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::id::Id;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Repo {
    /// The owner's own repository.
    pub origin: Utf8PathBuf,
    /// Each clone is made for one request, and for the replies to that.
    pub clone: Id,
    pub branch: String,
    /// The commit at which the branch began.
    pub base: String,
    /// What the repository's AGENTS.md or CLAUDE.md says, as a model is shown it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub rules: String,
}
