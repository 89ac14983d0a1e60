//! A journal's first line: all that is fixed when a run starts. These types are a stored format.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::clock::Time;
use crate::config::{Tier, Upkeep};
use crate::id::{Digest, Id};
use crate::mailbox::{Letter, Method, Routine, Trial};
use crate::model::{Request, ToolSpec, Turn};
use crate::name::Name;
use crate::team::Facts;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Start {
    pub agent: Name,
    pub thread: Id,
    pub thread_began: Time,
    /// What began the thread, if nobody asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub routine: Option<Routine>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vigil: Option<Vigil>,
    /// Upkeep began the thread.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_upkeep: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chore: Option<Chore>,
    /// Its conversation is summed up first.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub closes: bool,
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

/// What a heartbeat knows as it starts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Vigil {
    /// Its checklist and its prompt's files, as in [`Entry::Looked`].
    pub looked: Seen,
    pub told: Vec<Told>,
    /// How many beats in a row have failed, or only repeated themselves.
    pub fruitless: u32,
}

/// The upkeep that a run is for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Chore {
    /// None for a task of the owner's.
    pub builtin: Option<Upkeep>,
    /// The files that it covers, as in [`Entry::Looked`].
    pub material: Seen,
}

/// Something that an earlier heartbeat told the owner.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Told {
    pub at: Time,
    pub gist: String,
    pub words: Digest,
    /// Every beat since has said it too.
    pub standing: bool,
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
    Skill(Warrant),
    /// In this folder, as the agent would type it.
    ClaudeCode(String),
    Roundtable(Table),
}

/// A skill that has a run of its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Warrant {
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

/// Files as the run last saw them, by their path from the home.
pub type Seen = BTreeMap<Utf8PathBuf, Digest>;

impl Start {
    /// Whether what it writes must wake no heartbeat and no upkeep.
    pub fn is_quiet(&self) -> bool {
        self.is_upkeep || self.routine == Some(Routine::Heartbeat)
    }

    pub fn trial(&self) -> Option<&Trial> {
        if let Some(Method::Trial(trial)) = &self.letter()?.method { Some(trial) } else { None }
    }

    pub fn is_trial(&self) -> bool {
        self.trial().is_some()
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
        let (persona, conduct) = (Some(speaker.into()), Conduct::Persona);
        Self { tier, persona, conduct, system, lasting: 0, tools: Vec::new(), opening, saw: Seen::new() }
    }

    pub fn request<'a>(&'a self, turns: &'a [Turn]) -> Request<'a> {
        Request { system: &self.system, lasting: self.lasting, tools: &self.tools, turns }
    }

    /// An agent may use what the settings allow it now. Any other run, only what it was offered too.
    pub fn permits(&self, tool: &str) -> bool {
        matches!(self.conduct, Conduct::Agent) || self.tools.iter().any(|offered| offered.name == tool)
    }

    pub fn warrant(&self) -> Option<&Warrant> {
        if let Conduct::Skill(warrant) = &self.conduct { Some(warrant) } else { None }
    }
}
