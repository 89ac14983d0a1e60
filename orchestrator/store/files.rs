//! Writing and moving whole files, so that no reader ever sees part of one.

use std::fs::{self, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::disk::{self, folder_of, make_folder, remove, sync_name};
use crate::id::Id;
use crate::problem::io_kind;

/// Writes a whole file that must not exist yet. Returns false, and changes nothing, if it does.
pub fn create(path: &Utf8Path, content: impl AsRef<[u8]>) -> Result<bool> {
    if path.symlink_metadata().is_ok() {
        return Ok(false);
    }
    let draft = draft_beside(path, Id::fresh(), content.as_ref())?;
    match disk::rename_new(draft.as_std_path(), path) {
        Ok(()) => {
            sync_name(path)?;
            Ok(true)
        }
        Err(error) if io_kind(&error) == Some(ErrorKind::AlreadyExists) => {
            remove(&draft)?;
            Ok(false)
        }
        Err(error) => Err(error),
    }
}

/// Like [`create`], for a secret: at no moment can another user open the file.
pub fn create_private(path: &Utf8Path, content: impl AsRef<[u8]>) -> Result<()> {
    make_folder(folder_of(path))?;
    let draft = draft_path(path, Id::fresh());
    let file = disk::create_private(&draft)?;
    disk::write(&file, &draft, content.as_ref())
        .and_then(|()| disk::sync(&file, &draft))
        .and_then(|()| disk::rename_new(draft.as_std_path(), path))
        // The first error is the one to report.
        .inspect_err(|_| _ = remove(&draft))?;
    sync_name(path)
}

/// Writes a whole file. A reader sees the old content or the new, never a mixture.
pub fn replace(path: &Utf8Path, content: impl AsRef<[u8]>) -> Result<()> {
    let draft = draft_beside(path, Id::fresh(), content.as_ref())?;
    disk::rename_over(&draft, path)?;
    sync_name(path)
}

/// Like [`replace`], for a file that someone may be editing. Returns false, and changes nothing, if
/// it no longer holds `old`.
pub fn replace_if_unchanged(path: &Utf8Path, old: &[u8], new: &[u8]) -> Result<bool> {
    let draft = draft_beside(path, Id::fresh(), new)?;
    if !fs::read(path).is_ok_and(|held| held == old) {
        remove(&draft)?;
        return Ok(false);
    }
    disk::rename_over(&draft, path)?;
    sync_name(path)?;
    Ok(true)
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
    if fs::read(path).is_ok_and(|held| held == content.as_bytes()) {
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
        let content = fs::read(&source).with_context(|| format!("can't read {source}"))?;
        create(&copy, content)?;
        let is_executable = source.metadata()?.mode() & 0o100 != 0;
        if is_executable {
            fs::set_permissions(&copy, Permissions::from_mode(0o755))?;
        }
    }
    disk::rename_new(inner.as_std_path(), to)?;
    sync_name(to)
}

/// Renames without replacing, and without syncing. Returns false if someone else moved the source
/// first.
pub fn move_unsynced(from: &Path, to: &Utf8Path) -> Result<bool> {
    make_folder(folder_of(to))?;
    let Err(error) = disk::rename_new(from, to) else {
        return Ok(true);
    };
    let source_has_gone =
        io_kind(&error) == Some(ErrorKind::NotFound) && from.symlink_metadata().is_err();
    if source_has_gone {
        Ok(false)
    } else {
        Err(error)
    }
}

/// Writes and syncs a hidden file in the target's own folder, from where a rename can't cross file
/// systems.
pub(super) fn draft_beside(target: &Utf8Path, id: Id, content: &[u8]) -> Result<Utf8PathBuf> {
    let draft = draft_path(target, id);
    make_folder(folder_of(target))?;
    if let Err(error) = write_draft(&draft, target, content) {
        // The first error is the one to report.
        let _ = remove(&draft);
        return Err(error);
    }
    Ok(draft)
}

fn draft_path(target: &Utf8Path, id: Id) -> Utf8PathBuf {
    folder_of(target).join(format!(".{id}.staged"))
}

fn write_draft(draft: &Utf8Path, target: &Utf8Path, content: &[u8]) -> Result<()> {
    let file = match target.metadata() {
        Ok(old) => {
            // The target may hold secrets, so nobody may open the draft before it has its mode.
            remove(draft)?;
            let file = disk::create_private(draft)?;
            file.set_permissions(old.permissions())
                .with_context(|| format!("can't keep the mode of {target}"))?;
            file
        }
        Err(_) => disk::create(draft)?,
    };
    disk::write(&file, draft, content)?;
    disk::sync(&file, draft)
}
