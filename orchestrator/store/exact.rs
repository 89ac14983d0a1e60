//! Paths that are followed through no link.
//!
//! A tool's path is judged by where it leads. Another agent's command could then swap a folder on
//! the way for a link, so the path is walked one open folder at a time.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use rustix::fs::{CWD, Mode, OFlags, openat};
use rustix::io::Errno;

use super::{disk, folder_of};

/// `O_PATH` needs no right to list the folder.
#[cfg(target_os = "linux")]
const PASS: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const PASS: OFlags = OFlags::RDONLY;

pub fn open(path: &Utf8Path) -> io::Result<File> {
    let flags =
        OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    Ok(openat(
        folder(folder_of(path))?,
        path.file_name().unwrap_or("."),
        flags,
        Mode::empty(),
    )?
    .into())
}

pub(super) fn folder(path: &Utf8Path) -> io::Result<OwnedFd> {
    Ok(path
        .iter()
        .try_fold(enter(CWD, "/")?, |above, name| enter(&above, name))?)
}

pub fn make_folder(path: &Utf8Path) -> Result<()> {
    let mut above = enter(CWD, "/")?;
    let mut reached = Utf8PathBuf::new();
    for name in path {
        reached.push(name);
        let entered = match enter(&above, name) {
            Err(Errno::NOENT) => {
                disk::make_folder_in(&above, &reached).map(|()| enter(&above, name))?
            }
            entered => entered,
        };
        above = entered
            .map_err(io::Error::from)
            .with_context(|| format!("can't open {reached}"))?;
    }
    Ok(())
}

fn enter(above: impl std::os::fd::AsFd, name: &str) -> Result<OwnedFd, Errno> {
    openat(
        above,
        name,
        PASS | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC,
        Mode::empty(),
    )
}
