//! `send`, `inbox`, and what reaches the next run.

use std::fs;
use std::process::Stdio;

use super::*;

#[test]
fn send_takes_words_files_or_standard_input() {
    let home = Home::new(|_| say("done"));
    assert_has(
        home.run(&["send", "daedelus", "x"], 2).err,
        &["nearest is `daedalus`"],
    );
    assert_has(
        home.run(&["tick", "daedelus"], 2).err,
        &["nearest is `daedalus`"],
    );
    assert_has(
        home.run(&["send", "cabal", "x", "--persona", "editr"], 2)
            .err,
        &["nearest is `editor`"],
    );
    assert_has(
        home.run(&["send", "cabal", "--file", "absent.md"], 2).err,
        &["absent.md"],
    );
    home.run(&["send", "cabal", " "], 2);
    home.run(&["send", "cabal", "x", "--from", "../up"], 2);
    assert!(!home.inbox("").exists());

    let notes = home.write("../notes.md", "\u{feff}THE\r\nNOTES");
    let id = home
        .run(
            &[
                "send",
                "Cabal",
                "sum",
                "up",
                "--file",
                "notes.md",
                "--from",
                "My Script",
            ],
            0,
        )
        .out;
    run(home
        .command(&["send", "precog", "-"])
        .stdin(fs::File::open(notes).unwrap()))
    .exits(0);
    let letter = &home.letters("cabal", "request")[0];
    assert_eq!(letter["id"], id.trim());
    assert_eq!(letter["from"], "my-script");
    assert_eq!(letter["body"], "sum up\n\nTHE\nNOTES");
    assert_eq!(home.letters("precog", "request")[0]["body"], "THE\nNOTES");
    assert_has(home.run(&["trace", id.trim()], 0).out, &["has no run"]);
}

#[test]
fn send_wait_prints_only_the_result_and_works_only_its_own_thread() {
    let home = Home::new(cabal_asks_precog("PONG"));
    home.ask("precog", "someone else's");
    assert_eq!(
        home.run(&["send", "cabal", "ping", "--wait"], 0).out,
        "PONG\n"
    );
    assert_eq!(home.model.count(), 3);
    assert_eq!(home.ls("precog").len(), 1);
    home.model.script(|_| say("").stopping("refusal"));
    assert_has(
        home.run(&["send", "cabal", "ping", "--wait"], 1).out,
        &["refused"],
    );
}

#[test]
fn send_wait_waits_for_another_process_that_has_the_inbox() {
    let release = Meeting::of(2);
    let held = release.clone();
    let home = Home::new(move |call| say(format!("{} {}", call.serial, held.arrive())));
    home.ask("cabal", "first");
    let _tick = home.start_tick();
    until("the first call", || home.model.count() == 1);
    let send = home
        .command(&["send", "cabal", "second", "--wait"])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    until("the delivery", || home.ls("cabal").len() == 1);
    release.arrive();
    assert_eq!(send.wait_with_output().unwrap().stdout, b"1 true\n");
}

#[test]
fn inbox_shows_letters_as_text_and_ack_archives_them() {
    let home = Home::new(|_| say("red \u{1b}[31m\u{9b}2J\r text"));
    home.ask("cabal", "x");
    for output in [
        home.tick(0),
        home.run(&["inbox"], 0).out,
        home.run(&["trace", home.result().text("thread")], 0).out,
    ] {
        assert_has(&output, &["red", "text"]);
        assert_lacks(output, &["\u{1b}", "\u{9b}", "\r"]);
    }
    assert_eq!(home.json(&["inbox"])[0]["body"], home.result()["body"]);
    assert_has(home.run(&["inbox", "usr"], 2).err, &["nearest is `user`"]);
    home.run(&["inbox", "cabal", "--ack"], 2);
    home.run(&["inbox", "--ack"], 0);
    assert_eq!(home.json(&["inbox"]), json!([]));
    assert_eq!(home.ls("user/.done").len(), 1);
}

#[test]
fn a_closed_pipe_stops_no_work_and_acknowledges_nothing() {
    let home = Home::new(|_| say("done"));
    home.ask("cabal", "x");
    for args in [["tick", "--all"], ["inbox", "--ack"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        run(home.command(&args).stdout(writer)).exits(0);
    }
    home.body("ok");
}

#[test]
fn a_new_agent_and_a_broadcast_reach_the_next_run() {
    let home = Home::new(|_| say("done"));
    home.run(
        &[
            "agents",
            "add",
            "Gardener",
            "--role",
            "Waters the plants",
            "--emoji",
            "🌱",
        ],
        0,
    );
    home.run(&["agents", "add", "gardener"], 2);
    home.run(&["agents", "add", "user"], 2);
    home.run(&["broadcast", "Tomatoes", "matter"], 0);
    home.run(&["send", "cabal", "x", "--wait"], 0);
    assert_has(
        home.model.last().system,
        &["- gardener: Waters the plants", "Tomatoes matter"],
    );
    home.ask("gardener", "x");
    assert_has(home.tick(0), &["🌱 gardener"]);
    assert_has(
        home.run(&["completions", "bash"], 0).out,
        &["personas", "--wait"],
    );
}
