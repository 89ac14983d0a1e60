//! A thread's caps, limits, questions and steers, on every host that it reaches.

use super::*;

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn a_threads_cap_and_the_owners_extension_and_cancellation_hold_on_every_host() {
    let lab = Lab::new("");
    // Alone, each host's share would fit.
    lab.set("budget.thread = 0.1001");
    let ask = |task| {
        lab.main
            .run(&["send", "cabal", task], 0)
            .out
            .trim()
            .to_owned()
    };
    let extended = ask("GOES ON");
    let cancelled = ask("STOPS");
    lab.go_round([0, 1, 0]);
    assert_eq!(lab.hub.model.count(), 0);
    assert_eq!(lab.main.notices().len(), 2);
    lab.main.run(&["extend", &extended], 0);
    lab.main.run(&["cancel", &cancelled], 0);
    lab.go_round([0; 3]);
    let bodies: String = lab
        .main
        .results()
        .iter()
        .map(|result| result.text("body"))
        .collect();
    assert_has(bodies, &["did GOES ON", "cancelled"]);
    assert_eq!(lab.hub.model.count(), 1);
    assert_eq!(lab.hub.ls("tacitus/.active").len(), 0);
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn limits_on_hops_and_letters_follow_a_thread_from_host_to_host() {
    for (limit, calls) in [("hops = 4", 5), ("thread_letters = 4", 4)] {
        let lab = Lab::new("");
        for (home, to) in [(&lab.main, "tacitus"), (&lab.hub, "cabal")] {
            home.model.script(steps([
                tool("handoff", json!({"to": to, "task": "again", "wait": false})),
                say("done"),
            ]));
        }
        let _hosts = lab.set(&format!("limits.{limit}")).serve();
        lab.main.ask("cabal", "x");
        until("the owner is told", || lab.main.notices().len() == 1);
        assert_has(lab.main.notice(), &[limit]);
        until("all runs end", || {
            lab.main.model.count() + lab.hub.model.count() == calls * 2
        });
    }
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn a_question_from_another_host_is_answered_on_the_central_one() {
    let lab = Lab::new("");
    lab.set("agents.tacitus.tools.write = 'ask'");
    lab.hub.model.script(steps([
        tool("write", json!({"path": "work/a", "content": "A"})),
        say("done"),
    ]));
    lab.main.ask("tacitus", "x");
    lab.go_round([0; 3]);
    lab.main.run(
        &[
            "approve",
            lab.main.approval().text("id"),
            "--note",
            "GO AHEAD",
        ],
        0,
    );
    lab.go_round([0; 3]);
    assert_eq!(lab.hub.read("agents/tacitus/work/a"), "A");
    assert_eq!(lab.main.body("ok"), "done");
    assert_has(&lab.hub.model.last().results[0], &["GO AHEAD"]);

    lab.main.ask("tacitus", "x");
    lab.go_round([0; 3]);
    lab.hub.run(&["deny", lab.hub.approval().text("id")], 0);
    lab.go_round([0; 3]);
    assert_eq!(lab.main.json(&["approvals"]), json!([]));
    assert_eq!(lab.main.notices(), [""; 0]);
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn a_question_a_steer_and_a_reminder_cross_the_bridge() {
    let lab = Lab::new("");
    lab.hub.model.script(|call| match call.step {
        0 => tool("ask_owner", json!({"question": "Which pool?"})),
        1 => tool("write", json!({"path": "SOUL.md", "content": "x"})),
        2 => tool("later", json!({"after": "2s", "text": "SCRUB"})),
        _ => say(call.all()),
    });
    let _hosts = lab.serve();
    let waiting = |kind: &str| lab.main.json(&[kind]).as_array().unwrap().len();
    lab.main.run(&["send", "cabal", "NAS"], 0);
    until("the question", || waiting("questions") == 1);
    let question = &lab.main.json(&["questions"])[0];
    lab.main.run(&["answer", question.text("id"), "TANK"], 0);

    until("the approval", || waiting("approvals") == 1);
    lab.main.run(&["steer", "last", "LEAVE THAT"], 0);
    until("the result", || lab.main.results().len() == 1);
    assert_has(
        lab.hub.model.last().all(),
        &["The owner answered: TANK", "Not run", "LEAVE THAT"],
    );
    assert_eq!(lab.hub.read("agents/tacitus/SOUL.md"), "SOUL-OF-tacitus\n");
    until("the reminder", || {
        lab.main.notices().iter().any(|it| it.contains("SCRUB"))
    });
    assert_eq!(waiting("approvals"), 0);
    assert_eq!(lab.main.notices(), ["Reminder: SCRUB"]);
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn a_handoff_outlasts_its_deadline_while_another_host_waits_for_the_owner() {
    let lab = Lab::new("");
    lab.set("agents.tacitus.tools.write = 'ask'")
        .main
        .ask("cabal", "x");
    lab.hub
        .model
        .script(|_| tool("write", json!({"path": "work/a", "content": "A"})));
    lab.go_round([0; 3]);
    lab.main
        .tick_at(&after(&chrono::Utc::now().to_rfc3339(), 25 * 60), 0);
    assert!(lab.main.results().is_empty());
}
