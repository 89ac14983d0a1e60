//! A duty's log: a line for every slot. Each line also says where the duty then stands, so one
//! write commits both.

use std::fmt;
use std::io::Read;

use anyhow::{Result, anyhow};
use camino::{Utf8Path, Utf8PathBuf};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use super::Duty;
use crate::clock::Time;
use crate::home::Home;
use crate::id::Id;
use crate::mailbox::Posted;
use crate::store::{self, Line, Lock, Log};

/// A dozen lines or so.
const END: u64 = 4 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mark {
    #[serde(flatten)]
    pub event: Event,
    pub standing: Position,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Position {
    /// The timetable's text, unless it is switched off.
    pub schedule: Option<String>,
    pub(super) anchor: Time,
    /// When this timetable was first seen.
    pub(super) since: Time,
    /// Every slot up to this time has been dealt with.
    pub(super) through: Time,
    /// The furthest that `through` has been before a clock went back.
    pub(super) furthest: Time,
    pub(super) zone: Tz,
    /// The last letter that was sent.
    pub run: Option<Id>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "entry", rename_all = "snake_case")]
pub enum Event {
    /// The timetable is new, changed or switched off.
    Began,
    ClockWentBack,
    /// With no slot, the owner asked for it.
    Fired {
        slot: Option<Time>,
        letter: Posted,
    },
    /// `slots` of them, from `slot` on.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Skip {
    Missed,
    Late,
    Outstanding,
    AlreadyRun,
    SwitchedOff,
    OutsideHours,
    EmptyChecklist,
    UnreadableChecklist,
    Unchanged,
    NothingNew,
    Fruitless,
}

/// A log open for writing, under [`lock`].
pub(super) struct Book<'a> {
    home: &'a Home,
    log: Log<Mark>,
    pub last: Option<Line<Mark>>,
}

pub(super) fn lock(home: &Home) -> Result<Lock> {
    Lock::wait_for_folder(&home.slot_logs())
}

impl<'a> Book<'a> {
    /// Also sends the letter that a crash left staged.
    pub fn open(duty: Duty<'a>) -> Result<Self> {
        // Read before catching up, which would take a stranger's text for a torn line and cut it
        // off.
        Self::at(&duty.team.home, &duty.log(), duty.recent()?.pop())
    }

    /// Switches off the log of a job that has left the settings, so that it counts afresh if it
    /// comes back.
    pub fn retire(home: &'a Home, path: &Utf8Path) -> Result<()> {
        let Some(Ok(last)) = Log::<Mark>::read_end(path, END)?.pop() else {
            return Ok(());
        };
        let standing = Position {
            schedule: None,
            ..last.entry.standing.clone()
        };
        if last.entry.standing.schedule.is_some() {
            Self::at(home, path, Some(last))?.add(Event::Began, &standing)
        } else {
            Ok(())
        }
    }

    fn at(home: &'a Home, path: &Utf8Path, last: Option<Line<Mark>>) -> Result<Self> {
        let mut log = Log::open_near_end(path, END)?;
        log.catch_up()?;
        let book = Self { home, log, last };
        if book
            .last_letter()
            .is_some_and(|letter| letter.file.is_unpublished(home.root()))
        {
            book.publish()?;
        }
        Ok(book)
    }

    pub fn add(&mut self, event: Event, standing: &Position) -> Result<()> {
        // Only the last line's letter is ever looked for again.
        self.publish()?;
        let is_start = matches!(event, Event::Began);
        self.last = Some(self.log.append(Mark {
            event,
            standing: standing.clone(),
        })?);
        // A skip that a power cut undoes is decided again, but a start must last, or the first slot
        // could be lost.
        if is_start {
            self.log.sync()?;
        }
        self.publish()
    }

    fn last_letter(&self) -> Option<&Posted> {
        if let Event::Fired { letter, .. } = &self.last.as_ref()?.entry.event {
            Some(letter)
        } else {
            None
        }
    }

    fn publish(&self) -> Result<()> {
        let Some(letter) = self.last_letter() else {
            return Ok(());
        };
        self.log.sync()?;
        letter.file.publish(self.home.root())
    }
}

impl Duty<'_> {
    pub(super) fn log(self) -> Utf8PathBuf {
        self.team.home.slot_log(&self.key())
    }

    /// The last few lines of its log.
    pub fn recent(self) -> Result<Vec<Line<Mark>>> {
        read_log(self, END)
    }
}

/// About so many bytes from the end of a duty's log. Only its last line has to be sound.
pub fn read_log(duty: Duty<'_>, bytes: u64) -> Result<Vec<Line<Mark>>> {
    let path = duty.log();
    let lines = Log::read_end(&path, bytes)?;
    let cause = match lines.last() {
        Some(Err(error)) => error.root_cause().to_string(),
        None if is_foreign(&path) => "it is not a log".to_owned(),
        _ => return Ok(lines.into_iter().flatten().collect()),
    };
    let path = duty.team.home.relative(&path);
    Err(anyhow!(
        "{duty} is stopped, because {path} is damaged: {cause}. Delete its last line, or the file \
         to count from now"
    ))
}

/// Whether a file with no whole line holds something other than the start of one.
fn is_foreign(path: &Utf8Path) -> bool {
    let start = std::fs::File::open(path)
        .into_iter()
        .flat_map(|file| std::io::BufReader::new(file).bytes());
    start
        .map_while(Result::ok)
        .zip(br#"{"v":1,"at""#)
        .any(|(byte, usual)| byte != 0 && byte != *usual)
}

/// Drops the lines from before a time, but never a log's last.
pub fn trim_logs(home: &Home, before: Time) -> Result<()> {
    let _alone = lock(home)?;
    for path in store::list(&home.slot_logs())? {
        let Ok(lines) = Log::<Mark>::read(&path)?
            .into_iter()
            .collect::<Result<Vec<_>>>()
        else {
            continue;
        };
        let kept: Vec<_> = (1..)
            .zip(&lines)
            .filter(|(number, line)| line.at >= before || *number == lines.len())
            .collect();
        if kept.len() < lines.len() {
            let kept = kept
                .iter()
                .map(|(_, line)| Ok(serde_json::to_string(line)? + "\n"));
            store::replace(&path, kept.collect::<Result<String>>()?)?;
        }
    }
    Ok(())
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Missed => "nothing ran in time, and a later slot stands in",
            Self::Late => "it was over 15 minutes late",
            Self::Outstanding => "the last one has not finished",
            Self::AlreadyRun => "it has run already",
            Self::SwitchedOff => "it was switched off",
            Self::OutsideHours => "outside the active hours",
            Self::EmptyChecklist => "the checklist is empty",
            Self::UnreadableChecklist => "the checklist can't be read",
            Self::NothingNew => "there is nothing new",
            Self::Unchanged => "nothing has changed",
            Self::Fruitless => "the last three got nowhere, and nothing has changed",
        })
    }
}

impl crate::store::LogEntry for Mark {}
