//! Messages that join a run, `steer`, `reply`, and asking back on an approval.

use std::fs;

use super::*;

/// Starts a tick whose first model call gives `first` only once the gate is open.
fn hold_first_call(home: &Home, first: Reply) -> (Gate, Running) {
    let gate = Gate::default();
    let held = gate.clone();
    home.model.script(move |call| match call.serial {
        0 if held.pass() => first.clone(),
        _ => say("FOR BOTH"),
    });
    let tick = home.start_tick();
    until("the first call", || home.model.count() == 1);
    (gate, tick)
}

#[test]
fn a_message_joins_the_active_run_before_it_acts_in_every_wire_format() {
    for api in APIS {
        let home = Home::speaking(api, |_| say("unused"));
        home.set("defaults.heartbeat = 'off'");
        let first = talk(&home, "Set up restic");
        let (gate, mut tick) = hold_first_call(&home, write("work/restic"));
        let second = talk(&home, "Sorry, I meant kopia");
        gate.open();
        assert_eq!(tick.code(), Some(0));
        home.tick(0);

        assert!(!home.root.join("agents/cabal/work/restic").exists());
        let calls = home.model.calls();
        assert_eq!(calls.len(), 2, "{api}");
        assert_has(calls[1].all(), &["Not run", "Sorry, I meant kopia"]);
        assert_eq!(calls[0].system, calls[1].system);
        assert!(calls[1].user.starts_with(calls[0].user.trim_end()));
        assert_eq!(result_of(&home, &first)["body"], "FOR BOTH");
        let joined = result_of(&home, &second);
        assert_eq!(joined["body"], "FOR BOTH");
        assert_eq!(joined["joined"], first);

        talk(&home, "Thanks");
        home.tick(0);
        let history = home.model.last().user;
        assert_eq!(history.matches("I meant kopia").count(), 1, "{history}");
        assert_eq!(history.matches("FOR BOTH").count(), 1, "{history}");
    }
}

#[test]
fn an_answer_that_a_message_has_outdated_is_not_delivered() {
    let home = home(|_| say("unused"));
    let first = talk(&home, "How big is the pool?");
    let (gate, mut tick) = hold_first_call(&home, say("STALE"));
    talk(&home, "The other pool");
    gate.open();
    assert_eq!(tick.code(), Some(0));
    assert_eq!(result_of(&home, &first)["body"], "FOR BOTH");
    assert_has(home.model.last().user, &["has not been delivered"]);
}

/// cabal hands on to daedalus, who asks to write, and says what it has heard once it is steered.
fn handing_on(call: &Call) -> Reply {
    match (call.who(), call.step) {
        ("cabal", 0) => handoff("daedalus", "set it up"),
        ("daedalus", 0) => write("work/restic"),
        (who, _) => say(format!("{who} knows: {}", call.all().contains("KOPIA"))),
    }
}

#[test]
fn a_steer_goes_down_a_handoff_and_withdraws_what_was_asked() {
    let home = home(handing_on);
    let id = send(&home, "Set up restic");
    home.tick(0);
    let approval = home.approval();
    home.run(&["steer", &id, "Use", "KOPIA"], 0);
    assert_eq!(listed(&home, "approvals"), [json!(null); 0]);
    assert_has(
        home.run(&["approve", approval.text("id")], 2).err,
        &["withdrawn"],
    );
    home.tick(0);
    assert_eq!(home.body("ok"), "cabal knows: true");
    assert_has(&home.model.last().results[0], &["daedalus knows: true"]);
    assert_eq!(home.notices(), [""; 0]);
    assert!(!home.root.join("agents/daedalus/work/restic").exists());
    assert_has(home.run(&["trace", &id], 0).out, &["Use KOPIA"]);
}

#[test]
fn a_steer_outweighs_an_approval_that_has_not_been_acted_on() {
    let home = home(handing_on);
    let id = send(&home, "Set up restic");
    home.tick(0);
    home.run(&["approve", home.approval().text("id")], 0);
    home.run(&["steer", &id, "No, KOPIA"], 0);
    home.tick(0);
    assert!(!home.root.join("agents/daedalus/work/restic").exists());
}

#[test]
fn a_request_that_has_not_begun_can_be_steered_and_a_finished_one_says_how_to_go_on() {
    let home = home(|_| say("done"));
    let id = send(&home, "Set up restic");
    assert_has(
        home.run(&["steer", &id, " "], 2).err,
        &["the text is empty"],
    );
    home.run(&["steer", "last", "KOPIA"], 0);
    home.tick(0);
    assert_eq!(home.model.count(), 1);
    assert_has(home.model.last().user, &["restic", "KOPIA"]);
    let late = home.run(&["steer", &id, "Too late"], 2).err;
    assert_has(late, &["has ended", &format!("orchestrator reply {id}")]);
}

#[test]
fn a_message_to_a_waiting_run_is_a_turn_that_sees_the_work_and_can_steer_or_cancel_it() {
    for (arguments, status) in [
        (json!({"text": "KOPIA"}), "ok"),
        (json!({"cancel": true}), "failed"),
    ] {
        let home = home(handing_on);
        let first = talk(&home, "Set up restic");
        home.tick(0);
        let mut arguments = arguments;
        arguments["id"] = first.clone().into();
        home.model
            .script(move |call| match (call.user.contains("Sorry"), call.step) {
                (true, 0) => tool("steer", arguments.clone()),
                (true, _) => say(&call.results[0]),
                (false, _) => handing_on(call),
            });
        let second = talk(&home, "Sorry, not that");
        run(&mut home.command(&["tick", "--all"]));
        let turn = &home.model.calls()[2];
        assert_has(&turn.user, &["still open", &first, "Set up restic"]);
        assert_eq!(result_of(&home, &second)["status"], "ok");
        assert_eq!(result_of(&home, &first)["status"], status);
        assert_eq!(listed(&home, "approvals").len(), 0);
        if status == "ok" {
            home.model.script(|_| say("ok"));
            talk(&home, "And now?");
            home.tick(0);
            assert_has(home.model.last().user, &["in cabal's words:] KOPIA"]);
        }
    }
}

#[test]
fn only_an_agent_that_the_owner_is_talking_to_can_steer() {
    let home = home(handing_on);
    let id = send(&home, "Set up restic");
    home.tick(0);
    let said = home.answers("cabal", &[("steer", json!({"id": id, "cancel": true}))]);
    assert!(!home.model.last().tools.contains(&"steer".into()));
    assert_lacks(&said[0], &["It is cancelled"]);
    assert_eq!(listed(&home, "approvals").len(), 1);
}

#[test]
fn a_retry_and_a_reply_carry_the_request_with_its_corrections() {
    let home = home(|_| status(400));
    let id = send(&home, "Set up restic");
    assert_has(home.run(&["reply", &id, "x"], 2).err, &["no result yet"]);
    home.run(&["steer", &id, "KOPIA"], 0);
    home.tick(1);
    let long = format!("{}THE END", "A long result. ".repeat(2_000));
    home.model.script(move |_| say(&long));
    home.run(&["retry", &id], 0);
    home.tick(0);
    assert_has(home.model.last().user, &["Set up restic", "KOPIA"]);

    home.model.script(|_| say("SHORTER"));
    let replied = home.run(&["reply", "last", "Make it shorter", "--wait"], 0);
    assert_eq!(replied.out.trim(), "SHORTER");
    assert_has(
        home.model.last().user,
        &["Make it shorter", "Set up restic", "KOPIA", "THE END"],
    );
}

#[test]
fn the_owner_can_ask_back_and_the_approval_stays_open() {
    let home = home(|call| match (call.tools.is_empty(), call.step) {
        (true, _) => say("BECAUSE"),
        (false, 0) => write("work/plan"),
        (false, _) => say("done"),
    });
    send(&home, "Make a plan");
    home.tick(0);
    let approval = home.approval();
    home.run(&["ask", approval.text("id"), "WHY that file?"], 0);
    home.tick(0);
    home.tick(0);
    assert_eq!(home.model.count(), 2);
    assert_has(
        home.model.last().user,
        &["Make a plan", "work/plan", "WHY that file?"],
    );
    assert!(home.notices().contains(&"BECAUSE".into()));
    assert_eq!(home.approval(), approval);

    home.run(&["approve", approval.text("id")], 0);
    home.tick(0);
    assert_eq!(home.read("agents/cabal/work/plan"), "WRITTEN");
    assert_eq!(home.result()["cost_usd"], 0.0006);
    assert_has(
        home.run(&["trace", "last"], 0).out,
        &["3 model calls", "BECAUSE"],
    );
    let late = home.run(&["ask", approval.text("id"), "And?"], 2).err;
    assert_has(late, &["approved"]);
}

#[test]
fn a_cancel_ends_an_answer_that_is_still_being_written() {
    let home = home(|_| write("work/plan"));
    send(&home, "Make a plan");
    home.tick(0);
    home.run(&["ask", home.approval().text("id"), "Why?"], 0);
    let gate = Gate::default();
    let held = gate.clone();
    home.model
        .script(move |_| say(if held.pass() { "BECAUSE" } else { "late" }));
    let mut tick = home.start_tick();
    until("the answer is begun", || home.model.count() == 2);
    tick.signal(rustix::process::Signal::KILL);
    tick.code();
    gate.open();

    home.run(&["cancel", "last"], 0);
    let journals: Vec<_> = fs::read_dir(home.root.join("state/runs"))
        .unwrap()
        .map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap())
        .collect();
    assert_eq!(journals.len(), 2);
    for journal in journals {
        assert_has(journal.lines().last().unwrap(), &["finished", "cancelled"]);
    }
    assert_has(
        home.run(&["trace", "last"], 0).out,
        &["(judgment): cancelled", "stops: the owner"],
    );
    assert_eq!(home.json(&["trace", "last"])["run"]["status"], "failed");
}

#[test]
fn a_request_that_waits_for_the_owner_is_not_called_an_error() {
    let home = home(|_| write("work/plan"));
    let said = home.run(&["send", "cabal", "Make a plan", "--wait"], 1).err;
    assert_has(&said, &["waiting: ", "is kept"]);
    assert_lacks(said, &["error"]);
}

#[test]
fn the_api_steers() {
    let home = home(handing_on);
    let served = Served::start(&home, SETTINGS);
    let id = send(&home, "Set up restic");
    until("it asks", || listed(&home, "approvals").len() == 1);
    let route = format!("/api/v1/requests/{id}/steer");
    served.post(&route, "KOPIA").is(400);
    served.post(&route, json!({"text": "KOPIA"})).is(200);
    until("the result", || home.results().len() == 1);
    assert_eq!(home.body("ok"), "cabal knows: true");
}

#[test]
fn a_message_reaches_a_skill_that_has_a_run_of_its_own_before_it_acts() {
    let home = Home::new(|_| say("unused"));
    home.set("defaults.heartbeat = 'off'").write(
        "shared/skills/writer/SKILL.md",
        "---\nname: writer\ndescription: Writes\nmetadata:\n  orchestrator:\n    tools: [write]\n---\nWrite.",
    );
    let gate = Gate::default();
    let held = gate.clone();
    home.model.script(move |call| match call.serial {
        0 => tool("skill", json!({"name": "writer", "input": "borg"})),
        1 if held.pass() => write("work/borg"),
        _ => say("done"),
    });
    talk(&home, "Write up borg");
    let mut tick = home.start_tick();
    until("the skill's call", || home.model.count() == 2);
    talk(&home, "Sorry, KOPIA");
    gate.open();
    assert_eq!(tick.code(), Some(0));
    assert_has(&home.model.calls()[2].user, &["KOPIA"]);
    assert!(!home.root.join("agents/cabal/work/borg").exists());
}

#[test]
fn a_queued_message_that_has_been_steered_itself_gets_its_own_turn() {
    let home = home(|_| say("unused"));
    talk(&home, "FIRST");
    let (gate, mut tick) = hold_first_call(&home, say("ok"));
    let second = talk(&home, "SECOND");
    home.run(&["steer", &second, "IN EUROS"], 0);
    gate.open();
    assert_eq!(tick.code(), Some(0));
    home.tick(0);
    assert_has(home.model.last().user, &["SECOND", "IN EUROS"]);
}
