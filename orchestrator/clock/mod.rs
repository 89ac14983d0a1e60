//! The time. Nothing else reads it, so `--now` moves all of it.

mod deadline;
mod typed;

use std::sync::OnceLock;
use std::time::{Duration, Instant, SystemTime};

use camino::Utf8Path;
use chrono::{DateTime, NaiveDate, NaiveDateTime, SubsecRound, TimeDelta, TimeZone, Utc};
use chrono_tz::{GapInfo, Tz};

pub use deadline::Deadline;
pub use typed::{span, time_in_place_of, time_to_come};

pub type Time = DateTime<Utc>;

static OFFSET: OnceLock<TimeDelta> = OnceLock::new();

/// Makes the clock run on from `time`.
pub fn start_at(time: Time) {
    OFFSET.get_or_init(|| time - Utc::now());
}

/// Whether `--now` was given.
pub fn is_simulated() -> bool {
    OFFSET.get().is_some()
}

/// Whether the kernel says that no time server has set the clock. Only Linux tells.
pub fn is_unchecked() -> bool {
    !is_simulated() && kernel_clock_is_unsynchronised()
}

/// Whether the machine has only just started, and a time server has yet to set its clock.
pub fn is_about_to_be_checked() -> bool {
    const TIME_TO_CHECK: Duration = Duration::from_mins(2);
    is_unchecked() && deadline::uptime().is_some_and(|uptime| uptime < TIME_TO_CHECK)
}

#[cfg(target_os = "linux")]
fn kernel_clock_is_unsynchronised() -> bool {
    // SAFETY: the struct holds only numbers, and with all of them zero the call only reads.
    unsafe { libc::adjtimex(&mut std::mem::zeroed()) == libc::TIME_ERROR }
}

#[cfg(not(target_os = "linux"))]
fn kernel_clock_is_unsynchronised() -> bool {
    false
}

pub fn now() -> Time {
    (Utc::now() + OFFSET.get().copied().unwrap_or_default()).trunc_subsecs(3)
}

pub fn day_of(time: Time, zone: Tz) -> NaiveDate {
    time.with_timezone(&zone).date_naive()
}

/// The moment at which a local time first occurs. If a clock change skips it, this is the moment of
/// the change.
pub fn moment(local: NaiveDateTime, zone: Tz) -> Option<Time> {
    let moment = zone
        .from_local_datetime(&local)
        .earliest()
        .or_else(|| GapInfo::new(&local, &zone)?.end);
    moment.map(|moment| moment.to_utc())
}

pub fn today(zone: Tz) -> NaiveDate {
    day_of(now(), zone)
}

/// How long ago `time` was; zero if it is still to come.
pub fn since(time: Time) -> Duration {
    (now() - time).to_std().unwrap_or_default()
}

/// How long it is until `time`; zero if it has come.
pub fn until(time: Time) -> Duration {
    (time - now()).to_std().unwrap_or_default()
}

/// How far a file's stamp is from the real time. A stamp from a clock that runs ahead must not hold
/// a letter for ever, so the future counts like the past.
pub fn age_of(stamp: SystemTime) -> Duration {
    SystemTime::now()
        .duration_since(stamp)
        .unwrap_or_else(|ahead| ahead.duration())
}

/// The [`age_of`] a file's last write, if the file is there.
pub fn age_of_file(path: &Utf8Path) -> Option<Duration> {
    Some(age_of(path.metadata().ok()?.modified().ok()?))
}

/// The seconds since 1970 by the real clock, which dates files and which `--now` does not move.
pub fn real_seconds() -> i64 {
    Utc::now().timestamp()
}

/// A point to measure from, which no change of the clock disturbs.
pub fn instant() -> Instant {
    Instant::now()
}

/// The zone that `TZ` names, or else the system's, or else UTC.
pub fn host_zone() -> Tz {
    let parse = |name: String| Tz::from_str_insensitive(name.trim_start_matches(':')).ok();
    let from_variable = std::env::var("TZ").ok().and_then(parse);
    let from_system = || iana_time_zone::get_timezone().ok().and_then(parse);
    from_variable.or_else(from_system).unwrap_or(Tz::UTC)
}

/// A time to the minute, for people.
pub fn shown(time: Time, zone: Tz) -> String {
    time.with_timezone(&zone)
        .format("%Y-%m-%d %H:%M")
        .to_string()
}

/// The same with its weekday, for a reader who may not know today's date.
pub fn dated(time: Time, zone: Tz) -> String {
    let local = time.with_timezone(&zone);
    local.format("%a %Y-%m-%d %H:%M").to_string()
}

/// A length of time in its largest unit, for people.
pub fn roughly(span: Duration) -> String {
    match span.as_secs() {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7_200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3_600),
        seconds => format!("{} days", seconds / 86_400),
    }
}

/// The time now, as a model is told it.
pub fn in_words(zone: Tz) -> String {
    now()
        .with_timezone(&zone)
        .format("%A %Y-%m-%d %H:%M %Z")
        .to_string()
}
