//! The path by which the worker's socket is bound and reached.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

use camino::Utf8PathBuf;

use crate::home::Home;

/// A socket's path must be shorter than this on every system.
const LONGEST_PATH: usize = 104;

pub struct SocketAddress {
    pub path: Utf8PathBuf,
    /// The path may lead through this open folder.
    _folder: Option<File>,
}

impl SocketAddress {
    /// A home that lies too deep is reached through Linux's short name for an open folder.
    pub fn of(home: &Home) -> io::Result<Self> {
        let path = home.socket();
        if path.as_str().len() < LONGEST_PATH {
            return Ok(Self {
                path,
                _folder: None,
            });
        }
        let folder = File::open(home.locks())?;
        let name = path.file_name().unwrap_or_default();
        Ok(Self {
            path: format!("/proc/self/fd/{}/{name}", folder.as_raw_fd()).into(),
            _folder: Some(folder),
        })
    }
}
