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
            Err(TryLockError::Error(error)) => {
                Err(error).with_context(|| format!("can't lock {path}"))
            }
        }
    }

    /// Looking takes the lock for an instant, which can make someone's `attempt` fail.
    pub fn is_held(path: &Utf8Path) -> bool {
        Vacancy::keep(path).is_none()
    }
}

/// Nobody has the lock, and nobody gets it until this is dropped. It writes nothing, so it can't
/// keep a lock never made.
pub struct Vacancy {
    _file: Option<File>,
}

impl Vacancy {
    fn keep(path: &Utf8Path) -> Option<Self> {
        let file = File::open(path).ok();
        let is_held = file
            .as_ref()
            .is_some_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)));
        (!is_held).then_some(Self { _file: file })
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
        Self {
            sign: right.with_extension("sign"),
            right,
        }
    }

    /// Fills the post until the locks are dropped, unless it is filled.
    pub fn take(&self) -> Result<Option<[Lock; 2]>> {
        Lock::attempt(&self.right)?
            .map(|right| Ok([Lock::wait(&self.sign)?, right]))
            .transpose()
    }

    pub fn is_filled(&self) -> bool {
        Lock::is_held(&self.sign)
    }

    /// None if the post is filled. Otherwise a worker waits, so that what the last one left can be
    /// read as a whole.
    pub fn keep_vacant(&self) -> Option<Vacancy> {
        Vacancy::keep(&self.sign)
    }
}

fn open(path: &Utf8Path) -> Result<File> {
    let open = || {
        File::options()
            .append(true)
            .create(true)
            .open(path)
            .with_context(|| format!("can't open {path}"))
    };
    open().or_else(|_| make_folder(folder_of(path)).and_then(|()| open()))
}
