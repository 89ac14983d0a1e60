//! The hours of the day in which an agent's heartbeat may run.

use std::fmt;

use chrono::{NaiveTime, TimeDelta};
use chrono_tz::Tz;
use serde::Deserialize;

use crate::clock::{self, Time};

/// From `opens` up to but not including `closes`, which may be on the next day.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Hours {
    opens: NaiveTime,
    closes: NaiveTime,
}

impl Hours {
    /// The opening and closing of the stretch that `time` is in, or else of the next.
    pub fn around(self, time: Time, zone: Tz) -> Option<(Time, Time)> {
        let days_to_close = TimeDelta::days(if self.closes <= self.opens { 1 } else { 0 });
        // Hours that opened yesterday may not have closed yet.
        let yesterday = clock::day_of(time, zone).pred_opt()?;
        for day in yesterday.iter_days() {
            let opens = clock::moment(day.and_time(self.opens), zone)?;
            let closes = day
                .and_time(self.closes)
                .checked_add_signed(days_to_close)?;
            let closes = clock::moment(closes, zone)?;
            if time < closes {
                return Some((opens, closes));
            }
        }
        None
    }

    pub fn include(self, time: Time, zone: Tz) -> bool {
        self.around(time, zone)
            .is_some_and(|(opens, _)| opens <= time)
    }
}

impl TryFrom<String> for Hours {
    type Error = &'static str;

    fn try_from(typed: String) -> Result<Self, Self::Error> {
        const EXPECTED: &str = "write the hours on a 24-hour clock, like \"07:00-23:00\"";
        let (opens, closes) = typed.split_once(['-', '–', '—']).ok_or(EXPECTED)?;
        let opens = since_midnight(opens.trim()).ok_or(EXPECTED)?;
        let closes = since_midnight(closes.trim()).ok_or(EXPECTED)?;
        if opens == closes {
            return Err(
                "these hours end as they begin, so the heartbeat can never fire. All day \
                 is \"00:00-24:00\"",
            );
        }
        Ok(Self {
            opens: NaiveTime::MIN + opens,
            closes: NaiveTime::MIN + closes,
        })
    }
}

impl fmt::Display for Hours {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}-{}",
            self.opens.format("%H:%M"),
            self.closes.format("%H:%M")
        )
    }
}

/// Reads a time of day like `7`, `7.30` or `07:30`, up to and including `24:00`.
fn since_midnight(typed: &str) -> Option<TimeDelta> {
    let (hour, minute) = typed.split_once([':', '.']).unwrap_or((typed, "0"));
    let hour: u16 = hour.parse().ok()?;
    let minute: u16 = minute.parse().ok()?;
    let time = TimeDelta::hours(hour.into()) + TimeDelta::minutes(minute.into());
    (minute < 60 && time <= TimeDelta::days(1)).then_some(time)
}
