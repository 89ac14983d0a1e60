//! What is in a folder, and whether a file has changed. Dot files are never listed, and a
//! [`Leftover`] only for those who ask.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, DirEntry, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use walkdir::WalkDir;

use super::Leftover;
use crate::id::Id;

/// A file's inode, length and time of change. It differs after any change to the file.
pub type Stamp = (u64, u64, i64, i64);

pub fn stamp(path: &Utf8Path) -> Option<Stamp> {
    path.metadata().ok().as_ref().map(stamp_of)
}

pub fn stamp_of(file: &Metadata) -> Stamp {
    (file.ino(), file.len(), file.ctime(), file.ctime_nsec())
}

/// A folder's entries in order. A missing folder is empty, and an unreadable one is an error.
pub fn list(folder: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
    let mut paths = list_with_leftovers(folder)?;
    paths.retain(|path| Leftover::named(path.file_name().unwrap_or_default()).is_none());
    Ok(paths)
}

/// Like [`list`], for showing, copying or granting a folder as it is.
pub fn list_with_leftovers(folder: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
    let mut paths: Vec<_> = entries(folder)?
        .iter()
        .filter_map(|entry| entry.path().try_into().ok())
        .collect();
    paths.sort();
    Ok(paths)
}

/// Like [`list_with_leftovers`], in no order, and with the names that are not UTF-8.
pub fn entries(folder: &Utf8Path) -> Result<Vec<DirEntry>> {
    let mut entries = Vec::new();
    for_each_entry_in(folder, |entry| entries.push(entry))?;
    Ok(entries)
}

/// Like [`entries`], for the names in a folder that is too large to hold in memory.
pub fn for_each_name_in(folder: &Utf8Path, mut take: impl FnMut(&OsStr)) -> Result<()> {
    for_each_entry_in(folder, |entry| take(&entry.file_name()))
}

/// Goes through the ids that name a folder's files, of which there may be years' worth.
pub fn for_each_id_in(folder: &Utf8Path, mut take: impl FnMut(Id)) -> Result<()> {
    for_each_name_in(folder, |name| {
        let stem = Path::new(name).file_stem().and_then(OsStr::to_str);
        if let Some(Ok(id)) = stem.map(str::parse) {
            take(id);
        }
    })
}

fn for_each_entry_in(folder: &Utf8Path, mut take: impl FnMut(DirEntry)) -> Result<()> {
    let unlistable = || format!("can't list {folder}");
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        listed => listed.with_context(unlistable)?,
    };
    for entry in entries {
        let entry = entry.with_context(unlistable)?;
        if !is_hidden(&entry.file_name()) {
            take(entry);
        }
    }
    Ok(())
}

/// The files at any depth below a folder, in order, and why any folder can't be listed. Links are
/// followed, but each folder is entered only once.
pub fn walk(root: &Utf8Path) -> (Vec<Utf8PathBuf>, Vec<String>) {
    let mut visited = HashSet::new();
    let is_wanted = |entry: &walkdir::DirEntry| {
        if entry.depth() > 0 && is_passed_over(entry.file_name()) {
            return false;
        }
        if !entry.file_type().is_dir() {
            return true;
        }
        let folder = entry.metadata().ok();
        visited.insert(folder.map(|folder| (folder.dev(), folder.ino())))
    };
    let walk = WalkDir::new(root).follow_links(true).sort_by_file_name();
    let mut files = Vec::new();
    let mut problems = Vec::new();
    for entry in walk.into_iter().filter_entry(is_wanted) {
        let error = match entry {
            Ok(entry) => {
                if !entry.file_type().is_dir() {
                    files.push(entry.into_path());
                }
                continue;
            }
            Err(error) => error,
        };
        // A link that leads in a circle has no I/O error, and holds nothing new.
        let (Some(path), Some(cause)) = (error.path(), error.io_error()) else {
            continue;
        };
        let is_below_root = error.depth() > 0;
        if is_below_root && path.file_name().is_some_and(is_passed_over) {
            continue;
        }
        if is_below_root && path.is_symlink() && !path.exists() {
            // Whoever reads a broken link says what is wrong with it.
            files.push(path.to_owned());
        } else if cause.kind() != ErrorKind::NotFound {
            problems.push(format!("can't list {}: {cause}", path.display()));
        }
    }
    let files = files.into_iter().filter_map(|path| path.try_into().ok());
    (files.collect(), problems)
}

fn is_passed_over(name: &OsStr) -> bool {
    let is_leftover = Leftover::named(&name.to_string_lossy()).is_some();
    is_leftover || is_hidden(name) || name == "node_modules"
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}
