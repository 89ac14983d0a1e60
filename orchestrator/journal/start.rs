//! A journal's first line: all that is fixed when a run starts. These types are a stored format.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::purpose::{Purpose, Seen};
use crate::clock::Time;
use crate::config::Tier;
use crate::id::Id;
use crate::mailbox::{Filed, Letter, Method, Trial};
use crate::model::{Request, ToolSpec, Turn};
use crate::name::Name;
use crate::team::Facts;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Start {
    pub agent: Name,
    pub thread: Id,
    pub thread_began: Time,
    #[serde(flatten)]
    pub purpose: Purpose,
    pub origin: Origin,
    pub brief: Brief,
    /// Why the letter can't be worked on. The run then only sends the failed result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flaw: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// `file` is its name among the claimed letters.
    Letter {
        file: String,
        letter: Box<Letter>,
    },
    Parent(Id),
}

/// All that the model is first shown, frozen when the run starts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Brief {
    pub tier: Tier,
    /// Who speaks, if it isn't the agent itself.
    pub persona: Option<String>,
    pub conduct: Conduct,
    pub system: String,
    /// How many bytes at its start later runs will share.
    #[serde(default)]
    pub lasting: usize,
    pub tools: Vec<ToolSpec>,
    pub opening: String,
    pub saw: Seen,
}

/// How a run goes about its work.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Conduct {
    Agent,
    Persona,
    Skill(SkillRun),
    /// In this folder, as the agent would type it.
    ClaudeCode(String),
    Roundtable(Table),
}

/// A skill that has a run of its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SkillRun {
    pub name: String,
    /// Of its SKILL.md, from the home.
    pub path: Utf8PathBuf,
    /// Its cooldown, probe and policy come first.
    pub measures: bool,
    /// The model answers whether to notify the owner.
    pub judges: bool,
    /// What stands in for its probe.
    pub facts: Option<Facts>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Table {
    pub seats: Vec<Seat>,
    /// How many more are to be made up.
    pub vacancies: usize,
    pub rounds: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Seat {
    pub name: String,
    pub tier: Tier,
    pub system: String,
}

impl Start {
    pub fn trial(&self) -> Option<&Trial> {
        if let Some(Method::Trial(trial)) = &self.letter()?.method {
            Some(trial)
        } else {
            None
        }
    }

    pub fn is_trial(&self) -> bool {
        self.trial().is_some()
    }

    /// The name that its letter has among the claimed ones. A child run has none.
    pub fn file(&self) -> Option<&str> {
        match &self.origin {
            Origin::Letter { file, .. } => Some(file),
            Origin::Parent(_) => None,
        }
    }

    /// Whether it is the run on this claimed letter, and not on a copy in another inbox.
    pub fn is_on(&self, agent: &Name, claim: &Filed) -> bool {
        self.agent == *agent && self.file() == Some(claim.name())
    }

    pub fn letter(&self) -> Option<&Letter> {
        match &self.origin {
            Origin::Letter { letter, .. } => Some(letter),
            Origin::Parent(_) => None,
        }
    }
}

impl Brief {
    /// For one answer, with no tools.
    pub fn plain(tier: Tier, speaker: &str, system: String, opening: String) -> Self {
        let persona = Some(speaker.into());
        let conduct = Conduct::Persona;
        Self {
            tier,
            persona,
            conduct,
            system,
            lasting: 0,
            tools: Vec::new(),
            opening,
            saw: Seen::new(),
        }
    }

    pub fn request<'a>(&'a self, turns: &'a [Turn]) -> Request<'a> {
        Request {
            system: &self.system,
            lasting: self.lasting,
            tools: &self.tools,
            turns,
        }
    }

    /// An agent may use what the settings allow it now. Any other run, only what it was offered
    /// too.
    pub fn permits(&self, tool: &str) -> bool {
        matches!(self.conduct, Conduct::Agent)
            || self.tools.iter().any(|offered| offered.name == tool)
    }

    pub fn skill_run(&self) -> Option<&SkillRun> {
        if let Conduct::Skill(skill_run) = &self.conduct {
            Some(skill_run)
        } else {
            None
        }
    }
}
