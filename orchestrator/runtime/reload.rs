//! Following edits to the home under `serve`, and keeping the last valid settings.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use anyhow::{Result, ensure};
use camino::Utf8Path;

use crate::config::Settings;
use crate::home::{self, Home, SETTINGS};
use crate::mailbox::alert;
use crate::problem::explain;
use crate::stop::Stop;
use crate::store;
use crate::team::Team;

/// An editor saves in several steps, so files must stand still for this long before they are read.
const SETTLES: Duration = Duration::from_millis(50);
const MOST_WAITS: usize = 20;
/// Deeper than this, personas' folders are taken to be a circle of links.
const DEEPEST: usize = 8;
const SUBJECT: &str = "invalid settings";

/// The sizes and times of all that a [`Team`] reads once, and of the files by which commands reach `serve`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Stamp(u64);

impl Stamp {
    /// Whether anything has changed since it was last asked. If so, it returns once the changes have stopped.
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
        let identities = agents.iter().map(|folder| home::any_case(folder, home::IDENTITY));
        for path in
            [home.settings(), home.keys(), home.pauses(), home.bell(), home.personas()].into_iter().chain(identities)
        {
            note(&path, DEEPEST, &mut hasher);
        }
        Self(hasher.finish())
    }
}

fn note(path: &Utf8Path, depth: usize, hasher: &mut DefaultHasher) {
    path.hash(hasher);
    match path.metadata() {
        Ok(folder) if folder.is_dir() && depth > 0 => {
            store::list(path).unwrap_or_default().iter().for_each(|inner| note(inner, depth - 1, hasher));
        }
        file => file.ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec())).hash(hasher),
    }
}

/// The team as it is now, under the old settings if the new are wrong. Then the owner is told, and so is `say`.
pub fn reopen(old: &Team, say: &dyn Fn(&str)) -> Result<Team> {
    Team::open_with(old.home.clone(), |home, agents| {
        let loaded = Settings::load(home, agents).and_then(|settings| {
            // That is valid, but it is what a failed save leaves, and it would lift every rule.
            ensure!(!settings.is_blank || old.settings.is_blank, "{SETTINGS} is empty or missing");
            Ok(settings)
        });
        let (settings, told) = match loaded {
            Ok(settings) => (settings, alert::clear(home, SUBJECT)),
            Err(error) => {
                let notice =
                    format!("{}. `serve` goes on with the last valid settings until this is mended.", explain(&error));
                say(&notice);
                (old.settings.clone(), alert::once(home, SUBJECT, None, &notice).map(drop))
            }
        };
        told.unwrap_or_else(|error| say(&explain(&error)));
        Ok(settings)
    })
}
