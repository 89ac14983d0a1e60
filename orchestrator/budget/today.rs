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
/// A clock that goes back further than this, to a day that it had skipped, had jumped ahead.
const LONGEST_FALL: TimeDelta = TimeDelta::days(7);
/// The same for a home's first day, before which it is not known where the clock was.
const LONGEST_FALL_ON_THE_FIRST_DAY: TimeDelta = TimeDelta::days(180);
/// A clock that has stayed behind for this long is believed. If it has moved on by more, it has been
/// set again.
const BELIEVED_AFTER: Range<TimeDelta> = TimeDelta::days(1)..TimeDelta::days(3);

/// Only the log's last line counts.
const TAIL_BYTES: u64 = 1 << 10;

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
    /// For a view, which writes nothing.
    pub fn read(home: &Home, zone: Tz) -> Result<Self> {
        Self::following(home, Self::recorded(home)?, zone)
    }

    /// Keeps up with the clock on a day without calls, so that idle days don't pass for a jump.
    pub fn keep_up(home: &Home, zone: Tz) -> Result<()> {
        let _lock = Lock::wait_for_folder(&home.ledgers())?;
        Self::settle(home, zone).map(drop)
    }

    /// Like [`Self::read`], and keeps any change. The caller holds the ledger's lock.
    pub(super) fn settle(home: &Home, zone: Tz) -> Result<Self> {
        let recorded = Self::recorded(home)?;
        let today = Self::following(home, recorded.clone(), zone)?;
        if recorded.as_ref() != Some(&today) {
            let mut log = Log::open_near_end(&home.days(), TAIL_BYTES)?;
            log.catch_up()?;
            log.append(today.clone())?;
            log.sync()?;
        }
        Ok(today)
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

    /// A damaged record counts as none.
    fn recorded(home: &Home) -> Result<Option<Self>> {
        let last = Log::read_end(&home.days(), TAIL_BYTES)?.pop();
        Ok(last.and_then(Result::ok).map(|line| line.entry))
    }

    fn following(home: &Home, recorded: Option<Self>, zone: Tz) -> Result<Self> {
        let recorded = match recorded {
            Some(recorded) => recorded,
            None => Self::of_ledgers(home, zone)?,
        };
        Ok(Self::after(recorded, zone))
    }

    /// Without a record, as after an upgrade, the ledgers show which days calls counted against.
    fn of_ledgers(home: &Home, zone: Tz) -> Result<Self> {
        let now = clock::now();
        let mut days = Ledger::days(home)?;
        let date = days.pop().unwrap_or(clock::day_of(now, zone));
        Ok(Self::on(date, now, zone, days.pop()))
    }

    fn after(recorded: Self, zone: Tz) -> Self {
        let now = clock::now();
        let shown = clock::day_of(now, zone);
        if shown > recorded.date && recorded.ends.has_passed() {
            return Self::begin(now, zone, Some(recorded.date));
        }
        if shown >= recorded.date {
            return Self {
                behind_since: None,
                ..recorded
            };
        }
        if recorded.was_a_jump_ahead_of(shown) {
            return Self::begin(now, zone, recorded.previous);
        }
        let behind_since = match recorded.behind_since {
            Some(since) if BELIEVED_AFTER.contains(&(now - since)) => {
                return Self::begin(now, zone, None);
            }
            Some(since) if (TimeDelta::zero()..BELIEVED_AFTER.start).contains(&(now - since)) => {
                since
            }
            _ => now,
        };
        Self {
            behind_since: Some(behind_since),
            ..recorded
        }
    }

    fn begin(now: Time, zone: Tz, previous: Option<NaiveDate>) -> Self {
        Self::on(clock::day_of(now, zone), now, zone, previous)
    }

    fn on(date: NaiveDate, now: Time, zone: Tz, previous: Option<NaiveDate>) -> Self {
        let midnight = date
            .succ_opt()
            .and_then(|next| clock::moment(next.and_time(NaiveTime::MIN), zone));
        Self {
            date,
            began: now,
            ends: Deadline::at(midnight.unwrap_or(now)),
            previous,
            behind_since: None,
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
