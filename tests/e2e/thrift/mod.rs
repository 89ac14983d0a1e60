//! The dear tier only judges.

mod bulk;
mod chains;
mod forward;
mod roster;

use crate::support::*;

fn quiet(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Home {
    let home = Home::new(script);
    home.set("defaults.heartbeat = 'off'");
    home
}

fn write(path: &str, content: &str) -> Reply {
    tool("write", json!({"path": path, "content": content}))
}

/// A call of a persona that reads one file and writes another.
fn stage(name: &str, from: &str, to: &str) -> Value {
    json!({"name": name, "task": "x", "files": [from], "save_to": to})
}
