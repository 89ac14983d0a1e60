//! `handoff` with `forward`.

use super::*;

fn forward(to: &str) -> Reply {
    tool("handoff", json!({"to": to, "forward": true}))
}

#[test]
fn a_router_pays_for_one_call_and_the_whole_result_comes_through() {
    let long = "a long answer\n".repeat(5_000) + "END";
    let answer = long.clone();
    let home = quiet(move |call| {
        match (call.who(), call.step) {
            ("cabal", _) => forward("daedalus").and("remember", json!({"text": "NOTED"})),
            (_, 0) => write("work/post.md", "x").and("attach", json!({"paths": ["work/post.md"]})),
            _ => say(&answer),
        }
        .costing_cents(1)
    });
    home.write("notes.txt", "THE-NOTES");
    home.drop(
        "cabal",
        json!({"task": "OWN-WORDS", "attachments": ["notes.txt"]}),
    );
    home.tick(0);

    assert_eq!(home.model.speakers(), ["cabal", "daedalus", "daedalus"]);
    assert_has(
        home.model.last().user,
        &[
            "OWN-WORDS",
            "THE-NOTES",
            "whose reply goes as it is to the owner",
        ],
    );
    let result = home.result();
    assert_eq!(result["body"], long);
    assert_eq!(result["cost_usd"], 0.03);
    assert_eq!(result["files"], json!(["agents/daedalus/work/post.md"]));
    assert_eq!(result["attachments"][0]["name"], "post.md");
    assert_has(
        home.texts("agents/cabal/memory/outside").concat(),
        &["NOTED"],
    );
}

#[test]
fn a_failure_and_the_outside_mark_come_through() {
    let home = quiet(|call| match call.who() {
        "cabal" => forward("daedalus"),
        _ => status(400),
    });
    home.ask("cabal", "x");
    home.tick(1);
    let body = home.body("failed");
    assert!(
        body.starts_with("The request was not done: daedalus failed: "),
        "{body}"
    );
    assert_eq!(body.matches("was not done").count(), 1);
    assert_eq!(home.model.speakers(), ["cabal", "daedalus"]);

    let site = Site::start(|_| page("200 OK", "PLANTED"));
    let url = site.url.clone();
    let home = quiet(move |call| match (call.who(), call.step) {
        ("cabal", _) => forward("precog"),
        (_, 0) => tool("web_fetch", json!({"url": url})),
        _ => say("done"),
    });
    home.set(&format!("defaults.hosts = ['127.0.0.1:{}']", site.port));
    home.ask("cabal", "x");
    home.tick(0);
    assert_has(home.result()["outside"].to_string(), &[&site.url]);
}

#[test]
fn a_conversation_goes_to_the_other_agent_and_keeps_its_answer() {
    let home = quiet(|call| match call.who() {
        "cabal" => forward("daedalus"),
        _ if call.serial == 1 => {
            write("work/a.md", "x").and("attach", json!({"paths": ["work/a.md"]}))
        }
        _ => say(format!("ANSWER-{}", call.serial)),
    });
    for words in ["FIRST", "SECOND"] {
        home.run(
            &["send", "cabal", words, "--conversation", "c", "--wait"],
            0,
        );
    }
    let calls = home.model.calls();
    assert_eq!(calls.len(), 5);
    let answer = "You: ANSWER-2\n[Attached: agents/daedalus/work/a.md]";
    for call in &calls[3..] {
        assert_has(&call.user, &["FIRST", answer, "SECOND"]);
    }
}

#[test]
fn nothing_else_that_the_step_brought_is_lost() {
    for (other, arguments, news) in [
        ("handoff", json!({"to": "precog", "task": "x"}), "BY-precog"),
        (
            "persona",
            json!({"name": "editor", "task": "x"}),
            "BY-editor",
        ),
        (
            "write",
            json!({"path": "/etc/x", "content": "x"}),
            "Refused",
        ),
    ] {
        let home = quiet(move |call| match (call.who(), call.step) {
            ("cabal", 0) => forward("daedalus").and(other, arguments.clone()),
            (who, _) => say(format!("BY-{who}")),
        });
        home.ask("cabal", "x");
        home.tick(0);
        assert_has(home.model.last().results.concat(), &["BY-daedalus", news]);
        assert_eq!(home.body("ok"), "BY-cabal");
    }
}

#[test]
fn the_owners_answer_goes_along_and_a_retry_goes_on_from_where_the_other_agent_stopped() {
    let home = quiet(|call| match (call.who(), call.step) {
        ("cabal", 0) if call.serial == 0 => tool("ask_owner", json!({"question": "Which tool?"})),
        ("cabal", _) => forward("daedalus"),
        (_, 0) if call.user.contains("worked on this before") => say("went on"),
        (_, 0) => write("work/half.md", "x"),
        _ => status(400),
    });
    let id = home.run(&["send", "cabal", "x"], 0).out;
    home.tick(0);
    home.run(&["answer", "last", "KOPIA"], 0);
    home.tick(1);
    assert_has(
        home.model.last().user,
        &["cabal asked: \"Which tool?\"", "KOPIA"],
    );

    home.run(&["retry", id.trim()], 0);
    run(&mut home.command(&["tick", "--all"]));
    assert_has(home.model.last().user, &["work/half.md", "don't do again"]);
    assert!(home.results().iter().any(|it| it["body"] == "went on"));
}

#[test]
fn a_projects_step_goes_on_with_its_rules_and_is_held_if_it_cannot_be_done() {
    let home = quiet(|call| match call.who() {
        "cabal" => forward("daedalus"),
        _ => say("BLOCKED: no sources"),
    });
    home.write(
        "shared/projects/p.md",
        "---\nagent: cabal\n---\nTHE-GOAL\n\n- [ ] THE-STEP\n",
    );
    home.tick(1);
    assert_eq!(home.model.speakers(), ["cabal", "daedalus"]);
    assert_has(home.model.last().user, &["THE-GOAL", "THE-STEP", "BLOCKED"]);
    assert_eq!(home.json(&["projects"])[0]["status"], "held");
}
