//! `chat`, with pasted and piped lines, questions and Ctrl-C.

use std::fs::File;
use std::io::Write;

use rustix::process::Signal;

use super::*;

const TRACEBACK: &str = "Traceback (most recent call last):\n  File \"/srv/a.py\", line 1\n\n\
                         /tmp\n/usr/bin/python: KeyError";

#[test]
fn piped_lines_are_one_message() {
    let home = home(|_| say("ok"));
    let pipe = File::open(home.write("../pipe", TRACEBACK.replace('\n', "\r\n"))).unwrap();
    run(home.command(&["chat", "cabal"]).stdin(pipe)).exits(0);
    assert_eq!(home.model.count(), 1);
    assert_has(home.model.last().user, &[TRACEBACK]);
}

#[test]
fn pasted_lines_are_one_message_whether_or_not_the_terminal_marks_a_paste() {
    let marked = format!("\x1b[200~{TRACEBACK}\x1b[201~\r");
    let plain = format!("{TRACEBACK}\n");
    for (kind, keys) in [("xterm", &marked), ("", &plain), ("dumb", &plain)] {
        let mut home = home(|_| say("ANSWERED"));
        home.env.push(("TERM".into(), kind.into()));
        let mut terminal = Terminal::open(&home, &["chat", "cabal"]);
        terminal.shows("> ");
        terminal.keyboard.write_all(keys.as_bytes()).unwrap();
        terminal.shows("ANSWERED");
        assert_has(&home.model.calls()[0].user, &[TRACEBACK]);
        assert_eq!(home.model.count(), 1);
    }
}

#[test]
fn ctrl_c_stops_the_turn_and_not_the_chat() {
    let home = home(in_turn([Reply::Silent, say("STILL HERE")]));
    let mut terminal = Terminal::open(&home, &["chat", "cabal"]);
    terminal.keyboard.write_all(b"Think for ever\n").unwrap();
    until("the call", || home.model.count() == 1);
    terminal.process.signal(Signal::INT);
    terminal.shows("Cancelled: cabal");
    terminal.keyboard.write_all(b"Hello?\n").unwrap();
    terminal.shows("STILL HERE");
    terminal.keyboard.write_all(b"/quit\n").unwrap();
    assert_eq!(terminal.process.code(), Some(0), "{}", terminal.text());
}

#[test]
fn a_question_is_shown_and_the_next_line_answers_it() {
    let home = home(|call| match call.step {
        0 => tool(
            "ask_owner",
            json!({"question": "Which?", "options": ["a", "b"]}),
        ),
        _ => say(&call.results[0]),
    });
    let mut terminal = Terminal::open(&home, &["chat", "cabal"]);
    terminal.keyboard.write_all(b"Set it up\n").unwrap();
    terminal.shows("Type your answer.");
    terminal.keyboard.write_all(b"2\n").unwrap();
    until("it goes on", || home.model.count() == 2);
    assert_has(&home.model.last().results[0], &["The owner answered: b"]);
}

#[test]
fn with_no_serve_a_message_gets_its_turn_while_another_agent_has_the_work() {
    let gate = Gate::default();
    let held = gate.clone();
    let home = home(move |call| match (call.who(), call.step) {
        ("cabal", 0) if call.user.contains("weekly") => say("PASSED ON"),
        ("cabal", 0) => handoff("tacitus", "x"),
        ("tacitus", _) => say(held.pass().to_string()),
        _ => say("ALL DONE"),
    });
    let mut terminal = Terminal::open(&home, &["chat", "cabal"]);
    terminal.keyboard.write_all(b"Plan backups\n").unwrap();
    until("tacitus works", || home.model.count() == 2);
    terminal.keyboard.write_all(b"Make it weekly\n").unwrap();
    terminal.shows("PASSED ON");
    gate.open();
    terminal.shows("ALL DONE");
    assert_eq!(terminal.text().matches("PASSED ON").count(), 1);
}

#[test]
fn a_reminder_comes_to_an_idle_terminal_with_no_serve() {
    for kind in ["xterm", "dumb"] {
        let mut home = home(steps([
            tool("later", json!({"after": "2s", "text": "TEA"})),
            say("set"),
        ]));
        home.env.push(("TERM".into(), kind.into()));
        let mut terminal = Terminal::open(&home, &["chat", "cabal"]);
        terminal.shows("> ");
        terminal.keyboard.write_all(b"Remind me\r").unwrap();
        terminal.shows("cabal: Reminder: TEA");
    }
}

#[test]
fn wrong_settings_stop_the_same_commands_as_on_the_command_line() {
    let home = home(|_| say("ok"));
    send(&home, "THE-TASK");
    home.tick(0);
    let mut terminal = Terminal::open(&home, &["chat", "cabal"]);
    terminal.keyboard.write_all(b"/pause\n").unwrap();
    terminal.shows("Paused");
    terminal.keyboard.write_all(b"Wait for me\n").unwrap();
    terminal.shows("is kept");
    home.write("orchestrator.toml", "[broken");
    terminal.keyboard.write_all(b"/threads\n").unwrap();
    terminal.shows("THE-TASK");
    terminal.keyboard.write_all(b"/resume\n").unwrap();
    terminal.shows("No agent or project is paused");
    assert_has(terminal.text(), &["warning: ", "orchestrator.toml"]);
    terminal.keyboard.write_all(b"/approve\n").unwrap();
    terminal.shows("error: nothing was done");
    assert_lacks(terminal.text(), &["nothing waits"]);
    assert_eq!(home.ls("cabal").len(), 1);
    assert_eq!(home.model.count(), 1);
}
