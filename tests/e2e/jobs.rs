//! Jobs, pauses, the forecast and housekeeping.

use crate::support::*;

const START: &str = "2027-01-05T07:00:00Z";
const DAILY: &str = "cron = '0 8 * * *'";

fn job(keys: &str) -> String {
    format!(
        "defaults.heartbeat = 'off'\n[[jobs]]\nname = 'j'\nagent = 'daedalus'\ntask = 'THE \
         TASK'\n{keys}\n"
    )
}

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
fn a_pause_holds_letters_and_slots_until_it_is_lifted() {
    let home = begun(&job(DAILY));
    assert_eq!(home.json(&["pause"])["paused"], json!(AGENTS));
    home.write("agents/newcomer/SOUL.md", "SOUL-OF-newcomer");
    for agent in ["newcomer", "precog"] {
        home.ask(agent, "x");
    }
    assert_has(home.tick_at(&after(START, 300), 0), &["precog is paused"]);
    assert_has(
        home.run(&["--now", &after(START, 300), "status"], 0).out,
        &["precog (paused)"],
    );
    assert_has(
        home.run(&["send", "cabal", "x", "--wait"], 1).err,
        &["orchestrator resume cabal"],
    );
    assert_eq!(home.model.count(), 0);
    assert_eq!(home.notices().len(), 0);
    home.run(&["resume", "Precog"], 0);
    home.tick_at(&after(START, 301), 0);
    assert_eq!(home.model.speakers(), ["precog"]);
    home.run(&["resume", "--all"], 0);
    home.tick_at(&after(START, 302), 0);
    assert_eq!(home.results().len(), 3);
    assert_eq!(home.outcomes("j"), ["spoke"]);
    assert_has(
        home.run(&["pause", "precgo"], 2).err,
        &["nearest is `precog`"],
    );
}

#[test]
fn a_pause_stops_a_run_after_its_step_even_with_broken_settings() {
    let release = Meeting::of(2);
    let held = release.clone();
    let home = Home::new(move |call| {
        if call.step == 0 {
            tool("notify", json!({"text": held.arrive().to_string()}))
        } else {
            say("done")
        }
    });
    home.ask("cabal", "x");
    let mut tick = home.start_tick();
    until("the call", || home.model.count() == 1);
    home.write("orchestrator.toml", "[broken");
    home.run(&["pause", "cabal"], 0);
    release.arrive();
    assert_eq!(tick.code(), Some(0));
    assert_eq!(home.ls("user").len(), 0);
    home.set("").run(&["resume"], 0);
    home.tick(0);
    assert_eq!(home.body("ok"), "done");
    assert_eq!(home.model.count(), 2);
}

#[test]
fn the_forecast_goes_by_prompt_sizes_and_then_by_past_runs() {
    let settings = job("cron = '0 8,20 * * *'").replace(
        "defaults.heartbeat = 'off'",
        "defaults.active_hours = '08:00-20:00'",
    );
    let home = begun(&settings);
    home.write("agents/cabal/HEARTBEAT.md", "- x");
    let forecast = |time: &str| home.json(&["--now", time, "forecast"]);
    let figures = |row: &Value| {
        json!([
            row["wakeups"],
            row["likely_runs"],
            row["per_run_usd"],
            row["past_runs"]
        ])
    };
    let first = forecast(START);
    // Three calls of 500 tokens each, and $10 on each of seven days.
    let rows: Vec<_> = first["routines"]
        .as_array()
        .unwrap()
        .iter()
        .take(3)
        .map(figures)
        .collect();
    assert_eq!(
        json!(rows),
        json!([[14, 14, 0.015, 0], [168, 7, 0.015, 0], [0, 0, 0.015, 0]])
    );
    assert_eq!(first["likely_usd"], 0.315);
    assert_eq!(first["busy_usd"], 2.73);
    assert_eq!(first["worst_usd"], json!(70.0));
    assert_eq!(home.model.count(), 0);
    home.model.script(|_| say("NO_REPLY").costing_cents(5));
    home.tick_at(&after(START, 61), 0);
    assert_eq!(
        figures(&forecast(&after(START, 62))["routines"][0]),
        json!([14, 14, 0.05, 1])
    );
    home.set(&format!(
        "{settings}[budget]\nday = 'unlimited'\nagent_day = 'unlimited'\nthread = 'unlimited'"
    ));
    assert_has(
        home.run(&["--now", START, "forecast"], 0).out,
        &["daedalus's j", "the caps allow is unlimited"],
    );
    home.set(&format!("{settings}[budget]\nday = 0.05"));
    assert_has(
        home.run(&["--now", START, "forecast"], 1).out,
        &["the caps will hold some of it", "[budget]"],
    );
}

#[test]
fn retention_deletes_only_old_finished_work_and_only_when_asked() {
    let home = Home::new(|call| match (call.who(), call.step) {
        ("cabal", 0) => {
            persona("editor", "x").and("handoff", json!({"to": "tacitus", "task": "x"}))
        }
        ("daedalus", _) => say("").stopping("refusal"),
        _ => say("done"),
    });
    let days = |days: i64| after(&chrono::Utc::now().to_rfc3339(), days * 24 * 60);
    let count = |folder: &str| std::fs::read_dir(home.root.join(folder)).unwrap().count();
    let archived = || {
        home.ls("precog/.done")
            .iter()
            .map(|month| std::fs::read_dir(month).unwrap().count())
            .sum::<usize>()
    };
    home.run(&["pause", "tacitus"], 0);
    for agent in ["cabal", "daedalus", "precog"] {
        home.ask(agent, "x");
    }
    home.tick(1);
    home.tick_at(&days(400), 0);
    home.set("retention = { journals = '30d', archive = '60d' }")
        .tick_at(&days(1), 0);
    for day in [4_000, 29, 31] {
        home.tick_at(&days(day), 0);
    }
    assert_eq!(
        count("state/runs"),
        4,
        "nothing has been old on two days running"
    );
    assert_eq!(archived(), 1, "nothing has been old on two days running");
    home.tick_at(&days(32), 0);
    assert_eq!(
        count("state/runs"),
        3,
        "the waiting run, its persona and the failed run stay"
    );
    assert_eq!(
        archived(),
        1,
        "the waiting run, its persona and the failed run stay"
    );
    home.tick_at(&days(499), 0);
    home.tick_at(&days(500), 0);
    assert_eq!(archived(), 0);
    assert_eq!(count("state/ledger"), 1);
    assert_eq!(home.ls("user").len(), 2);
    assert_lacks(
        home.read("state/schedule/heartbeat.cabal.jsonl"),
        &["began"],
    );
    home.run(&["resume"], 0);
    home.tick_at(&days(500), 0);
    assert_eq!(home.results().len(), 3);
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
