//! Letters that share a history, and `chat`.

use std::fs::File;

use crate::support::*;

fn chat(home: &Home, agent: &str, typed: &str) -> Ran {
    let keyboard = home.outside.path().join("keyboard");
    std::fs::write(&keyboard, typed).unwrap();
    run(home
        .command(&["chat", agent])
        .stdin(File::open(keyboard).unwrap()))
}

/// Says each line to cabal in a chat of its own, since piped lines are one message.
fn say_each(home: &Home, lines: impl IntoIterator<Item = String>) {
    for line in lines {
        chat(home, "cabal", &line).exits(0);
    }
}

/// A script that replies with the number of the call, and sums up on the light tier.
fn talkative() -> Home {
    Home::new(|call| {
        say(if call.model == "small" {
            "THE GIST".into()
        } else {
            format!("reply {}.", call.serial)
        })
    })
}

#[test]
fn letters_with_one_name_share_a_history_with_one_agent() {
    let home = talkative();
    for (agent, name, task) in [
        ("cabal", "Kitchen", "FIRST"),
        ("cabal", "garage", "OTHER"),
        ("precog", "kitchen", "ELSE"),
        ("cabal", "../kitchen", "ODD"),
        ("cabal", " kitchen", "SECOND"),
    ] {
        home.drop(agent, json!({"conversation": name, "task": task}));
        home.tick(0);
    }
    let last = home.model.last().user;
    assert_has(&last, &["The owner: FIRST\n\nYou: reply 0.", "SECOND"]);
    assert_lacks(last, &["OTHER", "ELSE", "ODD"]);
    let threads: std::collections::HashSet<_> = home
        .results()
        .iter()
        .map(|result| result["thread"].clone())
        .collect();
    assert_eq!(threads.len(), 5);
}

#[test]
fn a_reply_that_later_turns_have_overtaken_stands_after_them() {
    let home = Home::new(|call| match (call.serial, call.step) {
        (0, _) => tool("write", json!({"path": "SOUL.md", "content": "new"})),
        (_, 0) => say("NOT-YET"),
        _ => say("DONE"),
    });
    let talk = |text: &str| {
        home.drop("cabal", json!({"conversation": "c", "task": text}));
        home.tick(0);
    };
    talk("CHANGE-IT");
    talk("YES");
    assert_has(home.model.last().user, &["in a chat with /approve"]);
    home.run(&["approve", home.approval().text("id")], 0);
    home.tick(0);
    talk("AND-NOW");
    assert_has(
        home.model.last().user,
        &["The owner: YES\n\nYou: NOT-YET\n\nYou, in answer to “CHANGE-IT”: DONE"],
    );
}

#[test]
fn chat_shows_progress_and_replies_and_goes_on_where_it_left_off() {
    let home = Home::new(|call| {
        if call.who() == "cabal" && call.step == 0 {
            persona("editor", "x")
        } else {
            say("Hello")
        }
    });
    let ran = chat(&home, "cabal", "I am Ada\r\n\n/help\n/quit\nunheard\n").exits(0);
    assert_eq!(ran.out.trim(), "Hello");
    assert_has(ran.err, &["editor", "/new starts afresh"]);
    assert_has(
        home.run(
            &[
                "send",
                "cabal",
                "Who am I?",
                "--conversation",
                "terminal",
                "--wait",
            ],
            0,
        )
        .out,
        &["Hello"],
    );
    assert_has(home.model.last().user, &["The owner: I am Ada"]);
    assert_eq!(home.model.count(), 6);
    assert_eq!(home.results().len(), 1);
    assert_has(chat(&home, "kabal", "").exits(2).err, &["cabal"]);
}

#[test]
fn new_sums_up_the_whole_history_cheaply_and_starts_afresh() {
    let home = talkative();
    chat(&home, "cabal", "/new").exits(0);
    say_each(&home, (0..10).map(|n| format!("message {n}.")));
    chat(&home, "cabal", "/NEW\nfresh\n").exits(0);
    let calls = home.model.calls();
    assert_eq!(calls.len(), 12);
    assert_eq!(calls[10].model, "small");
    assert_has(&calls[10].user, &["message 0.", "reply 2.", "message 9."]);
    assert_has(&calls[11].system, &["A conversation, in short: THE GIST"]);
    assert_lacks(&calls[11].user, &["message 9.", "THE GIST"]);
}

#[test]
fn a_history_that_grows_too_long_goes_on_from_a_summary() {
    let home = talkative();
    say_each(&home, (0..23).map(|n| format!("message {n}.")));
    let calls = home.model.calls();
    assert_eq!(calls.iter().filter(|call| call.model == "small").count(), 1);
    assert_has(&calls[21].user, &["message 0.", "message 20."]);
    for call in &calls[22..] {
        assert_has(
            &call.user,
            &["Earlier, in short: THE GIST", "message 20.", "message 21."],
        );
        assert_lacks(&call.user, &["message 3."]);
    }
    assert_has(home.notes("cabal"), &["THE GIST"]);
}

#[test]
fn a_failed_summary_loses_nothing() {
    for failure in [
        status(400),
        status(500),
        say("half a summ").stopping("max_tokens"),
    ] {
        let home = Home::new(move |call| {
            if call.model == "small" {
                failure.clone()
            } else {
                say("ok")
            }
        });
        let long = "long ".repeat(1_500);
        let ran = chat(&home, "cabal", "KEEP THIS\n/new\n");
        assert_has(ran.exits(1).out, &["the conversation is kept as it was"]);
        say_each(&home, vec![long; 5]);
        chat(&home, "cabal", "still there?").exits(0);
        assert_has(
            home.model.last().user,
            &["earlier messages are left out", "still there?"],
        );
        assert!(home.model.calls()[2].user.contains("KEEP THIS"));
        home.model.script(|_| say("THE GIST"));
        home.tick(0);
        chat(&home, "cabal", "/new\n").exits(0);
        assert_has(home.model.last().user, &["KEEP THIS"]);
    }
}

#[test]
fn a_new_agent_finds_out_who_it_is_with_the_owners_approval() {
    let write =
        |path: &str, content: &str| tool("write", json!({"path": path, "content": content}));
    let home = Home::new(steps([
        write("SOUL.md", "I keep the garden."),
        write("shared/global/USER.md", "Grows leeks."),
        write("BOOTSTRAP.md", ""),
        say("Glad to meet you."),
    ]));
    home.run(&["agents", "add", "gardener"], 0);
    let ran = chat(
        &home,
        "gardener",
        "You keep the garden.\n/aprove\n/approve\n/approve thanks\n/approve\n",
    )
    .exits(0);
    assert_has(&home.model.calls()[0].user, &["# First conversation"]);
    assert_has(
        ran.err + &ran.out,
        &["+I keep the garden.", "+Grows leeks.", "Glad to meet you."],
    );
    assert_eq!(
        home.read("agents/gardener/SOUL.md") + &home.read("shared/global/USER.md"),
        "I keep the garden.Grows leeks."
    );
    assert!(!home.root.join("agents/gardener/BOOTSTRAP.md").exists());
}

#[test]
fn a_failed_turn_and_an_open_question_are_kept_through_other_messages() {
    // A conversation's refused call is tried once more, without the hour's cache.
    let home = Home::new(in_turn([
        status(400),
        status(400),
        tool("write", json!({"path": "SOUL.md", "content": "NEW"})),
        say("ok"),
    ]));
    chat(&home, "cabal", "FIRST").exits(1);
    chat(&home, "cabal", "try again").exits(0);
    chat(&home, "cabal", "what is that?\n/approve\n").exits(0);
    assert_has(
        &home.model.calls()[2].user,
        &["The owner: FIRST\n\nYou: failed"],
    );
    assert_eq!(home.read("agents/cabal/SOUL.md"), "NEW");
}

#[test]
fn chat_shows_the_steps_that_serve_takes() {
    let home = Home::new(|call| {
        if call.who() == "cabal" && call.step == 0 {
            persona("editor", "x")
        } else {
            say("Hello")
        }
    });
    let _server = home.start(&["serve"]);
    until("it serves", || home.json(&["status"])["serving"] == true);
    assert_eq!(
        chat(&home, "cabal", "x\n")
            .exits(0)
            .err
            .matches("↳ editor  local/mid")
            .count(),
        1
    );
}
