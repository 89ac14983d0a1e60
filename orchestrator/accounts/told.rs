//! What a skill has been shown of the accounts in its scheduled runs, so that only news wakes it again.
//! The accounts can't keep that, since nothing there is ever marked.

use anyhow::Result;
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::home::Home;
use crate::id::{Digest, Id};
use crate::name::Name;
use crate::store::{self, Staged, V1};

/// This type is a stored format.
#[derive(Serialize, Deserialize)]
struct Told {
    v: V1,
    items: Vec<Id>,
}

/// A record that is damaged counts as none, which only tells something twice.
pub fn read(home: &Home, agent: &Name, skill: &str) -> Result<Vec<Id>> {
    let told: Option<Told> = store::load_if_sound(&path(home, agent, skill))?;
    Ok(told.map_or(Vec::new(), |told| told.items))
}

/// It takes effect with the end of the run, so a run that fails loses no news.
pub fn stage(home: &Home, agent: &Name, skill: &str, items: Vec<Id>, id: Id) -> Result<Staged> {
    let json = store::json(&Told { v: V1, items })?;
    Staged::write(home.root(), &path(home, agent, skill), id, json)
}

fn path(home: &Home, agent: &Name, skill: &str) -> Utf8PathBuf {
    home.told(Digest::of(format!("{agent}/{skill}")).id())
}
