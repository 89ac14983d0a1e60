//! How a backup asks the runs to rest between two steps, so that a busy home comes to stand still.
//!
//! It is only a request, and a backup is consistent whether or not it is heeded. It is a file that
//! must be renewed, where a lock would stall the team for as long as the backup was suspended.

use std::time::{Duration, Instant};

use camino::Utf8PathBuf;

use crate::home::Home;
use crate::live::Role;
use crate::stop::Stop;
use crate::{clock, store};

/// A request that has not been renewed for this long has lapsed.
const LAPSES_AFTER: Duration = Duration::from_secs(2);
const RENEWED_EVERY: Duration = Duration::from_millis(250);
const LOOK_AGAIN: Duration = Duration::from_millis(10);

/// The request, which is withdrawn when this is dropped.
pub(super) struct Hold<'a> {
    home: &'a Home,
    renewed_at: Option<Instant>,
}

/// Returns once no backup wants the runs to rest, or the stop has been asked for.
pub fn wait_until_over(home: &Home, stop: &Stop) {
    while is_asked_for(home) && stop.sleep(LOOK_AGAIN).is_ok() {}
}

fn is_asked_for(home: &Home) -> bool {
    clock::age_of_file(&path(home)).is_some_and(|age| age < LAPSES_AFTER)
}

fn path(home: &Home) -> Utf8PathBuf {
    home.lock("backup")
}

impl<'a> Hold<'a> {
    pub fn new(home: &'a Home) -> Self {
        Self {
            home,
            renewed_at: None,
        }
    }

    /// This costs nothing until a renewal is due, so it can be called for every file.
    pub fn renew(&mut self) {
        if self
            .renewed_at
            .is_some_and(|last| last.elapsed() < RENEWED_EVERY)
        {
            return;
        }
        self.renewed_at = Some(clock::instant());
        if Role::Worker.is_filled(self.home)
            && let Err(error) = store::replace_unsynced(&path(self.home), "")
        {
            tracing::debug!("the runs are not asked to rest: {error:#}");
        }
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        // If this fails, the request lapses by itself.
        let _ = store::remove(&path(self.home));
    }
}
