//! A second name for each log, so that nothing can put a log back in time.
//!
//! Git, editors and copying tools replace a file with another, or delete it. What the log held then
//! lives on under its spare name, a hard link in `state/cache/`, which git ignores. Without it, a
//! `git stash` would make a run take its steps again, and the ledger forget what was spent.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use chrono::DateTime;

use super::disk::{self, folder_of, is_named};
use super::listing::walk;
use crate::clock;

const STATE: &str = "state";
const SPARES: &str = "cache/spares";
/// A log that has been missing or replaced for this long was meant to be.
const KEPT_FOR: Duration = Duration::from_hours(7 * 24);

/// The spare of a log that has lost lines at its end, or has gone. Lines that the owner was told to
/// delete must stay deleted, so all of the lost ones have to be sound.
pub fn ahead_of(log: &Utf8Path, is_sound: impl Fn(&[u8]) -> bool) -> Option<Utf8PathBuf> {
    let spare = spare_of(log)?;
    if spare.metadata().ok()?.nlink() > 1 && is_named(&File::open(&spare).ok()?, log) {
        return None;
    }
    let kept = fs::read(&spare).ok()?;
    let left = if log.exists() {
        fs::read(log).ok()?
    } else {
        Vec::new()
    };
    let is_whole = left.is_empty() || left.ends_with(b"\n");
    let lost = kept.strip_prefix(left.as_slice()).filter(|_| is_whole)?;
    let lines: Vec<_> = lost
        .split_inclusive(|byte| *byte == b'\n')
        .filter(|line| line.ends_with(b"\n"))
        .collect();
    (!lines.is_empty() && lines.into_iter().all(is_sound)).then_some(spare)
}

/// Gives an open log its spare name. A file system without hard links goes without.
pub fn keep(file: &File, log: &Utf8Path) {
    let Some(spare) = spare_of(log).filter(|spare| !is_named(file, spare)) else {
        return;
    };
    // These steps are not made durable, since a spare is only a cache.
    let _ = fs::remove_file(&spare);
    if fs::hard_link(log, &spare).is_err() && log.exists() {
        let _ = fs::create_dir_all(folder_of(&spare)).and_then(|()| fs::hard_link(log, &spare));
    }
}

/// Removes a file if it is there, without syncing. A log's spare goes with it.
pub fn remove(path: &Utf8Path) -> Result<()> {
    if let Some(spare) = spare_of(path) {
        disk::remove(&spare)?;
    }
    disk::remove(path)
}

/// Frees the space of the logs that the owner deleted or replaced long ago.
pub fn forget_old_spares(state: &Utf8Path) -> Result<()> {
    let (spares, _) = walk(&state.join(SPARES));
    for spare in spares {
        // Losing its other name is a change of the file's.
        if let Ok(file) = spare.metadata()
            && file.nlink() == 1
            && let Some(changed) = DateTime::from_timestamp(file.ctime(), 0)
            && clock::age_of(changed.into()) > KEPT_FOR
        {
            disk::remove(&spare)?;
        }
    }
    Ok(())
}

fn spare_of(log: &Utf8Path) -> Option<Utf8PathBuf> {
    let state = log
        .ancestors()
        .find(|folder| folder.file_name() == Some(STATE))?;
    Some(state.join(SPARES).join(log.strip_prefix(state).ok()?))
}
