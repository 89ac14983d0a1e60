//! Work that stands still, whatever the cause.

use std::process::Command;

use rustix::process::Signal;

use crate::support::*;

/// So many hours from now.
fn later(hours: i64) -> String {
    after(&chrono::Utc::now().to_rfc3339(), hours * 60)
}

#[test]
fn a_file_that_stops_the_whole_team_is_told_once_and_again_if_it_comes_back() {
    let home = Home::new(|_| say("done"));
    for round in 1..=2 {
        home.write("shared/global/USER.md", b"I live in Z\xfcrich\n");
        for agent in AGENTS {
            home.ask(agent, "x");
        }
        home.tick(1);
        assert_eq!(home.notices().len(), round - 1);
        home.tick_at(&later(2), 1);
        home.tick_at(&later(30), 1);
        assert_eq!(home.notices().len(), round);
        assert_has(
            &home.notices()[round - 1],
            &["USER.md", "UTF-8", "cabal", "tacitus"],
        );
        home.write("shared/global/USER.md", "I live in Zürich\n");
        home.tick(0);
    }
}

#[test]
fn a_tick_that_wrong_settings_stop_tells_of_the_work_that_stands() {
    let home = Home::new(|_| say("done"));
    home.ask("cabal", "x");
    home.write("orchestrator.toml", "budget = ");
    home.tick_at(&later(13), 2);
    home.tick_at(&later(14), 2);
    assert_has(home.notice(), &["cabal", "orchestrator.toml"]);
}

#[test]
fn wrong_settings_are_told_after_an_hour_though_no_letter_waits() {
    let home = Home::new(|_| say("done"));
    home.write("orchestrator.toml", "budget = ");
    for (hours, notices) in [(0, 0), (2, 1), (50, 1)] {
        home.tick_at(&later(hours), 2);
        assert_eq!(home.notices().len(), notices);
    }
    assert_has(home.notice(), &["orchestrator.toml"]);
}

#[test]
fn a_request_in_no_agents_inbox_is_told() {
    let home = Home::new(|_| say("done"));
    home.ask("precogg", "x");
    for hours in [0, 2, 50] {
        home.tick_at(&later(hours), 0);
    }
    assert_has(home.notice(), &["precogg", "no agent's inbox"]);
}

#[test]
fn a_clock_that_has_fallen_back_keeps_no_stall_from_being_told() {
    let home = Home::new(|_| say("done"));
    home.write("shared/global/USER.md", b"Z\xfcrich\n");
    home.ask("cabal", "x");
    for (hours, notices) in [(-500, 0), (-498, 1), (-400, 1)] {
        home.tick_at(&later(hours), 1);
        assert_eq!(home.notices().len(), notices);
    }
}

#[test]
fn a_call_that_can_never_fit_is_told_only_once() {
    let home = Home::new(|_| say("done"));
    home.set("budget.day = 0.05");
    home.ask("cabal", "x");
    for hours in [0, 24, 48] {
        home.tick_at(&later(hours), 1);
    }
    assert_has(home.notice(), &["one call could cost"]);
}

#[test]
fn serve_tells_of_work_that_has_stood() {
    let home = Home::new(|_| say("done"));
    home.write("shared/global/USER.md", b"Z\xfcrich\n");
    home.ask("cabal", "x");
    let _server = home.start(&["--now", &later(2), "serve"]);
    until("the notice", || home.notices().len() == 1);
    assert_has(home.notice(), &["USER.md"]);
}

#[test]
fn a_letter_that_nothing_takes_up_is_a_problem_and_is_told() {
    let home = Home::new(|_| say("done"));
    home.ask("precog", "x");
    assert_lacks(home.problems_at(&later(11)), &["has stood"]);
    assert_has(
        home.problems_at(&later(13)),
        &["work of precog has stood for 13 h", "tick --all"],
    );
    for (hours, notices) in [(13, 0), (14, 1), (15, 1)] {
        home.run(&["--now", &later(hours), "tick", "cabal"], 0);
        assert_eq!(home.notices().len(), notices);
    }
    assert_has(home.notice(), &["precog", "nothing takes it up"]);
}

#[test]
fn a_pause_and_a_question_are_no_stall() {
    let home = Home::new(|_| tool("write", json!({"path": "work/x", "content": "x"})));
    home.set("defaults.tools.write = 'ask'");
    home.run(&["pause", "precog"], 0);
    home.ask("precog", "x");
    home.ask("cabal", "x");
    home.tick(0);
    home.tick_at(&later(48), 0);
    assert_lacks(home.problems_at(&later(48)), &["has stood"]);
    assert_has(home.notice(), &["waits for your approval"]);

    home.run(
        &["--now", &later(49), "approve", home.approval().text("id")],
        0,
    );
    home.run(&["resume"], 0);
    assert_lacks(home.problems_at(&later(49)), &["has stood"]);
    assert_has(
        home.problems_at(&later(61)),
        &["work of cabal", "work of precog"],
    );
}

#[test]
fn a_suspended_worker_is_told_by_the_ticks_that_find_it() {
    let home = Home::new(|_| Reply::Silent);
    let server = home.serve();
    home.ask("cabal", "x");
    until("the call", || home.model.count() == 1);
    server.signal(Signal::STOP);
    home.tick_at(&later(13), 1);
    assert_has(home.notice(), &["cabal", &server.0.id().to_string()]);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs bwrap; .ci/install installs it"]
fn a_home_that_has_become_read_only_is_a_problem_at_once() {
    require_program("bwrap");
    let home = Home::new(|_| say("done"));
    home.tick(0);
    home.ask("cabal", "x");
    let status = home.command(&["status"]);
    let mut confined = Command::new("bwrap");
    confined
        .args(["--dev-bind", "/", "/", "--ro-bind"])
        .args([&home.root, &home.root])
        .arg(status.get_program())
        .args(status.get_args())
        .env("MODEL_KEY", KEY);
    assert_has(
        run(&mut confined).exits(1).out,
        &["can't be written", "Read-only"],
    );
}

#[test]
fn a_suspended_worker_is_told_though_it_stops_only_jobs_and_heartbeats() {
    let home = Home::new(|_| say("done"));
    let server = home.serve();
    server.signal(Signal::STOP);
    for (hours, notices) in [(0, 0), (2, 1), (3, 1)] {
        home.tick_at(&later(hours), 1);
        assert_eq!(home.notices().len(), notices);
    }
    assert_has(home.notice(), &[&server.0.id().to_string()]);
}

#[test]
fn a_tick_does_not_wait_for_ever_on_a_serve_that_was_suspended_as_it_took_the_home() {
    let home = Home::new(|_| say("done"));
    // The test holds the lock, as that `serve` would, and nobody has said that they are the worker.
    let folder = std::fs::File::open(&home.root).unwrap();
    folder.lock().unwrap();
    let server = home.serve();
    server.signal(Signal::STOP);
    assert_has(
        home.tick(1),
        &[&format!("process {}, doesn't answer", server.0.id())],
    );
}

#[test]
fn wrong_settings_that_serve_has_told_of_do_not_hide_later_ones() {
    let home = Home::new(|_| say("done"));
    let settings = home.read("orchestrator.toml");
    let server = home.serve();
    home.write("orchestrator.toml", "budget = ");
    until("the notice", || home.notices().len() == 1);
    drop(server);
    home.write("orchestrator.toml", &settings);
    home.tick(0);
    home.write("orchestrator.toml", "limits = ");
    home.tick(2);
    home.tick_at(&later(2), 2);
    assert_eq!(home.notices().len(), 2);
}
