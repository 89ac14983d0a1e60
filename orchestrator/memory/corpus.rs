//! What a search covers, for whom. Files are listed in *shelves*, each of which belongs to one
//! agent, so that a search looks at nobody else's and can pass over a whole month of old letters.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::source::{Kind, Problem, Source, Stamp};
use super::{said, walk};
use crate::home::{MEMORY, NOTES, WORK};
use crate::name::Name;
use crate::team::{Agent, Team};

/// This stands for the agent of a shelf that all may search.
pub const SHARED: &str = "";

/// Whose shelves a search covers, besides the shared one.
#[derive(Clone, Copy)]
pub enum Reach<'a> {
    Own(&'a str),
    /// The central agent may read everyone's memory and work, but no tool shows it what another
    /// agent and the owner have said to each other.
    Central(&'a str),
    /// The owner's search covers every shelf.
    Everything,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ShelfName {
    pub agent: String,
    /// This tells the agent's shelves apart.
    pub place: String,
    /// It holds what the agent and the owner have said to each other.
    pub is_private: bool,
}

pub struct Shelf {
    pub name: ShelfName,
    pub contents: Contents,
}

pub enum Contents {
    Files(Vec<Source>),
    /// An agent's letters in one folder of the owner's inbox. The runtime never changes a letter in
    /// place, so they need to be listed only when the folder's stamp has changed.
    Letters {
        folder: Utf8PathBuf,
        from: Name,
        stamp: Option<Stamp>,
    },
}

#[derive(Default)]
pub struct Corpus {
    pub shelves: Vec<Shelf>,
    pub problems: Vec<Problem>,
}

impl<'a> Reach<'a> {
    pub fn of(team: &Team, agent: Option<&'a Agent>) -> Self {
        match agent {
            None => Self::Everything,
            Some(agent) if team.is_central(agent) => Self::Central(agent.name.as_str()),
            Some(agent) => Self::Own(agent.name.as_str()),
        }
    }

    pub fn covers(self, shelf: &ShelfName) -> bool {
        match self {
            Self::Own(agent) => shelf.agent == agent || shelf.agent == SHARED,
            Self::Central(agent) => shelf.agent == agent || !shelf.is_private,
            Self::Everything => true,
        }
    }
}

impl ShelfName {
    fn open(agent: &str) -> Self {
        Self {
            agent: agent.into(),
            place: "files".into(),
            is_private: false,
        }
    }

    fn private(agent: &Agent, place: &str) -> Self {
        Self {
            agent: agent.name.to_string(),
            place: place.into(),
            is_private: true,
        }
    }
}

impl Corpus {
    /// Lists the shelves within reach.
    pub fn list(team: &Team, reach: Reach<'_>) -> Result<Self> {
        let home = &team.home;
        let mut corpus = Self::default();
        let message_folders = said::message_folders(home)?;
        for agent in &team.agents {
            let files = ShelfName::open(agent.name.as_str());
            if reach.covers(&files) {
                let tops = [
                    (agent.file(MEMORY), Kind::Memory),
                    (agent.file(NOTES), Kind::Memory),
                    (agent.file(WORK), Kind::Work),
                ];
                corpus.add_markdown(team, files, &tops);
            }
            let conversations = ShelfName::private(agent, "conversations");
            if reach.covers(&conversations) {
                let histories = said::histories(home, &agent.name)?;
                corpus.add(conversations, Contents::Files(histories));
                for folder in &message_folders {
                    corpus.add_letters(team, agent, folder);
                }
            }
        }
        let mistakes = [(home.mistakes(), Kind::Memory)];
        corpus.add_markdown(team, ShelfName::open(SHARED), &mistakes);
        Ok(corpus)
    }

    fn add_markdown(&mut self, team: &Team, name: ShelfName, tops: &[(Utf8PathBuf, Kind)]) {
        let mut sources = Vec::new();
        for (top, kind) in tops.iter().filter(|(top, _)| team.is_sound(top)) {
            walk::gather(&team.home, top, *kind, &mut sources, &mut self.problems);
        }
        self.add(name, Contents::Files(sources));
    }

    fn add_letters(&mut self, team: &Team, agent: &Agent, folder: &Utf8Path) {
        let name = ShelfName::private(agent, team.home.relative(folder).as_str());
        let letters = Contents::Letters {
            folder: folder.to_owned(),
            from: agent.name.clone(),
            // It is taken before any listing, so that a letter that comes meanwhile shows as a
            // change.
            stamp: folder.metadata().ok().as_ref().and_then(Stamp::of),
        };
        self.add(name, letters);
    }

    fn add(&mut self, name: ShelfName, contents: Contents) {
        self.shelves.push(Shelf { name, contents });
    }
}
