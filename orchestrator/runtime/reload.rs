//! Following edits to the home while work is under way, and keeping the last valid settings.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::config::Settings;
use crate::home::{self, Home, SETTINGS};
use crate::problem::explain;
use crate::stop::Stop;
use crate::store;
use crate::team::Team;

/// An editor saves in several steps, so files must stand still for this long before they are read.
const SETTLES: Duration = Duration::from_millis(50);
const MOST_WAITS: usize = 20;

/// The sizes and times of all that a [`Team`] reads once, and of the files by which commands reach
/// `serve`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Stamp(u64);

impl Stamp {
    /// Whether anything has changed since it was last asked. If so, it returns once the changes
    /// have stopped.
    pub fn has_changed(&mut self, home: &Home, stop: &Stop) -> bool {
        let before = *self;
        for _ in 0..MOST_WAITS {
            if std::mem::replace(self, Self::of(home)) == *self || stop.sleep(SETTLES).is_err() {
                break;
            }
        }
        *self != before
    }

    pub fn of(home: &Home) -> Self {
        let mut hasher = DefaultHasher::new();
        let agents = store::list(&home.agents()).unwrap_or_default();
        let identities = agents
            .iter()
            .map(|folder| home::any_case(folder, home::IDENTITY));
        let skills = agents
            .iter()
            .map(|folder| home::any_case(folder, home::SKILLS))
            .chain([home.skills()]);
        let trees = skills
            .chain([home.personas()])
            .flat_map(|root| store::walk(&root).0);
        let files = [
            home.settings(),
            home.keys(),
            home.web_token(),
            home.pauses(),
            home.bell(),
        ];
        for path in files.into_iter().chain(identities).chain(trees) {
            (store::stamp(&path), path).hash(&mut hasher);
        }
        Self(hasher.finish())
    }
}

/// The team as it is now. If the new settings are wrong it has the old ones, and the cause comes
/// with it.
pub fn reopen(old: &Team) -> Result<(Team, Option<String>)> {
    let mut flaw = None;
    let team = Team::open_with(old.home.clone(), |home, agents| {
        let loaded = Settings::load(home, agents).and_then(|settings| {
            // That is valid, but it is what a failed save leaves, and it would lift every rule.
            ensure!(
                !settings.is_blank || old.settings.is_blank,
                "{SETTINGS} is empty or missing"
            );
            Ok(settings)
        });
        Ok(loaded.unwrap_or_else(|error| {
            flaw = Some(format!(
                "{}. Work goes on with the last valid settings until this is mended.",
                explain(&error)
            ));
            old.settings.clone()
        }))
    })?;
    Ok((team, flaw))
}
