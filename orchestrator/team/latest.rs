//! Following edits to the home while work is under way, and keeping the last valid settings.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Result, ensure};
use tokio::sync::watch;

use super::{Team, last_settings};
use crate::config::Settings;
use crate::home::{self, Home, SETTINGS};
use crate::name::Name;
use crate::problem::explain;
use crate::store;

/// An editor saves in several steps, so files must stand still for this long before they are read.
const SETTLING_TIME: Duration = Duration::from_millis(50);
/// Files that never stand still are read all the same, after so many waits.
const MOST_WAITS: usize = 10;

/// A view of a [`LatestTeam`] that can wait for its next change.
pub type Current = watch::Receiver<Arc<Team>>;

/// The latest [`Team`] of a process that outlives edits to its home.
pub struct LatestTeam {
    current: watch::Sender<Arc<Team>>,
    /// The [`fingerprint`] of the files when they were last read.
    last_fingerprint: AtomicU64,
    /// An edit has been noticed, and has not been read yet.
    is_stale: AtomicBool,
    reloading: Mutex<()>,
}

impl LatestTeam {
    /// Follows edits from now on.
    pub fn new(team: Arc<Team>) -> Arc<Self> {
        Self::as_of(fingerprint(&team.home), team)
    }

    /// Opens the home, and misses no edit that is made meanwhile.
    pub fn open(home: Home) -> Result<Arc<Self>> {
        let before = fingerprint(&home);
        Ok(Self::as_of(before, Team::open(home)?.into()))
    }

    fn as_of(fingerprint: u64, team: Arc<Team>) -> Arc<Self> {
        last_settings::keep(&team);
        Arc::new(Self {
            current: watch::Sender::new(team),
            last_fingerprint: fingerprint.into(),
            is_stale: false.into(),
            reloading: Mutex::default(),
        })
    }

    /// The team as it was last read. This never waits.
    pub fn last_read(&self) -> Arc<Team> {
        Arc::clone(&self.current.borrow())
    }

    pub fn subscribe(&self) -> Current {
        self.current.subscribe()
    }

    /// Looks at every file that a team is made from, and returns whether any was edited. The next
    /// call of [`Self::fresh`] then reads them.
    pub fn notice_edits(&self) -> bool {
        let is_edited =
            fingerprint(&self.last_read().home) != self.last_fingerprint.load(Ordering::Acquire);
        self.is_stale.fetch_or(is_edited, Ordering::AcqRel);
        is_edited
    }

    /// The team with the edits that have been noticed. The settings file is looked at every time,
    /// so that a new rule holds from a run's next step.
    pub fn fresh(&self) -> Result<Arc<Team>> {
        let team = self.last_read();
        if !self.is_stale.load(Ordering::Acquire) && !team.has_old_settings() {
            return Ok(team);
        }
        let _only_reader = self
            .reloading
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        // Another thread may have read the edits while this one waited.
        let team = self.last_read();
        let seen = fingerprint(&team.home);
        if seen != self.last_fingerprint.load(Ordering::Acquire) || team.has_old_settings() {
            let settled = settle(&team.home, seen);
            self.current.send_replace(reopen(&team)?.into());
            self.last_fingerprint.store(settled, Ordering::Release);
        }
        self.is_stale.store(false, Ordering::Release);
        Ok(self.last_read())
    }
}

/// A hash of the sizes and times of all the files that a [`Team`] reads once.
fn fingerprint(home: &Home) -> u64 {
    let mut files = vec![home.settings(), home.keys(), home.web_token()];
    let mut trees = vec![home.skills(), home.personas()];
    for agent in store::list(&home.agents()).unwrap_or_default() {
        files.push(home::any_case(&agent, home::IDENTITY));
        trees.push(home::any_case(&agent, home::SKILLS));
    }
    files.extend(trees.iter().flat_map(|tree| store::walk(tree).0));
    let mut hasher = DefaultHasher::new();
    for path in files {
        (store::stamp(&path), path).hash(&mut hasher);
    }
    hasher.finish()
}

/// Waits until the files have stopped changing, and returns their fingerprint.
fn settle(home: &Home, mut seen: u64) -> u64 {
    for _ in 0..MOST_WAITS {
        std::thread::sleep(SETTLING_TIME);
        let before = seen;
        seen = fingerprint(home);
        if seen == before {
            break;
        }
    }
    seen
}

/// The team as it is now. If the new settings are wrong, it keeps the old ones and says why.
fn reopen(old: &Team) -> Result<Team> {
    let mut flaw = None;
    let mut team = Team::open_with(old.home.clone(), |home, agents| {
        Ok(load_settings(old, home, agents).unwrap_or_else(|error| {
            flaw = Some(format!(
                "{}. Work goes on with the last valid settings until this is mended.",
                explain(&error)
            ));
            old.settings.clone()
        }))
    })?;
    team.settings_flaw = flaw;
    last_settings::keep(&team);
    Ok(team)
}

fn load_settings(old: &Team, home: &Home, agents: &[&Name]) -> Result<Settings> {
    let settings = last_settings::load(home, agents)?;
    // The copy in `state/` may have gone along with the settings.
    ensure!(
        !settings.is_blank || old.settings.is_blank,
        "{SETTINGS} is empty or missing"
    );
    Ok(settings)
}
