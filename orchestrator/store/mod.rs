//! Durable writes. Nothing else syncs or renames.
//!
//! The promises rest on what journalling file systems give: a rename is atomic, also across a power
//! cut, and syncing a folder makes durable both the folder and every rename into it.

mod appended;
mod disk;
mod exact;
#[cfg(debug_assertions)]
mod faults;
mod lock;
mod log;
mod staged;

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use appended::Appended;
pub use disk::{make_folder, remove, remove_empty_folder};
pub use exact::{make_folder as make_folder_exact, open as open_exact};
pub use lock::{Lock, Post};
pub use log::{Line, Log};
pub use staged::Staged;

use crate::id::Id;
use crate::problem::io_kind;
use crate::text;

/// The version that every stored format carries. Reading one from a later release is an error,
/// never a guess.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u64", into = "u64")]
pub struct V1;

impl TryFrom<u64> for V1 {
    type Error = String;

    fn try_from(version: u64) -> Result<Self, String> {
        match version {
            1 => Ok(Self),
            _ => Err(format!(
                "it is in format {version}, and this release reads format 1; upgrade orchestrator"
            )),
        }
    }
}

impl From<V1> for u64 {
    fn from(_: V1) -> Self {
        1
    }
}

/// Writes a whole file that must not exist yet. Returns false, and changes nothing, if it does.
pub fn create(path: &Utf8Path, content: impl AsRef<[u8]>) -> Result<bool> {
    if path.symlink_metadata().is_ok() {
        return Ok(false);
    }
    let draft = draft_beside(path, Id::fresh(), content.as_ref())?;
    match disk::rename_new(draft.as_std_path(), path) {
        Err(error) if io_kind(&error) == Some(ErrorKind::AlreadyExists) => {
            remove(&draft).map(|()| false)
        }
        renamed => renamed.and_then(|()| sync_name(path)).map(|()| true),
    }
}

/// Like [`create`], for a secret: at no moment can another user open the file.
pub fn create_private(path: &Utf8Path, content: &str) -> Result<()> {
    make_folder(folder_of(path))?;
    let draft = tempfile::Builder::new()
        .prefix(".")
        .suffix(".staged")
        .tempfile_in(folder_of(path))?;
    disk::write(draft.as_file(), path, content.as_bytes())?;
    disk::sync(draft.as_file(), path)?;
    disk::rename_new(draft.path(), path).and_then(|()| sync_name(path))
}

/// Writes a whole file. A reader sees the old content or the new, never a mixture.
pub fn replace(path: &Utf8Path, content: impl AsRef<[u8]>) -> Result<()> {
    let draft = draft_beside(path, Id::fresh(), content.as_ref())?;
    disk::rename_over(&draft, path)?;
    sync_name(path)
}

/// Like [`replace`], unless the file holds that already.
pub fn update(path: &Utf8Path, content: &str) -> Result<()> {
    if std::fs::read(path).is_ok_and(|held| held == content.as_bytes()) {
        Ok(())
    } else {
        replace(path, content)
    }
}

/// Copies files, each given by its path within `from`, into a new folder, which appears whole or
/// not at all.
pub fn copy_folder(from: &Utf8Path, files: &[Utf8PathBuf], to: &Utf8Path) -> Result<()> {
    make_folder(folder_of(to))?;
    let draft = tempfile::Builder::new()
        .prefix(".")
        .suffix(".staged")
        .tempdir_in(folder_of(to))?;
    let inner = Utf8PathBuf::try_from(draft.path().join("copy"))?;
    for file in files {
        let source = from.join(file);
        let copy = inner.join(file);
        create(
            &copy,
            std::fs::read(&source).with_context(|| format!("can't read {source}"))?,
        )?;
        if source.metadata()?.mode() & 0o100 != 0 {
            std::fs::set_permissions(&copy, std::fs::Permissions::from_mode(0o755))?;
        }
    }
    disk::rename_new(inner.as_std_path(), to).and_then(|()| sync_name(to))
}

/// Renames without replacing, and without syncing. Returns false if someone else moved the source
/// first.
pub fn shift(from: &Path, to: &Utf8Path) -> Result<bool> {
    make_folder(folder_of(to))?;
    match disk::rename_new(from, to) {
        Err(error)
            if io_kind(&error) == Some(ErrorKind::NotFound) && from.symlink_metadata().is_err() =>
        {
            Ok(false)
        }
        renamed => renamed.map(|()| true),
    }
}

/// Makes it durable that a file is, or is no longer, under this name.
pub fn sync_name(path: &Utf8Path) -> Result<()> {
    disk::sync_folder(folder_of(path))
}

/// A folder's entries in order, without dot files. A missing folder is empty; an unreadable one is
/// an error.
pub fn list(folder: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
    let mut paths: Vec<_> = entries(folder)?
        .iter()
        .filter_map(|entry| entry.path().try_into().ok())
        .collect();
    paths.sort();
    Ok(paths)
}

/// The files at any depth below a folder, in order, and why any folder can't be listed. Links are
/// followed, but not in a circle.
pub fn walk(root: &Utf8Path) -> (Vec<Utf8PathBuf>, Vec<String>) {
    let mut files = Vec::new();
    let mut problems = Vec::new();
    let mut folders = vec![root.to_owned()];
    let mut visited = BTreeSet::new();
    while let Some(folder) = folders.pop() {
        if folder.ends_with("node_modules") || !visited.insert(stamp(&folder)) {
            continue;
        }
        let mut inside = entries(&folder)
            .map_err(|error| problems.push(format!("{error:#}")))
            .unwrap_or_default();
        inside.sort_by_cached_key(std::fs::DirEntry::file_name);
        for entry in inside {
            let Ok(path) = Utf8PathBuf::try_from(entry.path()) else {
                continue;
            };
            // The listing gives the kind for free, except through a link.
            let is_folder = entry
                .file_type()
                .is_ok_and(|kind| kind.is_dir() || (kind.is_symlink() && path.is_dir()));
            if is_folder { &mut folders } else { &mut files }.push(path);
        }
    }
    files.sort();
    (files, problems)
}

/// Like [`list`], in no order, and with the names that are not UTF-8.
pub fn entries(folder: &Utf8Path) -> Result<Vec<std::fs::DirEntry>> {
    let mut entries: Vec<_> = match std::fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        listing => listing.and_then(Iterator::collect),
    }
    .with_context(|| format!("can't list {folder}"))?;
    entries.retain(|entry: &std::fs::DirEntry| {
        !entry.file_name().as_encoded_bytes().starts_with(b".")
    });
    Ok(entries)
}

/// Reads a JSON file that the runtime wrote, if it is there.
pub fn load<T: DeserializeOwned>(path: &Utf8Path) -> Result<Option<T>> {
    match std::fs::read(path) {
        Ok(bytes) => {
            serde_json::from_slice(&bytes).with_context(|| format!("{path} is damaged; delete it"))
        }
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => bail!(anyhow::Error::new(error).context(format!("can't read {path}"))),
    }
}

/// It differs after any change to a file.
pub type Stamp = (u64, u64, i64, i64);

pub fn stamp(path: &Utf8Path) -> Option<Stamp> {
    path.metadata().ok().as_ref().map(stamp_of)
}

pub fn stamp_of(file: &std::fs::Metadata) -> Stamp {
    (file.ino(), file.len(), file.ctime(), file.ctime_nsec())
}

pub fn json(value: &impl Serialize) -> Result<String> {
    let json = serde_json::to_string_pretty(value)? + "\n";
    // JSON lets some control codes stand, and these files get shown with `cat`.
    let escaped = |c: char| {
        if text::is_live(c) {
            format!("\\u{:04x}", u32::from(c))
        } else {
            c.to_string()
        }
    };
    Ok(if json.contains(text::is_live) {
        json.chars().map(escaped).collect()
    } else {
        json
    })
}

/// Writes and syncs a hidden file in the target's own folder, from where a rename can't cross file
/// systems.
fn draft_beside(target: &Utf8Path, id: Id, content: &[u8]) -> Result<Utf8PathBuf> {
    let draft = folder_of(target).join(format!(".{id}.staged"));
    make_folder(folder_of(target))?;
    let written = disk::create(&draft).and_then(|file| {
        if let Ok(old) = target.metadata() {
            file.set_permissions(old.permissions())
                .with_context(|| format!("can't keep the mode of {target}"))?;
        }
        disk::write(&file, &draft, content)?;
        disk::sync(&file, &draft)
    });
    if written.is_err() {
        // The first error is the one to report.
        let _ = remove(&draft);
    }
    written.map(|()| draft)
}

fn folder_of(path: &Utf8Path) -> &Utf8Path {
    path.parent().unwrap_or(path)
}
