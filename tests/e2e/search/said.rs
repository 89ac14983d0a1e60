//! Searching conversations, and what an agent has told the owner outside them.

use super::*;

/// Returns a text whose last words are beyond what the day's note keeps of it.
fn after_much_else(words: &str) -> String {
    format!("{}{words}", "We change trains twice. ".repeat(20))
}

/// Has precog reply to the owner in a conversation. Every summary leaves the details out.
fn talk(home: &Home, request: &str, reply: &str) {
    let reply = reply.to_owned();
    home.model.script(move |call| {
        say(if call.model == "small" {
            "A trip."
        } else {
            &reply
        })
    });
    home.drop("precog", json!({"task": request, "conversation": "phone"}));
    home.tick(0);
}

/// Has precog give this result at this time, outside any conversation.
fn brief(home: &Home, time: &str, result: &str) {
    home.model.script(steps([say(result)]));
    home.ask("precog", "The news, please.");
    home.tick_at(time, 0);
}

/// Returns the path and the first line of the first hit in the tool's answer.
fn first_place(answer: &str) -> (&str, usize) {
    let (path, rest) = answer.split_once(", lines ").unwrap();
    (path, rest.split('-').next().unwrap().parse().unwrap())
}

#[test]
fn a_turn_is_found_before_and_after_new_and_read_opens_it() {
    let home = with_notes(&[]);
    talk(&home, "Hello.\nAre you there?", "I am.");
    talk(&home, &after_much_else("The ferry is QX4471."), "Noted.");
    assert_eq!(hits(&home, "precog", "qx4471")[0]["kind"], "conversation");
    talk(&home, "/new", "");
    assert_eq!(hits(&home, "precog", "qx4471").len(), 1);
    assert_has(
        home.run(&["memory", "search", "qx4471"], 0).out,
        &["A conversation with precog, "],
    );

    let answer = by_tool(&home, "precog", json!({"query": "qx4471"}));
    assert_has(
        &answer,
        &["The owner: We change", "QX4471.\nprecog: Noted."],
    );
    let (path, line) = first_place(&answer);
    let reads = [
        ("read", json!({"path": path})),
        ("read", json!({"path": path, "offset": line, "limit": 1})),
    ];
    let outcomes = home.answers("precog", &reads);
    assert_has(&outcomes[0], &["]\nThe owner: Hello.", "QX4471"]);
    assert!(
        outcomes[1].starts_with("The owner: We change"),
        "{outcomes:?}"
    );
}

#[test]
fn what_a_history_cuts_is_found_and_a_turn_that_a_summary_keeps_is_found_once() {
    let home = with_notes(&[]);
    let long = |word: &str| format!("{}{word}", "And so on.\n".repeat(1_000));
    talk(&home, &long("aardvark"), &long("badger"));
    talk(&home, &long("coyote"), &long("dingo"));
    talk(&home, "Go on.", "Yes.");
    assert_has(home.model.last().all(), &["Earlier, in short: A trip."]);
    assert_lacks(home.model.last().all(), &["coyote", "dingo"]);
    for word in ["aardvark", "badger", "coyote", "dingo"] {
        assert_eq!(hits(&home, "precog", word).len(), 1, "{word}");
    }
}

#[test]
fn a_turn_that_0_1_0_wrote_is_found() {
    let home = with_notes(&[]);
    let id = "01JGZ0000000000000000000AA";
    let turn = json!({"v": 1, "run": id, "entry": "turn", "from": "user", "request": "quokka?", "reply": "No."});
    home.write(
        &format!("state/conversations/precog/{id}.jsonl"),
        format!("{turn}\n{{\"torn"),
    );
    assert_eq!(
        hits(&home, "precog", "quokka")[0]["text"],
        "The owner: quokka?\nprecog: No."
    );
}

#[test]
fn a_result_and_a_notice_are_found_in_full_however_old_and_wherever_they_lie() {
    let home = with_notes(&[]);
    brief(
        &home,
        "2026-03-02T08:00:00Z",
        &after_much_else("A quokka was seen."),
    );
    home.answers(
        "precog",
        &[("notify", json!({"text": "A wombat was seen."}))],
    );
    for _ in ["in the inbox", "in the archive"] {
        for word in ["quokka", "wombat"] {
            let found = hits(&home, "precog", word);
            assert_eq!(found.len(), 1, "{word}");
            assert_eq!(found[0]["kind"], "message");
        }
        home.run(&["inbox", "--ack"], 0);
    }
    let answer = by_tool(
        &home,
        "precog",
        json!({"query": "quokka", "until": "2026-03"}),
    );
    assert_has(&answer, &["message:", "lines 1-1, Mon 2026-03-02 08:00:\n"]);
    let read = ("read", json!({"path": first_place(&answer).0}));
    assert_eq!(
        home.answers("precog", &[read])[0],
        after_much_else("A quokka was seen.")
    );
}

#[test]
fn a_letter_that_the_owner_edits_or_deletes_is_no_longer_shown() {
    let home = with_notes(&[]);
    brief(&home, NOW, &after_much_else("The quokka's PIN is 7391."));
    let letter = home
        .root
        .join(hits(&home, "precog", "quokka")[0].text("path"));
    until("the index trusts the folder", || {
        let changed = home.inbox("user").metadata().unwrap().modified().unwrap();
        changed.elapsed().unwrap().as_millis() > 100
    });
    assert_has(hits(&home, "precog", "quokka")[0].text("text"), &["7391"]);
    let text = std::fs::read_to_string(&letter).unwrap();
    std::fs::write(&letter, text.replace("is 7391", "is gone")).unwrap();
    assert_has(
        hits(&home, "precog", "quokka")[0].text("text"),
        &["is gone"],
    );
    std::fs::remove_file(&letter).unwrap();
    assert!(hits(&home, "precog", "quokka").is_empty());
}

#[test]
fn only_the_agent_itself_and_the_owner_find_what_they_have_said() {
    let home = with_notes(&[]);
    talk(&home, &after_much_else("quokka"), "Noted.");
    brief(&home, NOW, &after_much_else("wombat"));
    for word in ["quokka", "wombat"] {
        assert_eq!(home.json(&["memory", "search", word])[0]["agent"], "precog");
        let answer = by_tool(&home, "precog", json!({"query": word}));
        for other in ["cabal", "tacitus"] {
            assert!(hits(&home, other, word).is_empty(), "{other}");
            let calls = [
                ("memory_search", json!({"query": word})),
                ("read", json!({"path": first_place(&answer).0})),
            ];
            let outcomes = home.answers(other, &calls);
            assert_has(&outcomes[0], &["Nothing matches"]);
            assert_has(&outcomes[1], &["no such message or conversation"]);
        }
    }
}

#[test]
fn a_run_for_a_group_chat_can_neither_search_nor_read_what_was_said() {
    let home = with_notes(&[]);
    talk(&home, &after_much_else("quokka PRIVATE"), "Noted.");
    brief(&home, NOW, &after_much_else("wombat PRIVATE"));
    let mut reply = tool("memory_search", json!({"query": "quokka wombat"}));
    for word in ["quokka", "wombat"] {
        let answer = by_tool(&home, "precog", json!({"query": word}));
        reply = reply.and("read", json!({"path": first_place(&answer).0}));
    }
    home.model.script(steps([reply, say("done")]));
    let id = "01JGZ0000000000000000000AA";
    home.drop(
        "precog",
        json!({"v": 2, "id": id, "thread": id, "kind": "request", "from": "user", "to": "precog",
               "hops": 0, "group": true, "body": "Any news?"}),
    );
    home.tick(0);
    let last = home.model.last();
    assert_has(&last.results[2], &["no such message"]);
    assert_lacks(last.all(), &["PRIVATE"]);
}

#[test]
fn the_answer_in_a_skills_trial_is_not_found() {
    let home = Home::new(|_| say("A quokka ate the disk."));
    home.write(
        "shared/skills/disk/SKILL.md",
        "---\nname: disk\ndescription: Checks\n---\nLook.\n",
    );
    home.write(
        "shared/skills/disk/evals/cases.yaml",
        "- name: a case\n  contains: [quokka]\n",
    );
    home.run(&["skills", "eval", "disk", "--agent", "precog"], 0);
    assert_has(
        home.read("shared/skills/disk/evals/results.md"),
        &["quokka"],
    );
    assert!(hits(&home, "precog", "quokka").is_empty());
}
