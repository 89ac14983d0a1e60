//! What an agent knows in a conversation, and what the owner teaches the whole team.

use super::*;

#[test]
fn a_lesson_is_a_diff_that_the_owner_approves_and_can_undo_and_personas_follow_it() {
    let lesson = json!({
        "path": "shared/global/VOICE.md",
        "old_text": "THE-VOICE",
        "new_text": "THE-VOICE\nNever use dashes."
    });
    let home = Home::new(steps([tool("edit", lesson), say("Noted")]));
    // No grant lets an agent write into every prompt unseen.
    home.set("defaults.heartbeat = 'off'\nagents.precog.write = ['.']");
    home.ask("precog", "Never use dashes");
    home.tick(0);
    assert_has(home.notice(), &["VOICE.md", "+Never use dashes."]);
    assert_eq!(home.read("shared/global/VOICE.md"), "THE-VOICE\n");
    home.run(&["approve", home.approval().text("id")], 0);
    home.tick(0);

    home.answers(
        "cabal",
        &[("persona", json!({"name": "editor", "task": "x"}))],
    );
    let calls = home.model.calls();
    let editor = calls.iter().find(|call| call.who() == "editor").unwrap();
    assert_has(editor.all(), &["Never use dashes."]);

    let file = ["--file", "shared/global/VOICE.md"];
    let history = home.run(&[&["memory", "history"], &file[..]].concat(), 0);
    assert_has(history.out, &["+Never use dashes."]);
    home.run(&[&["memory", "restore", "last"], &file[..]].concat(), 0);
    assert_eq!(home.read("shared/global/VOICE.md"), "THE-VOICE\n");
}

#[test]
fn a_turn_sees_dated_history_what_it_has_lately_told_the_owner_and_its_reminders() {
    let report = format!("{}DISK 3 IS FAILING", "All is well. ".repeat(900));
    let home = home(steps([
        tool("notify", json!({"text": report}))
            .and("later", json!({"after": "30d", "text": "RENEW"})),
        say("ok"),
    ]));
    let message = |text: &str| json!({"conversation": "kitchen", "task": text});
    home.drop("cabal", message("FIRST"));
    home.tick(0);
    home.run(&["inbox", "--ack"], 0);

    home.model.script(|_| say("ok"));
    home.drop("cabal", message("Which disk?"));
    home.drop("precog", message("Which disk?"));
    home.tick(0);
    let mut turns = home.model.calls_from(2);
    turns.sort_by(|one, other| one.who().cmp(other.who()));
    let dated = regex_lite::Regex::new(r"\[\w{3} \d{4}-\d\d-\d\d \d\d:\d\d\] The owner: FIRST");
    assert!(dated.unwrap().is_match(&turns[0].user), "{}", turns[0].user);
    assert_has(&turns[0].user, &["DISK 3 IS FAILING", "RENEW"]);
    assert_lacks(&turns[1].user, &["DISK 3", "RENEW"]);
}

#[test]
fn history_keeps_a_stopped_request_and_an_answered_question_in_the_order_of_events() {
    let home = home(|call| match (call.serial, call.step) {
        (0, _) => tool("ask_owner", json!({"question": "Which pool?"})),
        (2, _) => write("work/x"),
        _ => say("ok"),
    });
    talk(&home, "FIRST");
    home.tick(0);
    home.run(&["answer", question(&home).text("id"), "TANK"], 0);
    home.tick(0);
    let stopped = talk(&home, "SECOND");
    home.tick(0);
    talk(&home, "THIRD");
    home.tick(0);
    home.run(&["cancel", &stopped], 0);
    talk(&home, "FOURTH");
    home.tick(0);
    let shown = home.model.last().user;
    let words = [
        "FIRST",
        "Which pool?",
        "TANK",
        "SECOND",
        "THIRD",
        "in answer to “SECOND”: [The owner stopped this.]",
    ];
    assert!(
        words.map(|word| shown.find(word).expect(word)).is_sorted(),
        "{shown}"
    );
}

#[test]
fn a_turn_does_not_see_what_an_agent_whose_name_ends_like_its_own_has_told_the_owner() {
    let home = Home::new(|_| say("done"));
    home.write("agents/news-from-cabal/SOUL.md", "You are another.");
    home.answers("cabal", &[("notify", json!({"text": "ITS-OWN"}))]);
    home.answers(
        "news-from-cabal",
        &[("notify", json!({"text": "ANOTHERS"}))],
    );
    home.model.script(|_| say("done"));
    home.run(
        &["send", "cabal", "Hi", "--conversation", "talk", "--wait"],
        0,
    );
    assert_has(home.model.last().user, &["ITS-OWN"]);
    assert_lacks(home.model.last().all(), &["ANOTHERS"]);
}
