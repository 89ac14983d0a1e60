//! The times that a calendar gives, each with the zone that it is in.

use calcard::common::PartialDateTime;
use calcard::common::timezone::Tz;
use calcard::icalendar::{
    ICalendar, ICalendarComponent, ICalendarEntry, ICalendarPeriod, ICalendarProperty,
    ICalendarValue,
};
use chrono::{FixedOffset, NaiveDateTime, TimeDelta};

use super::recurrence;
use crate::clock::{self, Time};

/// One calendar's zones, and the owner's, in which a time with no zone is meant.
#[derive(Clone, Copy)]
pub struct Zones<'a> {
    pub calendar: &'a ICalendar,
    pub home: chrono_tz::Tz,
}

#[derive(Clone, Copy)]
pub struct Moment<'a> {
    pub local: NaiveDateTime,
    /// It is a whole day, and no time of day.
    pub is_date: bool,
    zone: Zone<'a>,
}

#[derive(Clone, Copy)]
enum Zone<'a> {
    Known(chrono_tz::Tz),
    Fixed(FixedOffset),
    /// Only the calendar's own rules say what it is, as with Outlook's "Customized Time Zone".
    Described(&'a ICalendar, &'a ICalendarComponent),
}

impl<'a> Zones<'a> {
    /// Every time in these properties of a component. One in a zone that is not known is `None`.
    pub fn moments(
        self,
        component: &'a ICalendarComponent,
        property: &ICalendarProperty,
    ) -> Vec<Option<Moment<'a>>> {
        let entries = component
            .entries
            .iter()
            .filter(|entry| entry.name == *property);
        let moments =
            entries.flat_map(|entry| times_in(entry).map(|time| self.moment(time, entry.tz_id())));
        moments.collect()
    }

    fn moment(self, time: &PartialDateTime, zone_name: Option<&str>) -> Option<Moment<'a>> {
        let read = time.to_date_time()?;
        let zone = match (read.offset, zone_name) {
            (Some(offset), _) => Zone::Fixed(offset),
            (None, Some(name)) if time.has_time() => self.zone(name)?,
            (None, _) => Zone::Known(self.home),
        };
        Some(Moment {
            local: read.date_time,
            is_date: !time.has_time(),
            zone,
        })
    }

    /// A zone's standard name goes first, since a calendar's copy of its rules may be out of date.
    /// Any other name goes last, since the library only guesses at it.
    fn zone(self, name: &str) -> Option<Zone<'a>> {
        if let Ok(known) = name.parse() {
            return Some(Zone::Known(known));
        }
        let is_named =
            |zone: &&ICalendarComponent| text_of(zone, &ICalendarProperty::Tzid) == Some(name);
        let described = self.calendar.timezones().find(is_named);
        match (name.parse(), described) {
            (_, Some(described)) => Some(Zone::Described(self.calendar, described)),
            (Ok(Tz::Tz(known)), None) => Some(Zone::Known(known)),
            (Ok(Tz::Fixed(offset)), None) => Some(Zone::Fixed(offset)),
            (Ok(Tz::Floating) | Err(()), None) => None,
        }
    }
}

impl Moment<'_> {
    /// Another time in the same zone.
    pub fn at(self, local: NaiveDateTime) -> Self {
        Self { local, ..self }
    }

    pub fn time(self) -> Option<Time> {
        let offset = match self.zone {
            Zone::Known(zone) => return clock::moment(self.local, zone),
            Zone::Fixed(offset) => TimeDelta::seconds(offset.local_minus_utc().into()),
            Zone::Described(calendar, zone) => described_offset(calendar, zone, self.local)?,
        };
        Some((self.local - offset).and_utc())
    }
}

/// The offset that the latest change of the clocks before this time has brought.
fn described_offset(
    calendar: &ICalendar,
    zone: &ICalendarComponent,
    local: NaiveDateTime,
) -> Option<TimeDelta> {
    let seasons = zone
        .component_ids
        .iter()
        .filter_map(|id| calendar.component_by_id(*id));
    let changes =
        seasons.filter_map(|season| Some((last_start(season, local), offset_in(season)?)));
    changes.max().map(|(_, offset)| offset)
}

/// When a season, such as summer time, last began before this time.
fn last_start(season: &ICalendarComponent, local: NaiveDateTime) -> Option<NaiveDateTime> {
    let given = |property| {
        let times = season.properties(property).flat_map(times_in);
        times.filter_map(|time| Some(time.to_date_time()?.date_time))
    };
    let first = given(&ICalendarProperty::Dtstart).next()?;
    let mut starts = vec![first];
    starts.extend(given(&ICalendarProperty::Rdate));
    for rule in recurrence::rules_of(season)? {
        let end = rule.until.as_ref().and_then(PartialDateTime::to_date_time);
        let last = end.map_or(local, |end| local.min(end.date_time + TimeDelta::days(1)));
        starts.extend(recurrence::by_rule(rule, first, last)?);
    }
    starts.into_iter().filter(|start| *start <= local).max()
}

fn offset_in(season: &ICalendarComponent) -> Option<TimeDelta> {
    let offset = times_in(season.property(&ICalendarProperty::Tzoffsetto)?).next()?;
    let minutes = 60 * i64::from(offset.tz_hour?) + i64::from(offset.tz_minute.unwrap_or(0));
    Some(TimeDelta::minutes(if offset.tz_minus {
        -minutes
    } else {
        minutes
    }))
}

fn times_in(entry: &ICalendarEntry) -> impl Iterator<Item = &PartialDateTime> {
    entry.values.iter().filter_map(|value| match value {
        ICalendarValue::PartialDateTime(time) => Some(time.as_ref()),
        ICalendarValue::Period(
            ICalendarPeriod::Range { start, .. } | ICalendarPeriod::Duration { start, .. },
        ) => Some(start),
        _ => None,
    })
}

pub fn text_of<'a>(
    component: &'a ICalendarComponent,
    property: &ICalendarProperty,
) -> Option<&'a str> {
    component.property(property)?.values.first()?.as_text()
}
