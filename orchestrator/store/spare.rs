//! A spare of each log, so that nothing can put a log back in time.
//!
//! Git, editors and copying tools replace a file, overwrite it or delete it. What the log held then
//! lives on in `state/cache/`, which git ignores. Without that, a `git stash` would make a run take
//! its steps again, and the ledger forget what was spent.
//!
//! A spare is a copy while its log is in use, and then a hard link, which takes no space. A line
//! goes to the log first, so a spare with more lines shows that the log has lost something.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use chrono::DateTime;

use super::disk::{self, folder_of};
use super::listing::{list, walk};
use super::{files, lost_lines};
use crate::clock;

const STATE: &str = "state";
const SPARES: &str = "cache/spares";
/// This file among the spares shows that each log has been given one.
const COMPLETE: &str = ".complete";
/// A log that gets no line for this long is no longer in use. If it then goes and stays away for as
/// long, that was meant.
const IN_USE_FOR: Duration = Duration::from_hours(7 * 24);

/// The file to read a log from: its spare, if the log has gone or has lost lines at its end.
pub fn fullest(log: &Utf8Path) -> Utf8PathBuf {
    completed(log)
        .and_then(|_| spare_of(log))
        .unwrap_or_else(|| log.to_owned())
}

/// The files of a folder of logs, with those that only a spare is left of.
pub fn list_logs(folder: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
    let mut logs = list(folder)?;
    if let Some(spares) = spare_of(folder) {
        let spares = list(&spares)?;
        let names = spares.iter().filter_map(|spare| spare.file_name());
        logs.extend(names.map(|name| folder.join(name)));
    }
    logs.sort();
    logs.dedup();
    Ok(logs)
}

/// Gives a log the lines that it has lost, if any.
pub fn restore(log: &Utf8Path) -> Result<()> {
    completed(log).map_or(Ok(()), |content| files::replace(log, content))
}

/// Restores each log that is in use or has been cut short.
pub fn restore_logs(state: &Utf8Path) -> Result<()> {
    for (log, spare) in logs_with_spares(state) {
        if log.exists() || is_in_use(&spare) {
            restore(&log)?;
        }
    }
    Ok(())
}

/// Whether the cache is still there since [`make_missing_spares`].
pub fn has_spares(state: &Utf8Path) -> bool {
    state.join(SPARES).join(COMPLETE).exists()
}

/// Gives a spare to each log that has had no line since the cache was made. It is a hard link, so
/// that it can't fall behind a line that is being added.
pub fn make_missing_spares(state: &Utf8Path, logs: Vec<Utf8PathBuf>) {
    for log in logs {
        if let Some(spare) = spare_of(&log).filter(|spare| !spare.exists() && log.exists()) {
            // A file system without hard links goes without.
            let _ =
                fs::create_dir_all(folder_of(&spare)).and_then(|()| fs::hard_link(&log, &spare));
        }
    }
    let spares = state.join(SPARES);
    let _ = fs::create_dir_all(&spares).and_then(|()| fs::write(spares.join(COMPLETE), ""));
}

/// The logs that were written lately, or whose spares were kept as copies since they may go on.
pub fn live_logs(state: &Utf8Path) -> impl Iterator<Item = Utf8PathBuf> {
    let is_copy = |spare: &Utf8Path| spare.metadata().is_ok_and(|file| file.nlink() == 1);
    logs_with_spares(state)
        .filter(move |(log, spare)| log.exists() && (is_copy(spare) || is_in_use(spare)))
        .map(|(log, _)| log)
}

/// Adds to the spare the line that its log has just got. `before` is how the log was without it.
/// None of this is made durable or can fail, since a spare is only a cache.
pub fn follow(log: &Utf8Path, before: &Metadata, line: &[u8]) {
    let Some(spare) = spare_of(log) else { return };
    let append = || -> io::Result<bool> {
        let mut file = File::options().append(true).open(&spare)?;
        let kept = file.metadata()?;
        let is_a_true_copy = kept.ino() != before.ino()
            && kept.len() == before.len()
            && kept.modified()? >= before.modified()?;
        if is_a_true_copy {
            file.write_all(line)?;
        }
        Ok(is_a_true_copy)
    };
    if !append().unwrap_or(false) {
        // It may be a hard link, which a copy would write through.
        let _ = fs::remove_file(&spare);
        let _ = fs::copy(log, &spare).or_else(|_| {
            fs::create_dir_all(folder_of(&spare))?;
            fs::copy(log, &spare)
        });
    }
}

/// Removes a file if it is there, without syncing. A log's spare goes with it.
pub fn remove(path: &Utf8Path) -> Result<()> {
    forget(path)?;
    disk::remove(path)
}

/// Removes a log's spare. It gets a new one with its next line.
pub fn forget(log: &Utf8Path) -> Result<()> {
    spare_of(log).map_or(Ok(()), |spare| disk::remove(&spare))
}

/// Frees the space that the spares of idle logs take, apart from those that `may_go_on`. Call
/// [`restore_logs`] first.
pub fn shrink_old_spares(state: &Utf8Path, may_go_on: impl Fn(&Utf8Path) -> bool) -> Result<()> {
    for (log, spare) in logs_with_spares(state) {
        let Ok(file) = spare.metadata() else { continue };
        if file.nlink() > 1 || is_in_use(&spare) {
            continue;
        }
        if !log.exists() {
            // If the spare was a hard link, its change time is when the log was deleted.
            let changed = DateTime::from_timestamp(file.ctime(), 0).unwrap_or_default();
            if clock::age_of(changed.into()) > IN_USE_FOR {
                disk::remove(&spare)?;
            }
        } else if !may_go_on(&log) {
            disk::remove(&spare)?;
            // A file system without hard links goes without.
            let _ = fs::hard_link(&log, &spare);
        }
    }
    Ok(())
}

/// What a log should hold, if it has lost lines at its end or has gone.
fn completed(log: &Utf8Path) -> Option<Vec<u8>> {
    let spare = spare_of(log)?;
    let length = spare.metadata().ok()?.len();
    if log.metadata().is_ok_and(|file| file.len() == length) {
        return None;
    }
    // The spare is read first, so that a line that is being added can't make it seem ahead.
    let kept = fs::read(&spare).ok()?;
    let left = match fs::read(log) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        left => left.ok()?,
    };
    lost_lines::put_back(&left, &kept)
}

fn is_in_use(spare: &Utf8Path) -> bool {
    clock::age_of_file(spare).is_some_and(|age| age < IN_USE_FOR)
}

fn logs_with_spares(state: &Utf8Path) -> impl Iterator<Item = (Utf8PathBuf, Utf8PathBuf)> {
    let folder = state.join(SPARES);
    let (spares, _) = walk(&folder);
    spares.into_iter().filter_map(move |spare| {
        let log = state.join(spare.strip_prefix(&folder).ok()?);
        Some((log, spare))
    })
}

fn spare_of(log: &Utf8Path) -> Option<Utf8PathBuf> {
    let state = log
        .ancestors()
        .find(|folder| folder.file_name() == Some(STATE))?;
    Some(state.join(SPARES).join(log.strip_prefix(state).ok()?))
}
