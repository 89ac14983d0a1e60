//! The homes that 0.1.0 wrote.
//!
//! `0.1.0` holds a handoff that waits for an approval, a proposal, a conversation and a daily job.
//!
//! `0.1.0-busy` holds work in every state in which that release can leave it. Each request has an
//! id of its own:
//!
//! - `near` (cabal): It waits for the result of tacitus, who waits for an approval to write a file.
//! - `thread-cap` (spender): It waits at its thread's cap, and the owner has been told.
//! - `day-cap`, `held-by-cap` (toiler): One waits at the agent's cap for the day, and one is held
//!   in the inbox. `morning` is done.
//! - `provider` (stranded): It waits for a model whose outage is on record, and the owner has been
//!   told.
//! - `repair` (blocked): Its handoff met a file where the inbox of daedalus should be. That file
//!   has gone since.
//! - `paused`, `held-by-pause` (paused): One was paused after a reply, and one is held in the
//!   inbox.
//! - `next-tick` (stopped): It was asked to stop during a model call.
//! - `reload` (reloaded): It parked for edited settings, and then the process was killed.
//! - `killed` (killed): The process was killed during a model call.
//! - `child` (parent): Of its two personas the formatter is done, and the process was killed during
//!   the editor's call.
//! - `begun` (operator): The process was killed during a command, which had added its line to
//!   `marks.txt`.
//! - `third` (precog): It is the next message of a conversation, after `first` and `second`.
//! - `returned` (hal): It crossed the bridge, and its result came back. Each host has a receipt.
//! - `abroad` (hal): It has left for the server, and has not reached hal.
//! - `far` (cabal): It waits for hal, whose question has crossed the bridge. Its thread has a
//!   tally.
//!
//! It has also been tidied once, and its link to the bridge's server is down. hal lives in
//! `0.1.0-busy-hub`, the other host.

use std::collections::BTreeMap;

use super::*;

/// In minutes after `WRITTEN_AT`. It is too soon for a handoff to pass its deadline.
const NEXT_DAY: i64 = 13 * 60;

/// The body of each result that the owner has, by its request. None may have failed or come twice.
#[track_caller]
fn bodies(home: &Home) -> BTreeMap<String, String> {
    let mut bodies = BTreeMap::new();
    for result in home.results() {
        assert_eq!(result["status"], "ok", "{result:#}");
        let earlier = bodies.insert(
            result.text("in_reply_to").to_owned(),
            result.text("body").to_owned(),
        );
        assert_eq!(earlier, None, "a second result: {result:#}");
    }
    bodies
}

fn script(call: &Call) -> Reply {
    match (call.who(), call.step) {
        ("cabal", 0) => handoff("tacitus", "Mend the NAS"),
        ("tacitus", 0) => persona("editor", "Tidy this plan"),
        ("tacitus", 1) => tool("write", json!({"path": "work/fix", "content": "MENDED"})),
        ("cabal" | "tacitus", _) => say(call.results.last().unwrap()),
        ("daedalus", 0) => tool(
            "propose",
            json!({"summary": "x", "lesson": {"persona": "editor", "text": "BE BRIEF"}}),
        ),
        _ => say("noted"),
    }
    .costing_cents(1)
}

#[test]
fn the_home_of_0_1_0_opens_whole_and_its_work_is_finished() {
    let home = thaw("0.1.0", script);
    let status = later(&home, 5, &["status"]).exits(0).json();
    assert_eq!(
        (&status["spent_today_usd"], &status["agents"][0]["waiting"]),
        (&json!(0.07), &json!(1))
    );
    let approvals = later(&home, 5, &["approvals"]).exits(0).json();
    assert_eq!(approvals.as_array().unwrap().len(), 2);
    for approval in approvals.as_array().unwrap() {
        later(&home, 6, &["approve", approval.text("id")]).exits(0);
    }
    later(&home, 7, &["tick", "--all"]).exits(0);
    let results = home.results();
    let result = |id: &str| {
        results
            .iter()
            .find(|result| result["in_reply_to"] == id)
            .unwrap()
            .text("body")
    };
    assert_has(result("nas"), &["Wrote work/fix"]);
    assert_eq!(
        (result("unread"), results.len(), home.model.count()),
        ("noted", 4, 3)
    );
    assert_has(
        home.read("agents/tacitus/work/fix") + &home.read("personas/writing/editor.md"),
        &["MENDED", "BE BRIEF"],
    );
    assert_has(
        home.model
            .calls()
            .iter()
            .find(|call| call.who() == "precog")
            .unwrap()
            .all(),
        &["The owner: EARLIER"],
    );

    home.drop("cabal", json!({"id": "nas", "task": "The NAS is slow"}));
    assert_eq!(
        later(&home, 8, &["tick", "--all"]).exits(0).json()["duplicates"],
        1
    );
    assert_eq!(
        later(&home, 24 * 60 + 5, &["tick", "--all"])
            .exits(0)
            .json()["model_calls"],
        1
    );
}

#[test]
fn the_busy_home_of_0_1_0_opens_whole() {
    let home = thaw_host("0.1.0-busy", broken_server());
    let status = later(&home, 5, &["status"]).exits(1).json();
    let open = json!({
        "blocked": [0, 1], "cabal": [0, 2], "hal": [0, 1], "killed": [0, 1], "operator": [0, 1],
        "parent": [0, 1], "paused": [1, 1], "precog": [1, 0], "reloaded": [0, 1], "spender": [0, 1],
        "stopped": [0, 1], "stranded": [0, 1], "tacitus": [0, 1], "toiler": [1, 1],
    });
    assert_eq!(open_work(&status), open);
    // Each of the three calls that were cut off counts at its reservation.
    assert_eq!(status["spent_today_usd"], 2.84);
    assert_eq!(status["approvals"], 2);
    assert_eq!(entry(&status["agents"], "name", "paused")["paused"], true);
    assert_eq!(entry(&status["agents"], "name", "hal")["host"], "hub");
    assert_eq!(status["bridge"]["state"], "failing");

    for agent in status["agents"].as_array().unwrap() {
        for wait in agent["waits"].as_array().unwrap() {
            let trace = later(&home, 5, &["trace", wait.text("thread")])
                .exits(0)
                .json();
            let has_crossed = agent["name"] == "hal" || trace.to_string().contains("FAR");
            assert_eq!(trace["is_partial"], has_crossed, "{trace:#}");
        }
    }
    assert_eq!(home.model.count(), 0);
}

/// Every tick here exits 1, because the bridge is down.
#[test]
fn the_local_work_of_the_busy_home_of_0_1_0_is_finished_with_nothing_done_twice() {
    let home = thaw_host("0.1.0-busy", broken_server());
    let told = home.notices();

    // What needs nobody goes on, and what the owner or a cap holds stays held.
    later(&home, 6, &["tick", "--all"]).exits(1);
    let status = later(&home, 6, &["status"]).json();
    let held = json!({
        "cabal": [0, 2], "hal": [0, 1], "paused": [1, 1], "spender": [0, 1], "tacitus": [0, 1],
        "toiler": [1, 1],
    });
    assert_eq!(open_work(&status), held);
    assert_eq!(home.notices(), told, "the owner is told of nothing twice");

    let approval = entry(&later(&home, 7, &["approvals"]).json(), "agent", "tacitus");
    let capped = entry(&status["agents"], "name", "spender");
    later(&home, 7, &["approve", approval.text("id")]).exits(0);
    later(&home, 7, &["extend", capped["waits"][0].text("thread")]).exits(0);
    later(&home, 7, &["resume", "paused"]).exits(0);
    later(&home, 8, &["tick", "--all"]).exits(1);
    later(&home, NEXT_DAY, &["tick", "--all"]).exits(1);
    assert_eq!(
        open_work(&later(&home, NEXT_DAY, &["status"]).json()),
        json!({"cabal": [0, 1], "hal": [0, 1]})
    );

    let expected = [
        ("begun", "unknown"),
        ("child", "did FORMAT and did EDIT"),
        ("day-cap", "MEMORY-OF-toiler"),
        ("first", "did FIRST"),
        ("held-by-cap", "did EVENING"),
        ("held-by-pause", "did AFTERWARDS"),
        ("killed", "MEMORY-OF-killed"),
        ("morning", "did MORNING"),
        ("near", "work/fix"),
        ("next-tick", "MEMORY-OF-stopped"),
        ("paused", "MEMORY-OF-paused"),
        ("provider", "MEMORY-OF-stranded"),
        ("reload", "MEMORY-OF-reloaded"),
        ("repair", "did UNBLOCKED"),
        ("returned", "did RETURNED"),
        ("second", "did SECOND"),
        ("third", "did THIRD"),
        ("thread-cap", "MEMORY-OF-spender"),
    ];
    let bodies = bodies(&home);
    assert_eq!(
        bodies.keys().collect::<Vec<_>>(),
        expected.map(|(request, _)| request)
    );
    for (request, part) in expected {
        assert_has(&bodies[request], &[part]);
    }
    assert_eq!(home.read("agents/tacitus/work/fix"), "MENDED");
    assert_eq!(
        home.read("marks.txt"),
        "ran\n",
        "the command that had begun ran again"
    );
    let talk = home
        .model
        .calls()
        .into_iter()
        .find(|call| call.who() == "precog")
        .unwrap();
    assert_has(talk.all(), &["did FIRST", "did SECOND", "THE-NEWS"]);

    // Only the editor and the letters that no run had begun on start from the beginning.
    let first_calls =
        ["daedalus", "editor", "paused", "precog", "toiler"].map(|who| format!("{who} 0"));
    let resumed = "blocked cabal killed operator parent paused reloaded spender stopped \
                   stranded tacitus toiler";
    let mut expected: Vec<_> = resumed
        .split(' ')
        .map(|who| format!("{who} 1"))
        .chain(first_calls)
        .collect();
    expected.sort();
    assert_eq!(calls(&home), expected);
}

/// The server is a new one, so each host sends its recent letters again, and only the receipts keep
/// them single.
#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn the_two_hosts_of_0_1_0_finish_what_was_between_them_and_deliver_nothing_twice() {
    let nats = Nats::start(|_| String::new());
    let main = thaw_host("0.1.0-busy", nats.port);
    let hub = thaw_host("0.1.0-busy-hub", nats.port);
    let approval = entry(&later(&main, 5, &["approvals"]).json(), "agent", "hal");
    later(&main, 5, &["approve", approval.text("id")]).exits(0);
    // The caps still hold other work on `main`.
    later(&main, 6, &["tick", "--all"]).exits(1);
    later(&hub, 7, &["tick", "--all"]).exits(0);
    later(&main, 8, &["tick", "--all"]).exits(1);

    let bodies = bodies(&main);
    assert_eq!(
        [&bodies["returned"], &bodies["abroad"]],
        ["did RETURNED", "did ABROAD"]
    );
    assert_has(&bodies["far"], &["work/fix"]);
    assert_eq!(hub.read("agents/hal/work/fix"), "MENDED");
    assert_eq!(calls(&hub), ["hal 0", "hal 1"]);
    assert_eq!(
        open_work(&later(&hub, 9, &["status"]).exits(0).json()),
        json!({})
    );
    assert_eq!(
        open_work(&later(&main, 9, &["status"]).json())["hal"],
        Value::Null
    );
}
