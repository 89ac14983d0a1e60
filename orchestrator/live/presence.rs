//! Whether a home has a worker, and whether that worker is awake. Asking takes no lock.

use std::io::ErrorKind;
use std::time::Duration;

use anyhow::Result;

use super::connection::{Connection, Heard, Hint};
use super::holds::Holds;
use crate::clock;
use crate::home::Home;
use crate::store::Flag;

/// How long a worker has to answer a ping.
const PATIENCE: Duration = Duration::from_secs(3);
/// A worker with no socket counts as awake for this long after it last wrote down its holds.
const SIGN_OF_LIFE_LASTS: Duration = Duration::from_secs(6);
const TRY_AGAIN: Duration = Duration::from_millis(20);

/// What a process can be to a home.
#[derive(Clone, Copy)]
pub enum Role {
    Worker,
    /// It runs `serve`, whether it is the worker yet or not.
    Server,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Absent,
    Answering,
    /// It seems to be at work, but there is no socket by which to reach it.
    OutOfReach,
    /// It is suspended or stuck, and so is the whole team.
    Silent {
        process: u32,
    },
}

impl Role {
    /// Shows other processes, until the flag is dropped, that this one has the role.
    pub fn announce(self, home: &Home) -> Result<Flag> {
        Flag::raise(&home.shared(), self as u8)
    }

    /// The id of the process that has the role.
    pub fn holder(self, home: &Home) -> Option<u32> {
        Flag::holder(&home.shared(), self as u8)
    }

    pub fn is_filled(self, home: &Home) -> bool {
        self.holder(home).is_some()
    }
}

impl Presence {
    /// This takes a few seconds if the worker is silent.
    pub fn of(home: &Home) -> Self {
        let deadline = clock::instant() + PATIENCE;
        let mut ping = None;
        while let Some(process) = Role::Worker.holder(home) {
            match ping.as_mut().map(Connection::listen) {
                Some(Heard::Event(_)) => return Self::Answering,
                Some(Heard::Nothing) => {}
                Some(Heard::End) => ping = None,
                None => match Connection::open(home, Hint::Ping) {
                    Ok(connection) => ping = Some(connection),
                    // The socket is closed to other users, such as a monitor's.
                    Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                        return Self::OutOfReach;
                    }
                    Err(_) if gives_signs_of_life(home) => return Self::OutOfReach,
                    Err(_) => std::thread::sleep(TRY_AGAIN),
                },
            }
            if clock::instant() > deadline {
                return Self::Silent { process };
            }
        }
        Self::Absent
    }

    /// What the owner should be told, with the remedy.
    pub fn problem(self) -> Option<String> {
        let Self::Silent { process } = self else {
            return None;
        };
        Some(format!(
            "the worker, process {process}, doesn't answer, so no work gets done. If it is \
             suspended, `kill -CONT {process}` wakes it. Otherwise end it with `kill -KILL \
             {process}`: nothing is lost, and the next `serve` or `tick` goes on"
        ))
    }
}

fn gives_signs_of_life(home: &Home) -> bool {
    clock::age_of_file(&home.holds()).is_some_and(|age| age < SIGN_OF_LIFE_LASTS)
        && Holds::read(home).is_ok_and(|holds| holds.has_no_socket)
}
