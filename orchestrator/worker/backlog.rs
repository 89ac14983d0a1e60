//! One agent's open work, in the order in which its lanes take it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;

use super::item::{Item, Lane, Rank, Source, State};
use crate::clock;
use crate::id::Id;
use crate::journal::Wait;
use crate::mailbox::{Inbox, Pending};
use crate::problem::explain;
use crate::team::Team;

/// A busy inbox is listed again, to find urgent letters, after this many times the duration of its
/// last listing. So listing takes a fixed share of the time, however long the inbox is.
const WORK_PER_LISTING: u32 = 100;

pub struct Backlog {
    pub inbox: Inbox,
    items: HashMap<PathBuf, Item>,
    /// The items that are ready, for each lane.
    ready: [BTreeSet<(Rank, PathBuf)>; Lane::ALL.len()],
    /// Why the inbox can't be listed.
    pub problem: Option<Wait>,
    pub may_have_unsettled_notes: bool,
    listing_lasts_until: Instant,
}

impl Backlog {
    pub fn new(inbox: Inbox) -> Self {
        Self {
            inbox,
            items: HashMap::new(),
            ready: Default::default(),
            problem: None,
            may_have_unsettled_notes: false,
            listing_lasts_until: clock::instant(),
        }
    }

    pub fn items(&self) -> impl Iterator<Item = &Item> {
        self.items.values()
    }

    /// The items that a lane could take, the first to go first.
    pub fn ready(&self, lane: Lane) -> impl Iterator<Item = &Item> {
        self.ready[lane as usize]
            .iter()
            .filter_map(|(_, path)| self.items.get(path))
    }

    /// The item that came from this very file, unless the file has been replaced.
    pub fn get(&self, source: &Source) -> Option<&Item> {
        self.items
            .get(source.path())
            .filter(|item| item.source == *source)
    }

    pub fn insert(&mut self, item: Item) {
        self.may_have_unsettled_notes |= item.state == State::Settling;
        let path = item.source.path().to_owned();
        self.remove(&path);
        if item.state == State::Ready {
            self.ready[item.lane as usize].insert((item.rank, path.clone()));
        }
        self.items.insert(path, item);
    }

    pub fn forget(&mut self, source: &Source) {
        if self.get(source).is_some() {
            self.remove(source.path());
        }
    }

    fn remove(&mut self, path: &Path) {
        if let Some((path, item)) = self.items.remove_entry(path) {
            self.ready[item.lane as usize].remove(&(item.rank, path));
        }
    }

    /// Changes the item that came from this very file, unless the file has been replaced.
    pub fn change(&mut self, source: &Source, change: impl FnOnce(&mut Item)) {
        if let Some(item) = self
            .items
            .get_mut(source.path())
            .filter(|item| item.source == *source)
        {
            change_in_order(&mut self.ready, item, change);
        }
    }

    pub fn change_each(&mut self, mut change: impl FnMut(&mut Item)) {
        for item in self.items.values_mut() {
            change_in_order(&mut self.ready, item, &mut change);
        }
    }

    /// Looks at one name in the inbox, which costs the same however long the inbox is.
    pub fn look_at(&mut self, team: &Team, name: &OsStr) {
        match self.inbox.pending_named(name) {
            Some(file) => self.take_in(team, file),
            None => {
                self.remove(&self.inbox.folder.as_std_path().join(name));
            }
        }
    }

    /// Brings the pending letters up to date. Only those that are new or changed are read.
    pub fn list_inbox(&mut self, team: &Team) {
        let began = clock::instant();
        self.inbox = Inbox::of(&team.home, &self.inbox.name);
        let listing = self.inbox.pending();
        self.problem = None;
        self.may_have_unsettled_notes = false;
        let files = self.unless_broken(listing);
        self.listing_lasts_until = began + began.elapsed() * WORK_PER_LISTING;
        let listed: HashSet<_> = files.iter().map(|file| file.path.as_path()).collect();
        self.remove_if(|item| !item.is_claimed() && !listed.contains(item.source.path()));
        for file in files {
            self.take_in(team, file);
        }
    }

    pub fn is_listing_old(&self) -> bool {
        clock::instant() > self.listing_lasts_until
    }

    /// Brings the claimed letters up to date, apart from those of active runs. `is_active` must be
    /// asked after the listing, since a task names its run before it claims the letter.
    pub fn list_claims(&mut self, team: &Team, is_active: impl Fn(Id) -> bool) {
        let listing = self.inbox.active();
        let claims = self.unless_broken(listing);
        let listed: HashSet<_> = claims
            .iter()
            .map(|claim| claim.path.as_std_path())
            .collect();
        self.remove_if(|item| item.is_claimed() && !listed.contains(item.source.path()));
        for claim in claims {
            // The owner may have deleted a known run's journal, to start it afresh.
            let is_known = self.items.contains_key(claim.path.as_std_path())
                && team.home.journal(claim.id).exists();
            if !is_known && !is_active(claim.id) {
                let mut item = Item::of_claim(team, &self.inbox, claim);
                item.notice_cancel(team);
                self.insert(item);
            }
        }
    }

    fn take_in(&mut self, team: &Team, file: Pending) {
        let known = self.items.get(&file.path);
        let settling = known
            .filter(|known| known.state == State::Settling)
            .map(|known| (known.seen, known.since));
        let is_unchanged = known
            .is_some_and(|known| matches!(&known.source, Source::Pending(old) if *old == file));
        if is_unchanged && settling.is_none() {
            return;
        }
        let mut item = Item::of_pending(team, &self.inbox, file);
        if let Some((seen, since)) = settling {
            // A tick waits only so long for a note that keeps changing.
            item.seen = seen;
            item.since = since;
        }
        item.notice_cancel(team);
        self.insert(item);
    }

    fn remove_if(&mut self, has_gone: impl Fn(&Item) -> bool) {
        let gone: Vec<_> = self
            .items()
            .filter(|item| has_gone(item))
            .map(|item| item.source.path().to_owned())
            .collect();
        for path in gone {
            self.remove(&path);
        }
    }

    fn unless_broken<T>(&mut self, listing: Result<Vec<T>>) -> Vec<T> {
        listing.unwrap_or_else(|error| {
            self.problem.get_or_insert(Wait::Repair(explain(&error)));
            Vec::new()
        })
    }
}

/// Changes an item, and keeps the lanes' lists of ready items in step with it.
fn change_in_order(
    ready: &mut [BTreeSet<(Rank, PathBuf)>],
    item: &mut Item,
    change: impl FnOnce(&mut Item),
) {
    let place = |item: &Item| (item.state == State::Ready).then_some(item.lane);
    let before = place(item);
    change(item);
    let after = place(item);
    if before == after {
        return;
    }
    item.since = clock::instant();
    let key = (item.rank, item.source.path().to_owned());
    if let Some(lane) = before {
        ready[lane as usize].remove(&key);
    }
    if let Some(lane) = after {
        ready[lane as usize].insert(key);
    }
}
