//! Kills and power cuts at every step, while both lanes are active and another process waits to
//! take over. The kill points are only in a debug build.

use std::process::Stdio;

use rustix::process::Signal;

use crate::support::*;

/// Two calls in each lane.
const CALLS: usize = 4;

/// Both lanes add a line to MEMORY.md. No call is answered until the gate opens.
fn two_lanes(gate: &Gate) -> Home {
    let gate = gate.clone();
    let home = Home::new(move |call| {
        gate.pass();
        let lane = if call.user.contains("HELLO") {
            "TALK"
        } else {
            "WORK"
        };
        match call.step {
            0 => tool(
                "remember",
                json!({"text": format!("FROM-{lane}"), "lasting": true}),
            ),
            _ => say(lane),
        }
    });
    home.set("defaults.heartbeat = 'off'");
    home.ask("cabal", "x");
    home.drop("cabal", json!({"task": "HELLO", "conversation": "c"}));
    home
}

fn start_doomed(home: &Home, words: &[&str], step: usize) -> Running {
    let mut command = home.command(words);
    command
        .env("ORCHESTRATOR_TEST_KILL_AT", step.to_string())
        .env(
            "ORCHESTRATOR_TEST_RECORD",
            home.outside.path().join("record"),
        );
    Running(
        command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    )
}

fn has_ended(process: &mut Running) -> bool {
    process.0.try_wait().unwrap().is_some()
}

/// Kills a tick at one step, and the `serve` that takes over at another. Returns false if the tick
/// ended before that step.
fn kill_both(home: &Home, gate: &Gate, step: usize) -> bool {
    let mut tick = start_doomed(home, &["tick", "cabal"], step);
    until("both lanes are in a call", || {
        home.model.count() == 2 || has_ended(&mut tick)
    });
    let mut server = start_doomed(home, &["serve"], step * 7 % 24);
    until("serve is there", || {
        has_ended(&mut server) || home.json(&["status"])["serving"] == true
    });
    gate.open();
    let was_killed = tick.code().is_none();
    until("serve has finished or died", || {
        has_ended(&mut server) || home.results().len() == 2
    });
    if !has_ended(&mut server) {
        server.signal(Signal::TERM);
    }
    server.code();
    was_killed
}

#[test]
fn nothing_is_lost_or_doubled_when_a_worker_and_its_successor_are_killed() {
    for step in 0.. {
        let gate = Gate::default();
        let home = two_lanes(&gate);
        let was_killed = kill_both(&home, &gate, step);
        // In turn: no power cut, one that loses all that it may, and one that loses some of it.
        if step % 3 > 0 {
            power::cut(
                &home.outside.path().join("record"),
                (step % 3 == 2).then_some(step as u64),
            );
        }
        home.tick(0);

        let mut bodies: Vec<_> = home
            .results()
            .iter()
            .map(|result| result.text("body").to_owned())
            .collect();
        bodies.sort();
        assert_eq!(bodies, ["TALK", "WORK"], "step {step}");
        let memory = home.read("agents/cabal/MEMORY.md");
        let lines = ["FROM-TALK", "FROM-WORK"].map(|line| memory.matches(line).count());
        assert_eq!(lines, [1, 1], "step {step}: {memory}");
        // Each of the two kills may cost the call that was in flight in each lane.
        assert!(home.model.count() <= CALLS + 4, "step {step}");
        if !was_killed {
            assert!(step > 60, "the two runs took only {step} steps");
            return;
        }
    }
}
