//! The owner is always heard: conversations, cancels and deadlines go on whatever else is running.

use std::fs;

use crate::support::*;

const TALK: [&str; 6] = ["send", "cabal", "HELLO", "--wait", "--conversation", "c"];

fn send(home: &Home, agent: &str, text: &str) -> String {
    home.run(&["send", agent, text], 0).out.trim().to_owned()
}

/// Whether every journal ends in the line that finishes a run.
fn all_runs_have_ended(home: &Home) -> bool {
    fs::read_dir(home.root.join("state/runs"))
        .unwrap()
        .all(|journal| {
            let text = fs::read_to_string(journal.unwrap().path()).unwrap();
            text.lines()
                .last()
                .unwrap()
                .contains("\"entry\":\"finished\"")
        })
}

#[test]
fn a_conversation_is_answered_while_other_work_runs() {
    let home = Home::new(|call| match (call.who(), call.step) {
        ("cabal", _) if !call.user.contains("HELLO") => Reply::Silent,
        ("cabal", 0) => handoff("precog", "x"),
        ("cabal", _) => say(&call.results[0]),
        _ => say("FACTS"),
    });
    home.ask("cabal", "slow");
    home.ask("cabal", "next in line");
    let _tick = home.start_tick();
    until("the slow call", || home.model.count() == 1);
    assert_eq!(home.run(&TALK, 0).out, "FACTS\n");
    let cabal = &home.json(&["status"])["agents"][0];
    assert_eq!(json!([cabal["running"], cabal["pending"]]), json!([1, 1]));
}

#[test]
fn the_two_lanes_lose_none_of_each_others_lines() {
    const LINES: usize = 12;
    let both = Meeting::of(2);
    let home = Home::new(move |call| {
        if call.step > 0 {
            return say("done");
        }
        let lane = if call.user.contains("HELLO") {
            "talk"
        } else {
            "work"
        };
        assert!(both.arrive());
        (0..LINES).fold(say(""), |reply, number| {
            reply.and(
                "remember",
                json!({"text": format!("{lane} {number}"), "lasting": true}),
            )
        })
    });
    home.ask("cabal", "x");
    home.drop("cabal", json!({"task": "HELLO", "conversation": "c"}));
    home.tick(0);
    let memory = home.read("agents/cabal/MEMORY.md");
    assert_eq!(
        [
            memory.matches("- talk").count(),
            memory.matches("- work").count()
        ],
        [LINES; 2],
        "{memory}"
    );
}

#[test]
fn cancel_interrupts_a_model_call_and_books_it() {
    let home = Home::new(|_| Reply::Silent);
    let id = send(&home, "cabal", "x");
    let mut tick = home.start_tick();
    until("the call", || home.model.count() == 1);
    assert_eq!(home.json(&["cancel", &id])["stopped"], 1);
    assert_has(home.body("failed"), &["cancelled"]);
    assert_eq!(tick.code(), Some(0));
    let cost = home.json(&["cost"]);
    assert_eq!(
        json!([cost["cost_usd"], cost["unsettled_usd"]]),
        json!([0.1, 0.0])
    );
}

#[test]
fn cancel_interrupts_a_persona_at_the_end_of_a_chain_and_no_other_thread() {
    let home = Home::new(|call| match call.who() {
        "cabal" if !call.user.contains("OTHER") => handoff("precog", "x"),
        "precog" => persona("editor", "x").and(
            "roundtable",
            json!({"topic": "x", "personas": ["editor", "formatter"]}),
        ),
        _ => Reply::Silent,
    });
    let _server = home.serve();
    let id = send(&home, "cabal", "x");
    until("the personas' calls", || home.model.count() == 5);
    // The run that waits at the top is ended, though its agent's lane is taken.
    let other = send(&home, "cabal", "OTHER");
    until("the other call", || home.model.count() == 6);
    home.run(&["cancel", &id], 0);
    assert_eq!(home.result()["thread"], id);
    assert_eq!(home.json(&["trace", &other])["run"]["status"], "running");
    home.run(&["cancel", &other], 0);
    assert!(all_runs_have_ended(&home));
    assert_eq!(home.model.count(), 6);
}

#[test]
fn cancel_ends_a_command_and_all_that_it_started() {
    let command = "sleep 600 & echo $! > work/pid.new; mv work/pid.new work/pid; wait";
    let home = Home::new(move |_| tool("exec", json!({"command": command}))).with_path();
    home.set("sandbox = 'none'");
    let _server = home.serve();
    let id = send(&home, "cabal", "x");
    until("the question", || home.notices().len() == 1);
    home.run(&["approve", home.approval().text("id")], 0);
    until("the command", || {
        home.root.join("agents/cabal/work/pid").exists()
    });
    let process =
        rustix::process::Pid::from_raw(home.read("agents/cabal/work/pid").trim().parse().unwrap())
            .unwrap();
    home.run(&["cancel", &id], 0);
    until("it has gone", || {
        rustix::process::test_kill_process(process).is_err()
    });
    assert_has(home.body("failed"), &["cancelled"]);
    assert_eq!(home.model.count(), 1);
}

#[test]
fn cancel_withdraws_what_child_runs_asked_and_ends_them() {
    let home = Home::new(|call| match call.who() {
        "cabal" => tool("skill", json!({"name": "scribe"}))
            .and("skill", json!({"name": "scribe", "input": "again"})),
        _ => tool("write", json!({"path": "work/a", "content": "x"})),
    });
    home.write(
        "shared/skills/scribe/SKILL.md",
        "---\nmetadata: {orchestrator: {tools: [write]}}\n---\nPERSONA-scribe",
    );
    home.set("defaults.tools.write = 'ask'");
    let id = send(&home, "cabal", "x");
    home.tick(0);
    assert_eq!(home.json(&["approvals"]).as_array().unwrap().len(), 2);
    home.run(&["pause", "cabal"], 0);
    home.tick(0);
    home.run(&["cancel", &id], 0);
    assert_eq!(home.json(&["approvals"]), json!([]));
    assert!(all_runs_have_ended(&home));
    home.body("failed");
}

#[test]
fn a_deadline_passes_while_another_agent_is_busy() {
    let home = Home::new(|call| match (call.who(), call.step) {
        ("daedalus", 0) => handoff("precog", "x"),
        ("daedalus", _) => say(&call.results[0]),
        _ => Reply::Silent,
    });
    home.ask("daedalus", "x");
    home.run(&["--now", "2027-01-05T09:00:00Z", "tick", "daedalus"], 0);
    fs::remove_file(&home.ls("precog")[0]).unwrap();
    home.ask("tacitus", "for ever");
    let _server = home.start(&["--now", "2027-01-07T09:00:00Z", "serve"]);
    until("the result", || home.results().len() == 1);
    assert_has(home.body("ok"), &["precog gave no result within 24 h"]);
}

#[test]
fn a_handoff_that_waits_its_turn_misses_no_deadline() {
    let gate = Gate::default();
    let held = gate.clone();
    let home = Home::new(move |call| match (call.who(), call.step) {
        ("daedalus", 0) => handoff("precog", "x"),
        ("daedalus", _) => say(&call.results[0]),
        _ => say(held.pass().to_string()),
    });
    home.ask("daedalus", "x");
    home.run(&["--now", "2027-01-05T09:00:00Z", "tick", "daedalus"], 0);
    home.drop(
        "precog",
        json!({"task": "first", "priority": "high", "from": "script"}),
    );
    let mut tick = home.start(&["--now", "2027-01-07T09:00:00Z", "tick", "--all"]);
    until("the call", || home.model.count() == 2);
    // A second tick has the worker judge every deadline.
    home.run(&["tick", "daedalus"], 0);
    gate.open();
    assert_eq!(tick.code(), Some(0));
    assert_eq!(home.body("ok"), "true");
}

#[test]
fn a_trial_call_holds_up_nobody_who_has_a_fallback() {
    let home = Home::new(|call| {
        if call.model == "big" {
            status(503)
        } else {
            say("done")
        }
    });
    home.set("tiers.judgment.fallback = ['local/mid']");
    home.ask("cabal", "x");
    home.tick(0);
    let calls_to_big = || {
        home.model
            .calls()
            .iter()
            .filter(|call| call.model == "big")
            .count()
    };
    let earlier = calls_to_big();
    home.model.script(|call| match call.model.as_str() {
        "big" => Reply::Silent,
        _ => say("done"),
    });
    for agent in AGENTS {
        home.ask(agent, "x");
    }
    let _tick = home.start_tick();
    until("all but the one that makes the trial", || {
        home.results().len() == AGENTS.len()
    });
    until("the trial", || calls_to_big() > earlier);
    assert_eq!(calls_to_big(), earlier + 1);
}

#[test]
fn a_wait_for_another_call_shows_and_can_be_cancelled() {
    let cases = [
        ("budget.day = 0.15", false, "calls in flight"),
        ("", true, "finds out whether local/big is back"),
    ];
    for (settings, was_down, why) in cases {
        let home = Home::new(|_| status(401));
        home.set(settings);
        send(&home, "cabal", "x");
        if was_down {
            home.tick(1);
        }
        let before = home.model.count();
        home.model.script(|_| Reply::Silent);
        let _server = home.serve();
        until("the call", || home.model.count() == before + 1);
        let id = send(&home, "precog", "x");
        until("the wait shows", || {
            let precog = &home.json(&["status"])["agents"][2];
            precog["waits"][0]["why"]
                .as_str()
                .is_some_and(|shown| shown.contains(why))
        });
        home.run(&["cancel", &id], 0);
        home.body("failed");
        assert_eq!(home.model.count(), before + 1);
    }
}

#[test]
#[ignore = "needs bwrap; .ci/install installs it"]
fn a_hung_probe_holds_up_no_letter_and_no_job() {
    require_program("bwrap");
    let home = Home::new(|_| say("done")).with_path();
    home.write(
        "shared/skills/hang/SKILL.md",
        "---\nmetadata: {orchestrator: {probe: sleep 600}}\n---\nx",
    );
    home.write("agents/tacitus/HEARTBEAT.md", "- check\n");
    home.set("limits.fetch_time = '10m'\nagents.tacitus = { probe = 'hang', heartbeat = '1s' }\njobs = [{ name = 'j', agent = 'tacitus', every = '1s', task = 'x' }]");
    let mut server = home.serve();
    until("the job has run for a while", || home.notices().len() >= 3);
    assert_eq!(
        home.run(&["send", "tacitus", "x", "--wait"], 0).out,
        "done\n"
    );
    server.signal(rustix::process::Signal::TERM);
    assert_eq!(server.code(), Some(0));
}

#[test]
fn an_edited_copy_of_a_cancelled_letter_is_a_thread_that_can_be_cancelled() {
    let home = Home::new(|_| Reply::Silent);
    let first = home.json(&["send", "cabal", "tpyo"]);
    let letter = home.read(first.text("path"));
    home.run(&["cancel", first.text("id")], 0);
    let _server = home.serve();
    home.drop_file("cabal", "again.json", letter.replace("tpyo", "typo"), 0);
    until("the call", || home.model.count() == 1);
    assert_eq!(home.json(&["cancel", "again.json"])["stopped"], 1);
    assert_eq!(home.results().len(), 2);
}

#[test]
fn a_conversation_gets_the_first_room_under_a_crowded_cap() {
    let gate = Gate::default();
    let held = gate.clone();
    let home = Home::new(move |call| match call.serial {
        0 => say(held.pass().to_string()),
        _ => Reply::Silent,
    });
    home.set("budget.day = 0.15");
    let _server = home.serve();
    send(&home, "tacitus", "x");
    until("the first call", || home.model.count() == 1);
    for agent in ["daedalus", "precog", "tacitus"] {
        send(&home, agent, "x");
    }
    let _talk = home.start(&TALK);
    until("the conversation waits", || {
        home.json(&["status"])["agents"][0]["waiting"] == 1
    });
    gate.open();
    until("the next call", || home.model.count() == 2);
    assert_has(home.model.last().user, &["HELLO"]);
}
