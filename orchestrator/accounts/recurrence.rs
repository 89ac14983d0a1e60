//! The local times at which something in a calendar begins: once, by a rule, and on further dates.

use calcard::common::timezone::Tz;
use calcard::common::{CalendarScale, PartialDateTime};
use calcard::icalendar::{
    ICalendar, ICalendarComponent, ICalendarComponentType, ICalendarEntry, ICalendarProperty,
    ICalendarRecurrenceRule, ICalendarValue,
};
use chrono::NaiveDateTime;

/// That is every hour for ten years. An invitation with a rule for every second must not stall the
/// run.
const MOST_OCCURRENCES: usize = 100_000;

/// The rules by which it repeats, or `None` if any can't be followed: one that is invalid, that
/// goes by another calendar such as the lunar one, or that strikes dates out.
pub fn rules_of(component: &ICalendarComponent) -> Option<Vec<&ICalendarRecurrenceRule>> {
    if component.has_property(&ICalendarProperty::Exrule) {
        return None;
    }
    let entries = component.properties(&ICalendarProperty::Rrule);
    let rules = entries.map(|entry| match entry.values.first()? {
        ICalendarValue::RecurrenceRule(rule) => {
            matches!(rule.rscale, None | Some(CalendarScale::Gregorian)).then_some(rule.as_ref())
        }
        _ => None,
    });
    rules.collect()
}

/// The times from `first` up to `last` that a rule gives, or `None` if it is invalid or gives too
/// many.
///
/// The rule's own end is left to the caller, since that is in UTC. The library is given only local
/// times: it would take that end, and a start in UTC, to be local too.
pub fn by_rule(
    rule: &ICalendarRecurrenceRule,
    first: NaiveDateTime,
    last: NaiveDateTime,
) -> Option<Vec<NaiveDateTime>> {
    if first > last {
        return Some(Vec::new());
    }
    let local =
        |time: NaiveDateTime| PartialDateTime::from_naive_timestamp(time.and_utc().timestamp());
    let rule = ICalendarRecurrenceRule {
        until: Some(local(last)),
        ..rule.clone()
    };
    let entry = |name, value| ICalendarEntry {
        name,
        params: Vec::new(),
        values: vec![value],
    };
    let event = ICalendarComponent {
        component_type: ICalendarComponentType::VEvent,
        entries: vec![
            entry(
                ICalendarProperty::Dtstart,
                ICalendarValue::PartialDateTime(local(first).into()),
            ),
            entry(
                ICalendarProperty::Rrule,
                ICalendarValue::RecurrenceRule(rule.into()),
            ),
        ],
        component_ids: Vec::new(),
    };
    let expanded = ICalendar {
        components: vec![event],
    }
    .expand_dates(Tz::Floating, MOST_OCCURRENCES);
    let is_whole = expanded.errors.is_empty() && expanded.events.len() < MOST_OCCURRENCES;
    is_whole.then(|| {
        expanded
            .events
            .iter()
            .map(|event| event.start.naive_local())
            .collect()
    })
}
