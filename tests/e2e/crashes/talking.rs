//! A kill and a power cut at each step of steering, asking and reminding.

use std::process::Stdio;

use super::at_every_step::record;
use super::trial::Trial;
use crate::support::*;

#[test]
fn a_question_is_asked_once_and_answered_once() {
    let script = |call: &Call| match (call.who(), call.step) {
        ("cabal", 0) => handoff("daedalus", "x"),
        ("daedalus", 0) => tool("ask_owner", json!({"question": "Which?"})),
        _ => say(&call.results[0]),
    };
    Trial::at_each_step(script, |trial| {
        trial.whole(&["send", "cabal", "x"]).exits(0);
        trial.tick();
        let open = trial.home.json(&["questions"]);
        assert_eq!(open.as_array().unwrap().len(), 1);
        assert_has(trial.home.notice(), &["Which?"]);
        let answer = ["answer", open[0].text("id"), "KOPIA"];
        if trial.interrupted(&answer) {
            trial.whole(&answer);
        }
        trial.tick();
        assert_has(trial.home.body("ok"), &["The owner answered: KOPIA"]);
        assert_eq!(trial.home.json(&["questions"]), json!([]));
        assert!(trial.home.model.count() <= 4 + 2);
    });
}

#[test]
fn a_steer_is_heard_once_and_what_it_withdrew_never_runs() {
    let script = |call: &Call| match (call.who(), call.step) {
        ("cabal", 0) => handoff("daedalus", "x"),
        ("daedalus", 0) => tool("write", json!({"path": "SOUL.md", "content": "x"})),
        (who, _) => say(format!(
            "{who} heard {}",
            call.user.matches("KOPIA").count()
        )),
    };
    Trial::at_each_step(script, |trial| {
        let id = trial.whole(&["send", "cabal", "x"]).exits(0).out;
        trial.whole(&["tick", "--all"]).exits(0);
        let steer = ["steer", id.trim(), "KOPIA"];
        let is_killed = trial.interrupted(&steer);
        trial.tick();
        // The owner repeats a command that died without effect.
        if is_killed && trial.home.results().is_empty() {
            trial.whole(&steer).exits(0);
            trial.tick();
        }
        let home = &trial.home;
        assert_eq!(home.body("ok"), "cabal heard 1");
        assert_has(&home.model.last().results[0], &["daedalus heard 1"]);
        assert_eq!(home.json(&["approvals"]), json!([]));
        assert_eq!(home.read("agents/daedalus/SOUL.md"), "SOUL-OF-daedalus\n");
    });
}

#[test]
fn a_message_is_answered_once_whether_or_not_it_joins() {
    let script = |call: &Call| match call.step {
        0 if !call.user.contains("KOPIA") => tool("remember", json!({"text": "x"})),
        _ => say(format!("heard {}", call.user.matches("KOPIA").count())),
    };
    Trial::at_each_step(script, |trial| {
        let talk = |text| ["send", "cabal", text, "--conversation", "c"];
        trial.whole(&talk("x")).exits(0);
        // The first tick dies in its model call, so the run is active when the message comes.
        trial.home.model.script(|_| Reply::Silent);
        let mut tick = trial.home.command(&["tick", "--all"]);
        tick.env("ORCHESTRATOR_TEST_RECORD", record(&trial.home));
        let tick = Running(tick.stdout(Stdio::null()).spawn().unwrap());
        until("the call", || trial.home.model.count() == 1);
        drop(tick);
        trial.home.model.script(script);
        let second = trial.whole(&talk("KOPIA")).exits(0).out;
        trial.tick();
        let results = trial.home.results();
        assert_eq!(results.len(), 2);
        let is_second = |result: &&Value| result["in_reply_to"] == second.trim();
        assert_eq!(results.iter().find(is_second).unwrap()["body"], "heard 1");
        assert!(trial.home.model.count() <= 4);
    });
}

#[test]
fn reminders_are_set_once_and_come_once() {
    let script = |call: &Call| match call.step {
        _ if call.user.contains("LOOK") => say("LOOKED"),
        0 => tool("later", json!({"after": "1h", "text": "TEA"})).and(
            "later",
            json!({"after": "1h", "to": "self", "text": "LOOK"}),
        ),
        _ => say("set"),
    };
    Trial::at_each_step(script, |trial| {
        trial.home.ask("cabal", "x");
        trial.tick_at("2027-01-04T09:00:00Z");
        assert_eq!(trial.home.json(&["reminders"]).as_array().unwrap().len(), 2);
        trial.tick_at("2027-01-04T11:00:00Z");
        let mut notices = trial.home.notices();
        notices.sort();
        assert_eq!(notices, ["LOOKED", "Reminder: TEA"]);
        assert_eq!(trial.home.json(&["reminders"]), json!([]));
        assert_eq!(trial.home.body("ok"), "set");
    });
}
