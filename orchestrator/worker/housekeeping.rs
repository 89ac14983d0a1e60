//! What is done once a day, such as summing up yesterday's ledger. Old journals and archived
//! letters go only if `[retention]` asks for it.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::{attachments, digest, recovery};
use crate::budget::{DaySummary, Today};
use crate::clock::{self, Time};
use crate::home::Home;
use crate::id::Id;
use crate::journal::History;
use crate::mailbox::{self, Inbox, Reminder};
use crate::report::find;
use crate::store::{self, Lock, V1};
use crate::team::Team;
use crate::{changes, schedule};

#[derive(Serialize, Deserialize)]
struct Tidied {
    v: V1,
    at: Time,
}

pub fn tidy(team: &Team) -> Result<()> {
    let home = &team.home;
    let zone = team.settings.timezone;
    if let Some(yesterday) = clock::today(zone).pred_opt() {
        DaySummary::prepare(home, yesterday);
    }
    digest::send_if_due(team)?;
    let retention = team.settings.retention;
    let last = store::load_if_sound::<Tidied>(&home.last_tidied())?.map(|last| last.at);
    let is_done = last.is_some_and(|last| clock::day_of(last, zone) == clock::today(zone));
    if is_done && store::has_spares(&home.state()) {
        return Ok(());
    }
    let Some(_lock) = Lock::attempt(&home.lock("housekeeping"))? else {
        return Ok(());
    };
    mailbox::keep_open_letters_out_of_git(home)?;
    tend_spares(team)?;
    Today::keep_up(home, zone)?;
    if let Some(before) = cutoff(last, retention.journals) {
        delete_journals(home, before)?;
        for day in store::list(&home.catalogue_of_threads())? {
            store::remove(&day)?;
        }
        delete_bridge_records(home, before)?;
        schedule::trim_logs(home, before)?;
    }
    if let Some(before) = cutoff(last, retention.archive) {
        delete_archived_letters(home, before)?;
    }
    let shortest = retention
        .journals
        .into_iter()
        .chain(retention.archive)
        .min();
    if let Some(before) = cutoff(last, shortest) {
        attachments::delete_unused_blobs(home, before)?;
    }
    if let Some(before) = cutoff(last, retention.archive) {
        attachments::delete_old_copies(team, before)?;
    }
    changes::tidy(team)?;

    let tidied = Tidied {
        v: V1,
        at: clock::now(),
    };
    store::replace(&home.last_tidied(), store::json(&tidied)?)
}

fn tend_spares(team: &Team) -> Result<()> {
    let home = &team.home;
    store::restore_logs(&home.state())?;
    store::make_missing_spares(&home.state(), home.logs()?);
    let run_of = |log: &Utf8Path| id_of(log).filter(|run| log == home.journal(*run));
    let mut unfinished = HashSet::new();
    for log in store::live_logs(&home.state()) {
        if let Some(run) = run_of(&log)
            && let Ok(Some(History { state, .. })) = History::read(home, run)
            && state.ending().is_none()
        {
            if team.resident(&state.start.agent).is_some() {
                recovery::claim_again(home, run)?;
            }
            unfinished.insert(log);
        }
    }
    store::shrink_old_spares(&home.state(), |log| unfinished.contains(log))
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

fn id_of(path: &Utf8Path) -> Option<Id> {
    path.file_stem()?.parse().ok()
}

pub(super) fn old_files(folder: &Utf8Path, before: Time) -> Result<Vec<Utf8PathBuf>> {
    Ok(store::list(folder)?
        .into_iter()
        .filter(|path| !path.is_dir() && is_old(path, before))
        .collect())
}

/// A file's age goes by its last change of any kind, which for an archived letter is its move there.
fn is_old(path: &Utf8Path, before: Time) -> bool {
    path.symlink_metadata()
        .is_ok_and(|file| file.ctime().max(file.mtime()) < before.timestamp())
}
