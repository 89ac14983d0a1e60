//! Adding to the owner's files, which keep their encoding, their mode and any link to them.

use anyhow::{Context, Result};
use camino::Utf8Path;

use crate::config::Settings;
use crate::home::Home;
use crate::team::Team;
use crate::{store, text};

/// Gives a file that exists this text.
pub fn revise(path: &Utf8Path, new: &str) -> Result<()> {
    let write = || {
        let real = path.canonicalize_utf8()?;
        store::replace(&real, text::revised(&text::read_bytes(&real)?, new)?)
    };
    write().with_context(|| format!("can't add to {path}"))
}

/// The text of a file that exists, with these whole lines at its end.
pub fn with_lines(path: &Utf8Path, lines: &str) -> Result<String> {
    let old = text::read(path).with_context(|| format!("can't read {path}"))?;
    let is_mid_line = !old.is_empty() && !old.ends_with('\n');
    let line_break = if is_mid_line { "\n" } else { "" };
    Ok(format!("{old}{line_break}{lines}"))
}

/// The team as it would be with these settings.
pub fn team_with(home: &Home, settings: &str) -> Result<Team> {
    Team::open_with(home.clone(), |home, agents| {
        Settings::of(settings, home, agents)
    })
}

/// Writes settings only if they are valid.
pub fn revise_settings(home: &Home, settings: &str) -> Result<()> {
    team_with(home, settings)?;
    revise(&home.settings(), settings)
}
