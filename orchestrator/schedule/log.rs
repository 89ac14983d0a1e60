//! A routine's log, which has a line for every slot. Each line also holds the routine's position,
//! so one write commits both.

use std::fs::File;
use std::io::{BufReader, Read};

use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::{AgentRoutine, Position, Skip};
use crate::clock::Time;
use crate::home::Home;
use crate::id::Id;
use crate::mailbox::Posted;
use crate::store::{self, Line, Lock, Log, LogEntry};

/// How much of a log's end is read to find its position. It is a dozen lines or so.
const TAIL_BYTES: u64 = 4 << 10;
/// How the first line of a log begins.
const LINE_START: &[u8] = br#"{"v":1,"at""#;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SlotEntry {
    #[serde(flatten)]
    pub event: SlotEvent,
    #[serde(rename = "standing")]
    pub position: Position,
}

impl LogEntry for SlotEntry {
    const LATEST: u64 = 2;

    fn version(&self) -> u64 {
        match self.event {
            SlotEvent::Skipped {
                why: Skip::Watch, ..
            } => 2,
            _ => 1,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "entry", rename_all = "snake_case")]
pub enum SlotEvent {
    /// The timetable is new, changed or switched off.
    Began,
    ClockWentBack,
    /// A letter was sent. If there is no slot, the owner asked for it.
    Fired {
        slot: Option<Time>,
        letter: Posted,
    },
    /// So many slots were skipped, from `slot` on.
    Skipped {
        slot: Time,
        slots: usize,
        why: Skip,
    },
    /// A letter that had not been taken yet was no longer wanted.
    Withdrawn {
        letter: Id,
        why: Skip,
    },
}

/// A log open for writing, under [`lock`].
pub(super) struct SlotLog<'a> {
    home: &'a Home,
    log: Log<SlotEntry>,
    pub last: Option<Line<SlotEntry>>,
}

pub(super) fn lock(home: &Home) -> Result<Lock> {
    Lock::wait_for_folder(&home.slot_logs())
}

impl<'a> SlotLog<'a> {
    /// Opens a routine's log, and sends any letter that a crash left staged.
    pub fn open(routine: AgentRoutine<'a>) -> Result<Self> {
        // The log is read before it is opened for writing, since catching up would take a
        // stranger's text for a torn line and cut it off.
        let last = routine.log_tail()?.pop();
        Self::at(&routine.team.home, &routine.log_path(), last)
    }

    /// Switches off the log of a job that has left the settings, so that it counts afresh if it
    /// comes back.
    pub fn retire(home: &'a Home, path: &Utf8Path) -> Result<()> {
        let Some(Ok(last)) = Log::<SlotEntry>::read_end(path, TAIL_BYTES)?.pop() else {
            return Ok(());
        };
        if last.entry.position.schedule.is_none() {
            return Ok(());
        }
        let position = Position {
            schedule: None,
            ..last.entry.position.clone()
        };
        Self::at(home, path, Some(last))?.append(SlotEvent::Began, &position)
    }

    fn at(home: &'a Home, path: &Utf8Path, last: Option<Line<SlotEntry>>) -> Result<Self> {
        let mut log = Log::open_near_end(path, TAIL_BYTES)?;
        log.catch_up()?;
        let opened = Self { home, log, last };
        if let Some(letter) = opened.last_letter()
            && letter.file.is_unpublished(home.root())
        {
            opened.publish_last_letter()?;
        }
        Ok(opened)
    }

    pub fn last_position(&self) -> Option<&Position> {
        self.last.as_ref().map(|line| &line.entry.position)
    }

    pub fn append(&mut self, event: SlotEvent, position: &Position) -> Result<()> {
        // Recovery looks only at the last line, so that line's letter must be out before another
        // follows.
        self.publish_last_letter()?;
        let is_start = matches!(event, SlotEvent::Began);
        let position = position.clone();
        self.last = Some(self.log.append(SlotEntry { event, position })?);
        // A skip that a power cut undoes is decided again, but a start must last, or the first slot
        // could be lost.
        if is_start {
            self.log.sync()?;
        }
        self.publish_last_letter()
    }

    fn last_letter(&self) -> Option<&Posted> {
        match &self.last.as_ref()?.entry.event {
            SlotEvent::Fired { letter, .. } => Some(letter),
            _ => None,
        }
    }

    fn publish_last_letter(&self) -> Result<()> {
        let Some(letter) = self.last_letter() else {
            return Ok(());
        };
        self.log.sync()?;
        letter.file.publish(self.home.root())
    }
}

impl AgentRoutine<'_> {
    pub(super) fn log_path(self) -> Utf8PathBuf {
        self.team.home.slot_log(&self.key())
    }

    /// Reads the routine's position from its log.
    pub fn read_position(self) -> Result<Position> {
        let last = self.log_tail()?.pop();
        Ok(self.position(last.map(|line| line.entry.position).as_ref()))
    }

    /// Reads the last few lines of the routine's log.
    pub fn log_tail(self) -> Result<Vec<Line<SlotEntry>>> {
        self.read_log(TAIL_BYTES)
    }

    /// Reads about so many bytes from the end of the routine's log. Only the last line has to be
    /// sound.
    pub fn read_log(self, bytes: u64) -> Result<Vec<Line<SlotEntry>>> {
        let path = self.log_path();
        let lines = Log::read_end(&path, bytes)?;
        let cause = match lines.last() {
            Some(Err(error)) => error.root_cause().to_string(),
            None if is_foreign(&path) => "it is not a log".to_owned(),
            _ => return Ok(lines.into_iter().flatten().collect()),
        };
        let path = self.team.home.relative(&path);
        bail!(
            "{self} is stopped, because {path} is damaged: {cause}. Delete its last line, or the \
             file to count from now"
        )
    }
}

/// Whether a file with no whole line holds something other than the start of one, or the zeros that
/// a power cut leaves.
fn is_foreign(path: &Utf8Path) -> bool {
    let Ok(file) = File::open(path) else {
        return false;
    };
    BufReader::new(file)
        .bytes()
        .map_while(Result::ok)
        .zip(LINE_START)
        .any(|(byte, expected)| byte != 0 && byte != *expected)
}

/// Drops the lines from before a time, but never a log's last, which holds its position. A damaged
/// log is left alone.
pub fn trim_logs(home: &Home, before: Time) -> Result<()> {
    let _lock = lock(home)?;
    for path in store::list(&home.slot_logs())? {
        let lines: Result<Vec<_>> = Log::<SlotEntry>::read(&path)?.into_iter().collect();
        let Ok(lines) = lines else {
            continue;
        };
        let mut kept = Vec::new();
        for (index, line) in lines.iter().enumerate() {
            if line.at >= before || index + 1 == lines.len() {
                kept.push(serde_json::to_string(line)? + "\n");
            }
        }
        if kept.len() < lines.len() {
            store::replace(&path, kept.concat())?;
        }
    }
    Ok(())
}
