//! The days to which a search is limited, as an owner or a model types them.

use std::ops::RangeInclusive;

use chrono::{Months, NaiveDate, TimeDelta};
use chrono_tz::Tz;

use crate::problem::Misuse;
use crate::{clock, text};

/// Both ends are included, and either may be open.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct DateRange {
    pub since: Option<NaiveDate>,
    pub until: Option<NaiveDate>,
}

impl DateRange {
    /// Reads the two ends. One that is blank is open.
    pub fn parse(since: Option<&str>, until: Option<&str>, zone: Tz) -> Result<Self, Misuse> {
        let since = end("since", since, zone)?.map(|days| *days.start());
        let until = end("until", until, zone)?.map(|days| *days.end());
        if let (Some(since), Some(until)) = (since, until)
            && since > until
        {
            return Err(Misuse(format!(
                "`since` ({since}) is after `until` ({until}); swap them"
            )));
        }
        Ok(Self { since, until })
    }

    /// Returns words to follow "Nothing matches". They are empty if both ends are open.
    pub fn in_words(self) -> String {
        match (self.since, self.until) {
            (None, None) => String::new(),
            (Some(since), None) => format!(" since {since}"),
            (None, Some(until)) => format!(" until {until}"),
            (Some(since), Some(until)) => format!(" from {since} to {until}"),
        }
    }
}

fn end(
    name: &str,
    typed: Option<&str>,
    zone: Tz,
) -> Result<Option<RangeInclusive<NaiveDate>>, Misuse> {
    let Some(typed) = typed.map(str::trim).filter(|typed| !typed.is_empty()) else {
        return Ok(None);
    };
    let one_day = || day(&typed.to_lowercase(), zone).map(|day| day..=day);
    match period(typed).or_else(one_day) {
        Some(days) => Ok(Some(days)),
        None => {
            let today = clock::today(zone);
            Err(Misuse(format!(
                "`{name}` is `{}`, which is no date. Write a day like {today}, a month like {}, or \
                 a time ago like 7d",
                text::gist(typed, 40),
                today.format("%Y-%m"),
            )))
        }
    }
}

/// Reads a month or a year.
fn period(typed: &str) -> Option<RangeInclusive<NaiveDate>> {
    let (first, months) = match written_day(&format!("{typed}-01")) {
        Some(first) => (first, 1),
        None => (written_day(&format!("{typed}-01-01"))?, 12),
    };
    Some(first..=first.checked_add_months(Months::new(months))?.pred_opt()?)
}

fn day(typed: &str, zone: Tz) -> Option<NaiveDate> {
    let today = clock::today(zone);
    match typed {
        "today" | "now" => Some(today),
        "yesterday" => today.pred_opt(),
        _ => {
            // Models add a time of day, and a search goes by whole days.
            let without_time = typed.split(['t', ' ']).next()?;
            written_day(without_time).or_else(|| day_ago(typed, zone))
        }
    }
}

/// Reads `2027-01-05`. The year must have four digits, or `5-1-27` would be a day of the year 5.
fn written_day(typed: &str) -> Option<NaiveDate> {
    let (year, _) = typed.split_once('-')?;
    typed.parse().ok().filter(|_| year.len() == 4)
}

/// Reads `7d` or `2 weeks ago`.
fn day_ago(typed: &str, zone: Tz) -> Option<NaiveDate> {
    const LONGEST_AGO: TimeDelta = TimeDelta::days(1_000 * 366);
    let span = clock::span(typed.trim_end_matches("ago"))?;
    let span = TimeDelta::from_std(span).ok()?.min(LONGEST_AGO);
    Some(clock::day_of(clock::now() - span, zone))
}
