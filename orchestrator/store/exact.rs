//! Paths that are followed through no link.
//!
//! A tool's path is judged by where it leads. Another agent's command could then swap a folder on
//! the way for a link, so the path is walked one open folder at a time.

use std::fs::{File, Permissions};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use rustix::fs::{AtFlags, CWD, Mode, OFlags, mkdirat, openat, renameat, symlinkat, unlinkat};
use rustix::io::Errno;

use super::disk::{self, folder_of};
use super::step::Step;

/// `O_PATH` needs no right to list the folder.
#[cfg(target_os = "linux")]
const SEARCH_ONLY: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const SEARCH_ONLY: OFlags = OFlags::RDONLY;

/// The name of a file that is about to replace another. One that a crash has left is written over.
const DRAFT: &str = ".exact.staged";

/// Opens a file for reading.
pub fn open(path: &Utf8Path) -> io::Result<File> {
    let flags =
        OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let folder = open_folder(folder_of(path))?;
    let name = path.file_name().unwrap_or(".");
    Ok(openat(folder, name, flags, Mode::empty())?.into())
}

/// Makes a folder and any that are missing above it, durably.
pub fn make_folder(path: &Utf8Path) -> Result<()> {
    let mut above = enter(CWD, "/")?;
    let mut reached = Utf8PathBuf::new();
    for name in path {
        reached.push(name);
        let mut entered = enter(&above, name);
        if matches!(entered, Err(Errno::NOENT)) {
            make_folder_in(&above, &reached)?;
            entered = enter(&above, name);
        }
        above = entered
            .map_err(io::Error::from)
            .with_context(|| format!("can't open {reached}"))?;
    }
    Ok(())
}

/// Renames within one folder, and replaces whatever has the new name.
pub fn rename(from: &Utf8Path, path: &Utf8Path) -> Result<()> {
    let old_name = from.file_name().unwrap_or_default();
    let new_name = path.file_name().unwrap_or_default();
    let from = from.as_str();
    disk::take(Step::Rename { from, path }, || {
        let folder = open_folder(folder_of(path))?;
        Ok(renameat(&folder, old_name, &folder, new_name)?)
    })
}

/// Gives a folder that is complete a name that is free, with all that is in it on the disk. Only
/// the way to the new name is exact.
pub fn publish_folder(draft: &Utf8Path, path: &Utf8Path) -> Result<()> {
    // One sync for each of a clone's files would take minutes.
    #[cfg(target_os = "linux")]
    disk::take(Step::SyncFolder { path: draft }, || {
        Ok(rustix::fs::syncfs(File::open(draft)?)?)
    })?;
    make_folder(folder_of(path))?;
    let from = draft.as_str();
    disk::take(Step::Rename { from, path }, || {
        let name = path.file_name().unwrap_or_default();
        Ok(renameat(CWD, from, open_folder(folder_of(path))?, name)?)
    })?;
    disk::sync_name(path)
}

/// Writes a whole file and any folders above it, durably. With no mode, the umask decides.
pub fn replace(path: &Utf8Path, content: &[u8], mode: Option<u32>) -> Result<()> {
    let draft = free_draft_beside(path)?;
    let file = disk::take(Step::Create { path: &draft }, || {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let at_first = Mode::from_raw_mode(if mode.is_some() { 0o600 } else { 0o666 });
        let file = File::from(openat(
            open_folder(folder_of(path))?,
            DRAFT,
            flags,
            at_first,
        )?);
        if let Some(mode) = mode {
            file.set_permissions(Permissions::from_mode(mode))?;
        }
        Ok(file)
    })?;
    disk::write(&file, &draft, content)?;
    disk::sync(&file, &draft)?;
    rename(&draft, path)?;
    disk::sync_name(path)
}

/// Like [`replace`], with a symbolic link.
pub fn link(path: &Utf8Path, target: &Utf8Path) -> Result<()> {
    let draft = free_draft_beside(path)?;
    disk::take(Step::Create { path: &draft }, || {
        let folder = open_folder(folder_of(path))?;
        Ok(symlinkat(target.as_str(), folder, DRAFT)?)
    })?;
    rename(&draft, path)?;
    disk::sync_name(path)
}

/// Removes a file or a link if it is there, durably.
pub fn remove(path: &Utf8Path) -> Result<()> {
    if path.symlink_metadata().is_err() {
        return Ok(());
    }
    disk::take(Step::Remove { path }, || unlink(path, AtFlags::empty()))?;
    disk::sync_name(path)
}

/// A folder that holds anything stays.
pub fn remove_empty_folder(path: &Utf8Path) {
    let _ = unlink(path, AtFlags::REMOVEDIR);
}

fn unlink(path: &Utf8Path, flags: AtFlags) -> io::Result<()> {
    let folder = open_folder(folder_of(path))?;
    Ok(unlinkat(
        folder,
        path.file_name().unwrap_or_default(),
        flags,
    )?)
}

fn free_draft_beside(path: &Utf8Path) -> Result<Utf8PathBuf> {
    make_folder(folder_of(path))?;
    let draft = folder_of(path).join(DRAFT);
    remove(&draft)?;
    Ok(draft)
}

/// Makes one folder, durably, in the one that is open.
fn make_folder_in(above: &OwnedFd, path: &Utf8Path) -> Result<()> {
    let name = path.file_name().unwrap_or_default();
    disk::take(Step::MakeFolder { path }, || {
        match mkdirat(above, name, Mode::from_raw_mode(0o777)) {
            Err(Errno::EXIST) => Ok(()),
            made => Ok(made?),
        }
    })?;
    disk::sync_name(path)
}

fn open_folder(path: &Utf8Path) -> io::Result<OwnedFd> {
    let mut folder = enter(CWD, "/")?;
    for name in path {
        folder = enter(&folder, name)?;
    }
    Ok(folder)
}

fn enter(above: impl AsFd, name: &str) -> Result<OwnedFd, Errno> {
    let flags = SEARCH_ONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    openat(above, name, flags, Mode::empty())
}
