//! What is in a folder, and whether a file has changed. Dot files are never listed.

use std::fs::{DirEntry, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use walkdir::WalkDir;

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
    let mut paths: Vec<_> = entries(folder)?
        .iter()
        .filter_map(|entry| entry.path().try_into().ok())
        .collect();
    paths.sort();
    Ok(paths)
}

/// Like [`list`], in no order, and with the names that are not UTF-8.
pub fn entries(folder: &Utf8Path) -> Result<Vec<DirEntry>> {
    let listing = match std::fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        listing => listing.and_then(Iterator::collect),
    };
    let mut entries: Vec<DirEntry> = listing.with_context(|| format!("can't list {folder}"))?;
    entries.retain(|entry| !is_hidden(&entry.file_name()));
    Ok(entries)
}

/// The files at any depth below a folder, in order, and why any folder can't be listed. Links are
/// followed, but each folder is entered only once.
pub fn walk(root: &Utf8Path) -> (Vec<Utf8PathBuf>, Vec<String>) {
    let mut visited = std::collections::HashSet::new();
    let is_wanted = |entry: &walkdir::DirEntry| {
        let name = entry.file_name();
        if entry.depth() > 0 && (is_hidden(name) || name == "node_modules") {
            return false;
        }
        !entry.file_type().is_dir()
            || visited.insert(
                entry
                    .metadata()
                    .ok()
                    .map(|folder| (folder.dev(), folder.ino())),
            )
    };
    let mut files = Vec::new();
    let mut problems = Vec::new();
    for entry in WalkDir::new(root)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_wanted)
    {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) => files.push(entry.into_path()),
            Err(error) => match (error.path(), error.io_error()) {
                (Some(path), _) if error.depth() > 0 && path.file_name().is_some_and(is_hidden) => {
                }
                // Whoever reads a broken link says what is wrong with it.
                (Some(path), Some(_))
                    if error.depth() > 0 && path.is_symlink() && !path.exists() =>
                {
                    files.push(path.to_owned())
                }
                (Some(path), Some(cause)) if cause.kind() != ErrorKind::NotFound => {
                    problems.push(format!("can't list {}: {cause}", path.display()));
                }
                // A link that leads in a circle, or a folder that is missing, holds nothing new.
                _ => {}
            },
        }
    }
    (
        files
            .into_iter()
            .filter_map(|path| path.try_into().ok())
            .collect(),
        problems,
    )
}

fn is_hidden(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}
