//! What the tests share: a scratch [`Home`], a scripted [`Model`], mocks of outside services, and
//! ways to wait that need no fixed sleep.

pub mod browser;
mod certificate;
pub mod chat;
mod home;
mod http;
mod model;
mod nats;
#[cfg(debug_assertions)]
pub mod power;
mod site;
#[cfg(target_os = "linux")]
pub mod small_machine;
mod socks;
mod strict;
mod terminal;

use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

pub use certificate::*;
pub use home::*;
pub use http::*;
pub use model::*;
pub use nats::*;
pub use serde_json::{Value, json};
pub use site::*;
pub use socks::*;
pub use terminal::*;

/// Only a test that is about to fail waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// Waits until the condition holds. If it never does, the test fails and names `what`.
#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, parts: &[&str]) {
    let text = text.as_ref();
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

#[track_caller]
pub fn assert_lacks(text: impl AsRef<str>, parts: &[&str]) {
    let text = text.as_ref();
    for part in parts {
        assert!(!text.contains(part), "{part:?} is in:\n{text}");
    }
}

/// Encodes text as Notepad saves "Unicode": UTF-16, little-endian, with a byte order mark.
pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect()
}

/// So many minutes after a time, as `--now` takes it.
pub fn after(start: &str, minutes: i64) -> String {
    let start: chrono::DateTime<chrono::Utc> = start.parse().unwrap();
    (start + chrono::TimeDelta::minutes(minutes)).to_rfc3339()
}

/// Fails the test unless an outside program is on the PATH. A test that needs one is marked
/// `#[ignore]`, so that plain `cargo test` reports it as left out, and `.ci/run` includes it.
#[track_caller]
pub fn require_program(name: &str) {
    let path = std::env::var_os("PATH").unwrap();
    let is_there = std::env::split_paths(&path).any(|folder| folder.join(name).exists());
    assert!(is_there, "{name} is missing; .ci/install installs it");
}

/// Returns the path of a program that `.ci/install` puts under `target/outside`, and fails the
/// test if it is missing.
#[track_caller]
pub fn installed(path: &str) -> String {
    let program = format!("{}/target/outside/{path}", env!("CARGO_MANIFEST_DIR"));
    let is_there = std::path::Path::new(&program).exists();
    assert!(is_there, "{program} is missing; .ci/install installs it");
    program
}

/// Finds a free port, for an outside server that can't be told to choose its own.
pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

/// Holds everyone who arrives until so many have.
#[derive(Clone)]
pub struct Meeting(Arc<(Mutex<usize>, Condvar)>);

impl Meeting {
    pub fn of(size: usize) -> Self {
        Self(Arc::new((Mutex::new(size), Condvar::new())))
    }

    /// Waits for the others, and returns whether they all came in time.
    pub fn arrive(&self) -> bool {
        let (missing, changed) = &*self.0;
        let mut missing = missing.lock().unwrap();
        *missing = missing.saturating_sub(1);
        changed.notify_all();
        let (_missing, wait) = changed
            .wait_timeout_while(missing, PATIENCE, |missing| *missing > 0)
            .unwrap();
        !wait.timed_out()
    }
}

/// Holds everyone who wants to pass until the test opens it.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<bool>, Condvar)>);

impl Gate {
    pub fn open(&self) {
        let (is_open, changed) = &*self.0;
        *is_open.lock().unwrap() = true;
        changed.notify_all();
    }

    /// Waits at the gate, and returns whether it was opened in time.
    pub fn pass(&self) -> bool {
        let (is_open, changed) = &*self.0;
        let waited =
            changed.wait_timeout_while(is_open.lock().unwrap(), PATIENCE, |is_open| !*is_open);
        *waited.unwrap().0
    }
}

/// A call of the `exec` tool, as [`Home::answers`] takes it.
pub fn exec(command: impl Into<String>) -> (&'static str, Value) {
    ("exec", json!({"command": command.into()}))
}

/// Reads a string field of a JSON object, and fails the test if there is none.
pub trait Text {
    fn text(&self, key: &str) -> &str;
}

impl Text for Value {
    #[track_caller]
    fn text(&self, key: &str) -> &str {
        self[key]
            .as_str()
            .unwrap_or_else(|| panic!("no text at {key} in {self}"))
    }
}

/// The path of a file in `tests/files`, which real programs have made.
pub fn sample(name: &str) -> String {
    format!("{}/tests/files/{name}", env!("CARGO_MANIFEST_DIR"))
}

pub fn sample_bytes(name: &str) -> Vec<u8> {
    std::fs::read(sample(name)).unwrap()
}
