//! The order in which an agent takes the letters in its inbox.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::clock::{self, Time};
use crate::mailbox::parse::{Form, NOTE_SETTLES};
use crate::mailbox::{Inbox, Kind, Pending, Priority};

/// The longest that a tick waits for a note that keeps changing.
const PATIENCE: Duration = Duration::from_secs(10);

/// Results first, since a run is waiting for each, then by priority, then the oldest.
type Rank = (bool, Priority, Time);

#[derive(Default)]
pub struct Queue {
    /// So that looking at a long queue again costs only a listing.
    ranks: HashMap<Pending, Rank>,
    /// Letters that were looked at and must stay.
    left: HashSet<Pending>,
    /// Files that are still being written. Each change makes one a new `Pending`, so these go by
    /// path.
    unfinished: HashSet<PathBuf>,
    /// When a note was first found unsettled.
    waiting_since: Option<Instant>,
    pub look_again: Option<Instant>,
}

impl Queue {
    /// The letters to take now, in order.
    pub fn scan(&mut self, inbox: &Inbox) -> Result<Vec<Pending>> {
        let mut known = std::mem::take(&mut self.ranks);
        let mut ready = inbox.pending()?;
        ready.retain(|letter| {
            !self.left.contains(letter)
                && !self.unfinished.contains(&letter.path)
                && self.has_settled(letter)
        });
        for letter in &ready {
            let rank = known
                .remove(letter)
                .unwrap_or_else(|| match inbox.read(&letter.path) {
                    Ok(read) => (
                        read.kind != Kind::Result,
                        read.priority.unwrap_or_default(),
                        read.created_at.unwrap_or(letter.modified.into()),
                    ),
                    Err(_) => (true, Priority::Normal, letter.modified.into()),
                });
            self.ranks.insert(letter.clone(), rank);
        }
        ready.sort_by_cached_key(|letter| self.ranks.get(letter).copied());
        Ok(ready)
    }

    /// Whether a scan could find anything. An inbox that can't be listed is news too.
    pub fn has_news(&self, inbox: &Inbox) -> bool {
        !inbox
            .pending()
            .is_ok_and(|letters| letters.iter().all(|letter| self.left.contains(letter)))
    }

    /// Gives writers who were slow before another chance.
    pub fn renew_patience(&mut self) {
        self.unfinished = HashSet::new();
        self.waiting_since = None;
    }

    pub fn leave(&mut self, letter: &Pending) {
        self.left.insert(letter.clone());
    }

    /// Leaves a file to its writer for the rest of the tick.
    pub fn leave_unfinished(&mut self, letter: &Pending) {
        self.unfinished.insert(letter.path.clone());
    }

    /// Gives unsettled notes another look and, with `all`, the letters that were left too.
    pub fn reconsider(&mut self, all: bool) {
        self.look_again = None;
        if all {
            self.left.clear();
        }
    }

    fn has_settled(&mut self, letter: &Pending) -> bool {
        let to_go = NOTE_SETTLES.saturating_sub(clock::age_of(letter.modified));
        if Form::of(&letter.path) == Form::Json || to_go.is_zero() {
            return true;
        }
        let now = clock::instant();
        if now < *self.waiting_since.get_or_insert(now) + PATIENCE {
            self.look_again = self.look_again.max(Some(now + to_go));
        }
        false
    }
}
