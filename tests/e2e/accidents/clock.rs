//! Clocks that fall back, jump ahead or change their zone.

use crate::support::*;

const NOON: &str = "2027-01-05T12:00:00Z";
const DAY: i64 = 24 * 60;

/// A home in which five calls fit in a day, and many more letters wait.
fn with_backlog(settings: &str) -> Home {
    let home = Home::new(|_| say("done").costing_cents(10));
    home.set(&format!("budget.day = 0.55\n{settings}"));
    for _ in 0..30 {
        home.ask("cabal", "x");
    }
    home
}

/// How many calls a tick makes at each of these times.
fn calls_at(home: &Home, times: &[&str]) -> Vec<usize> {
    let calls_of_tick = |time: &&str| {
        let before = home.model.count();
        home.tick_at(time, 1);
        home.model.count() - before
    };
    times.iter().map(calls_of_tick).collect()
}

fn with_approval(now: &[&str]) -> Home {
    let write = tool("write", json!({"path": "work/fix", "content": "x"}));
    let home = Home::new(steps([write, say("done")]));
    home.set("defaults.tools.write = 'ask'");
    home.ask("cabal", "x");
    home.run(&[now, &["tick", "--all"]].concat(), 0);
    home
}

#[test]
fn a_clock_that_falls_back_opens_no_cap_again() {
    for wrong in [
        "2027-01-04T23:17:00Z",
        "2026-12-06T09:00:00Z",
        "2026-03-01T09:00:00Z",
        "1970-01-01T00:00:30Z",
    ] {
        let home = with_backlog("timezone = 'UTC'");
        let times = [
            NOON,
            wrong,
            &after(wrong, 90),
            &after(NOON, 60),
            &after(NOON, DAY),
        ];
        assert_eq!(calls_at(&home, &times), [5, 0, 0, 0, 5], "{wrong}");
    }
}

#[test]
fn without_a_record_of_the_day_the_ledgers_say_which_it_is() {
    let home = with_backlog("timezone = 'UTC'");
    assert_eq!(calls_at(&home, &[NOON]), [5]);
    for record in ["state/days.jsonl", "state/cache/spares/days.jsonl"] {
        std::fs::remove_file(home.root.join(record)).unwrap();
    }
    assert_eq!(
        calls_at(&home, &[&after(NOON, -DAY), &after(NOON, DAY)]),
        [0, 5]
    );
}

#[test]
fn a_fall_into_days_without_calls_is_not_taken_for_a_corrected_jump() {
    let home = with_backlog("timezone = 'UTC'");
    assert_eq!(calls_at(&home, &[NOON]), [5]);
    home.run(&["pause"], 0);
    for day in 1..5 {
        home.tick_at(&after(NOON, day * DAY), 0);
    }
    home.run(&["resume"], 0);
    assert_eq!(
        calls_at(&home, &[&after(NOON, 5 * DAY), &after(NOON, DAY)]),
        [5, 0]
    );
}

#[test]
fn a_clock_that_stays_behind_gets_one_cap_a_day() {
    let home = with_backlog("timezone = 'UTC'");
    let wrong = "1970-01-01T12:00:00Z";
    let times = [
        NOON,
        wrong,
        &after(wrong, DAY + 1),
        &after(wrong, DAY + 60),
        &after(wrong, 2 * DAY),
    ];
    assert_eq!(calls_at(&home, &times), [5, 0, 5, 0, 5]);
}

#[test]
fn a_jump_ahead_that_is_corrected_blocks_nothing() {
    for jump in [3 * DAY, 30 * DAY, 3_650 * DAY] {
        let home = with_backlog("timezone = 'UTC'");
        let times = [
            NOON,
            &after(NOON, jump),
            &after(NOON, 60),
            &after(NOON, DAY),
            &after(NOON, 2 * DAY),
        ];
        assert_eq!(calls_at(&home, &times), [5, 5, 0, 5, 5]);
    }
}

#[test]
fn a_change_of_zone_opens_no_cap_again() {
    for zone in ["Pacific/Kiritimati", "Etc/GMT+12"] {
        let home = with_backlog("timezone = 'UTC'");
        let morning = "2027-01-05T11:00:00Z";
        assert_eq!(calls_at(&home, &[morning]), [5]);
        home.set(&format!("budget.day = 0.55\ntimezone = '{zone}'"));
        let times = [after(morning, 10), after(morning, 2 * DAY)];
        assert_eq!(calls_at(&home, &[&times[0], &times[1]]), [0, 5], "{zone}");
    }
}

#[test]
fn a_threads_cap_counts_every_day_whatever_their_order() {
    let home =
        Home::new(|call| tool("ls", json!({"path": format!("x{}", call.step)})).costing_cents(10));
    home.set("timezone = 'UTC'\nbudget = {day = 0.35, thread = 0.75}");
    home.ask("cabal", "x");
    let times = [
        "2037-01-05T12:00:00Z",
        NOON,
        &after(NOON, DAY),
        &after(NOON, 2 * DAY),
    ];
    assert_eq!(calls_at(&home, &times), [3, 3, 1, 0]);
}

#[test]
fn a_thread_left_at_its_cap_for_a_year_goes_on_with_few_files_open() {
    let home =
        Home::new(|call| tool("ls", json!({"path": format!("x{}", call.step)})).costing_cents(10));
    home.set("timezone = 'UTC'\nbudget.thread = 0.25");
    let thread = home.json(&["--now", NOON, "send", "cabal", "x"]);
    home.tick_at(NOON, 1);
    for day in 1..365 {
        home.write(
            &format!("state/ledger/{}.jsonl", &after(NOON, day * DAY)[..10]),
            "",
        );
    }
    let next_year = after(NOON, 365 * DAY);
    home.run(&["--now", &next_year, "extend", thread.text("id")], 0);
    let mut tick = std::process::Command::new("/bin/sh");
    let plain = home.command(&["--now", &next_year, "tick", "--all"]);
    tick.args(["-c", "ulimit -n 128; exec \"$@\"", "sh"])
        .arg(plain.get_program())
        .args(plain.get_args())
        .env("MODEL_KEY", KEY);
    assert_has(run(&mut tick).exits(1).out, &["the cap of $0.50"]);
    assert_eq!(home.model.count(), 5);
}

#[test]
fn setting_the_clock_expires_no_approval() {
    for (asked, wrong) in [
        ("1970-01-01T00:00:30Z", NOON),
        (NOON, "2037-01-01T00:00:00Z"),
    ] {
        let home = with_approval(&["--now", asked]);
        home.tick_at(wrong, 0);
        let waiting = home.json(&["--now", NOON, "approvals"]);
        home.run(&["--now", NOON, "approve", waiting[0].text("id")], 0);
        home.tick_at(NOON, 0);
        assert_eq!(home.read("agents/cabal/work/fix"), "x");
    }
}

/// The test can't set the machine's clock, so it moves the approval's times back instead.
#[test]
#[cfg(target_os = "linux")]
fn an_approval_goes_by_the_machines_uptime_and_waits_again_after_a_restart() {
    let home = with_approval(&[]);
    let path = format!("state/approvals/{}.json", home.approval().text("id"));
    let mut stored: Value = serde_json::from_str(&home.read(&path)).unwrap();
    let yesterday = json!(after(stored.text("asked_at"), -DAY));
    stored["asked_at"] = json!(after(stored.text("asked_at"), -4 * DAY));
    stored["expires_at"] = yesterday.clone();
    stored["deadline"]["at"] = yesterday;
    home.write(&path, stored.to_string());
    home.tick(0);
    assert_eq!(home.results().len(), 0);

    stored["deadline"]["uptime"]["boot"] = json!("an earlier start");
    home.write(&path, stored.to_string());
    home.tick(0);
    assert_eq!(home.approval()["tool"], "write");

    let mut stored: Value = serde_json::from_str(&home.read(&path)).unwrap();
    stored["reprieve"]["uptime"]["seconds"] = json!(0);
    home.write(&path, stored.to_string());
    home.tick(0);
    assert_has(home.model.last().all(), &["denied"]);
}

#[test]
fn an_approval_that_met_a_wrong_clock_gets_its_whole_wait_again() {
    let home = with_approval(&["--now", "1970-01-01T00:00:30Z"]);
    for (days, results) in [(0, 0), (2, 0), (4, 1)] {
        home.tick_at(&after(NOON, days * DAY), 0);
        assert_eq!(home.results().len(), results, "after {days} days");
    }
}
