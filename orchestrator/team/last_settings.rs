//! Settings that have been emptied or deleted. That is what a failed save leaves, and taking it at
//! its word would lift every cap and rule. A copy in `state/` shows that there were settings, also
//! to a process that has never seen them, and lets the owner bring them back.

use anyhow::{Result, bail};

use super::Team;
use crate::config::Settings;
use crate::home::{Home, SETTINGS};
use crate::name::Name;
use crate::problem::Misuse;
use crate::{store, text};

/// Reads the settings. Blank ones are an error in a home that has had others.
pub fn load(home: &Home, agents: &[&Name]) -> Result<Settings> {
    let settings = Settings::load(home, agents)?;
    let copy = home.last_settings();
    if settings.is_blank && copy.exists() {
        bail!(Misuse(format!(
            "{SETTINGS} is empty or missing, which would lift your caps and rules. Bring it back \
             from {}, or write `version = 1` in it if you do want the defaults",
            home.relative(&copy)
        )));
    }
    Ok(settings)
}

/// Keeps a copy of the settings that a team was opened with.
pub fn keep(team: &Team) {
    if team.settings.is_blank || team.settings_flaw.is_some() {
        return;
    }
    // What is read after an edit has not been checked. It is kept once it has been loaded.
    if let Ok(source) = text::read(team.home.settings())
        && !team.has_old_settings()
        && let Err(error) = write_copy(&team.home, &source)
    {
        // A full or read-only disk is reported by the work that it stops.
        tracing::debug!("can't keep a copy of the settings: {error:#}");
    }
}

/// The settings may hold a server's token and be closed to other users, so the copy is closed too.
fn write_copy(home: &Home, source: &str) -> Result<()> {
    let copy = home.last_settings();
    if copy.exists() {
        store::update(&copy, source)
    } else {
        store::create_private(&copy, source)
    }
}
