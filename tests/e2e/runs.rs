//! The main job: a request goes in, agents and personas work, and one result comes out.

use std::fs;

use crate::support::*;

/// cabal asks daedalus, who asks precog.
fn chain(call: &Call) -> Reply {
    match (call.who(), call.results.first()) {
        ("cabal", None) => handoff("daedalus", "write it"),
        ("daedalus", None) => handoff("precog", "look it up"),
        (who, heard) => say(format!("{who}({})", heard.map_or("", String::as_str))),
    }
}

#[test]
fn a_request_gets_one_result_and_is_archived() {
    for api in APIS {
        let home = Home::speaking(api, |_| say("答案 42"));
        home.drop(
            "daedalus",
            json!({"id": 7, "task": "QUESTION", "audience": "EXTRA"}),
        );
        let output = home.tick(0);
        assert_eq!(home.tick(0), "Nothing to do.\n");
        let mut result = home.result();
        assert_has(
            output,
            &[
                "daedalus",
                "1 done",
                "1 model call, $0.0002",
                &format!("shared/handoffs/user/{}", result.text("id")),
            ],
        );
        for varying in ["id", "created_at", "thread"] {
            assert!(result.as_object_mut().unwrap().remove(varying).is_some());
        }
        let expected = json!({
            "v": 1,
            "kind": "result",
            "from": "daedalus",
            "to": "user",
            "hops": 1,
            "in_reply_to": "7",
            "status": "ok",
            "cost_usd": 0.0002,
            "body": "答案 42",
        });
        assert_eq!(result, expected);
        assert_has(home.model.last().user, &["QUESTION", "EXTRA"]);
        let archived = fs::read_dir(&home.ls("daedalus/.done")[0]).unwrap().count();
        assert_eq!(home.model.count(), 1);
        assert_eq!(home.ls("daedalus").len(), 0);
        assert_eq!(archived, 1);
    }
}

#[test]
fn the_prompt_goes_from_the_least_changeable_to_the_most_and_holds_no_clock() {
    let home = Home::new(|_| say("done"));
    home.write("agents/precog/identity.MD", "IDENTITY");
    home.write("agents/precog/AGENTS.md", "MANUAL");
    home.write(
        "agents/tacitus/IDENTITY.md",
        "- **Role:** Keeps the NAS up\n",
    );
    home.write("shared/context/interests.md", "BROADCAST");
    for (day, note) in [("03", "OLD-NOTE"), ("04", "YESTERDAY"), ("05", "TODAY")] {
        home.write(&format!("agents/precog/memory/2027-01-{day}.md"), note);
    }
    for time in ["2027-01-05T09:00:00Z", "2027-01-05T17:30:00Z"] {
        home.ask("precog", "x");
        home.tick_at(time, 0);
    }
    let calls = home.model.calls();
    let order = [
        "THE-VOICE",
        "IDENTITY",
        "SOUL-OF-precog",
        "MANUAL",
        "- tacitus: Keeps the NAS up",
        "- editor: Edits a draft.",
        "BROADCAST",
        "MEMORY-OF-precog",
        "YESTERDAY",
        "TODAY",
    ];
    assert_has(&calls[0].system, &order);
    assert!(order.map(|part| calls[0].system.find(part)).is_sorted());
    assert_lacks(
        &calls[0].system,
        &["-OF-cabal", "OLD-NOTE", "PERSONA-editor"],
    );
    // Today's note has gained a line.
    assert_eq!(
        calls[0].system.split("TODAY").next(),
        calls[1].system.split("TODAY").next()
    );
    assert_has(&calls[1].user, &["2027-01-05 17:30"]);
}

#[test]
fn a_chain_of_handoffs_ends_in_one_result_that_bears_the_whole_cost() {
    for api in APIS {
        let home = Home::speaking(api, chain);
        home.ask("cabal", "x");
        home.tick(0);
        assert_eq!(home.body("ok"), "cabal(daedalus(precog()))");
        assert_eq!(home.result()["cost_usd"], 0.001);
        let trace = home.json(&["trace", home.result().text("thread")]);
        assert_eq!(trace["model_calls"], 5);
        assert_eq!(trace["cost_usd"], 0.001);
        assert_has(
            home.run(&["trace", home.result().text("id")], 0).out,
            &["│  │  🔹 precog (judgment): ok, $0.0002", "local/big"],
        );
    }
}

#[test]
fn a_waiting_run_frees_its_agent_and_keeps_its_prompt() {
    let home = Home::new(|call| match (call.who(), call.step) {
        ("cabal", 0) if call.user.contains("OUTER") => handoff("daedalus", "x"),
        ("daedalus", 0) => handoff("cabal", "INNER"),
        _ => say("done"),
    });
    home.ask("cabal", "OUTER");
    home.run(&["tick", "cabal"], 0);
    let status = home.json(&["status"]);
    assert_eq!(status["agents"][0]["waiting"], 1);
    assert_eq!(status["agents"][0]["waits"][0]["why"], "waits for daedalus");
    // The strict model refuses the resumed run if any of this reaches it.
    home.write("agents/cabal/MEMORY.md", "EDITED");
    home.set("[agents.cabal]\ntools = { ls = 'deny' }");
    home.tick(0);
    assert_eq!(home.body("ok"), "done");
    assert_eq!(
        home.model.speakers().join(" "),
        "cabal daedalus cabal daedalus cabal"
    );
    assert_has(&home.model.calls()[2].system, &["EDITED"]);
}

#[test]
fn once_takes_only_what_was_there() {
    let home = Home::new(chain);
    home.ask("cabal", "x");
    for pass in 1..=5 {
        home.run(&["tick", "--all", "--once"], 0);
        assert_eq!(home.model.count(), pass);
    }
    home.body("ok");
}

#[test]
fn agents_work_in_parallel() {
    let meeting = Meeting::of(AGENTS.len());
    let home = Home::new(move |_| say(meeting.arrive().to_string()));
    for agent in AGENTS {
        home.ask(agent, "x");
    }
    home.tick(0);
    assert_eq!(
        home.results()
            .iter()
            .map(|result| result.text("body"))
            .collect::<Vec<_>>(),
        ["true"; 4]
    );
}

#[test]
fn personas_run_side_by_side_on_their_own_tiers_and_see_only_their_task() {
    let meeting = Meeting::of(2);
    let home = Home::new(move |call| match (call.who(), call.step) {
        ("daedalus", 0) => {
            let formatter = json!({
                "name": "writing/formatter",
                "task": "SUBTASK",
                "files": ["work/in.md"],
                "save_to": "work/out/post.md",
            });
            persona("Editor", "SUBTASK").and("persona", formatter)
        }
        ("daedalus", _) => say(call.results.join("|")),
        _ => say(format!("{}-{}", call.model, meeting.arrive())),
    });
    home.write("agents/daedalus/work/in.md", "ATTACHED");
    home.ask("daedalus", "PRIVATE");
    home.tick(0);
    assert_has(home.body("ok"), &["mid-true|Wrote work/out/post.md"]);
    assert_eq!(home.read("agents/daedalus/work/out/post.md"), "small-true");
    assert_eq!(home.result()["cost_usd"], 0.0008);
    for call in &home.model.calls()[1..3] {
        assert_has(call.all(), &["SUBTASK", "THE-VOICE"]);
        assert_lacks(call.all(), &["PRIVATE", "-OF-", "description:"]);
        assert_eq!(call.tools.len(), 0);
        assert_eq!(call.user.contains("ATTACHED"), call.who() == "formatter");
    }
    let models: Vec<_> = home.json(&["cost"])["by_model"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row.text("name").to_owned())
        .collect();
    assert_eq!(models, ["local/big", "local/mid", "local/small"]);
}

#[test]
fn a_letter_can_name_a_persona_and_a_mistyped_one_fails_for_free() {
    let home = Home::new(|_| say("formatted"));
    home.drop("cabal", json!({"persona": "formater", "task": "x"}));
    home.tick(1);
    assert_has(
        home.body("failed"),
        &["no persona `formater`", "`formatter`"],
    );
    let kept = &home.ls("cabal/.failed")[0];
    fs::write(
        kept,
        json!({"persona": "formatter", "task": "x"}).to_string(),
    )
    .unwrap();
    home.run(&["retry", home.result().text("in_reply_to")], 0);
    home.tick(0);
    assert_eq!(home.model.speakers(), ["formatter"]);
    assert_eq!(home.results().len(), 2);
}

#[test]
fn a_notice_is_acted_on_and_not_answered() {
    let home = Home::new(|call| match (call.who(), call.step) {
        ("cabal", 0) => tool(
            "handoff",
            json!({"to": "precog", "task": "FYI", "wait": false}),
        ),
        _ => say("thank you"),
    });
    home.ask("cabal", "x");
    home.tick(0);
    home.tick(0);
    assert_eq!(home.model.count(), 3);
    assert_eq!(home.ls("user").len(), 1);
    assert_eq!(home.ls("cabal").len(), 0);
}

#[test]
fn a_result_that_nobody_waits_for_is_read_at_the_next_tick() {
    for (reaction, notices) in [
        ("Worth knowing", vec!["Worth knowing"]),
        ("**NO_REPLY**", vec![]),
    ] {
        let home = Home::new(move |call| {
            say(if call.who() == "cabal" {
                reaction
            } else {
                "FINDINGS"
            })
        });
        home.drop("daedalus", json!({"from": "cabal", "task": "x"}));
        home.tick(0);
        assert_eq!(home.letters("cabal", "result").len(), 1);
        assert_eq!(home.model.count(), 1);
        home.tick(0);
        home.tick(0);
        assert_has(home.model.last().user, &["FINDINGS"]);
        assert_eq!(home.model.speakers().join(" "), "daedalus cabal");
        assert_eq!(home.ls("daedalus").len(), 0);
        assert_eq!(home.notices(), notices);
    }
}

#[test]
fn a_failure_further_down_comes_back_as_the_tools_error() {
    let home = Home::new(|call| {
        if call.who() == "precog" {
            say("half").costing_cents(10).stopping("max_tokens")
        } else {
            chain(call)
        }
    });
    home.ask("daedalus", "x");
    home.tick(1);
    assert_has(home.body("ok"), &["precog failed", "cut off"]);
}

#[test]
fn a_handoff_that_nobody_answers_runs_out() {
    let home = Home::new(chain);
    home.ask("daedalus", "x");
    home.run(&["--now", "2027-01-05T09:00:00Z", "tick", "daedalus"], 0);
    fs::remove_file(&home.ls("precog")[0]).unwrap();
    home.tick_at("2027-01-06T08:00:00Z", 0);
    assert!(home.results().is_empty());
    home.tick_at("2027-01-06T10:00:00Z", 0);
    assert_has(home.body("ok"), &["precog gave no result within 24 h"]);
}

#[test]
fn a_deadline_stands_still_while_the_machine_is_off_or_work_below_is_held() {
    let home = Home::new(|call| {
        if call.who() == "precog" {
            status(401)
        } else {
            chain(call)
        }
    });
    home.set("[agents.precog]\ntier = 'light'")
        .ask("cabal", "x");
    home.run(&["--now", "2027-01-01T09:00:00Z", "tick", "cabal"], 0);
    for day in ["05", "07", "09"] {
        home.tick_at(&format!("2027-01-{day}T09:00:00Z"), 1);
    }
    home.model.script(chain);
    home.tick_at("2027-01-20T09:00:00Z", 0);
    assert_eq!(home.body("ok"), "cabal(daedalus(precog()))");
}

#[test]
fn one_bad_agent_or_persona_stops_no_other() {
    let home = Home::new(|_| say("done"));
    home.write("agents/precog/SOUL.md", b"SOUL-OF-precog caf\xe9 noir");
    home.write("agents/user/SOUL.md", "");
    home.write("personas/odd.md", "---\nmodel: opsu\n---\nText");
    home.ask("precog", "x");
    home.ask("cabal", "x");
    let expected = [
        "agents/precog/SOUL.md",
        "save it as UTF-8",
        "personas/odd.md",
        "`opus`",
        "agents/user",
        "reserved",
    ];
    assert_has(home.tick(1), &expected);
    assert_has(home.problems(), &expected);
    assert_eq!(home.results().len(), 1);
    assert_eq!(home.ls("precog").len(), 1);
    assert_lacks(home.model.last().system, &["odd"]);
    home.write("agents/precog/SOUL.md", "mended");
    home.tick(0);
    assert_eq!(home.results().len(), 2);
}

#[test]
fn any_folder_is_an_agent_in_any_letter_case() {
    let home = Home::new(|_| say("done"));
    fs::create_dir_all(home.root.join("agents/Night Watch")).unwrap();
    home.ask("Night Watch", "x");
    home.run(&["tick", "NIGHT-WATCH"], 0);
    assert_eq!(home.result()["from"], "night-watch");
}
