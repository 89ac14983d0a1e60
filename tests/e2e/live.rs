//! The answer on a terminal, as the model writes it.

use std::fs::File;
use std::io::{Read, Write};
use std::sync::{Arc, Mutex};

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::support::*;

/// A process with a terminal for its input and output.
pub struct Terminal {
    process: Running,
    pub keyboard: File,
    screen: Arc<Mutex<Vec<u8>>>,
}

impl Terminal {
    pub fn open(home: &Home, words: &[&str]) -> Self {
        let near = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        grantpt(&near).unwrap();
        unlockpt(&near).unwrap();
        let path = ptsname(&near, Vec::new()).unwrap().into_string().unwrap();
        let far = || File::options().read(true).write(true).open(&path).unwrap();
        let mut command = home.command(words);
        command
            .env("TERM", "dumb")
            .stdin(far())
            .stdout(far())
            .stderr(far());
        let process = Running(command.spawn().unwrap());

        let keyboard = File::from(near);
        let mut output = keyboard.try_clone().unwrap();
        let screen = Arc::new(Mutex::new(Vec::new()));
        let shown = Arc::clone(&screen);
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                shown.lock().unwrap().extend(&buffer[..length]);
            }
        });
        Self {
            process,
            keyboard,
            screen,
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.screen.lock().unwrap()).into_owned()
    }

    #[track_caller]
    pub fn shows(&self, text: &str) {
        until(text, || self.text().contains(text));
    }
}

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
    terminal.keyboard.write_all(b"two\nthree\n/quit\n").unwrap();
    gate.open();
    assert_eq!(terminal.process.code(), Some(0), "{}", terminal.text());
    terminal.shows("ANSWER-3-true");
    for answer in ["ANSWER-1-true", "ANSWER-2-true", "ANSWER-3-true"] {
        assert_eq!(
            terminal.text().matches(answer).count(),
            1,
            "{}",
            terminal.text()
        );
    }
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
