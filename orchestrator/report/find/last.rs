//! The owner's latest request, wherever it has got to.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use chrono::TimeDelta;

use crate::clock::{self, Time};
use crate::home::Home;
use crate::id::Id;
use crate::journal::{History, Origin};
use crate::mailbox::{Abroad, Inbox, Kind, Letter};
use crate::memory::conversation;
use crate::name::Name;
use crate::problem::Misuse;
use crate::store::for_each_id_in;

/// An id that derives from content has a random time, which is nearly always further off than this.
const FAR_FUTURE: TimeDelta = TimeDelta::days(20 * 365);

/// The latest request that has been seen so far.
struct Search<'a> {
    home: &'a Home,
    latest: Option<(Time, Request)>,
}

enum Request {
    Known(Id),
    /// A dropped file, which gets its id when it is taken.
    Unnamed(PathBuf),
}

/// Letters are looked for in the order in which they move, so one that moves meanwhile is found.
pub(super) fn request(home: &Home) -> Result<Id> {
    let mut search = Search { home, latest: None };
    for inbox in Inbox::all(home)? {
        // What lies in the owner's own inboxes is on its way to them.
        if !search.is_owner(&inbox.name) {
            search.look_in(&inbox)?;
        }
    }
    search.look_abroad()?;
    search.look_at_journals()?;
    match search.latest {
        Some((_, Request::Known(id))) => Ok(id),
        Some((_, Request::Unnamed(path))) => bail!(not_taken_yet(&path)),
        None => bail!(Misuse(
            "there is no `last`, since no request of yours is on record".into()
        )),
    }
}

pub(super) fn not_taken_yet(path: &Path) -> Misuse {
    Misuse(format!(
        "{} has not been taken yet, and has no id. To withdraw it, delete it",
        path.display()
    ))
}

impl Search<'_> {
    fn look_in(&mut self, inbox: &Inbox) -> Result<()> {
        for file in inbox.pending()? {
            if let Ok(letter) = inbox.read(&file.path) {
                let request = match letter.identities().next() {
                    Some(id) => Request::Known(id),
                    None => Request::Unnamed(file.path),
                };
                self.consider(&letter, file.modified.into(), request);
            }
        }
        for claim in inbox.active()? {
            if let Ok(letter) = inbox.read(claim.path.as_std_path())
                && let Some(written) = modified(claim.path.as_std_path())
            {
                let id = letter.stamp().unwrap_or(claim.id);
                self.consider(&letter, written, Request::Known(id));
            }
        }
        Ok(())
    }

    fn look_abroad(&mut self) -> Result<()> {
        for id in Abroad::recent(self.home)? {
            if let Ok(Some(abroad)) = Abroad::read(self.home, id) {
                // The id of a dropped file has its time only to the second.
                let made = id.time().max(abroad.request.created_at.unwrap_or_default());
                self.consider(&abroad.request, made, Request::Known(id));
            }
        }
        Ok(())
    }

    /// A journal is written after its request was made. So only those that have changed since the
    /// latest request are read, however many there are.
    fn look_at_journals(&mut self) -> Result<()> {
        let mut journals = Vec::new();
        for_each_id_in(&self.home.journals(), |id| {
            if let Some(changed) = modified(self.home.journal(id).as_std_path()) {
                journals.push((latest_start(id, changed), id));
            }
        })?;
        journals.sort_unstable_by_key(|journal| Reverse(*journal));
        for (started_by, id) in journals {
            // A file's time comes from a coarser clock than a letter's.
            let started_by = started_by + TimeDelta::seconds(1);
            if matches!(self.latest, Some((latest, _)) if latest > started_by) {
                break;
            }
            if let Ok(Some(History { state, .. })) = History::read(self.home, id)
                && let Origin::Letter { file, letter } = &state.start.origin
            {
                let written = self.written_at(&state.start.agent, id, file);
                let written = written.unwrap_or(state.started_at);
                self.consider(letter, written, Request::Known(id));
            }
        }
        Ok(())
    }

    /// When the file of a letter that has been taken was written. Moving it does not change that.
    fn written_at(&self, agent: &Name, id: Id, name: &str) -> Option<Time> {
        let inbox = Inbox::of(self.home, agent);
        let claim = inbox.claimed(id, name);
        let mut places = vec![claim.path.clone(), inbox.set_aside_path(&claim)];
        for month in inbox.months().ok()?.iter().rev() {
            places.push(month.join(claim.path.file_name()?));
        }
        places.iter().find_map(|path| modified(path.as_std_path()))
    }

    /// `written` is its file's time, which counts unless the runtime has dated the letter.
    fn consider(&mut self, letter: &Letter, written: Time, request: Request) {
        if letter.kind != Kind::Request
            || !self.is_owner(&letter.from)
            || conversation::asks_to_restart(letter)
        {
            return;
        }
        let made = letter.stamp().and(letter.created_at).unwrap_or(written);
        if self
            .latest
            .as_ref()
            .is_none_or(|(latest, _)| made >= *latest)
        {
            self.latest = Some((made, request));
        }
    }

    /// A chat channel speaks for the owner, and each that has been served has a file of marks.
    fn is_owner(&self, name: &Name) -> bool {
        name.is_owner() || self.home.chat_marks(name).exists()
    }
}

/// A time by which a run had begun. Its id counts too, since `--now` sets the clock but not the
/// times of files.
fn latest_start(run: Id, journal_changed: Time) -> Time {
    if run.time() < clock::now() + FAR_FUTURE {
        run.time().max(journal_changed)
    } else {
        journal_changed
    }
}

fn modified(path: &Path) -> Option<Time> {
    Some(path.metadata().ok()?.modified().ok()?.into())
}
