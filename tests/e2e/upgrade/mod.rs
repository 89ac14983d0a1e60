//! Homes that releases wrote, in `tests/homes`. Every later release must open them and finish their
//! work, so they are never edited or made again. Each release has a module of tests here, and `keep`
//! writes the homes of the next.

mod keep;
mod release_0_1_0;
mod release_0_2_0;

use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::*;

const HOMES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/homes");
const WRITTEN_AT: &str = "2026-12-25T12:00:00Z";
// A frozen home has these in place of the addresses of its mocks.
const NOWHERE: &str = "http://127.0.0.1:1";
const NO_BRIDGE: &str = "nats://127.0.0.1:1";
const NO_CHAT: &str = "http://chat.invalid";
const NO_SITE: &str = "http://site.invalid";
/// It stands for the folder above the home, in the few records that hold a whole path.
const NO_FOLDER: &str = "/the-owners-folder";
/// A calendar that the owner has been told of. A space stands for the end of a line.
const CALENDAR: &str = "BEGIN:VCALENDAR VERSION:2.0 PRODID:test BEGIN:VEVENT UID:a SUMMARY:DENTIST \
                        DTSTAMP:20200101T000000Z DTSTART:20261228T090000Z END:VEVENT \
                        END:VCALENDAR ";

/// A site that answers every request with that calendar.
fn calendar_site() -> Site {
    Site::start(|_| page("200 OK", CALENDAR.replace(' ', "\r\n")))
}

/// A copy of a frozen home, whose model follows this script.
fn thaw(name: &str, script: fn(&Call) -> Reply) -> Home {
    let home = Home::new(script);
    fs::remove_dir_all(&home.root).unwrap();
    run(Command::new("cp")
        .arg("-R")
        .arg(Path::new(HOMES).join(name))
        .arg(&home.root))
    .exits(0);
    // Git leaves modes to the umask, and `undo` spares a file whose mode has changed.
    run(Command::new("chmod")
        .args(["-R", "u=rwX,go=rX"])
        .arg(&home.root))
    .exits(0);
    replace_in_settings(&home, NOWHERE, &home.model.url);
    replace_everywhere(&home.root, NO_FOLDER, folder_above(&home));
    home
}

/// The same for one host of a team, whose server is on this port.
pub fn thaw_host(name: &str, port: u16) -> Home {
    let home = thaw(name, echo);
    replace_in_settings(&home, NO_BRIDGE, &format!("nats://127.0.0.1:{port}"));
    home
}

fn replace_in_settings(home: &Home, old: &str, new: &str) {
    let settings = home.read("orchestrator.toml");
    home.write("orchestrator.toml", settings.replace(old, new));
}

fn replace_everywhere(folder: &Path, old: &str, new: &str) {
    for file in files_in(folder) {
        if let Ok(text) = fs::read_to_string(&file)
            && text.contains(old)
        {
            fs::write(file, text.replace(old, new)).unwrap();
        }
    }
}

/// All that is no folder, at any depth.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).into_iter();
    entries
        .map(Result::unwrap)
        .filter(|entry| !entry.file_type().is_dir())
        .map(walkdir::DirEntry::into_path)
        .collect()
}

fn folder_above(home: &Home) -> &str {
    home.root.parent().unwrap().to_str().unwrap()
}

/// Runs a command so many minutes after the homes were written.
pub fn later(home: &Home, minutes: i64, words: &[&str]) -> Ran {
    run(home
        .command(&["--now", &after(WRITTEN_AT, minutes), "--json"])
        .args(words))
}

/// Who made each model call, and after how many replies.
fn calls(home: &Home) -> Vec<String> {
    let mut calls: Vec<_> = home
        .model
        .calls()
        .iter()
        .map(|call| format!("{} {}", call.who(), call.step))
        .collect();
    calls.sort();
    calls
}

/// The entry of a list whose field has this value.
#[track_caller]
fn entry(list: &Value, field: &str, value: &str) -> Value {
    list.as_array()
        .unwrap()
        .iter()
        .find(|entry| entry[field] == value)
        .unwrap()
        .clone()
}

/// For each agent that has letters, how many lie in its inbox and how many wait.
fn open_work(status: &Value) -> Value {
    let mut work = json!({});
    for agent in status["agents"].as_array().unwrap() {
        assert_eq!(agent["failed"], 0, "{agent:#}");
        let counts = json!([agent["pending"], agent["waiting"]]);
        if counts != json!([0, 0]) {
            work[agent.text("name")] = counts;
        }
    }
    work
}

/// The port of a server that hangs up on everyone. It stays taken, so that no other test's server
/// can get it.
pub fn broken_server() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    port
}

/// A run says what its tools gave it, so that its result shows that its history was kept.
fn echo(call: &Call) -> Reply {
    match call.step {
        0 => say(format!(
            "did {}",
            call.user.trim_end().lines().last().unwrap()
        )),
        _ => say(call.results.join(" and ")),
    }
    .costing_cents(1)
}

#[test]
fn every_frozen_home_has_a_test() {
    let tests = [
        include_str!("release_0_1_0.rs"),
        include_str!("release_0_2_0/mod.rs"),
    ]
    .concat();
    for home in fs::read_dir(HOMES).unwrap() {
        let name = home.unwrap().file_name();
        assert!(
            tests.contains(&format!("({name:?}, ")),
            "no test thaws {name:?}"
        );
    }
}
