//! How long a skill stays silent after it has notified the owner.

use std::time::Duration;

use anyhow::Result;
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::clock::{self, Time};
use crate::home::Home;
use crate::id::{Digest, Id};
use crate::name::Name;
use crate::store::{self, Staged, V1};

#[derive(Serialize, Deserialize)]
struct Mark {
    v: V1,
    notified_at: Time,
}

/// How long ago it notified, if that is within `span`. A time in the future comes from a wrong
/// clock, and silences nothing.
pub fn running(home: &Home, agent: &Name, skill: &str, span: Duration) -> Result<Option<Duration>> {
    let mark = store::load::<Mark>(&path(home, agent, skill))?;
    // A little short, or a daily job would find the mark of three days ago a moment too young.
    Ok(mark
        .and_then(|mark| (clock::now() - mark.notified_at).to_std().ok())
        .filter(|age| *age < span - span / 1_000))
}

pub fn start(home: &Home, agent: &Name, skill: &str, notified_at: Time, id: Id) -> Result<Staged> {
    Staged::write(
        home.root(),
        &path(home, agent, skill),
        id,
        store::json(&Mark { v: V1, notified_at })?,
    )
}

fn path(home: &Home, agent: &Name, skill: &str) -> Utf8PathBuf {
    home.cooldown(Digest::of(format!("{agent}/{skill}")).id())
}
