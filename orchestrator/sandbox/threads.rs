//! Starting threads where that may fail.
//!
//! A thread counts against the user's limit on processes, which the very command that is being run
//! can use up. So every thread that a command needs is started before the command is, and a failure
//! is an error, where `std::thread::spawn` would panic.

use std::sync::mpsc::{self, Sender};
use std::thread::Builder;

use anyhow::{Context, Result};

pub const CANT_START: &str = "can't start a thread";

pub fn start(work: impl FnOnce() + Send + 'static) -> Result<()> {
    Builder::new().spawn(work).context(CANT_START)?;
    Ok(())
}

/// A thread that has started, and waits for the value that it is to work on. If this is dropped,
/// the thread ends without working.
pub struct Standby<T>(Sender<T>);

impl<T: Send + 'static> Standby<T> {
    pub fn start(work: impl FnOnce(T) + Send + 'static) -> Result<Self> {
        let (sender, receiver) = mpsc::channel();
        start(move || {
            if let Ok(value) = receiver.recv() {
                work(value);
            }
        })?;
        Ok(Self(sender))
    }

    pub fn give(self, value: T) {
        // This can't fail, since the thread keeps the receiver until a value comes.
        let _ = self.0.send(value);
    }
}
