//! When a calendar's events take place, once their rules and exceptions have been applied.

use calcard::common::PartialDateTime;
use calcard::icalendar::{
    ICalendarComponent, ICalendarParameterName, ICalendarProperty, ICalendarValue,
};
use chrono::{Days, NaiveDateTime, NaiveTime, TimeDelta};
use chrono_tz::Tz;

use super::recurrence;
use super::zones::{Moment, Zones};
use crate::clock::{self, Time};

/// No zone is further than this from UTC.
const MARGIN: TimeDelta = TimeDelta::days(1);

/// From the start of the owner's today to the end of their last day.
pub struct Window {
    pub start: Time,
    pub end: Time,
}

/// One time at which an event takes place.
pub struct Occurrence<'a> {
    pub event: &'a ICalendarComponent,
    pub start: Time,
    pub end: Time,
    pub is_all_day: bool,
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

/// When an event takes place in the window, or `None` if that can't be told.
pub fn occurrences<'a>(
    zones: Zones<'a>,
    event: &'a ICalendarComponent,
    window: &Window,
) -> Option<Vec<Occurrence<'a>>> {
    let first = (*zones.moments(event, &ICalendarProperty::Dtstart).first()?)?;
    let length = length_of(zones, event, first)?;
    let starts = starts_near(zones, event, first, length, window)?;
    if starts.is_empty() {
        return Some(Vec::new());
    }

    let exceptions = exceptions(zones, event)?;
    let mut found = Vec::new();
    for start in starts {
        let is_this = |exception: &Moment<'_>| {
            if exception.is_date || start.is_date {
                exception.local.date() == start.local.date()
            } else {
                exception.time() == start.time()
            }
        };
        if exceptions.iter().any(is_this) {
            continue;
        }
        let begins = start.time()?;
        // A day lasts from midnight to midnight, also when the clocks change.
        let end = if start.is_date {
            start.at(start.local.checked_add_signed(length)?).time()?
        } else {
            begins.checked_add_signed(length)?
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

/// The starts from which an event of this length may reach into the window, whatever its zone.
fn starts_near<'a>(
    zones: Zones<'a>,
    event: &'a ICalendarComponent,
    first: Moment<'a>,
    length: TimeDelta,
    window: &Window,
) -> Option<Vec<Moment<'a>>> {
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
    Some(starts)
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
    let shortest = TimeDelta::days(if first.is_date { 1 } else { 0 });
    Some(length.max(shortest))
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
