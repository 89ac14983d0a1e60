//! Deleting what `[retention]` no longer keeps.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use chrono::TimeDelta;

use super::attachments;
use crate::clock::{self, Time};
use crate::home::Home;
use crate::id::Id;
use crate::journal::History;
use crate::mailbox::{Inbox, Reminder};
use crate::report::find;
use crate::team::Team;
use crate::{schedule, store};

pub fn delete_expired(team: &Team, last_tidied: Option<Time>) -> Result<()> {
    let home = &team.home;
    let retention = team.settings.retention;
    if let Some(before) = cutoff(last_tidied, retention.journals) {
        delete_journals(home, before)?;
        for day in store::list(&home.catalogue_of_threads())? {
            store::remove(&day)?;
        }
        delete_bridge_records(home, before)?;
        schedule::trim_logs(home, before)?;
    }
    if let Some(before) = cutoff(last_tidied, retention.archive) {
        delete_archived_letters(home, before)?;
    }
    let spans = retention.journals.into_iter().chain(retention.archive);
    if let Some(before) = cutoff(last_tidied, spans.min()) {
        attachments::delete_unused_blobs(home, before)?;
    }
    if let Some(before) = cutoff(last_tidied, retention.archive) {
        attachments::delete_old_copies(team, before)?;
    }
    Ok(())
}

/// Returns the time before which files may go. It is counted from the last housekeeping, so that a
/// clock that jumps ahead once deletes nothing.
fn cutoff(last_tidied: Option<Time>, retention: Option<Duration>) -> Option<Time> {
    let retention = TimeDelta::from_std(retention?).ok()?;
    last_tidied?.min(clock::now()).checked_sub_signed(retention)
}

/// However old, a journal stays while its thread is open, or if it can't be read.
fn delete_journals(home: &Home, before: Time) -> Result<()> {
    let open = open_threads(home)?;
    for path in old_files(&home.journals(), before)? {
        if let Some(run) = id_of(&path)
            && let Ok(Some(history)) = History::read(home, run)
            && !open.contains(&history.state.start.thread)
        {
            store::remove(&path)?;
        }
    }
    for path in old_files(&home.threads(), before)? {
        if let Some(thread) = id_of(&path)
            && !open.contains(&thread)
            && !home.journal(thread).exists()
        {
            store::remove(&path)?;
        }
    }
    Ok(())
}

/// The threads that have a letter that is pending, claimed, failed or kept for later.
fn open_threads(home: &Home) -> Result<HashSet<Id>> {
    let mut open: HashSet<_> = Reminder::all(home)?
        .iter()
        .filter_map(Reminder::thread)
        .collect();
    for inbox in Inbox::all(home)? {
        if !inbox.name.is_owner() {
            for file in inbox.pending()? {
                if let Ok(letter) = inbox.read(&file.path)
                    && let Some(thread) = letter.thread
                {
                    open.insert(thread);
                }
            }
        }
        for letter in inbox.active()?.iter().chain(&inbox.failed()?) {
            open.insert(find::thread_of(home, letter));
        }
    }
    Ok(open)
}

fn delete_bridge_records(home: &Home, before: Time) -> Result<()> {
    for folder in [
        home.receipts(),
        home.requests_abroad(),
        home.settled_parcels(),
    ] {
        for record in old_files(&folder, before)? {
            store::remove(&record)?;
        }
    }
    Ok(())
}

fn delete_archived_letters(home: &Home, before: Time) -> Result<()> {
    // This month's folder stays even if it is empty, since it may be about to get a letter.
    let folders_before = before.min(clock::now() - TimeDelta::days(32));
    for inbox in Inbox::all(home)? {
        for month in inbox.months()? {
            for letter in old_files(&month, before)? {
                store::remove(&letter)?;
            }
            if is_old(&month, folders_before) {
                store::remove_empty_folder(&month);
            }
        }
    }
    Ok(())
}

/// The id that a journal or a thread's log is named after.
pub(super) fn id_of(path: &Utf8Path) -> Option<Id> {
    path.file_stem()?.parse().ok()
}

pub(super) fn old_files(folder: &Utf8Path, before: Time) -> Result<Vec<Utf8PathBuf>> {
    Ok(store::list(folder)?
        .into_iter()
        .filter(|path| !path.is_dir() && is_old(path, before))
        .collect())
}

/// A file's age goes by its last change of any kind, which for an archived letter is its move
/// there.
fn is_old(path: &Utf8Path, before: Time) -> bool {
    path.symlink_metadata()
        .is_ok_and(|file| file.ctime().max(file.mtime()) < before.timestamp())
}
