//! Answers that come twice, and jobs that are approved between two ticks.

use std::fs::File;
use std::io::Write;
use std::time::{Duration, SystemTime};

use crate::support::chat::*;
use crate::support::*;
use crate::verbs::{Service, nonce, submit, type_on_page};

const ASKS: &str = "defaults.tools.write = 'ask'";
const TOO_SOON: &str = "only just appeared";
const TEN: &str = "2027-01-04T10:00:00Z";
const TEA: &str = "[[jobs]]\nname = 'tea'\nagent = 'cabal'\ntask = 'TEA'\nat = '2027-01-04T10:03'";

/// Each request asks to write one file, and then another.
fn asking_twice() -> Home {
    let write = |name: &str| json!({"path": format!("work/{name}"), "content": "x"});
    let both = tool("write", write("first")).and("write", write("second"));
    Home::new(steps([both, say("BOTH-DONE")]))
}

fn until_it_asks_about(home: &Home, name: &str) {
    until(name, || {
        home.json(&["approvals"]).to_string().contains(name)
    });
}

#[test]
fn a_second_tap_in_a_chat_service_decides_nothing() {
    let mut home = asking_twice();
    let service = Service::start(&mut home, TELEGRAM, ASKS);
    service.expect("tidy up", "work/first");
    take_time_to_read();
    service.expect("/approve", "work/second");
    until("it is sent", || home.ls("telegram").is_empty());

    let second = home.approval();
    let marks: Value = serde_json::from_str(&home.read("state/channels/telegram.json")).unwrap();
    let shown: chrono::DateTime<chrono::Utc> = marks["shown"][1].text("at").parse().unwrap();
    let by_thread = format!("/approve {}", second.text("thread"));
    for tap in ["/approve", "/deny no", "cabal /approve", &by_thread] {
        let before = service.mock.texts().len();
        service.mock.push(Event {
            millis: shown.timestamp_millis() + 600,
            ..service.mock.event(tap)
        });
        service.post_with(before, "Not done");
    }
    assert_has(service.mock.texts().concat(), &[TOO_SOON]);
    assert_eq!(home.approval(), second);
    service.expect(&format!("/approve {}", second.text("id")), "BOTH-DONE");
}

#[test]
fn a_second_tap_on_the_page_decides_nothing() {
    let home = asking_twice();
    let served = Served::start(&home, ASKS);
    submit(&served, &nonce(&served), "tidy up");
    until_it_asks_about(&home, "work/first");
    take_time_to_read();
    assert_has(type_on_page(&served, "/approve"), &["Approved"]);
    until_it_asks_about(&home, "work/second");
    let card = format!("id=\"approval-{}\"", home.approval().text("id"));
    until("it is shown", || {
        served.get("/chat/cabal").body.contains(&card)
    });
    assert_has(type_on_page(&served, "/approve"), &[TOO_SOON]);
    assert_has(home.approval().text("summary"), &["work/second"]);
}

#[test]
fn a_second_tap_in_the_terminal_decides_nothing() {
    let home = asking_twice();
    let mut terminal = Terminal::open(home.set(ASKS), &["chat", "cabal"]);
    terminal.keyboard.write_all(b"tidy up\n").unwrap();
    terminal.shows("/approve or /deny?");
    take_time_to_read();
    terminal.keyboard.write_all(b"/approve\n").unwrap();
    until("it asks again", || {
        terminal.text().matches("/approve or /deny?").count() == 2
    });
    terminal.keyboard.write_all(b"/approve\n").unwrap();
    terminal.shows(TOO_SOON);
    assert!(!home.root.join("agents/cabal/work/second").exists());
    take_time_to_read();
    terminal.keyboard.write_all(b"/approve\n").unwrap();
    terminal.shows("BOTH-DONE");
}

#[test]
fn a_command_with_a_threads_id_that_is_run_twice_decides_once() {
    let home = asking_twice();
    home.set(ASKS).ask("cabal", "tidy up");
    home.tick(0);
    let thread = home.approval().text("thread").to_owned();
    home.run(&["approve", &thread], 0);
    home.tick(0);

    let second = home.approval();
    let asked = second.text("asked_at");
    let repeated = home.run(&["--now", asked, "approve", &thread], 2);
    assert_has(repeated.err, &[TOO_SOON, "work/second"]);
    assert_eq!(home.approval(), second);
    home.run(&["--now", &after(asked, 1), "approve", &thread], 0);
    home.tick(0);
    assert_eq!(home.body("ok"), "BOTH-DONE");
}

#[test]
fn a_job_that_is_approved_between_two_ticks_gets_its_first_slot() {
    for (key, time) in [("at", "2027-01-04T10:03"), ("cron", "3 10 * * *")] {
        let job = json!({"name": "tea", key: time, "task": "TEA"});
        let proposal = tool("propose", json!({"summary": "x", "job": job}));
        let home = Home::new(in_turn([proposal, say("Proposed."), say("TEA-IS-READY")]));
        home.ask("cabal", "Remind me of the tea");
        home.tick_at(TEN, 0);
        let soon = after(TEN, 1);
        let waiting = home.json(&["--now", &soon, "approvals"]);
        home.run(&["--now", &soon, "approve", waiting[0].text("id")], 0);
        for minutes in [5, 10] {
            home.tick_at(&after(TEN, minutes), 0);
        }
        assert_eq!(home.notice(), "TEA-IS-READY");
    }
}

#[test]
fn a_one_off_that_is_saved_in_time_fires_and_then_leaves_status() {
    let home = Home::new(|_| say("TEA-IS-READY"));
    home.tick_at(TEN, 0);
    home.set(TEA);
    let jobs_at = |minutes| home.json(&["--now", &after(TEN, minutes), "status"])["jobs"].take();
    assert_eq!(jobs_at(1)[0]["name"], "tea");

    let settings = File::open(home.root.join("orchestrator.toml")).unwrap();
    let four_minutes_ago = SystemTime::now() - Duration::from_mins(4);
    settings.set_modified(four_minutes_ago).unwrap();
    for minutes in [5, 10] {
        home.tick_at(&after(TEN, minutes), 0);
    }
    assert_eq!(home.notice(), "TEA-IS-READY");
    assert_eq!(jobs_at(11), json!([]));
    assert_eq!(home.json(&["jobs"])[0]["name"], "tea");
}
