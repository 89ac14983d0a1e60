//! When a job or a heartbeat is due.

use std::time::Duration;

use chrono::{DateTime, NaiveDateTime, SubsecRound, TimeDelta};
use chrono_tz::Tz;
use croner::Cron;
use croner::parser::{CronParser, Year};

use crate::clock::{self, Time};

const DATE_FORM: &str = "a date and a time that exist, like \"2027-01-05T09:00\"";

#[derive(Clone, Debug)]
pub struct Timetable {
    /// The schedule in words, like `cron 0 7 * * *`. A schedule whose text changes starts afresh.
    pub text: String,
    pub zone: Tz,
    recurrence: Recurrence,
}

#[derive(Clone, Debug)]
enum Recurrence {
    Cron(Box<Cron>),
    /// With no `start`, the steps count from when the schedule was first seen.
    Every {
        step: TimeDelta,
        start: Option<Time>,
    },
    At {
        time: Time,
        has_offset: bool,
    },
}

impl Timetable {
    pub(super) fn cron(typed: &str, zone: Tz) -> Result<Self, String> {
        let pattern = typed
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .to_lowercase();
        let parser = CronParser::builder()
            .year(Year::Disallowed)
            .sloppy_ranges(true)
            .build();
        let cron = parser.parse(&pattern).map_err(|error| {
            let cause = error.to_string();
            format!(
                "{}. Write `cron` as minute, hour, day, month and weekday, like \"0 7 * * 1-5\"",
                cause.trim_end_matches('.')
            )
        })?;
        if cron.find_next_occurrence(&Time::UNIX_EPOCH, true).is_err() {
            return Err(format!("no date matches `{pattern}`, so it can never fire"));
        }
        Ok(Self {
            text: format!("cron {pattern}"),
            zone,
            recurrence: Recurrence::Cron(cron.into()),
        })
    }

    pub(super) fn every(interval: Duration, zone: Tz) -> Result<Self, String> {
        const OUT_OF_RANGE: &str = "an interval is from a second to 100 years";
        if interval < Duration::from_secs(1) || interval >= Duration::from_hours(24 * 36_500) {
            return Err(OUT_OF_RANGE.into());
        }
        let step = TimeDelta::from_std(interval).map_err(|_| OUT_OF_RANGE)?;
        Ok(Self {
            text: format!("every {}", humantime::format_duration(interval)),
            zone,
            recurrence: Recurrence::Every { step, start: None },
        })
    }

    /// Makes an interval count from a date, which is then its first slot.
    pub(super) fn starting(self, typed: &str) -> Result<Self, String> {
        let Recurrence::Every { step, .. } = self.recurrence else {
            return Err("`starting` goes only with `every`; remove it".into());
        };
        let text = date_with_a_t(typed);
        let Some(Recurrence::At { time, .. }) = parse_date(&text, self.zone) else {
            return Err(format!("write `starting` as {DATE_FORM}"));
        };
        Ok(Self {
            text: format!("{} starting {text}", self.text),
            zone: self.zone,
            recurrence: Recurrence::Every {
                step,
                start: Some(time),
            },
        })
    }

    pub(super) fn at(typed: &str, zone: Tz) -> Result<Self, String> {
        let text = date_with_a_t(typed);
        let recurrence = parse_date(&text, zone).ok_or(format!("write `at` as {DATE_FORM}"))?;
        Ok(Self {
            text: format!("at {text}"),
            zone,
            recurrence,
        })
    }

    /// Its text as people write it. The text itself is stored, so it keeps forms like `14days`.
    pub fn in_words(&self) -> String {
        let mut text = self.text.clone();
        if self.interval().is_some() {
            for unit in ["day", "month", "year"] {
                text = text.replace(unit, &format!(" {unit}"));
            }
        }
        text
    }

    pub fn is_one_off(&self) -> bool {
        matches!(self.recurrence, Recurrence::At { .. })
    }

    pub fn interval(&self) -> Option<TimeDelta> {
        if let Recurrence::Every { step, .. } = self.recurrence {
            Some(step)
        } else {
            None
        }
    }

    /// Whether the schedule names local times of day, and so moves with a clock change. An
    /// interval, or a job for every hour, keeps its pace through one.
    pub fn follows_local_time(&self) -> bool {
        match &self.recurrence {
            Recurrence::Cron(cron) => {
                !(0..24).all(|hour| cron.pattern.hour_match(hour).unwrap_or(false))
            }
            Recurrence::Every { .. } => false,
            Recurrence::At { has_offset, .. } => !has_offset,
        }
    }

    /// The first slot after a time. An interval's slots are whole steps away from its own start,
    /// or else from `anchor`.
    pub fn next(&self, after: Time, anchor: Time) -> Option<Time> {
        match &self.recurrence {
            Recurrence::At { time, .. } => Some(*time).filter(|time| *time > after),
            Recurrence::Every {
                start: Some(start), ..
            } if *start > after => Some(*start),
            Recurrence::Every { step, start } => {
                let anchor = start.unwrap_or(anchor);
                let step = step.num_milliseconds();
                let steps = (after - anchor).num_milliseconds().div_euclid(step) + 1;
                anchor.checked_add_signed(TimeDelta::try_milliseconds(steps.checked_mul(step)?)?)
            }
            Recurrence::Cron(cron) => {
                let local = after.trunc_subsecs(0).with_timezone(&self.zone);
                if !self.follows_local_time() {
                    return Some(cron.find_next_occurrence(&local, false).ok()?.to_utc());
                }
                // Each local time must fire once, and croner would drop a `*/2` that a clock change
                // skips. So it is given local times as if they were UTC, which has no changes.
                cron.iter_after(local.naive_local().and_utc())
                    .filter_map(|slot| clock::moment(slot.naive_utc(), self.zone))
                    .find(|time| *time > after)
            }
        }
    }
}

/// A date and a time with a `T` between them, however they were typed.
fn date_with_a_t(typed: &str) -> String {
    let words: Vec<_> = typed.split_whitespace().collect();
    words.join("T").to_uppercase()
}

/// A date with no offset is a local time in `zone`.
fn parse_date(text: &str, zone: Tz) -> Option<Recurrence> {
    let mut formats = ["%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S%.f"].into_iter();
    formats.find_map(|format| parse_date_as(text, format, zone))
}

fn parse_date_as(text: &str, format: &str, zone: Tz) -> Option<Recurrence> {
    if let Ok(time) = DateTime::parse_from_str(text, &format!("{format}%#z")) {
        return Some(Recurrence::At {
            time: time.to_utc(),
            has_offset: true,
        });
    }
    let local = NaiveDateTime::parse_from_str(text, format).ok()?;
    Some(Recurrence::At {
        time: clock::moment(local, zone)?,
        has_offset: false,
    })
}
