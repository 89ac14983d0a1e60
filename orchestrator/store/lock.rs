//! Exclusion between threads and processes, by kernel file locks, which a crash releases.

use std::fs::{File, TryLockError};

use anyhow::{Context, Result};
use camino::Utf8Path;

use super::disk::{folder_of, is_named, make_folder};

/// A lock that is held until it is dropped.
#[derive(Debug)]
pub struct Lock {
    file: File,
}

impl Lock {
    /// Waits for the lock on a file, which is made if it is missing.
    pub fn wait(path: &Utf8Path) -> Result<Self> {
        Self::wait_on(open_file(path)?, path)
    }

    /// Takes the lock on a file if nobody has it.
    pub fn attempt(path: &Utf8Path) -> Result<Option<Self>> {
        Self::attempt_on(open_file(path)?, path)
    }

    /// Waits for the lock on a folder. Deleting a lock file lets a second holder in, but a folder
    /// can't be deleted without the files that its lock guards.
    pub fn wait_for_folder(path: &Utf8Path) -> Result<Self> {
        Self::wait_on(open_folder(path)?, path)
    }

    /// Takes the lock on a folder if nobody has it.
    pub fn attempt_folder(path: &Utf8Path) -> Result<Option<Self>> {
        Self::attempt_on(open_folder(path)?, path)
    }

    /// This takes the lock for an instant, which can make someone's `attempt` fail. A view asks a
    /// [`Flag`](super::Flag) instead.
    pub fn is_held(path: &Utf8Path) -> bool {
        File::open(path)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Whether this path still leads to what is locked.
    pub fn is_on(&self, path: &Utf8Path) -> bool {
        is_named(&self.file, path)
    }

    /// Lets go at once, even if a child that is about to start still shares the descriptor.
    pub fn release(&self) {
        // If this fails, closing the file still does it.
        let _ = self.file.unlock();
    }

    fn wait_on(file: File, path: &Utf8Path) -> Result<Self> {
        file.lock().with_context(|| format!("can't lock {path}"))?;
        Ok(Self { file })
    }

    fn attempt_on(file: File, path: &Utf8Path) -> Result<Option<Self>> {
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => {
                Err(error).with_context(|| format!("can't lock {path}"))
            }
        }
    }
}

fn open_file(path: &Utf8Path) -> Result<File> {
    make_folder(folder_of(path))?;
    let file = File::options().append(true).create(true).open(path);
    file.with_context(|| format!("can't open {path}"))
}

pub(super) fn open_folder(path: &Utf8Path) -> Result<File> {
    make_folder(path)?;
    File::open(path).with_context(|| format!("can't open {path}"))
}
