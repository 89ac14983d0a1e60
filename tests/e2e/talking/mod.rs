//! Correcting the team, being asked by it, teaching it and being reminded.

mod history;
mod questions;
mod reminders;
mod steering;
mod terminal;

use crate::support::*;

const MONDAY: &str = "2027-01-04T09:00:00Z";

/// A home with no heartbeats, in which every `write` waits for an approval.
fn home(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Home {
    let home = Home::new(script);
    home.set(SETTINGS);
    home
}

const SETTINGS: &str = "defaults.heartbeat = 'off'\ndefaults.tools.write = 'ask'";

fn write(path: &str) -> Reply {
    tool("write", json!({"path": path, "content": "WRITTEN"}))
}

/// Sends cabal a request, and returns its id.
fn send(home: &Home, text: &str) -> String {
    home.json(&["send", "cabal", text]).text("id").to_owned()
}

/// Sends cabal a message of one conversation, and returns its id.
fn talk(home: &Home, text: &str) -> String {
    let sent = home.json(&["send", "cabal", text, "--conversation", "kitchen"]);
    sent.text("id").to_owned()
}

fn listed(home: &Home, command: &str) -> Vec<Value> {
    home.json(&[command]).as_array().unwrap().clone()
}

/// The one question that is open.
#[track_caller]
fn question(home: &Home) -> Value {
    let mut open = listed(home, "questions");
    assert_eq!(open.len(), 1, "{open:#?}");
    open.remove(0)
}

#[track_caller]
fn result_of(home: &Home, id: &str) -> Value {
    let mut results = home.results();
    results.retain(|result| result["in_reply_to"] == id);
    assert_eq!(results.len(), 1, "{results:#?}");
    results.remove(0)
}
