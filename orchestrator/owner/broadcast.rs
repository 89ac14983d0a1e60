//! `broadcast`: telling every agent what matters now.

use anyhow::Result;
use camino::Utf8PathBuf;

use crate::problem::Misuse;
use crate::store;
use crate::team::{self, Team};

/// Replaces the broadcast, and returns its path from the home.
pub fn broadcast(team: &Team, typed: &str) -> Result<Utf8PathBuf> {
    team.must_be_here(&team.settings.central)?;
    let text = team::broadcast_text(typed).map_err(|cause| Misuse(cause.into()))?;
    let path = team.home.broadcast();
    // If the file is a link, it stays one.
    let real = path.canonicalize_utf8().unwrap_or_else(|_| path.clone());
    store::replace(&real, text)?;
    Ok(team.home.relative(&path).to_owned())
}
