//! Opening a team whose settings are wrong, so that the owner can still read, pause and back up.

use anyhow::Result;

use super::Team;
use crate::config::Settings;
use crate::home::Home;
use crate::problem::explain;
use crate::text;

impl Team {
    /// If the settings are wrong, the defaults stand in for them, and `settings_flaw` says why. No
    /// work may be done with such a team, since it lacks the owner's rules and caps.
    pub fn open_despite_settings(home: Home) -> Result<Self> {
        Self::open(home.clone()).or_else(|error| {
            let mut team = Self::open_with(home, |home, _| stand_in(home))?;
            team.settings_flaw = Some(explain(&error));
            team.lacks_settings = true;
            Ok(team)
        })
    }
}

/// The defaults, in the owner's time zone if its line is sound. The zone says which day's spend is
/// today's.
fn stand_in(home: &Home) -> Result<Settings> {
    let source = text::read_lossy(home.settings()).unwrap_or_default();
    let mut lines = source.lines().map(str::trim);
    let zone = lines.find(|line| line.to_lowercase().starts_with("timezone"));
    match zone.map(|line| Settings::of(line, home, &[])) {
        Some(Ok(settings)) => Ok(settings),
        Some(Err(_)) | None => Settings::blank(home),
    }
}
