//! The files that make up the team: its settings, its agents and what they share.

use camino::Utf8PathBuf;

use super::{Home, KEYS, PERSONAS, SETTINGS, any_case};
use crate::name::Name;

impl Home {
    pub fn settings(&self) -> Utf8PathBuf {
        self.path(SETTINGS)
    }

    pub fn keys(&self) -> Utf8PathBuf {
        self.root.join(KEYS)
    }

    /// Git's folder is kept from agents: its hooks run as the owner, and its history holds every
    /// file.
    pub fn git(&self) -> Utf8PathBuf {
        self.root.join(".git")
    }

    pub fn agents(&self) -> Utf8PathBuf {
        self.path("agents")
    }

    pub fn personas(&self) -> Utf8PathBuf {
        self.path(PERSONAS)
    }

    pub fn shared(&self) -> Utf8PathBuf {
        self.path("shared")
    }

    pub fn global(&self) -> Utf8PathBuf {
        self.path("shared/global")
    }

    pub fn voice(&self) -> Utf8PathBuf {
        self.path("shared/global/VOICE.md")
    }

    /// What the team knows about its owner.
    pub fn owners_page(&self) -> Utf8PathBuf {
        self.path("shared/global/USER.md")
    }

    /// The folder of what every agent is told, of which [`Home::broadcast`] is the usual file.
    pub fn broadcasts(&self) -> Utf8PathBuf {
        self.path("shared/context")
    }

    pub fn broadcast(&self) -> Utf8PathBuf {
        self.path("shared/context/interests.md")
    }

    pub fn mistakes(&self) -> Utf8PathBuf {
        self.path("shared/mistakes")
    }

    pub fn skills(&self) -> Utf8PathBuf {
        self.path("shared/skills")
    }

    /// The plans, which the owner writes.
    pub fn projects(&self) -> Utf8PathBuf {
        self.path("shared/projects")
    }

    /// The folders that every agent may read.
    pub fn commons(&self) -> [Utf8PathBuf; 6] {
        [
            self.global(),
            self.broadcasts(),
            self.mistakes(),
            self.skills(),
            self.personas(),
            self.projects(),
        ]
    }

    pub fn inboxes(&self) -> Utf8PathBuf {
        self.path("shared/handoffs")
    }

    pub fn inbox(&self, name: &Name) -> Utf8PathBuf {
        any_case(&self.inboxes(), name.as_str())
    }
}
