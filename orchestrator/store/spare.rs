//! A spare of each log, so that nothing can put a log back in time.
//!
//! Git, editors and copying tools replace a file, overwrite it or delete it. What the log held then
//! lives on in `state/cache/`, which git ignores. Without that, a `git stash` would make a run take
//! its steps again, and the ledger forget what was spent.
//!
//! A spare is a copy while its log is in use, and then a hard link, which takes no space. A line
//! goes to the log first, so a spare that is longer shows that the log has lost something.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use chrono::DateTime;
use serde::de::IgnoredAny;

use super::disk::{self, folder_of};
use super::files;
use super::listing::{list, walk};
use crate::clock;

const STATE: &str = "state";
const SPARES: &str = "cache/spares";
/// A log that gets no line for this long is no longer in use. If it then goes and stays away for as
/// long, that was meant.
const IN_USE_FOR: Duration = Duration::from_hours(7 * 24);

/// The file to read a log from: its spare, if the log has gone or has lost lines at its end.
pub fn fullest(log: &Utf8Path) -> Utf8PathBuf {
    ahead_of(log).unwrap_or_else(|| log.to_owned())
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

/// Gives a log the lines that it has lost, and returns whether there were any.
pub fn restore(log: &Utf8Path) -> Result<bool> {
    let Some(spare) = ahead_of(log) else {
        return Ok(false);
    };
    let content = fs::read(&spare).with_context(|| format!("can't read {spare}"))?;
    files::replace(log, content)?;
    Ok(true)
}

/// Restores each log that is in use or has been cut short, and returns those that needed it.
pub fn restore_logs(state: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
    let mut restored = Vec::new();
    for (log, spare) in logs_with_spares(state) {
        let was_deleted = !log.exists() && !is_in_use(&spare);
        if !was_deleted && restore(&log)? {
            restored.push(log);
        }
    }
    Ok(restored)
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
            // Losing its other name is a change of the file's.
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

/// The spare of a log that has lost lines at its end, or has gone. Lines that the owner was told to
/// delete must stay deleted, so all of the lost ones have to be sound.
fn ahead_of(log: &Utf8Path) -> Option<Utf8PathBuf> {
    let spare = spare_of(log)?;
    // The spare is measured first, so that a line that is being added can't make it seem longer.
    let length = spare.metadata().ok()?.len();
    let left = match log.metadata() {
        Ok(file) if file.len() >= length => return None,
        Ok(_) => fs::read(log).ok()?,
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        Err(_) => return None,
    };
    let kept = fs::read(&spare)
        .ok()
        .filter(|kept| kept.starts_with(&left))?;
    let last_line_end = left.iter().rposition(|byte| *byte == b'\n');
    let lost: Vec<_> = kept[last_line_end.map_or(0, |end| end + 1)..]
        .split_inclusive(|byte| *byte == b'\n')
        .filter(|line| line.ends_with(b"\n"))
        .collect();
    let is_sound = |line: &&[u8]| serde_json::from_slice::<IgnoredAny>(line).is_ok();
    (!lost.is_empty() && lost.iter().all(is_sound)).then_some(spare)
}

fn is_in_use(spare: &Utf8Path) -> bool {
    let written = spare.metadata().and_then(|file| file.modified());
    written.is_ok_and(|written| clock::age_of(written) < IN_USE_FOR)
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
