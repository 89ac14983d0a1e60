//! What a skill has been shown of the accounts in its scheduled runs, so that only news wakes it
//! again. The accounts can't keep that, since nothing there is ever marked.

use anyhow::Result;
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::clock::{self, Time};
use crate::home::Home;
use crate::id::{Digest, Id};
use crate::name::Name;
use crate::store::{self, Staged, V1};

/// This type is a stored format.
#[derive(Default, Serialize, Deserialize)]
pub struct Told {
    v: V1,
    /// When the last of those runs ended.
    pub at: Option<Time>,
    items: Vec<Id>,
}

impl Told {
    pub fn has(&self, item: &Id) -> bool {
        self.items.contains(item)
    }
}

/// A record that is damaged counts as none, which only tells something twice.
pub fn read(home: &Home, agent: &Name, skill: &str) -> Result<Told> {
    Ok(store::load_if_sound(&path(home, agent, skill))?.unwrap_or_default())
}

/// It takes effect with the end of the run, so a run that fails loses no news.
pub fn stage(home: &Home, agent: &Name, skill: &str, items: Vec<Id>, id: Id) -> Result<Staged> {
    let at = Some(clock::now());
    let json = store::json(&Told { v: V1, at, items })?;
    Staged::write(home.root(), &path(home, agent, skill), id, json)
}

fn path(home: &Home, agent: &Name, skill: &str) -> Utf8PathBuf {
    home.told(Digest::of(format!("{agent}/{skill}")).id())
}
