//! The starter team, left alone for thirty days.

use std::collections::HashMap;
use std::process::Stdio;

use crate::support::*;

/// New York's clocks go forward on the 14th.
const START: &str = "2027-03-01T05:00:00Z";
const DAY: i64 = 24 * 60;
const SWITCHED_OFF: std::ops::Range<i64> = 5 * DAY..7 * DAY;
const PROVIDER_DOWN: std::ops::Range<i64> = 20 * DAY..22 * DAY;
/// Ticks are far apart to keep the test short. The beats in between are missed, which must be on
/// record too.
const BETWEEN_TICKS: usize = 150;

fn working(call: &Call) -> Reply {
    // Reflection is shown the job's name too, among its evidence.
    if call.user.contains("topic-discovery") && !call.user.contains("Reflect on the notes") {
        say("A TOPIC")
    } else {
        say("HEARTBEAT_OK")
    }
}

#[test]
fn every_slot_is_run_or_skipped_through_restarts_outages_and_a_clock_change() {
    let model = Model::start(working);
    let folder = tempfile::tempdir().unwrap();
    run(orchestrator(folder.path()).args(["init", "--base-url", &model.url])).exits(0);
    // With `watch`, a team that is left alone never runs, and no outage would meet it.
    let settings = folder.path().join("orchestrator.toml");
    let unwatched = std::fs::read_to_string(&settings)
        .unwrap()
        .replace("\nwatch", "\n# watch");
    std::fs::write(settings, unwatched).unwrap();
    let at = |minute: i64, args: &[&str]| {
        let mut command = orchestrator(folder.path());
        command
            .env("TZ", "America/New_York")
            .env("ANTHROPIC_API_KEY", KEY)
            .args(["--now", &after(START, minute)])
            .args(args);
        command
    };
    let mut calls_by_day = HashMap::<i64, usize>::new();
    for (round, minute) in (0..=30 * DAY)
        .step_by(BETWEEN_TICKS)
        .enumerate()
        .filter(|(_, minute)| !SWITCHED_OFF.contains(minute))
    {
        let is_down = PROVIDER_DOWN.contains(&minute);
        let before = model.count();
        model.script(move |call| if is_down { status(503) } else { working(call) });
        if round % 10 == 3 {
            // The server is killed in one of its first steps if the build has kill points, and
            // otherwise once it is up.
            let mut serve = at(minute, &["serve"]);
            let mut server = Running(
                serve
                    .env("ORCHESTRATOR_TEST_KILL_AT", (round / 5).to_string())
                    .stdout(Stdio::null())
                    .spawn()
                    .unwrap(),
            );
            until("it is up or dead", || {
                server.0.try_wait().unwrap().is_some()
                    || run(&mut at(minute, &["status", "--json"])).json()["serving"] == true
            });
        }
        let tick = run(&mut at(minute, &["tick", "--all"]));
        assert!(
            is_down || tick.code == Some(0),
            "minute {minute}: {}",
            tick.out
        );
        *calls_by_day.entry(minute / DAY).or_default() +=
            if is_down { 0 } else { model.count() - before };
    }

    let json = |args: &[&str]| run(at(30 * DAY, args).arg("--json")).exits(0).json();
    let mut slots = HashMap::<String, u64>::new();
    let mut runs = HashMap::<String, usize>::new();
    for occasion in json(&["jobs", "history", "--days", "31"])
        .as_array()
        .unwrap()
    {
        let name = format!("{}'s {}", occasion.text("agent"), occasion.text("name"));
        *slots.entry(name.clone()).or_default() += occasion["slots"].as_u64().unwrap();
        match occasion.text("outcome") {
            "silent" | "spoke" => *runs.entry(name).or_default() += 1,
            _ => assert!(
                occasion["skip"].is_string(),
                "neither run nor skipped: {occasion}"
            ),
        }
    }
    assert_eq!(slots.remove("daedalus's topic-discovery"), Some(60));
    for (duty, each) in [
        ("heartbeat", 30 * 48),
        ("reflect", 30),
        ("synthesize", 60),
        ("review-mistakes", 4),
    ] {
        let counts = slots
            .iter()
            .filter(|(name, _)| name.ends_with(&format!(" {duty}")))
            .map(|(_, slots)| *slots);
        assert_eq!(counts.collect::<Vec<_>>(), [each; 8], "{duty}");
    }
    let topics = runs.remove("daedalus's topic-discovery").unwrap();
    assert!((52..60).contains(&topics), "{topics} searches");
    // Daedalus reflects on what that job has told the owner.
    assert!(runs.contains_key("daedalus's reflect"), "{runs:?}");
    assert!(
        runs.len() == 5 && runs.values().all(|runs| (24..=30).contains(runs)),
        "{runs:?}"
    );
    assert!(
        calls_by_day.values().all(|calls| *calls <= 8),
        "{calls_by_day:?}"
    );

    let mut letters = json(&["inbox"]);
    let is_digest = |letter: &mut Value| letter.text("body").starts_with("The digest");
    assert_eq!(
        letters
            .as_array_mut()
            .unwrap()
            .extract_if(.., is_digest)
            .count(),
        4
    );
    let others: Vec<_> = letters
        .as_array()
        .unwrap()
        .iter()
        .map(|letter| letter.text("body"))
        .filter(|body| *body != "A TOPIC")
        .collect();
    assert_eq!(letters.as_array().unwrap().len(), topics + 1, "{others:?}");
    assert_eq!(others.len(), 1, "{others:?}");
    assert_has(others[0], &["HTTP 503"]);
    assert_eq!(json(&["status"])["problems"], json!([]));
    println!(
        "{topics} searches, heartbeats {runs:?}, at most {:?} calls a day",
        calls_by_day.values().max()
    );
}
