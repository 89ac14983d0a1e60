//! A pseudo-terminal, for what the binary does only for a person.

use std::fs::File;
use std::io::{Read, Write};
use std::sync::{Arc, Mutex};

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{LocalModes, tcgetattr};

use super::{Home, Running, until};

/// A process with a terminal for its input and output.
pub struct Terminal {
    pub process: Running,
    pub keyboard: File,
    screen: Arc<Mutex<Vec<u8>>>,
    /// How much was on the screen at the last answer.
    answered: usize,
}

impl Terminal {
    pub fn open(home: &Home, words: &[&str]) -> Self {
        let near = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        grantpt(&near).unwrap();
        unlockpt(&near).unwrap();
        let path = ptsname(&near, Vec::new()).unwrap().into_string().unwrap();
        let far = || File::options().read(true).write(true).open(&path).unwrap();
        let mut command = home.command(words);
        if command.get_envs().all(|(name, _)| name != "TERM") {
            command.env("TERM", "dumb");
        }
        command.stdin(far()).stdout(far()).stderr(far());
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
            answered: 0,
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.screen.lock().unwrap()).into_owned()
    }

    #[track_caller]
    pub fn shows(&self, text: &str) {
        until(text, || self.text().contains(text));
    }

    /// Types keys once this question is the last thing asked. Every prompt turns the terminal's echo
    /// off, and drops what was typed before that.
    #[track_caller]
    pub fn answer(&mut self, question: &str, keys: &str) {
        until(question, || {
            self.text()[self.answered..].contains(question) && !self.echoes()
        });
        self.answered = self.text().len();
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    pub fn echoes(&self) -> bool {
        tcgetattr(&self.keyboard)
            .unwrap()
            .local_modes
            .contains(LocalModes::ECHO)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("The screen showed:\n{}", self.text());
        }
    }
}
