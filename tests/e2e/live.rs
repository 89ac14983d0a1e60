//! The answer on a terminal, as the model writes it.

use std::io::Write;

use crate::support::*;

/// The model writes `first` and stalls until the gate opens. Then it writes `second`, and END. The
/// filler in front is longer than a step's line shows of an answer.
fn stalling(api: &'static str, first: &str, second: &str) -> (Home, Gate) {
    // The scripted model sends the first third of a text, and then the rest.
    let text = format!("{first:.>200}{second:.<397}END");
    let gate = Gate::default();
    let reply = Reply::Stalls(say(text).into(), gate.clone());
    (Home::speaking(api, move |_| reply.clone()), gate)
}

#[test]
fn send_shows_the_answer_as_it_is_written_and_only_once() {
    for (api, is_served) in [("anthropic", false), ("openai", true)] {
        let (home, gate) = stalling(api, " MIDDLE ", "");
        let _server = is_served.then(|| home.serve());
        let mut terminal = Terminal::open(&home, &["send", "cabal", "x", "--wait"]);
        terminal.shows("MIDDLE");
        assert!(home.results().is_empty());
        gate.open();
        assert_eq!(terminal.process.code(), Some(0));
        terminal.shows("answers user");
        assert_eq!(
            ["MIDDLE", "END"].map(|word| terminal.text().matches(word).count()),
            [1, 1],
            "{}",
            terminal.text()
        );
    }
}

#[test]
fn chat_streams_no_secret_and_no_control_code() {
    let (start, rest) = KEY.split_at(10);
    let (home, gate) = stalling("anthropic", &format!("\u{1b}[2J MIDDLE key {start}"), rest);
    let mut terminal = Terminal::open(&home, &["chat", "cabal"]);
    terminal.keyboard.write_all(b"hello\n").unwrap();
    terminal.shows("MIDDLE");
    gate.open();
    terminal.shows("END");
    terminal.keyboard.write_all(b"/quit\n").unwrap();
    assert_eq!(terminal.process.code(), Some(0));
    assert_eq!(
        terminal.text().matches("key [secret MODEL_KEY]").count(),
        1,
        "{}",
        terminal.text()
    );
    assert_lacks(terminal.text(), &[&KEY[..8], "\u{1b}[2J"]);
}

#[test]
fn chat_hears_commands_and_messages_while_an_answer_is_on_its_way() {
    let gate = Gate::default();
    let held = gate.clone();
    let home = Home::new(move |call| match call.serial {
        0 => Reply::Silent,
        serial => say(format!("ANSWER-{serial}-{}", held.pass())),
    });
    let mut terminal = Terminal::open(&home, &["chat", "cabal"]);
    terminal.keyboard.write_all(b"SLOW\n").unwrap();
    until("the first call", || home.model.count() == 1);
    terminal.keyboard.write_all(b"/status\n").unwrap();
    terminal.shows("“SLOW”");
    terminal.keyboard.write_all(b"/stop\n").unwrap();
    terminal.shows("Cancelled: cabal");

    terminal.keyboard.write_all(b"one\n").unwrap();
    until("the second call", || home.model.count() == 2);
    terminal.keyboard.write_all(b"two\nthree\n").unwrap();
    until("it is sent", || home.ls("cabal").len() == 1);
    gate.open();
    terminal.shows("ANSWER-2-true");
    terminal.keyboard.write_all(b"/quit\n").unwrap();
    assert_eq!(terminal.process.code(), Some(0), "{}", terminal.text());
    assert_has(home.model.last().user, &["The owner: two\nthree"]);
    assert_eq!(home.model.count(), 3);
    assert_eq!(terminal.text().matches("ANSWER-2-true").count(), 1);
}

#[test]
fn chat_shows_an_answer_whose_call_was_approved_elsewhere() {
    let home = Home::new(|call| match call.step {
        0 => tool("write", json!({"path": "work/fix", "content": "x"})),
        _ => say("MENDED"),
    });
    home.set("defaults.tools.write = 'ask'");
    let _server = home.serve();
    let mut terminal = Terminal::open(&home, &["chat", "cabal"]);
    terminal.keyboard.write_all(b"mend it\n").unwrap();
    terminal.shows("/approve or /deny?");
    home.run(&["approve", home.approval().text("id")], 0);
    until("the result", || home.results().len() == 1);
    terminal.keyboard.write_all(b"\n").unwrap();
    terminal.shows("MENDED");
}
