//! A sign that a process is alive, which others can read without taking any lock.
//!
//! A flag is a shared lock on one byte of a folder. The kernel drops it when its process dies, and
//! `F_OFD_GETLK` reports it without touching it. Each kind of flag has a range of bytes, and the
//! byte's place in that range is the id of the process.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

use anyhow::{Context, Result};
use camino::Utf8Path;
use libc::{c_int, c_short, off_t};
use rustix::process::getpid;

use super::lock::open_folder;

/// The bytes that each kind of flag has. It is more than any process id.
const RANGE: off_t = 1 << 24;

/// A flag that is up until it is dropped.
pub struct Flag {
    _folder: File,
}

impl Flag {
    pub fn raise(folder: &Utf8Path, kind: u8) -> Result<Self> {
        let file = open_folder(folder)?;
        let byte = off_t::from(kind) * RANGE + off_t::from(getpid().as_raw_pid());
        fcntl(&file, libc::F_OFD_SETLK, libc::F_RDLCK as _, byte, 1)
            .with_context(|| format!("can't lock {folder}"))?;
        Ok(Self { _folder: file })
    }

    /// The id of the process that has this kind of flag up, if any has.
    pub fn holder(folder: &Utf8Path, kind: u8) -> Option<u32> {
        let file = File::open(folder).ok()?;
        let first = off_t::from(kind) * RANGE;
        let found = fcntl(&file, libc::F_OFD_GETLK, libc::F_WRLCK as _, first, RANGE).ok()?;
        if found.l_type == libc::F_UNLCK as c_short {
            return None;
        }
        u32::try_from(found.l_start - first).ok()
    }
}

/// No dependency wraps locks that belong to an open file. The older kind belongs to the process,
/// and would be lost whenever any thread closed the folder.
fn fcntl(
    file: &File,
    command: c_int,
    mode: c_short,
    start: off_t,
    length: off_t,
) -> io::Result<libc::flock> {
    let mut range = libc::flock {
        l_type: mode,
        l_whence: libc::SEEK_SET as _,
        l_start: start,
        l_len: length,
        l_pid: 0,
    };
    // SAFETY: the descriptor is open, and both commands take a pointer to one `flock`.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut range) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(range),
    }
}
