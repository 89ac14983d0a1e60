//! A journal's first line: all that is fixed when a run starts. These types are a stored format.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::Fingerprints;
use super::purpose::{Purpose, Seen};
use crate::clock::Time;
use crate::config::{CacheLife, Tier};
use crate::content::{Content, Picture};
use crate::id::Id;
use crate::mailbox::{Filed, Kind, Letter, Method, Trial};
use crate::model::{Request, ToolSpec, Turn};
use crate::name::Name;
use crate::outside::Mark;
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
    /// The mark of what its brief holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outside: Option<Mark>,
    /// Whether it works for a chat where others read along.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_overheard: bool,
    /// How the files that its job watches looked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub watched: Option<Fingerprints>,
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
    #[serde(rename = "conduct")]
    pub kind: RunKind,
    pub system: String,
    /// How many bytes at the start of `system` later runs will share, and so are worth caching.
    #[serde(default)]
    pub lasting: usize,
    #[serde(default, skip_serializing_if = "CacheLife::is_usual")]
    pub cache_life: CacheLife,
    pub tools: Vec<ToolSpec>,
    /// How many of them, from the first on, other agents have too.
    #[serde(default)]
    pub shared_tools: usize,
    pub opening: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pictures: Vec<Picture>,
    pub saw: Seen,
}

/// How a run goes about its work.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunKind {
    Agent,
    Persona,
    Skill(SkillRun),
    /// Claude Code works in this folder, which is written as the agent would type it.
    ClaudeCode(String),
    /// A persona with tools works in this folder, which is written likewise.
    Coder(String),
    Roundtable(Table),
    /// Its letter has joined the run on this one, so it only passes on that run's result.
    Joined(Id),
}

/// A skill that has a run of its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SkillRun {
    pub name: String,
    /// The path of its SKILL.md, from the home.
    pub path: Utf8PathBuf,
    /// Whether its cooldown, probe and policy come before the model.
    pub measures: bool,
    /// Whether the model must end with a verdict on notifying the owner.
    pub judges: bool,
    /// In a trial, these facts take the place of the probe's.
    pub facts: Option<Facts>,
}

/// Who speaks at a roundtable, and for how long.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Table {
    pub seats: Vec<Seat>,
    /// How many more speakers are to be made up.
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

    /// The run that its letter has joined, if it has.
    pub fn joined(&self) -> Option<Id> {
        match self.brief.kind {
            RunKind::Joined(run) => Some(run),
            _ => None,
        }
    }

    /// Whether what the owner adds to its thread is put to its model. Any other run is one piece of
    /// work for a run that does hear it, or has no next step.
    pub fn hears_steers(&self) -> bool {
        match self.brief.kind {
            RunKind::Agent | RunKind::Skill(_) | RunKind::Coder(_) => true,
            RunKind::Persona => self.letter().is_some(),
            RunKind::ClaudeCode(_) | RunKind::Roundtable(_) | RunKind::Joined(_) => false,
        }
    }

    /// Whether anybody gets its last reply. Nobody does for a plain notice.
    pub fn has_last_word(&self) -> bool {
        self.letter().is_none_or(|letter| {
            letter.kind != Kind::Notice || letter.summons().is_some() || letter.is_reminder()
        })
    }

    pub(super) fn is_in_version_1(&self) -> bool {
        self.joined().is_none()
            && self.purpose.project().is_none()
            && !matches!(self.brief.kind, RunKind::Coder(_))
            && self.outside.is_none()
            && !self.is_overheard
            && self.brief.pictures.is_empty()
            && self.letter().is_none_or(Letter::is_in_version_1)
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
    /// The brief of a run that gives one answer, with no tools.
    pub fn plain(tier: Tier, speaker: &str, system: String, opening: String) -> Self {
        Self {
            tier,
            persona: Some(speaker.into()),
            kind: RunKind::Persona,
            system,
            lasting: 0,
            cache_life: CacheLife::Usual,
            tools: Vec::new(),
            shared_tools: 0,
            opening,
            pictures: Vec::new(),
            saw: Seen::new(),
        }
    }

    pub fn first_turn(&self) -> Turn {
        Turn::User(Content {
            text: self.opening.clone(),
            pictures: self.pictures.clone(),
        })
    }

    pub fn request<'a>(&'a self, turns: &'a [Turn]) -> Request<'a> {
        Request {
            system: &self.system,
            lasting: self.lasting,
            cache_life: self.cache_life,
            tools: &self.tools,
            shared_tools: self.shared_tools,
            turns,
        }
    }

    /// An agent may use whatever the settings allow it now. Any other run must also have been
    /// offered the tool.
    pub fn permits(&self, tool: &str) -> bool {
        matches!(self.kind, RunKind::Agent) || self.tools.iter().any(|offered| offered.name == tool)
    }

    /// Whether the run must end with a verdict on notifying the owner.
    pub fn judges(&self) -> bool {
        self.skill_run().is_some_and(|skill_run| skill_run.judges)
    }

    pub fn skill_run(&self) -> Option<&SkillRun> {
        if let RunKind::Skill(skill_run) = &self.kind {
            Some(skill_run)
        } else {
            None
        }
    }
}
