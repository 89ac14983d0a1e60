//! Keeping the file of [`Holds`] up to date, without writing it at every turn.

use std::time::Instant;

use crate::clock;
use crate::home::Home;
use crate::live::Holds;

/// The holds are posted again only after this many times the duration of the last posting. So
/// posting takes a fixed share of the time, however much work is open.
const WORK_PER_POSTING: u32 = 20;

pub struct HoldsFile {
    home: Home,
    /// What the file holds, if that is known.
    posted: Option<Holds>,
    is_stale: bool,
    lasts_until: Instant,
}

impl HoldsFile {
    pub fn new(home: Home) -> Self {
        let posted = Holds::read(&home).ok();
        Self {
            home,
            posted,
            is_stale: false,
            lasts_until: clock::instant(),
        }
    }

    /// Something may have changed.
    pub fn outdate(&mut self) {
        self.is_stale = true;
    }

    /// Has the file written again if it has been deleted, or if it is the worker's sign of life.
    pub fn renew(&mut self) {
        self.posted
            .take_if(|posted| posted.has_no_socket || !self.home.holds().exists());
        self.outdate();
    }

    pub fn shows_anything(&self) -> bool {
        self.posted.as_ref().is_none_or(|posted| !posted.is_empty())
    }

    pub fn is_stale(&self) -> bool {
        self.is_stale
    }

    pub fn is_due(&self) -> bool {
        self.is_stale && clock::instant() >= self.lasts_until
    }

    pub fn post(&mut self, gather: impl FnOnce() -> Holds) {
        let began = clock::instant();
        let holds = gather();
        if self.posted.as_ref() != Some(&holds) {
            // On a full disk the views go without, and the clients are told in any case.
            let written = holds
                .write(&self.home)
                .inspect_err(|error| tracing::debug!("{error:#}"));
            self.posted = written.is_ok().then_some(holds);
        }
        self.is_stale = false;
        self.lasts_until = began + began.elapsed() * WORK_PER_POSTING;
    }
}
