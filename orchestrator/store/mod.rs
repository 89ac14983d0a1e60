//! Durable writes. Nothing else syncs or renames.
//!
//! The promises rest on what journalling file systems give: a rename is atomic, also across a power
//! cut, and syncing a folder makes durable both the folder and every rename into it.

mod appended;
mod disk;
mod exact;
#[cfg(debug_assertions)]
mod faults;
mod flag;
mod listing;
mod lock;
mod log;
mod staged;
mod version;

use std::io::ErrorKind;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use appended::Appended;
use disk::folder_of;
pub use disk::{make_folder, remove, remove_empty_folder};
pub use exact::{make_folder as make_folder_exact, open as open_exact};
pub use flag::Flag;
pub use listing::{Stamp, entries, list, stamp, stamp_of, walk};
pub use lock::Lock;
pub use log::{Line, Log, LogEntry};
pub use staged::Staged;
pub use version::{V1, decode};

use crate::id::Id;
use crate::problem::io_kind;
use crate::text;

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

/// Like [`replace`], without waiting for the disk. After a power cut the file may be damaged.
pub fn replace_unsynced(path: &Utf8Path, content: &str) -> Result<()> {
    make_folder(folder_of(path))?;
    let draft = path.with_extension("staged");
    disk::write(&disk::create(&draft)?, &draft, content.as_bytes())?;
    disk::rename_over(&draft, path)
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

/// Reads a JSON file that the runtime wrote, if it is there.
pub fn load<T: DeserializeOwned>(path: &Utf8Path) -> Result<Option<T>> {
    let decoded = read_record(path)?.transpose();
    decoded.with_context(|| format!("{path} is damaged; delete it"))
}

/// Like [`load`], for a record that will be written again anyway. A damaged one counts as none.
pub fn load_if_sound<T: DeserializeOwned>(path: &Utf8Path) -> Result<Option<T>> {
    Ok(read_record(path)?.and_then(Result::ok))
}

fn read_record<T: DeserializeOwned>(path: &Utf8Path) -> Result<Option<serde_json::Result<T>>> {
    match std::fs::read(path) {
        Ok(bytes) => Ok(Some(decode(&bytes, path)?)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).with_context(|| format!("can't read {path}")),
    }
}

pub fn json(value: &impl Serialize) -> Result<String> {
    let json = serde_json::to_string_pretty(value)? + "\n";
    // JSON lets some control codes stand, and these files get shown with `cat`.
    let escaped = |c: char| {
        if text::is_terminal_control(c) {
            format!("\\u{:04x}", u32::from(c))
        } else {
            c.to_string()
        }
    };
    Ok(if json.contains(text::is_terminal_control) {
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
