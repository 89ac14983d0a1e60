//! Jobs: when they run, and what becomes of a slot that is missed or fails.

mod clocks;
mod forecast;
mod pauses;
mod retention;
mod watch;

use crate::support::*;

const START: &str = "2027-01-05T07:00:00Z";
const DAILY: &str = "cron = '0 8 * * *'";

/// Settings with no heartbeats and one job, `j`, which has these keys.
fn job(keys: &str) -> String {
    format!(
        "defaults.heartbeat = 'off'\n[[jobs]]\nname = 'j'\nagent = 'daedalus'\ntask = 'THE \
         TASK'\n{keys}\n"
    )
}

/// A home with these settings, whose schedule was first seen at [`START`].
fn begun(settings: &str) -> Home {
    let home = Home::new(|_| say("REPORT"));
    home.set(settings).tick_at(START, 0);
    home
}

#[test]
fn a_job_runs_at_its_time_on_its_tier_and_its_reply_reaches_the_owner() {
    let home = begun(&job("cron = '0 7,8 * * *'\ntier = 'light'"));
    home.tick_at(&after(START, 59), 0);
    assert_eq!(
        home.model.count(),
        0,
        "nothing is due when it is first seen"
    );
    home.run(&["--now", &after(START, 60), "tick", "cabal"], 0);
    assert_eq!(home.model.count(), 0, "it is not cabal's");
    let mut ticks: Vec<_> = (0..4)
        .map(|_| home.start(&["--now", &after(START, 60), "tick", "--all"]))
        .collect();
    assert!(ticks.iter_mut().all(|tick| tick.code() == Some(0)));
    let call = home.model.last();
    assert_eq!(home.model.count(), 1);
    assert_eq!(call.who(), "daedalus");
    assert_eq!(call.model, "small");
    assert_eq!(home.notice(), "REPORT");
    assert_has(
        call.user,
        &["The scheduled job `j`, due 2027-01-05 08:00", "THE TASK"],
    );
    assert_has(
        home.run(&["inbox"], 0).out,
        &["notice from daedalus", "job j"],
    );
    assert_eq!(
        home.json(&["--now", &after(START, 61), "jobs", "list"])[0]["next"],
        "2027-01-06T07:00:00Z"
    );
}

#[test]
fn a_jobs_reply_is_silent_only_if_it_is_just_a_token() {
    let home = begun(&job("every = '1h'"));
    home.model.script(in_turn([
        say("*NO_REPLY*"),
        say("Backups are done. HEARTBEAT_OK"),
        say("Backups are done."),
    ]));
    for hours in 1..=3 {
        home.tick_at(&after(START, 60 * hours), 0);
    }
    assert_eq!(home.notices(), ["Backups are done."; 2]);
}

#[test]
fn missed_slots_run_once_or_are_recorded_as_skipped() {
    for (policy, last, calls) in [("run-once", "spoke", 1), ("skip", "late", 0)] {
        let home = begun(&job(&format!("{DAILY}\nmissed = '{policy}'")));
        assert_has(
            home.run(&["--now", "2027-01-05T13:00:00Z", "status"], 1)
                .out,
            &["overdue by up to 5 h: daedalus's j"],
        );
        assert_has(
            home.tick_at("2027-01-07T13:00:00Z", 0),
            &["the job `j` skips 2 slots from 2027-01-05 08:00"],
        );
        home.tick_at("2027-01-07T13:01:00Z", 0);
        assert_eq!(
            home.outcomes("j"),
            ["missed", "missed", last].map(String::from).to_vec()
        );
        assert_eq!(home.model.count(), calls);
        home.tick_at("2027-01-08T08:14:00Z", 0);
        assert_eq!(home.model.count(), calls + 1);
    }
}

#[test]
fn a_letter_that_waited_is_withdrawn_once_its_reason_has_gone() {
    let held = format!(
        "budget.day = 0\n{}",
        job(&format!("{DAILY}\nmissed = 'skip'"))
    );
    for (then, minutes, runs) in [
        (job(DAILY), 300, 1),
        (held.replace("day = 0", "day = 9"), 300, 0),
        (job(&format!("{DAILY}\nenabled = false")), 62, 0),
        (String::new(), 62, 0),
    ] {
        let home = begun(&held);
        home.tick_at(&after(START, 61), 1);
        home.set(&then).tick_at(&after(START, minutes), 0);
        assert_eq!(home.model.count(), runs, "{then}");
        assert_eq!(home.ls("daedalus").len(), 0, "{then}");
    }
}

#[test]
fn a_schedule_that_is_changed_or_switched_on_counts_from_then() {
    let home = begun(&job(&format!("{DAILY}\nenabled = false")));
    home.set(&job(DAILY)).tick_at("2027-01-06T09:00:00Z", 0);
    home.set(&job("cron = '0 10 * * *'"))
        .tick_at("2027-01-06T11:00:00Z", 0);
    assert_eq!(home.model.count(), 0);
    home.set(&job("cron = ' 0  10 * * * '").replace("THE TASK", "REWORDED"))
        .tick_at("2027-01-07T11:00:00Z", 0);
    assert_has(home.model.last().user, &["REWORDED"]);
}

#[test]
fn a_one_off_runs_once_and_one_that_had_passed_is_an_error_that_stops_nothing_else() {
    let home = begun(&job("at = '2027-01-05T09:00+01:00'"));
    for minutes in [59, 600, 6_000] {
        home.tick_at(&after(START, minutes), 0);
    }
    assert_eq!(home.model.count(), 1);
    assert_eq!(home.json(&["jobs"])[0]["next"], Value::Null);
    home.set(&job("at = '2020-01-01T09:00'")).ask("cabal", "x");
    assert_has(
        home.run(&["--now", START, "tick", "--all"], 2).err,
        &["the job `j` can never fire"],
    );
    assert_eq!(home.body("ok"), "REPORT");
    assert_eq!(home.model.count(), 2);
}

#[test]
fn a_damaged_log_is_reported_and_kept_and_stops_only_its_job() {
    for damage in ["{broken", "not json\n"] {
        let home = begun(
            &(job(DAILY) + "[[jobs]]\nname = 'other'\nagent = 'cabal'\ntask = 'x'\n" + DAILY),
        );
        let log = home.write("state/schedule/job.j.jsonl", damage);
        for minutes in [61, 62] {
            assert_has(
                home.tick_at(&after(START, minutes), 1),
                &["job.j.jsonl is damaged", "Delete"],
            );
        }
        assert_eq!(home.model.speakers(), ["cabal"]);
        assert_eq!(home.notices().len(), 2);
        assert_eq!(home.read("state/schedule/job.j.jsonl"), damage);
        assert_has(home.problems(), &["the job `j` is stopped"]);
        std::fs::remove_file(log).unwrap();
        home.tick_at(&after(START, 63), 0);
    }
}

#[test]
fn wrong_schedules_are_named_with_their_line() {
    let home = Home::new(|_| say(""));
    for (keys, expected) in [
        (
            "cron = '0 0 30 2 *'",
            ["line 6: in the job `j`", "never fire"],
        ),
        (
            "cron = '0 25 * * *'",
            ["line 6: in the job `j`", "minute, hour"],
        ),
        ("every = '1M'", ["line 6", "minutes or months"]),
        ("every = '0s'", ["line 6", "with its unit"]),
        (
            "at = '2027-02-30T09:00'",
            ["line 6: in the job `j`", "that exist"],
        ),
        ("", ["in the job `j`", "exactly one of"]),
        (
            "every = '1h'\ncron = '@daily'",
            ["in the job `j`", "exactly one of"],
        ),
        ("corn = '@daily'", ["line 6", "nearest is `cron`"]),
        (
            "every = '1h'\nmissed = 'skp'",
            ["line 7", "nearest is `skip`"],
        ),
        (
            "every = '1h'\n[[jobs]]\nname = 'J'",
            ["line 8", "another job has that name"],
        ),
        (
            "every = '1h'\n[[jobs]]\nname = 'k'\nagent = 'tacitos'",
            ["line 9", "nearest is `tacitus`"],
        ),
        (
            "every = '1h'\n[[jobs]]\nname = 'k'\nevery = '1h'",
            ["in the job `k`", "`task`"],
        ),
        (
            "every = '1h'\n[agents.cabal]\nactive_hours = '09:00-9'",
            ["line 8", "never fire"],
        ),
        (
            "every = '1h'\n[agents.cabal]\nheartbeat = 30",
            ["line 8", "or \"off\""],
        ),
    ] {
        home.write("orchestrator.toml", job(keys));
        assert_has(home.run(&["tick", "--all"], 2).err, &expected);
    }
    for untidy in [
        "At = 2027-01-05T08:00:00",
        "at = '2027-01-05t08:00z'",
        "CRON = '0 8 * jan Tue'",
        "cron = '0/60 8 * * *'",
        "Every = '1 Hour'",
    ] {
        home.write("orchestrator.toml", job(untidy));
        assert_eq!(
            home.json(&["--now", START, "jobs"])[0]["next"],
            "2027-01-05T08:00:00Z",
            "{untidy}"
        );
    }
}

#[test]
fn no_tool_can_change_a_schedule_or_read_the_keys() {
    let home = begun(&format!("agents.daedalus.write = ['.']\n{}", job(DAILY)));
    let paths = [
        "../../orchestrator.toml",
        "../../state/schedule/job.j.jsonl",
        "../../state/paused.json",
        "../precog/HEARTBEAT.md",
        "shared/handoffs/cabal/x.json",
    ];
    let attempts = paths.iter().fold(say(""), |reply, path| {
        reply.and("write", json!({"path": path, "content": ""}))
    });
    home.model.script(steps([
        attempts.and("read", json!({"path": "../../keys.env"})),
        say("NO_REPLY"),
    ]));
    let settings = home.read("orchestrator.toml");
    home.tick_at(&after(START, 60), 0);
    assert_eq!(
        home.model
            .last()
            .results
            .iter()
            .filter(|result| result.starts_with("Refused"))
            .count(),
        6
    );
    assert_eq!(home.read("orchestrator.toml"), settings);
    assert_eq!(home.outcomes("j"), ["silent"]);
}

#[test]
fn routines_and_all_that_they_cause_get_half_the_day() {
    let home = begun(&format!("budget.day = 0.7\n{}", job("every = '1h'")));
    home.model.script(|call| {
        let hands_off = call.who() == "daedalus" && call.step == 0;
        if hands_off {
            handoff("precog", "x")
        } else {
            say("NO_REPLY")
        }
        .costing_cents(10)
    });
    home.tick_at(&after(START, 60), 0);
    home.ask("daedalus", "x");
    assert_has(
        home.tick_at(&after(START, 120), 1),
        &["the $0.35 that jobs and heartbeats may spend"],
    );
    assert_eq!(home.model.count(), 6);
    assert_eq!(home.results().len(), 1);
    assert_eq!(home.ls("daedalus").len(), 1);
}

#[test]
fn a_job_that_keeps_failing_is_reported_once_and_can_be_retried() {
    let home = begun(&job("every = '1h'"));
    home.model.script(|_| say("").stopping("refusal"));
    for minutes in [60, 120] {
        home.tick_at(&after(START, minutes), 1);
    }
    assert_has(home.notice(), &["daedalus failed on its job j"]);
    let failed = home.ls("daedalus/.failed");
    home.model.script(|_| say("REPORT"));
    home.run(
        &[
            "--now",
            &after(START, 121),
            "retry",
            failed[0].to_str().unwrap(),
        ],
        0,
    );
    home.tick_at(&after(START, 122), 0);
    assert_eq!(failed.len(), 1);
    assert_eq!(home.notices().pop().unwrap(), "REPORT");
}

#[test]
fn a_job_can_be_run_by_hand_without_moving_its_schedule() {
    let home = begun(&job(DAILY));
    assert_eq!(
        home.run(&["--now", START, "jobs", "run", "J"], 0).out,
        "REPORT\n"
    );
    home.tick_at(&after(START, 60), 0);
    assert_eq!(home.outcomes("j"), ["spoke"; 2]);
    assert_has(home.run(&["jobs", "run", "jj"], 2).err, &["nearest is `j`"]);
}

#[test]
fn a_schedule_that_no_tick_has_seen_becomes_a_problem() {
    let home = Home::new(|_| say(""));
    home.set(&job(DAILY)).run(&["status"], 0);
    let saved = std::time::SystemTime::now() - std::time::Duration::from_hours(2);
    std::fs::File::open(home.root.join("orchestrator.toml"))
        .unwrap()
        .set_modified(saved)
        .unwrap();
    assert_has(
        home.run(&["status"], 1).out,
        &["no tick has seen these yet: daedalus's j"],
    );
    home.tick(0);
    home.run(&["status"], 0);
}

#[test]
fn a_slot_survives_a_move_to_another_agent_and_an_edit_during_a_pause() {
    let once = job("at = '2027-01-05T08:00'");
    let moved = begun(&format!("budget.day = 0\n{once}"));
    moved.tick_at(&after(START, 61), 1);
    assert_eq!(moved.json(&["jobs"])[0]["outcome"], "outstanding");
    moved
        .set(&once.replace("daedalus", "precog"))
        .tick_at(&after(START, 62), 0);
    assert_eq!(moved.model.count(), 1);
    assert_eq!(moved.json(&["jobs"])[0]["outcome"], "spoke");

    let paused = begun("");
    paused.run(&["pause"], 0);
    paused.set(&once).tick_at(&after(START, 1), 0);
    paused.run(&["resume"], 0);
    paused.tick_at(&after(START, 120), 0);
    assert_eq!(paused.model.count(), 1);
}

#[test]
fn the_slot_that_meets_an_outage_is_dropped_too_and_a_restored_job_starts_afresh() {
    let settings = job(&format!("{DAILY}\nmissed = 'skip'"));
    let home = begun(&settings);
    home.model.script(in_turn([status(401), say("REPORT")]));
    home.tick_at(&after(START, 60), 1);
    home.tick_at(&after(START, 600), 0);
    assert_eq!(home.model.count(), 1);
    assert_eq!(home.outcomes("j"), ["late"]);
    assert_eq!(home.ls("daedalus/.active").len(), 0);
    home.set("").tick_at(&after(START, 601), 0);
    home.set(&job(DAILY)).tick_at("2027-03-01T12:00:00Z", 0);
    assert_eq!(home.model.count(), 1);
    assert_eq!(home.outcomes("j").len(), 1);
}

#[test]
fn an_interval_with_a_start_waits_for_it_and_counts_from_it() {
    let home = begun(&job("every = '1h'\nstarting = '2027-01-05 09:10'"));
    let calls = [129, 130, 189, 190].map(|minutes| {
        home.tick_at(&after(START, minutes), 0);
        home.model.count()
    });
    assert_eq!(calls, [0, 1, 1, 2]);
    home.set(&job(&format!("{DAILY}\nstarting = '2027-01-05 09:10'")));
    assert_has(
        home.run(&["jobs"], 2).err,
        &["`starting` goes only with `every`"],
    );
}
