//! Time zones, daylight saving and clocks that are wrong.

use super::{DAILY, START, begun, job};
use crate::support::*;

#[test]
fn every_time_on_the_wall_fires_once_across_clock_changes() {
    for (zone, schedule, start, slots) in [
        (
            "America/New_York",
            "cron = '30 1,13 * * *'",
            "2026-11-01T04:00:00Z",
            &["01:30:00-04:00"][..],
        ),
        (
            "America/New_York",
            "cron = '30 2,14 * * *'",
            "2026-03-08T05:00:00Z",
            &["03:00:00-04:00"],
        ),
        (
            "America/New_York",
            "cron = '0 */2 * * *'",
            "2026-03-08T05:10:00Z",
            &["03:00:00-04:00", "04:00:00-04:00"],
        ),
        (
            "America/New_York",
            "cron = '0 * * * *'",
            "2026-11-01T04:10:00Z",
            &["01:00:00-04:00", "01:00:00-05:00", "02:00:00-05:00"],
        ),
        (
            "America/New_York",
            "every = '90m'",
            "2026-11-01T04:00:00Z",
            &["01:30:00-04:00", "02:00:00-05:00"],
        ),
        (
            "America/New_York",
            "at = '2026-11-01 01:30'",
            "2026-11-01T04:00:00Z",
            &["01:30:00-04:00"],
        ),
        (
            "America/New_York",
            "at = '2026-03-08T02:30'",
            "2026-03-08T05:00:00Z",
            &["03:00:00-04:00"],
        ),
        (
            "Australia/Lord_Howe",
            "cron = '45 1 * * *'",
            "2027-04-03T13:30:00Z",
            &["01:45:00+11:00"],
        ),
        (
            "Australia/Lord_Howe",
            "cron = '15 2 * * *'",
            "2027-10-02T14:00:00Z",
            &["02:30:00+11:00"],
        ),
    ] {
        let home = Home::new(|_| say("NO_REPLY"));
        home.set(&job(&format!("{schedule}\ntimezone = '{zone}'")));
        for n in 0..=10 {
            home.tick_at(&after(start, 20 * n), 0);
        }
        let history = home.json(&["--now", &after(start, 200), "jobs", "history", "j"]);
        let fired: Vec<_> = history
            .as_array()
            .unwrap()
            .iter()
            .map(|slot| &slot.text("at")[11..])
            .collect();
        assert_eq!(fired.as_slice(), slots, "{schedule} in {zone}");
        assert_eq!(home.model.count(), slots.len(), "{schedule} in {zone}");
    }
}

#[test]
fn with_no_zone_a_job_follows_the_hosts_and_says_so() {
    let home = Home::new(|_| say(""));
    let list = run(home
        .set(&job(DAILY))
        .command(&["--now", START, "jobs", "--json"])
        .env("TZ", "Asia/Tokyo"))
    .json();
    assert_eq!(list[0]["timezone"], "Asia/Tokyo");
    assert_eq!(list[0]["next"], "2027-01-06T08:00:00+09:00");
}

#[test]
fn a_clock_that_was_wrong_neither_silences_a_job_nor_repeats_a_slot() {
    for wrong in ["2099-06-01T12:00:00Z", "1970-01-02T00:00:00Z"] {
        let home = begun(&job(DAILY));
        home.tick_at("2027-01-05T08:01:00Z", 0);
        home.tick_at(wrong, 0);
        let before = home.model.count();
        let calls = ["2027-01-05T09:00:00Z", wrong, "2027-01-06T08:01:00Z"].map(|time| {
            home.tick_at(time, 0);
            home.model.count() - before
        });
        assert_eq!(calls, [0, 0, 1], "{wrong}");
    }
    let first_seen_in_the_future = Home::new(|_| say(""));
    for time in ["2099-06-01T12:00:00Z", START, "2027-01-05T08:01:00Z"] {
        first_seen_in_the_future.set(&job(DAILY)).tick_at(time, 0);
    }
    assert_eq!(first_seen_in_the_future.model.count(), 1);
}

#[test]
fn a_wrong_clock_neither_uses_up_a_one_off_nor_fires_slots_from_before_a_job_existed() {
    let ahead = begun(&job("at = '2027-06-05T09:00'"));
    for time in [
        "2036-01-01T00:00:00Z",
        START,
        "2027-06-05T09:01:00Z",
        "2027-06-05T09:02:00Z",
    ] {
        ahead.tick_at(time, 0);
    }
    assert_eq!(ahead.model.count(), 2);
    for schedule in ["cron = '0 8 1 1 *'", "every = '14d'"] {
        let behind = begun(&job(schedule));
        behind.tick_at("1970-01-02T00:00:00Z", 0);
        behind.tick_at(&after(START, 5), 0);
        assert_eq!(behind.model.count(), 0, "{schedule}");
        assert_eq!(behind.outcomes("j").len(), 0, "{schedule}");
    }
}

#[test]
fn a_change_of_zone_repeats_no_slot() {
    for (schedule, runs) in [(DAILY, 2), ("at = '2027-01-05T08:00'", 1)] {
        let home = begun(&job(schedule));
        home.tick_at("2027-01-05T08:01:00Z", 0);
        home.set(&format!("timezone = 'America/New_York'\n{}", job(schedule)));
        for time in [
            "2027-01-05T09:00:00Z",
            "2027-01-05T13:01:00Z",
            "2027-01-06T13:01:00Z",
        ] {
            home.tick_at(time, 0);
        }
        assert_eq!(home.model.count(), runs, "{schedule}");
    }
}
