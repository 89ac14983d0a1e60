//! When a job or a heartbeat is due.

use std::time::Duration;

use chrono::{DateTime, NaiveDateTime, SubsecRound, TimeDelta};
use chrono_tz::Tz;
use croner::Cron;
use croner::parser::{CronParser, Year};

use crate::clock::{self, Time};

#[derive(Clone, Debug)]
pub struct Timetable {
    /// Like `cron 0 7 * * *`. A schedule whose text changes starts afresh.
    pub text: String,
    pub zone: Tz,
    rule: Rule,
}

#[derive(Clone, Debug)]
enum Rule {
    Cron(Box<Cron>),
    Every(TimeDelta),
    At { time: Time, has_offset: bool },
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
            rule: Rule::Cron(cron.into()),
        })
    }

    pub(super) fn every(span: Duration, zone: Tz) -> Result<Self, String> {
        let is_sane = (Duration::from_secs(1)..Duration::from_hours(24 * 36_500)).contains(&span);
        let step = TimeDelta::from_std(span)
            .ok()
            .filter(|_| is_sane)
            .ok_or("an interval is from a second to 100 years")?;
        Ok(Self {
            text: format!("every {}", humantime::format_duration(span)),
            zone,
            rule: Rule::Every(step),
        })
    }

    pub(super) fn at(typed: &str, zone: Tz) -> Result<Self, String> {
        let text = typed
            .split_whitespace()
            .collect::<Vec<_>>()
            .join("T")
            .to_uppercase();
        let read = |form: &str| {
            let exact = DateTime::parse_from_str(&text, &format!("{form}%#z"))
                .ok()
                .map(|time| time.to_utc());
            let time = exact.or_else(|| {
                clock::moment(NaiveDateTime::parse_from_str(&text, form).ok()?, zone)
            })?;
            Some(Rule::At {
                time,
                has_offset: exact.is_some(),
            })
        };
        let rule = ["%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S%.f"]
            .into_iter()
            .find_map(read);
        let rule =
            rule.ok_or("write `at` as a date and a time that exist, like \"2027-01-05T09:00\"")?;
        Ok(Self {
            text: format!("at {text}"),
            zone,
            rule,
        })
    }

    pub fn interval(&self) -> Option<TimeDelta> {
        if let Rule::Every(step) = self.rule {
            Some(step)
        } else {
            None
        }
    }

    /// Whether it names times of day. An interval, or a job for every hour, keeps its pace through
    /// a clock change.
    pub fn is_on_the_wall(&self) -> bool {
        match &self.rule {
            Rule::Cron(cron) => !(0..24).all(|hour| cron.pattern.hour_match(hour).unwrap_or(false)),
            Rule::Every(_) => false,
            Rule::At { has_offset, .. } => !has_offset,
        }
    }

    /// The first slot after a time. An interval's slots are whole steps away from `anchor`.
    pub fn next(&self, after: Time, anchor: Time) -> Option<Time> {
        match &self.rule {
            Rule::At { time, .. } => Some(*time).filter(|time| *time > after),
            Rule::Every(step) => {
                let step = step.num_milliseconds();
                let steps = (after - anchor).num_milliseconds().div_euclid(step) + 1;
                anchor.checked_add_signed(TimeDelta::try_milliseconds(steps.checked_mul(step)?)?)
            }
            Rule::Cron(cron) => {
                let local = after.trunc_subsecs(0).with_timezone(&self.zone);
                if !self.is_on_the_wall() {
                    return Some(cron.find_next_occurrence(&local, false).ok()?.to_utc());
                }
                // Each time on the wall fires once. croner would drop a `*/2` in a gap.
                let walls = cron.iter_after(local.naive_local().and_utc());
                walls
                    .filter_map(|wall| clock::moment(wall.naive_utc(), self.zone))
                    .find(|time| *time > after)
            }
        }
    }
}
