//! Paths that are followed through no link.
//!
//! A tool's path is judged by where it leads. Another agent's command could then swap a folder on
//! the way for a link, so the path is walked one open folder at a time.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use rustix::fs::{CWD, Mode, OFlags, mkdirat, openat, renameat};
use rustix::io::Errno;

use super::disk::{self, folder_of};
use super::step::Step;

/// `O_PATH` needs no right to list the folder.
#[cfg(target_os = "linux")]
const SEARCH_ONLY: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const SEARCH_ONLY: OFlags = OFlags::RDONLY;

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
