//! Hearing what the owner types while an answer is on its way.

use std::io::{self, IsTerminal};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// The end of an answer is noticed at most this late.
const PATIENCE: Duration = Duration::from_millis(20);
/// A terminal's own limit on a line that it edits, in bytes.
const LONGEST_LINE: usize = 4096;

pub enum Typed {
    Nothing,
    Line(String),
    /// Ctrl-D, or the terminal has gone.
    End,
}

/// A script's lines are taken one at a time, since each may depend on the answer before it.
pub fn is_by_a_person() -> bool {
    io::stdin().is_terminal()
}

/// Waits a moment for a line. Between prompts the terminal hands over only whole ones.
pub fn next() -> Typed {
    let keyboard = io::stdin();
    let limit = Timespec::try_from(PATIENCE).unwrap_or_default();
    let mut watched = [PollFd::new(&keyboard, PollFlags::IN)];
    if !poll(&mut watched, Some(&limit)).is_ok_and(|ready| ready > 0) {
        return Typed::Nothing;
    }
    let mut line = [0; LONGEST_LINE];
    match rustix::io::read(&keyboard, &mut line) {
        Ok(0) | Err(_) => Typed::End,
        Ok(length) => Typed::Line(String::from_utf8_lossy(&line[..length]).into_owned()),
    }
}
