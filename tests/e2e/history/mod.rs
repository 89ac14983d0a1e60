//! Work that takes days, and seeing and undoing it afterwards.

mod changes;
mod long_runs;
mod plans;
mod projects;
mod reflection;
pub mod repos;
mod views;

use crate::support::*;

const QUIET: &str = "defaults.heartbeat = 'off'";

fn quiet(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Home {
    let home = Home::new(script);
    home.set(QUIET);
    home
}

fn write(path: &str, content: &str) -> Reply {
    tool("write", json!({"path": path, "content": content}))
}

fn shell(command: &str) -> Reply {
    tool("exec", json!({"command": command}))
}

/// Sends a request, works on it, and returns its thread.
#[track_caller]
fn work(home: &Home, agent: &str, text: &str) -> String {
    let id = home.run(&["send", agent, text], 0).out.trim().to_owned();
    run(&mut home.command(&["tick", "--all"]));
    id
}

/// One field of each row, as text.
fn column(rows: &Value, key: &str) -> Vec<String> {
    let rows = rows.as_array().unwrap().iter();
    rows.map(|row| row.text(key).to_owned()).collect()
}
