//! The unusual ways in which a letter can be worked on. These types are a stored format.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::id::Id;
use crate::team::Facts;

/// How a command, a job or a tool wants its letter worked on, if not in the usual way.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    Skill(String),
    Trial(Trial),
    Roundtable(Gathering),
    /// It was set earlier, to come now.
    Reminder,
}

/// One case of a skill's evaluation. It leaves no memory, and tells nobody anything.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trial {
    /// The path of a SKILL.md, from the home.
    pub path: Utf8PathBuf,
    /// These stand in for its probe.
    pub facts: Option<Facts>,
    /// It is to answer whether to notify the owner, as it would for a job.
    pub judges: bool,
    /// It names the scratch folder that stands in for the agent's.
    pub id: Id,
}

/// Who is wanted at a roundtable.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gathering {
    pub personas: Vec<String>,
    pub descriptions: Vec<String>,
    pub count: Option<usize>,
    pub rounds: Option<usize>,
}
