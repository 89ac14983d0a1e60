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
struct LastNotice {
    v: V1,
    notified_at: Time,
}

/// Returns how long ago the skill notified, if that is within `span`.
pub fn running(home: &Home, agent: &Name, skill: &str, span: Duration) -> Result<Option<Duration>> {
    let Some(last) = store::load::<LastNotice>(&path(home, agent, skill))? else {
        return Ok(None);
    };
    // A time in the future comes from a wrong clock, and silences nothing.
    let Ok(age) = (clock::now() - last.notified_at).to_std() else {
        return Ok(None);
    };
    // A cooldown ends a little early. Otherwise one of three days would outlast a daily job's third
    // slot by a moment.
    Ok((age < span - span / 1_000).then_some(age))
}

pub fn start(home: &Home, agent: &Name, skill: &str, notified_at: Time, id: Id) -> Result<Staged> {
    Staged::write(
        home.root(),
        &path(home, agent, skill),
        id,
        store::json(&LastNotice { v: V1, notified_at })?,
    )
}

fn path(home: &Home, agent: &Name, skill: &str) -> Utf8PathBuf {
    home.cooldown(Digest::of(format!("{agent}/{skill}")).id())
}
