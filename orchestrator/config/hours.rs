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
        let overnight = TimeDelta::days((self.closes <= self.opens).into());
        let stretches = clock::day_of(time, zone)
            .pred_opt()?
            .iter_days()
            .map_while(|day| {
                let closes = day.and_time(self.closes).checked_add_signed(overnight)?;
                Some((
                    clock::moment(day.and_time(self.opens), zone)?,
                    clock::moment(closes, zone)?,
                ))
            });
        stretches.into_iter().find(|(_, closes)| time < *closes)
    }

    pub fn include(self, time: Time, zone: Tz) -> bool {
        self.around(time, zone)
            .is_some_and(|(opens, _)| opens <= time)
    }
}

impl TryFrom<String> for Hours {
    type Error = &'static str;

    fn try_from(typed: String) -> Result<Self, Self::Error> {
        let minutes = |part: &str| {
            let (hour, minute) = part
                .trim()
                .split_once([':', '.'])
                .unwrap_or((part.trim(), "0"));
            let hour = hour.parse::<u16>().ok()?;
            let minute = minute.parse::<u16>().ok().filter(|minute| *minute < 60)?;
            Some(i64::from(hour) * 60 + i64::from(minute)).filter(|minutes| *minutes <= 24 * 60)
        };
        let time = |minutes| NaiveTime::MIN + TimeDelta::minutes(minutes);
        match typed
            .split_once(['-', '–', '—'])
            .and_then(|(opens, closes)| minutes(opens).zip(minutes(closes)))
        {
            None => Err("write the hours on a 24-hour clock, like \"07:00-23:00\""),
            Some((opens, closes)) if opens == closes => Err("these hours end as they begin, so \
                                                             the heartbeat can never fire. All \
                                                             day is \"00:00-24:00\""),
            Some((opens, closes)) => Ok(Self {
                opens: time(opens),
                closes: time(closes),
            }),
        }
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
