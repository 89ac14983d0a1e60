//! What lies in `state/cache/`.

use camino::Utf8PathBuf;
use chrono::NaiveDate;

use super::Home;
use crate::id::Id;
use crate::name::Name;

impl Home {
    /// All that is in this folder can be made afresh.
    pub fn cache(&self) -> Utf8PathBuf {
        self.state().join("cache")
    }

    /// The copies of the places where commands can write, by which their changes are found.
    pub fn copies(&self) -> Utf8PathBuf {
        self.cache().join("copies")
    }

    pub fn copies_of(&self, place: Id) -> Utf8PathBuf {
        self.copies().join(format!("{place}.sqlite"))
    }

    /// What has been heard in a recording, so that it is paid for once.
    pub fn transcript(&self, blob: Id) -> Utf8PathBuf {
        self.cache().join(format!("transcripts/{blob}.txt"))
    }

    /// The pieces of files that are on their way from another host.
    pub fn pieces(&self) -> Utf8PathBuf {
        self.cache().join("pieces")
    }

    /// The outlines of the threads, in a file for each day.
    pub fn catalogue_of_threads(&self) -> Utf8PathBuf {
        self.cache().join("threads")
    }

    pub fn ledger_summary(&self, day: NaiveDate) -> Utf8PathBuf {
        self.cache().join(format!("spend/{day}.jsonl"))
    }

    /// The page's sessions lie in the cache, so that neither git nor a backup brings an ended one
    /// back.
    pub fn sessions(&self) -> Utf8PathBuf {
        self.cache().join("page/sessions")
    }

    /// When the owner last looked at the page.
    pub fn last_visit(&self) -> Utf8PathBuf {
        self.cache().join("page/visit.json")
    }

    /// Where `serve` has opened the page, which the settings don't say if their port is 0.
    pub fn page_address(&self) -> Utf8PathBuf {
        self.cache().join("page/address.txt")
    }

    /// A model's refusals that came with no explanation.
    pub fn refusals(&self, model: Id) -> Utf8PathBuf {
        self.cache().join(format!("refusals/{model}.json"))
    }

    /// What the worker knows about held letters, for the views.
    pub fn holds(&self) -> Utf8PathBuf {
        self.cache().join("holds.json")
    }

    /// When a tick last left each agent with open work.
    pub fn last_ticks(&self) -> Utf8PathBuf {
        self.cache().join("ticks.json")
    }

    /// When each cause for which work stands was first seen.
    pub fn sightings(&self) -> Utf8PathBuf {
        self.cache().join("sightings.json")
    }

    /// The search index.
    pub fn index(&self) -> Utf8PathBuf {
        self.cache().join("memory.sqlite")
    }

    /// The models that have been downloaded.
    #[cfg(feature = "local-embedder")]
    pub fn downloads(&self) -> Utf8PathBuf {
        self.cache().join("models")
    }

    /// The tools that an MCP server last offered.
    pub fn catalogue(&self, server: &Name) -> Utf8PathBuf {
        self.cache().join(format!("mcp/{server}.json"))
    }
}
