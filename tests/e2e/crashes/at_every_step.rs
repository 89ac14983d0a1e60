//! A kill, a power cut or a full disk at each step in turn. These tests need the kill points, which
//! only a debug build has.

use std::collections::HashMap;
use std::fs;

use crate::support::*;

const CALLS: usize = 9;

/// Three agents, a persona, two notices and two changes to a file, beside a letter that must be
/// refused.
fn three_agent_thread() -> Home {
    let home = Home::new(|call| match (call.who(), call.step) {
        ("cabal", 0) => tool("notify", json!({"text": "STARTED"}))
            .and("handoff", json!({"to": "daedalus", "task": "x"})),
        ("daedalus", 0) => tool(
            "edit",
            json!({"path": "MEMORY.md", "old_text": "daedalus", "new_text": "daedalus +1"}),
        ),
        ("daedalus", 1) => tool(
            "persona",
            json!({"name": "editor", "task": "x", "save_to": "work/draft.md"}),
        ),
        ("daedalus", 2) => handoff("precog", "x"),
        ("precog", 0) => tool("notify", json!({"text": "RESEARCHED"})),
        (who, _) => say(format!(
            "{who}({})",
            call.results
                .last()
                .map_or("", |last| &last[..last.len().min(40)])
        )),
    });
    home.set("defaults.heartbeat = 'off'").ask("cabal", "x");
    home.drop_file("tacitus", "bad.json", "{]", 60);
    home
}

/// Kills a tick at this step. Returns false if the tick ended before it.
fn kill_at(home: &Home, step: usize) -> bool {
    let mut tick = home.command(&["tick", "--all"]);
    tick.env("ORCHESTRATOR_TEST_KILL_AT", step.to_string())
        .env("ORCHESTRATOR_TEST_RECORD", record(home));
    run(&mut tick).code.is_none()
}

pub fn record(home: &Home) -> std::path::PathBuf {
    home.outside.path().join("record")
}

/// How many replies the journals hold, by speaker.
fn journalled(home: &Home) -> HashMap<String, usize> {
    let journals = fs::read_dir(home.root.join("state/runs"))
        .into_iter()
        .flatten();
    let replies = journals
        .map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap())
        .filter_map(|journal| {
            let start: Value = serde_json::from_str(journal.lines().next()?).ok()?;
            let who = start["brief"]["persona"]
                .as_str()
                .unwrap_or(start.text("agent"));
            Some((
                who.to_owned(),
                journal.matches("\"entry\":\"replied\"").count(),
            ))
        });
    replies.collect()
}

/// Each fault may cost the one call that was in flight, and nothing else.
fn recover_and_check(home: &Home, faults: usize) {
    run(&mut home.command(&["tick", "--all"]));
    assert_eq!(
        home.body("ok"),
        "cabal(daedalus(precog(The notice is in the own)"
    );
    let mut notices: Vec<_> = home
        .notices()
        .iter()
        .map(|notice| notice.split(" in the inbox").next().unwrap().to_owned())
        .collect();
    notices.sort();
    assert_eq!(notices, ["RESEARCHED", "STARTED", "The file bad.json"]);
    assert_eq!(
        home.read("agents/daedalus/MEMORY.md"),
        "MEMORY-OF-daedalus +1\n"
    );
    assert_eq!(home.read("agents/daedalus/work/draft.md"), "editor()");
    assert!(
        AGENTS
            .iter()
            .all(|agent| home.ls(agent).is_empty()
                && home.ls(&format!("{agent}/.active")).is_empty())
    );
    assert_eq!(home.ls("tacitus/.failed").len(), 1);
    let calls = home.model.calls();
    let mut reached = HashMap::new();
    for call in &calls {
        assert!(
            reached
                .insert(call.who(), call.step)
                .is_none_or(|before| before <= call.step),
            "{} went back a step",
            call.who()
        );
        assert_lacks(call.results.join(""), &["has changed", "Refused"]);
    }
    assert!(calls.len() <= CALLS + faults, "{} calls", calls.len());
    let booked = home.json(&["cost"])["calls"].as_u64().unwrap() as usize;
    assert!(booked >= calls.len(), "a call is missing from the ledger");
}

/// Tries each step in turn, until the tick has no more.
fn each_step(attempt: impl Fn(&Home, usize) -> bool) {
    let mut step = 0;
    loop {
        println!("step {step}");
        if !attempt(&three_agent_thread(), step) {
            return assert!(step > 100, "the thread took only {step} steps");
        }
        step += 1;
    }
}

/// The step of recovery at which to strike again. `RECOVERY_STEP` names one, for a sweep of
/// them all.
fn during_recovery(step: usize) -> usize {
    std::env::var("RECOVERY_STEP").map_or(step * 7 % 12, |named| named.parse().unwrap())
}

#[test]
fn a_kill_and_another_during_recovery() {
    each_step(|home, step| {
        let killed = kill_at(home, step);
        let finished = journalled(home);
        let before = home.model.count();
        kill_at(home, during_recovery(step));
        recover_and_check(home, 2);
        for call in &home.model.calls()[before..] {
            assert!(
                call.step >= finished.get(call.who()).copied().unwrap_or(0),
                "a finished call was made again"
            );
        }
        killed
    });
}

#[test]
fn a_power_cut_that_loses_all_that_was_not_synced() {
    each_step(|home, step| {
        let killed = kill_at(home, step);
        power::cut(&record(home), None);
        recover_and_check(home, usize::from(killed));
        killed
    });
}

#[test]
fn a_kill_and_then_a_power_cut_that_loses_some_of_it() {
    each_step(|home, step| {
        let killed = kill_at(home, step);
        kill_at(home, during_recovery(step));
        power::cut(&record(home), Some(step as u64));
        recover_and_check(home, 2);
        killed
    });
}

#[test]
fn a_full_disk() {
    each_step(|home, step| {
        let tick = run(home
            .command(&["tick", "--all"])
            .env("ORCHESTRATOR_TEST_FULL_AT", step.to_string()))
        .exits(1);
        let is_done = home.ls("cabal/.active").is_empty()
            && home.results().len() == 1
            && home.ls("tacitus/.failed").len() == 1;
        if !is_done {
            assert_has(&tick.out, &["can't", "Free some space"]);
        }
        recover_and_check(home, 1);
        !is_done
    });
}

#[test]
fn a_slot_is_neither_lost_nor_doubled() {
    // Recovery comes within the slot, or after the next one.
    for (recovery, slots) in [("2027-01-05T08:05:00Z", 1), ("2027-01-06T08:05:00Z", 2)] {
        for step in 0.. {
            let home = Home::new(|_| say("REPORT"));
            home.set(
                "defaults.heartbeat = 'off'\njobs = [{ name = 'j', agent = 'cabal', cron = '0 \
                 8 * * *', task = 'x' }]",
            );
            let mut first = home.command(&["--now", "2027-01-05T07:00:00Z", "tick", "cabal"]);
            run(first.env("ORCHESTRATOR_TEST_RECORD", record(&home))).exits(0);
            let mut tick = home.command(&["--now", "2027-01-05T08:00:30Z", "tick", "cabal"]);
            tick.env("ORCHESTRATOR_TEST_KILL_AT", step.to_string())
                .env("ORCHESTRATOR_TEST_RECORD", record(&home));
            let killed = run(&mut tick).code.is_none();
            if slots == 1 {
                power::cut(&record(&home), None);
            }
            home.tick_at(recovery, 0);
            let outcomes = home.outcomes("j");
            let runs = outcomes
                .iter()
                .filter(|outcome| *outcome == "spoke")
                .count();
            assert_eq!(outcomes.len(), slots, "step {step}: {outcomes:?}");
            assert_eq!(home.notices().len(), runs, "step {step}: {outcomes:?}");
            assert!(
                runs > 0 && home.model.count() <= runs + 1,
                "step {step}: {outcomes:?}"
            );
            if !killed {
                assert!(step > 20, "firing took only {step} steps");
                break;
            }
        }
    }
}

#[test]
fn an_approved_command_runs_at_most_once_and_a_proposal_is_applied_whole() {
    for step in 0.. {
        let home = Home::new(steps([
            tool(
                "propose",
                json!({"summary": "x", "job": {"name": "j", "every": "9d", "task": "x"}}),
            )
            .and("exec", json!({"command": "echo ran >> work/log"})),
            say("done"),
        ]));
        home.set("sandbox = 'none'\ndefaults.heartbeat = 'off'")
            .write("agents/cabal/work/log", "");
        home.ask("cabal", "x");
        let killable = |args: &[&str]| {
            let mut command = home.command(args);
            command
                .env("ORCHESTRATOR_TEST_KILL_AT", step.to_string())
                .env("ORCHESTRATOR_TEST_RECORD", record(&home));
            run(&mut command).code.is_none()
        };
        let whole = |args: &[&str]| {
            run(home
                .command(args)
                .env("ORCHESTRATOR_TEST_RECORD", record(&home)))
        };
        let mut killed = killable(&["tick", "cabal"]);
        whole(&["tick", "cabal"]).exits(0);
        let asked = home.json(&["approvals"]);
        assert_eq!(asked.as_array().unwrap().len(), 2, "step {step}");
        assert_eq!(home.notices().len(), 2, "step {step}");
        for approval in asked.as_array().unwrap() {
            killed |= killable(&["approve", approval.text("id")]);
            whole(&["approve", approval.text("id")]);
        }
        killed |= killable(&["tick", "cabal"]);
        power::cut(&record(&home), None);
        home.tick(0);
        let log = home.read("agents/cabal/work/log");
        let outcome = home.model.last().results.remove(1);
        assert!(
            log == "ran\n" || (log.is_empty() && outcome.contains("unknown")),
            "step {step}: {log} {outcome}"
        );
        assert_eq!(home.body("ok"), "done");
        assert_eq!(home.json(&["approvals"]), json!([]));
        assert_eq!(home.json(&["jobs"])[0]["name"], "j");
        if !killed {
            break;
        }
    }
}

#[test]
fn notes_and_a_conversation_are_neither_lost_nor_doubled() {
    for (step, is_cut) in (0..).flat_map(|step| [(step, false), (step, true)]) {
        let home = Home::new(|call| match (call.model.as_str(), call.step) {
            ("small", _) => say(format!("GIST of {}", call.user.matches("HELLO").count())),
            (_, 0) => tool("remember", json!({"text": "NOTED"})),
            _ => say("done"),
        });
        home.set("defaults.heartbeat = 'off'");
        for task in ["HELLO", "/new"] {
            home.drop("cabal", json!({"conversation": "c", "task": task}));
        }
        let killed = kill_at(&home, step);
        if is_cut {
            power::cut(&record(&home), Some(step as u64));
        }
        home.tick(0);
        let counts = ["NOTED", "GIST of 1"].map(|text| home.notes("cabal").matches(text).count());
        assert_eq!(counts, [1, 1], "step {step}: {}", home.notes("cabal"));
        assert_eq!(
            home.results().len(),
            2,
            "step {step}: {}",
            home.notes("cabal")
        );
        if !killed {
            break;
        }
    }
}

#[test]
fn a_roundtable_repeats_no_speech_and_leaves_one_transcript() {
    for step in (0..).step_by(2) {
        let home = Home::new(|call| match (call.who(), call.step) {
            ("cabal", 0) => tool(
                "roundtable",
                json!({"topic": "x", "personas": ["editor", "formatter"], "rounds": 2}),
            ),
            _ => crate::roundtable::debate(call),
        });
        home.set("defaults.heartbeat = 'off'").ask("cabal", "x");
        let killed = kill_at(&home, step);
        power::cut(&record(&home), Some(step as u64));
        home.tick(0);
        let transcripts = home.texts("agents/cabal/work/roundtables");
        assert_eq!(home.body("ok"), "THE DISSENT", "step {step}");
        assert_eq!(
            transcripts.concat().matches("says").count(),
            4,
            "step {step}"
        );
        assert!(
            home.model.count() <= 7 + 2,
            "step {step}: only the two calls in flight may be lost"
        );
        if !killed {
            break;
        }
    }
}

#[test]
fn an_edit_that_the_owner_makes_after_a_crash_is_kept() {
    let mut conflicts = 0;
    for step in 0.. {
        let home = Home::new(steps([
            tool(
                "write",
                json!({"path": "MEMORY.md", "content": "THE AGENT'S"}),
            ),
            say("done"),
        ]));
        home.set("defaults.heartbeat = 'off'").ask("cabal", "x");
        if !kill_at(&home, step) {
            break;
        }
        let is_read_afresh = journalled(&home).is_empty();
        home.write("agents/cabal/MEMORY.md", "THE OWNER'S");
        home.tick(0);
        let files: Vec<_> = fs::read_dir(home.root.join("agents/cabal"))
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect();
        conflicts += files
            .iter()
            .filter(|path| path.extension().is_some_and(|end| end == "conflict"))
            .count();
        assert!(
            is_read_afresh
                || files
                    .iter()
                    .any(|path| fs::read_to_string(path).is_ok_and(|text| text == "THE OWNER'S")),
            "lost at step {step}"
        );
    }
    assert!(
        conflicts > 0,
        "no kill fell between the journal and the rename"
    );
}
