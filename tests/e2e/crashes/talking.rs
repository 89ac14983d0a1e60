//! A kill and a power cut at each step of steering, asking and reminding.

use std::process::Stdio;

use super::at_every_step::record;
use crate::support::*;

/// One telling of a story, in which one command is killed at one step, and the power is cut there.
struct Trial {
    home: Home,
    /// How many of the commands that can be interrupted are still to come before that one.
    commands_to_spare: isize,
    step: usize,
    was_killed: bool,
}

impl Trial {
    /// Tries each step of each command in turn.
    fn at_each_step(script: fn(&Call) -> Reply, story: impl Fn(&mut Self)) {
        let mut kills = 0;
        for command in 0.. {
            for step in 0.. {
                println!("command {command}, step {step}");
                let home = Home::new(script);
                home.set("defaults.heartbeat = 'off'");
                let mut trial = Self {
                    home,
                    commands_to_spare: command,
                    step,
                    was_killed: false,
                };
                story(&mut trial);
                if trial.commands_to_spare >= 0 {
                    return assert!(kills > 20, "it took only {kills} steps");
                }
                if !trial.was_killed {
                    break;
                }
                kills += 1;
            }
        }
    }

    fn whole(&self, args: &[&str]) -> Ran {
        let mut command = self.home.command(args);
        run(command.env("ORCHESTRATOR_TEST_RECORD", record(&self.home)))
    }

    /// Returns whether the command was killed.
    fn interrupted(&mut self, args: &[&str]) -> bool {
        self.commands_to_spare -= 1;
        if self.commands_to_spare != -1 {
            self.whole(args).exits(0);
            return false;
        }
        let mut command = self.home.command(args);
        command
            .env("ORCHESTRATOR_TEST_KILL_AT", self.step.to_string())
            .env("ORCHESTRATOR_TEST_RECORD", record(&self.home));
        self.was_killed = run(&mut command).code.is_none();
        power::cut(&record(&self.home), Some(self.step as u64));
        self.was_killed
    }

    fn tick_at(&mut self, time: &str) {
        let args = ["--now", time, "tick", "--all"];
        self.interrupted(&args);
        self.whole(&args).exits(0);
    }

    fn tick(&mut self) {
        self.interrupted(&["tick", "--all"]);
        self.whole(&["tick", "--all"]).exits(0);
    }
}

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
