//! Exclusion between threads and processes, by kernel file locks, which a crash releases.

use std::fs::{File, TryLockError};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::{folder_of, make_folder};

/// Held until dropped.
#[derive(Debug)]
pub struct Lock {
    _file: File,
}

impl Lock {
    pub fn wait(path: &Utf8Path) -> Result<Self> {
        let file = open(path)?;
        file.lock().with_context(|| format!("can't lock {path}"))?;
        Ok(Self { _file: file })
    }

    /// Takes the lock if nobody has it.
    pub fn attempt(path: &Utf8Path) -> Result<Option<Self>> {
        let file = open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { _file: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_context(|| format!("can't lock {path}")),
        }
    }

    /// Looking takes the lock for an instant, which can make someone's `attempt` fail.
    pub fn is_held(path: &Utf8Path) -> bool {
        File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

/// A job that only one process may do, and that others can look in on.
pub struct Post {
    right: Utf8PathBuf,
    /// A second lock for onlookers to try, so that looking never turns a worker away.
    sign: Utf8PathBuf,
}

impl Post {
    pub fn at(right: Utf8PathBuf) -> Self {
        Self { sign: right.with_extension("sign"), right }
    }

    /// Fills the post until the locks are dropped, unless it is filled.
    pub fn take(&self) -> Result<Option<[Lock; 2]>> {
        Lock::attempt(&self.right)?.map(|right| Ok([Lock::wait(&self.sign)?, right])).transpose()
    }

    pub fn is_filled(&self) -> bool {
        Lock::is_held(&self.sign)
    }
}

fn open(path: &Utf8Path) -> Result<File> {
    make_folder(folder_of(path))?;
    File::options().append(true).create(true).open(path).with_context(|| format!("can't open {path}"))
}
