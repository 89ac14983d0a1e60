//! A time to come, as an owner or a model types it.

use std::time::Duration;

use chrono::{DateTime, NaiveDateTime, NaiveTime, SubsecRound, TimeDelta};
use chrono_tz::Tz;

use super::{Time, day_of, in_words, moment, now, shown, today};
use crate::text;

const FURTHEST: TimeDelta = TimeDelta::days(10 * 366);

/// Reads a date and time in this zone, a time of day, or a length of time from now. The error gives
/// those forms and the present time.
pub fn time_to_come(typed: &str, zone: Tz) -> Result<Time, String> {
    let cause = match after_a_span(typed).or_else(|| at_a_time(typed, zone)) {
        None => format!("`{}` is no time that can be read", text::gist(typed, 40)),
        Some(time) if time <= now() => format!("{} has passed", shown(time, zone)),
        Some(time) if time > now() + FURTHEST => "that is over ten years away".into(),
        Some(time) => return Ok(time.round_subsecs(0)),
    };
    let tomorrow = (now() + TimeDelta::days(1)).with_timezone(&zone);
    Err(format!(
        "{cause}. Write a time like {}, or a wait like 90m or 2d. It is {} now",
        tomorrow.format("%Y-%m-%dT09:00"),
        in_words(zone)
    ))
}

/// Reads a length of time like `90m`, `2 days` or `in 1h 30m`.
pub fn span(typed: &str) -> Option<Duration> {
    humantime::parse_duration(typed.trim().to_lowercase().trim_start_matches("in ")).ok()
}

/// Like [`time_to_come`], except that a time of day alone means the day of `old`.
pub fn time_in_place_of(old: Time, typed: &str, zone: Tz) -> Result<Time, String> {
    let day = day_of(old, zone);
    let on_that_day = time_of_day(typed).and_then(|of_day| moment(day.and_time(of_day), zone));
    match on_that_day {
        Some(time) if time > now() => Ok(time),
        _ => time_to_come(typed, zone),
    }
}

/// Reads `18:30`, `6:30pm` or `6pm`.
fn time_of_day(typed: &str) -> Option<NaiveTime> {
    let text = typed.replace(' ', "").to_uppercase();
    let with_minutes = text.replace("AM", ":00AM").replace("PM", ":00PM");
    let forms = [
        (&text, "%H:%M"),
        (&text, "%I:%M%p"),
        (&with_minutes, "%I:%M%p"),
    ];
    forms
        .iter()
        .find_map(|(text, form)| NaiveTime::parse_from_str(text, form).ok())
}

fn after_a_span(typed: &str) -> Option<Time> {
    now().checked_add_signed(TimeDelta::from_std(span(typed)?).ok()?)
}

/// Reads a time of day, which `tomorrow` may come before, or a date and time.
fn at_a_time(typed: &str, zone: Tz) -> Option<Time> {
    let words: Vec<_> = typed.split_whitespace().collect();
    let (is_tomorrow, rest) = match words.split_first() {
        Some((first, rest)) if first.eq_ignore_ascii_case("tomorrow") => (true, rest),
        _ => (false, words.as_slice()),
    };
    if let Some(of_day) = time_of_day(&rest.concat()) {
        let days = today(zone).iter_days().take(2).skip(is_tomorrow.into());
        let mut times = days.filter_map(|day| moment(day.and_time(of_day), zone));
        return times.find(|time| *time > now());
    }
    date_and_time(&words.join("T").to_uppercase(), zone)
}

/// Reads ISO 8601. A time with no offset is in this zone.
fn date_and_time(text: &str, zone: Tz) -> Option<Time> {
    let read = |form: &str| match NaiveDateTime::parse_from_str(text, form) {
        Ok(local) => moment(local, zone),
        Err(_) => {
            let with_offset = DateTime::parse_from_str(text, &format!("{form}%#z"));
            Some(with_offset.ok()?.to_utc())
        }
    };
    read("%Y-%m-%dT%H:%M").or_else(|| read("%Y-%m-%dT%H:%M:%S%.f"))
}
