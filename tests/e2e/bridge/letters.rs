//! What crosses the bridge, and where it arrives.

use super::*;

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn ticks_carry_a_handoff_there_and_its_result_back_with_its_cost_and_the_broadcast() {
    let lab = Lab::new("");
    lab.main.run(&["broadcast", "THE-NEWS"], 0);
    lab.main.ask("cabal", "NAS");
    lab.go_round([0; 3]);
    assert_has(lab.main.body("ok"), &["did NAS"]);
    assert_has(
        lab.hub.model.last().system,
        &["THE-NEWS", "cabal (on another machine"],
    );
    let spent = [&lab.main, &lab.hub]
        .map(|home| home.json(&["status"])["spent_today_usd"].as_f64().unwrap());
    assert!(
        spent[1] > 0.0
            && (lab.main.result()["cost_usd"].as_f64().unwrap() - spent[0] - spent[1]).abs() < 1e-9
    );
    assert_eq!(lab.main.model.count(), 2);
    assert_eq!(lab.hub.model.count(), 1);
    assert_eq!(lab.main.problems() + &lab.hub.problems(), "");
    let thread = lab.main.result().text("thread").to_owned();
    assert_has(
        lab.hub.run(&["trace", &thread], 0).out,
        &["did NAS", "this host's part"],
    );
    assert_has(
        lab.main.run(&["status"], 0).out,
        &["tacitus (on hub)", "this is main"],
    );

    std::fs::remove_file(lab.main.root.join("shared/context/interests.md")).unwrap();
    lab.go_round([0; 3]);
    assert_eq!(lab.hub.read("shared/context/interests.md"), "");
    for (home, command) in [
        (&lab.main, ["tick", "tacitus"]),
        (&lab.main, ["pause", "tacitus"]),
        (&lab.hub, ["broadcast", "x"]),
    ] {
        assert_has(home.run(&command, 2).err, &["run this there"]);
    }
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn the_owners_letters_go_to_the_central_host_and_a_scripts_to_where_it_asked() {
    let lab = Lab::new("");
    lab.hub.ask("tacitus", "OWNER");
    lab.hub
        .drop("tacitus", json!({"task": "LOCAL", "from": "script"}));
    lab.hub
        .drop("precog", json!({"task": "FAR", "from": "script"}));
    lab.hub.drop_file("precog", "bad.json", "nonsense", 600);
    let _hosts = lab.serve();
    until("all have come", || {
        lab.main.ls("user").len() == 2
            && lab.hub.ls("script").len() == 2
            && lab.hub.ls("user").is_empty()
    });
    assert_has(lab.main.body("ok"), &["did OWNER"]);
    assert_has(lab.main.notice(), &["On hub", "bad.json"]);
    assert_eq!(
        lab.main
            .run(&["send", "tacitus", "WAITED", "--wait"], 0)
            .out
            .trim(),
        "did WAITED"
    );
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn a_remote_agent_answers_through_the_page_and_keeps_its_routines_to_its_own_host() {
    let lab = Lab::new("");
    let jobs = "jobs = [{name = 'look', agent = 'tacitus', every = '1d', task = 'x'}]";
    let served = Served::start(&lab.main, &lab.nats.settings("main", jobs));
    let _hub = lab.hub.start(&["serve"]);
    let id = lab
        .main
        .run(&["send", "tacitus", "ASKED", "--conversation", "web"], 0)
        .out;
    assert_has(
        served
            .get(&format!("/api/v1/requests/{}?wait=60", id.trim()))
            .body,
        &["did ASKED", "\"ok\""],
    );
    assert_has(
        served.get("/chat/tacitus").body + &served.get("/").body,
        &["did ASKED", "on hub"],
    );
    assert_eq!(lab.main.json(&["status"])["jobs"], json!([]));
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn a_letter_too_large_for_the_server_is_refused_or_cut_and_always_kept() {
    let lab = Lab::new("max_payload: 8KB");
    lab.main.ask("tacitus", &"x".repeat(9_000));
    lab.hub.drop(
        "cabal",
        json!({"task": "x", "kind": "result", "conversation": "x".repeat(9_000)}),
    );
    lab.main.tick(0);
    assert_has(
        lab.main.body("failed") + &lab.main.notice(),
        &[
            "did not reach tacitus",
            "`max_payload`",
            "orchestrator retry",
        ],
    );
    assert_eq!(lab.main.ls("tacitus/.failed").len(), 1);

    lab.hub
        .model
        .script(|_| say(format!("START {} END", "é\"".repeat(9_000))));
    lab.main
        .drop("tacitus", json!({"task": "x", "from": "script"}));
    lab.go_round([0; 3]);
    assert_eq!(lab.hub.ls("cabal/.failed").len(), 1);
    assert_has(
        lab.main.letters("script", "result")[0].text("body"),
        &["START", "All of it is on hub"],
    );
    assert_has(
        std::fs::read_to_string(&lab.hub.ls("script/.failed")[0]).unwrap(),
        &["END"],
    );
}

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn the_owner_can_chat_with_a_remote_agent_and_is_told_where_to_deal_with_its_failures() {
    let lab = Lab::new("");
    let _hub = lab
        .set("agents.tacitus.tools.write = 'ask'")
        .hub
        .start(&["serve"]);
    let job =
        json!({"summary": "x", "job": {"name": "j", "agent": "cabal", "every": "1d", "task": "x"}});
    let write = tool("write", json!({"path": "work/a", "content": "A"})).and("propose", job);
    lab.hub.model.script(steps([write, say("WRITTEN")]));
    let typed = std::fs::File::open(lab.main.write("typed", "hello\n/approve\n")).unwrap();
    assert_has(
        run(lab.main.command(&["chat", "tacitus"]).stdin(typed))
            .exits(0)
            .out,
        &["WRITTEN"],
    );
    assert_has(&lab.hub.model.last().results[1], &["lives on `main`"]);

    lab.hub.model.script(|_| status(400));
    let id = lab
        .main
        .json(&["send", "tacitus", "x", "--wait"])
        .text("id")
        .to_owned();
    assert_has(lab.main.run(&["retry", &id], 2).err, &["lives on `hub`"]);
    until("it is set aside", || {
        lab.hub.ls("tacitus/.failed").len() == 1
    });
    lab.main.run(&["cancel", &id], 0);
    until("it is dismissed", || {
        lab.hub.ls("tacitus/.failed").is_empty()
    });
}
