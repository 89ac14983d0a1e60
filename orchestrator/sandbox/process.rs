//! The runtime's side of a command: start its supervisor, gather its output, and end it on time.

use std::fmt;
use std::io::{Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::threads::{self, Standby};
use super::{Breach, FLAG, Input, Launch};
use crate::{clock, text};

/// Of longer output, so many bytes are kept from the start and from the end.
const HEAD_KEPT: usize = 1 << 20;
const TAIL_KEPT: usize = 32 << 10;
const CHECK_INTERVAL: Duration = Duration::from_millis(20);
/// How long a run that is stopped waits for the supervisor. Killing the command is quick, but
/// deleting a large temporary folder, or giving up on a process that can't be killed, is not.
const WAIT_AFTER_STOP: Duration = Duration::from_millis(700);

pub struct Ran {
    /// Standard output and standard error, as they came.
    pub output: String,
    pub end: End,
}

/// A running program that the runtime talks to through its standard input and output.
pub struct Attached {
    pub input: OwnedFd,
    pub output: OwnedFd,
    /// Receives the end of the program's standard error, once the program has ended.
    pub error_output: mpsc::Receiver<String>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum End {
    Exited(i32),
    TimedOut(Duration),
    OverQuota(Breach),
    Stopped,
}

/// A command's output, without the middle if it is long.
#[derive(Default)]
struct Capture {
    head: Vec<u8>,
    tail: Vec<u8>,
    dropped: usize,
}

impl Launch {
    /// Runs the command until it exits, goes over a quota, its time is up, or `is_stopped` says so.
    /// An error means that the command never started.
    pub fn run(&self, limit: Duration, is_stopped: &dyn Fn() -> bool) -> Result<Ran> {
        let mut supervisor = self.start()?;
        // The supervisor ends the command when this closes, which it also does if we die.
        let mut keep_alive = supervisor.stdin.take();
        let mut pipe = supervisor.stdout.take().context("there is no pipe")?;
        let began = clock::instant();
        let mut buffer = vec![0; 64 << 10];
        let mut capture = Capture::default();
        let mut end = None;
        let mut stopped_at = None;
        loop {
            if is_readable(&pipe, CHECK_INTERVAL) {
                match pipe.read(&mut buffer) {
                    Ok(0) | Err(_) => break,
                    Ok(length) => capture.add(&buffer[..length]),
                }
            } else if end.is_some() && supervisor.try_wait()?.is_some() {
                // A process that became another user's can't be ended, and may keep the pipe open.
                break;
            }
            if is_stopped() {
                end.get_or_insert(End::Stopped);
                stopped_at.get_or_insert_with(clock::instant);
            } else if began.elapsed() > limit {
                end.get_or_insert(End::TimedOut(limit));
            }
            let Some(end) = end.clone() else { continue };
            drop(keep_alive.take());
            if stopped_at.is_some_and(|time| time.elapsed() > WAIT_AFTER_STOP) {
                reap_later(supervisor);
                return Ok(Ran {
                    output: capture.text(),
                    end,
                });
            }
        }
        let ended = supervisor.wait_with_output()?;
        // The supervisor's standard error holds a breach, or why the command never started.
        if let Ok(breach) = serde_json::from_slice(&ended.stderr) {
            end = Some(End::OverQuota(breach));
        } else if !ended.stderr.is_empty() {
            bail!("{}", String::from_utf8_lossy(&ended.stderr).trim());
        }
        Ok(Ran {
            output: capture.text(),
            end: end.unwrap_or(ended.status.code().map_or(End::Stopped, End::Exited)),
        })
    }

    /// Starts a program to talk to. It is ended once its input is dropped.
    pub fn attach(self) -> Result<Attached> {
        let (sender, error_output) = mpsc::channel();
        let watcher = Standby::start(move |mut supervisor: Child| {
            if let Some(errors) = supervisor.stderr.take() {
                // Nobody listens any more if the program started well.
                let _ = sender.send(read_tail(errors));
            }
            let _ = supervisor.wait();
        })?;
        let launch = Self {
            input: Input::Piped,
            ..self
        };
        let mut supervisor = launch.start()?;
        let input = supervisor.stdin.take().context("there is no pipe")?;
        let output = supervisor.stdout.take().context("there is no pipe")?;
        watcher.give(supervisor);
        Ok(Attached {
            input: input.into(),
            output: output.into(),
            error_output,
        })
    }

    fn start(&self) -> Result<Child> {
        let mut command = Command::new(this_program()?);
        command
            .arg(FLAG)
            .env_clear()
            .env("TMPDIR", std::env::temp_dir());
        let mut supervisor = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        if let Some(input) = &mut supervisor.stdin {
            // If the supervisor has died already, its standard error says why.
            let _ = writeln!(input, "{}", serde_json::to_string(self)?);
        }
        Ok(supervisor)
    }
}

/// On Linux this is still the running program after an upgrade has replaced its file.
pub(super) fn this_program() -> std::io::Result<std::path::PathBuf> {
    if cfg!(target_os = "linux") {
        Ok("/proc/self/exe".into())
    } else {
        std::env::current_exe()
    }
}

/// Leaves a supervisor to finish by itself.
fn reap_later(mut supervisor: Child) {
    // Without the thread, all that is lost is an entry in the process table, until this program
    // ends.
    let _ = threads::start(move || {
        let _ = supervisor.wait();
    });
}

/// Waits up to `limit` for the pipe to have data or to close. A wait that fails, as when a signal
/// comes, has found neither.
fn is_readable(pipe: &impl AsFd, limit: Duration) -> bool {
    let limit = Timespec::try_from(limit).unwrap_or_default();
    let mut watched = [PollFd::new(pipe, PollFlags::IN)];
    poll(&mut watched, Some(&limit)).is_ok_and(|ready| ready > 0)
}

/// Reads a pipe until it closes, and returns the last of what came.
fn read_tail(mut pipe: impl Read) -> String {
    let mut buffer = [0; 4 << 10];
    let mut tail = Vec::new();
    while let Ok(length @ 1..) = pipe.read(&mut buffer) {
        tail.extend(&buffer[..length]);
        tail.drain(..tail.len().saturating_sub(TAIL_KEPT));
    }
    String::from_utf8_lossy(&tail).into_owned()
}

impl Capture {
    fn add(&mut self, piece: &[u8]) {
        let (head, tail) = piece.split_at(piece.len().min(HEAD_KEPT - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(TAIL_KEPT);
        self.tail.drain(..excess);
        self.dropped += excess;
    }

    fn text(self) -> String {
        let readable = |bytes: &[u8]| String::from_utf8_lossy(bytes).replace('\0', "\u{fffd}");
        if self.dropped == 0 {
            return readable(&[self.head, self.tail].concat());
        }
        let head = readable(&self.head);
        let tail = readable(&self.tail);
        format!(
            "{}\n[About {} bytes were dropped here.]\n{}",
            text::without_last_word(&head),
            self.dropped,
            text::without_first_word(&tail)
        )
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(status) => write!(f, "Exit status {status}"),
            Self::TimedOut(limit) => write!(
                f,
                "Ended, with all that it started, at its time limit of {}",
                humantime::format_duration(*limit)
            ),
            Self::OverQuota(breach) => breach.fmt(f),
            Self::Stopped => f.write_str(
                "Interrupted part of the way, so its outcome is unknown. Look before you run it \
                 again",
            ),
        }
    }
}
