//! The events of the coming days, with their times in the owner's zone.

use std::ops::Not;

use anyhow::{Result, bail, ensure};
use calcard::icalendar::{ICalendar, ICalendarComponent, ICalendarProperty, ICalendarStatus};
use calcard::{Entry, Parser};
use chrono::TimeDelta;
use chrono_tz::Tz;
use serde::Serialize;
use serde_json::json;

use super::occurrence::{Occurrence, Window, occurrences};
use super::told::Told;
use super::zones::{Zones, text_of};
use super::{Found, item_id, masked_gist};
use crate::clock::Time;
use crate::config::{Account, Settings};
use crate::stop::Stop;

const MOST_EVENTS: usize = 100;
/// An invitation that repeats every few minutes must not crowd out the other events.
const MOST_REPEATS: usize = 31;
const MOST_UNREADABLE: usize = 10;
/// These are in characters.
const LONGEST_TITLE: usize = 150;
const LONGEST_NOTE: usize = 200;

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
                None => unreadable.push(title_of(settings, event)),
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

impl Occurrence<'_> {
    fn summary(&self, settings: &Settings) -> Summary {
        let gist = |property, width| {
            let text = text_of(self.event, &property).unwrap_or_default();
            masked_gist(settings, text, width)
        };
        Summary {
            cancelled: self.event.status() == Some(&ICalendarStatus::Cancelled),
            new_or_changed: false,
            start: self.start,
            when: self.when(settings.timezone),
            title: title_of(settings, self.event),
            place: gist(ICalendarProperty::Location, LONGEST_TITLE),
            note: gist(ICalendarProperty::Description, LONGEST_NOTE),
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

fn title_of(settings: &Settings, event: &ICalendarComponent) -> String {
    let title = text_of(event, &ICalendarProperty::Summary).unwrap_or_default();
    masked_gist(settings, title, LONGEST_TITLE)
}
