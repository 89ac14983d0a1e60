//! The events of the coming days, with their times in the owner's zone.

use std::ops::Not;

use anyhow::{Result, bail, ensure};
use calcard::common::PartialDateTime;
use calcard::icalendar::{
    ICalendar, ICalendarComponent, ICalendarParameterName, ICalendarProperty, ICalendarStatus,
    ICalendarValue,
};
use calcard::{Entry, Parser};
use chrono::{Days, NaiveDateTime, NaiveTime, TimeDelta};
use chrono_tz::Tz;
use serde::Serialize;
use serde_json::json;

use super::told::Told;
use super::zones::{Moment, Zones, text_of};
use super::{Found, item_id, recurrence};
use crate::clock::{self, Time};
use crate::config::{Account, Settings};
use crate::stop::Stop;
use crate::text;

const MOST_EVENTS: usize = 100;
/// An invitation that repeats every few minutes must not crowd out the other events.
const MOST_REPEATS: usize = 31;
const MOST_UNREADABLE: usize = 10;
/// These are in characters.
const LONGEST_TITLE: usize = 150;
const LONGEST_NOTE: usize = 200;
/// No zone is further than this from UTC.
const MARGIN: TimeDelta = TimeDelta::days(1);

/// From the start of the owner's today to the end of their last day.
pub struct Window {
    pub start: Time,
    pub end: Time,
}

struct Occurrence<'a> {
    event: &'a ICalendarComponent,
    start: Time,
    end: Time,
    is_all_day: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Summary {
    #[serde(skip)]
    start: Time,
    when: String,
    title: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    place: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    note: String,
    #[serde(skip_serializing_if = "Not::not")]
    cancelled: bool,
    /// No earlier run has seen it like this.
    #[serde(skip_serializing_if = "Not::not")]
    new_or_changed: bool,
}

impl Window {
    pub fn of(zone: Tz, days: u32) -> Self {
        let today = clock::today(zone).and_time(NaiveTime::MIN);
        let time = |local: NaiveDateTime| clock::moment(local, zone).unwrap_or(local.and_utc());
        Self {
            start: time(today),
            end: time(today + Days::new(days.into())),
        }
    }

    fn holds(&self, occurrence: &Occurrence<'_>) -> bool {
        occurrence.start < self.end
            && (occurrence.end > self.start || occurrence.start >= self.start)
    }
}

pub(super) fn summarise(
    settings: &Settings,
    account: &Account,
    files: &[String],
    window: &Window,
    told: &Told,
    stop: &Stop,
) -> Result<Found> {
    let mut events = Vec::new();
    let mut unreadable = Vec::new();
    let mut repeats_left_out = 0;
    for calendar in calendars_in(files)? {
        let zones = Zones {
            calendar: &calendar,
            home: settings.timezone,
        };
        for event in calendar
            .components
            .iter()
            .filter(|it| it.component_type.is_event())
        {
            stop.check()?;
            match occurrences(zones, event, window) {
                Some(found) => {
                    repeats_left_out += found.len().saturating_sub(MOST_REPEATS);
                    let first = found.iter().take(MOST_REPEATS);
                    events.extend(first.map(|occurrence| occurrence.summary(settings)));
                }
                None => unreadable.push(words(
                    settings,
                    event,
                    &ICalendarProperty::Summary,
                    LONGEST_TITLE,
                )),
            }
        }
    }
    events.sort();
    events.dedup();

    // An event is news when it is first seen, when it changes, and again on its day.
    let tomorrow = Window::of(settings.timezone, 1).end;
    let mut items: Vec<_> = unreadable
        .iter()
        .map(|title| item_id(account, title))
        .collect();
    for event in &mut events {
        let id = item_id(account, json!(event));
        items.push(id);
        items.extend((event.start < tomorrow).then(|| id.child(id.time(), "its day")));
        event.new_or_changed = told.at.is_some() && !told.has(&id);
    }
    let left_out = repeats_left_out + events.len().saturating_sub(MOST_EVENTS);
    events.truncate(MOST_EVENTS);
    unreadable.truncate(MOST_UNREADABLE);

    let mut facts = json!({"days": account.days, "events": events});
    if left_out > 0 {
        facts["later_events"] = left_out.into();
    }
    if !unreadable.is_empty() {
        facts["events_whose_times_are_unreadable"] = unreadable.into();
    }
    Ok(Found { facts, items })
}

fn calendars_in(files: &[String]) -> Result<Vec<ICalendar>> {
    let mut calendars = Vec::new();
    for file in files {
        // The parser would take a file that is cut off for a whole one.
        ensure!(
            file.trim_end().ends_with("END:VCALENDAR"),
            "what it sends is cut off"
        );
        let mut parser = Parser::new(file.trim());
        loop {
            match parser.entry() {
                Entry::ICalendar(calendar) => calendars.push(calendar),
                Entry::Eof => break,
                _ => bail!("what it sends is no iCalendar"),
            }
        }
    }
    Ok(calendars)
}

/// When an event takes place in the window, or `None` if that can't be told.
fn occurrences<'a>(
    zones: Zones<'a>,
    event: &'a ICalendarComponent,
    window: &Window,
) -> Option<Vec<Occurrence<'a>>> {
    let first = (*zones.moments(event, &ICalendarProperty::Dtstart).first()?)?;
    let length = length_of(zones, event, first)?;
    let earliest = window
        .start
        .naive_utc()
        .checked_sub_signed(length.checked_add(&MARGIN)?)?;
    let latest = window.end.naive_utc() + MARGIN;

    let mut starts = vec![first];
    starts.extend(
        zones
            .moments(event, &ICalendarProperty::Rdate)
            .into_iter()
            .flatten(),
    );
    for rule in recurrence::rules_of(event)? {
        let by_rule = recurrence::by_rule(rule, first.local, latest)?.into_iter();
        let near = by_rule
            .filter(|local| *local >= earliest)
            .map(|local| first.at(local));
        starts.extend(near.filter(|start| {
            rule.until
                .as_ref()
                .is_none_or(|end| is_no_later(*start, end))
        }));
    }
    starts.retain(|start| (earliest..=latest).contains(&start.local));
    if starts.is_empty() {
        return Some(Vec::new());
    }

    let exceptions = exceptions(zones, event)?;
    let mut found = Vec::new();
    for start in starts {
        let is_this = |exception: &Moment<'_>| match exception.is_date || start.is_date {
            true => exception.local.date() == start.local.date(),
            false => exception.time() == start.time(),
        };
        if exceptions.iter().any(is_this) {
            continue;
        }
        let begins = start.time()?;
        // A day lasts from midnight to midnight, also when the clocks change.
        let end = match start.is_date {
            true => start.at(start.local.checked_add_signed(length)?).time()?,
            false => begins.checked_add_signed(length)?,
        };
        found.push(Occurrence {
            event,
            start: begins,
            end,
            is_all_day: start.is_date,
        });
    }
    found.retain(|occurrence| window.holds(occurrence));
    found.sort_by_key(|occurrence| occurrence.start);
    Some(found)
}

fn length_of(zones: Zones<'_>, event: &ICalendarComponent, first: Moment<'_>) -> Option<TimeDelta> {
    let duration = event
        .property(&ICalendarProperty::Duration)
        .and_then(|it| it.values.first());
    let length = match (
        zones.moments(event, &ICalendarProperty::Dtend).pop(),
        duration,
    ) {
        (Some(end), _) if first.is_date => end?.local - first.local,
        (Some(end), _) => end?.time()? - first.time()?,
        (None, Some(ICalendarValue::Duration(duration))) => duration.to_time_delta()?,
        (None, _) => TimeDelta::zero(),
    };
    Some(length.max(TimeDelta::days(first.is_date.into())))
}

/// Whether a start is no later than the end of its rule.
fn is_no_later(start: Moment<'_>, end: &PartialDateTime) -> bool {
    let Some(last) = end.to_date_time() else {
        return true;
    };
    if start.is_date || !end.has_time() {
        return start.local.date() <= last.date_time.date();
    }
    match last.offset {
        Some(_) => start.time() <= Some(last.date_time.and_utc()),
        None => start.local <= last.date_time,
    }
}

/// The starts that are struck from a series, or for which another event of the series stands in.
/// Returns `None` if one stands in for "this and all following", whose times are not worked out.
fn exceptions<'a>(zones: Zones<'a>, event: &'a ICalendarComponent) -> Option<Vec<Moment<'a>>> {
    if event.is_recurrence_override() {
        return Some(Vec::new());
    }
    let mut exceptions = zones.moments(event, &ICalendarProperty::Exdate);
    let events = zones.calendar.components.iter();
    for other in events.filter(|other| event.uid().is_some() && other.uid() == event.uid()) {
        let replaced = other.property(&ICalendarProperty::RecurrenceId);
        if replaced.is_some_and(|it| it.has_parameter(&ICalendarParameterName::Range)) {
            return None;
        }
        exceptions.extend(zones.moments(other, &ICalendarProperty::RecurrenceId));
    }
    Some(exceptions.into_iter().flatten().collect())
}

impl Occurrence<'_> {
    fn summary(&self, settings: &Settings) -> Summary {
        Summary {
            cancelled: self.event.status() == Some(&ICalendarStatus::Cancelled),
            new_or_changed: false,
            start: self.start,
            when: self.when(settings.timezone),
            title: words(
                settings,
                self.event,
                &ICalendarProperty::Summary,
                LONGEST_TITLE,
            ),
            place: words(
                settings,
                self.event,
                &ICalendarProperty::Location,
                LONGEST_TITLE,
            ),
            note: words(
                settings,
                self.event,
                &ICalendarProperty::Description,
                LONGEST_NOTE,
            ),
        }
    }

    fn when(&self, zone: Tz) -> String {
        let day = |time: Time| time.with_timezone(&zone).format("%a %Y-%m-%d").to_string();
        let hour = |time: Time| time.with_timezone(&zone).format("%H:%M").to_string();
        let first_day = day(self.start);
        let last_day = day(self.start.max(self.end - TimeDelta::seconds(1)));
        match (self.is_all_day, first_day == last_day) {
            (true, true) => format!("{first_day}, all day"),
            (true, false) => format!("{first_day} to {last_day}, all day"),
            (false, _) if self.start == self.end => format!("{first_day} {}", hour(self.start)),
            (false, true) => format!("{first_day} {} to {}", hour(self.start), hour(self.end)),
            (false, false) => format!(
                "{first_day} {} to {} {}",
                hour(self.start),
                day(self.end),
                hour(self.end)
            ),
        }
    }
}

/// A secret is masked before the cut, which could leave a part of it that no mask matches.
fn words(
    settings: &Settings,
    event: &ICalendarComponent,
    property: &ICalendarProperty,
    width: usize,
) -> String {
    text::gist(
        &settings
            .secrets
            .mask(text_of(event, property).unwrap_or_default()),
        width,
    )
}
