//! The day whose caps apply. It follows the clock, but a clock or a zone that is changed opens no
//! cap again. This type is a stored format.

use std::ops::Range;

use anyhow::Result;
use chrono::{NaiveDate, NaiveTime, TimeDelta};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use super::ledger::Ledger;
use crate::clock::{self, Deadline, Time};
use crate::home::Home;
use crate::store::{Lock, Log, LogEntry};

/// A clock that shows a day before this program was written is wrong.
const EARLIEST_DAY: NaiveDate = NaiveDate::from_ymd_opt(2026, 12, 1).unwrap();
/// No day ends later than this, however far behind the clock was when it began.
const LONGEST_DAY: TimeDelta = TimeDelta::hours(26);
/// A clock that goes back further than this, to a day that it had skipped, had jumped ahead.
const LONGEST_FALL: TimeDelta = TimeDelta::days(7);
/// The same limit on a home's first day, when there is no earlier day to compare with.
const LONGEST_FALL_ON_THE_FIRST_DAY: TimeDelta = TimeDelta::days(180);
/// A clock that has stayed behind for this long is believed. If it has moved on by more, it has
/// been set again.
const BELIEVED_AFTER: Range<TimeDelta> = TimeDelta::days(1)..TimeDelta::days(3);

/// Each change is a line of a log, since a log is what git and editors can't put back in time.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Today {
    pub date: NaiveDate,
    /// When calls began to count against it.
    began: Time,
    /// Its midnight, in the zone that the home had then.
    ends: Deadline,
    /// The day that calls counted against before.
    previous: Option<NaiveDate>,
    /// When the clock was first seen to show an earlier day.
    behind_since: Option<Time>,
}

impl LogEntry for Today {}

impl Today {
    /// The day as it is now. This is for views, and writes nothing.
    pub fn read(home: &Home, zone: Tz) -> Result<Self> {
        Ok(Self::last_known(home, zone)?.advanced(zone))
    }

    /// Keeps up with the clock on a day without calls, so that idle days don't pass for a jump.
    pub fn keep_up(home: &Home, zone: Tz) -> Result<()> {
        let _lock = Lock::wait_for_folder(&home.ledgers())?;
        Self::settle(home, zone).map(drop)
    }

    /// Like [`Self::read`], and keeps any change. The caller holds the ledger's lock.
    pub(super) fn settle(home: &Home, zone: Tz) -> Result<Self> {
        let Some(recorded) = Self::recorded(home)? else {
            let today = Self::from_ledgers(home, zone)?.advanced(zone);
            return Log::set_latest(&home.days(), today);
        };
        let today = recorded.clone().advanced(zone);
        if today == recorded {
            return Ok(today);
        }
        Log::set_latest(&home.days(), today)
    }

    /// The first day on which a thread can have spent anything, unless that can only be this one.
    pub(super) fn first_day_of(&self, thread_began: Time, zone: Tz) -> Option<NaiveDate> {
        if thread_began > clock::now() {
            return Some(NaiveDate::MIN);
        }
        // The zone may have been another then, and its day an earlier one.
        let earliest = thread_began - TimeDelta::days(1);
        (thread_began < self.began).then(|| clock::day_of(earliest, zone))
    }

    fn last_known(home: &Home, zone: Tz) -> Result<Self> {
        match Self::recorded(home)? {
            Some(recorded) => Ok(recorded),
            None => Self::from_ledgers(home, zone),
        }
    }

    /// A damaged record counts as none.
    fn recorded(home: &Home) -> Result<Option<Self>> {
        Ok(Log::latest(&home.days())?.and_then(Result::ok))
    }

    /// Without a record, as after an upgrade, the ledgers show which days calls counted against.
    fn from_ledgers(home: &Home, zone: Tz) -> Result<Self> {
        let mut days = Ledger::days(home)?;
        let date = days.pop().unwrap_or(clock::today(zone));
        Ok(Self::new(date, zone, days.pop()))
    }

    /// A day against which calls count from now on.
    fn new(date: NaiveDate, zone: Tz, previous: Option<NaiveDate>) -> Self {
        let now = clock::now();
        let midnight = date
            .succ_opt()
            .and_then(|next| clock::moment(next.and_time(NaiveTime::MIN), zone));
        Self {
            date,
            began: now,
            ends: Deadline::at(midnight.unwrap_or(now).min(now + LONGEST_DAY)),
            previous,
            behind_since: None,
        }
    }

    /// What follows from this day and from what the clock shows now.
    fn advanced(self, zone: Tz) -> Self {
        let now = clock::now();
        let shown = clock::day_of(now, zone);
        if shown > self.date && self.ends.has_passed() && !clock::is_about_to_be_checked() {
            return Self::new(shown, zone, Some(self.date));
        }
        if shown >= self.date {
            return Self {
                behind_since: None,
                ..self
            };
        }
        // A clock that no time server has checked corrects nothing.
        if self.was_a_jump_ahead_of(shown) && !clock::is_unchecked() {
            return Self::new(shown, zone, self.previous);
        }
        let behind_since = match self.behind_since {
            Some(since) if BELIEVED_AFTER.contains(&(now - since)) => {
                return Self::new(shown, zone, None);
            }
            Some(since) if (TimeDelta::zero()..BELIEVED_AFTER.start).contains(&(now - since)) => {
                since
            }
            _ => now,
        };
        Self {
            behind_since: Some(behind_since),
            ..self
        }
    }

    /// Whether this day was the mistake, and not the earlier one that the clock shows now.
    fn was_a_jump_ahead_of(&self, shown: NaiveDate) -> bool {
        let fall = self.date - shown;
        let is_too_far = match self.previous {
            Some(previous) => {
                let is_back_where_it_was =
                    (shown - previous).num_days() <= 1 && fall.num_days() > 1;
                previous <= shown && (is_back_where_it_was || fall > LONGEST_FALL)
            }
            None => fall > LONGEST_FALL_ON_THE_FIRST_DAY,
        };
        is_too_far && shown >= EARLIEST_DAY
    }
}
