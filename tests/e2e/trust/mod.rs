//! Approvals, permissions, access and the outside mark. Every server here is the test's own, on loopback.

mod access;
mod attempts;
mod judging;
mod mark;
#[cfg(target_os = "linux")]
mod network;
mod ordinary;
mod permissions;
mod scene;

use crate::support::*;

const ASKS: &str = "agents.tacitus.tools.exec = 'ask'";
const LOOPBACK: &str = "defaults.hosts = ['127.0.0.1']";

fn html(body: &str) -> Vec<u8> {
    page(
        "200 OK\r\ncontent-type: text/html\r\nconnection: close",
        body,
    )
}

fn fetch(url: impl Into<String>) -> Reply {
    tool("web_fetch", json!({"url": url.into()}))
}

fn run(command: impl Into<String>) -> Reply {
    tool("exec", json!({"command": command.into()}))
}

/// The paths that a site has been asked for.
fn paths(site: &Site) -> Vec<String> {
    let requests = site.requests();
    requests
        .iter()
        .filter_map(|it| Some(it.split(' ').nth(1)?.to_owned()))
        .collect()
}

impl Home {
    /// Has an agent give these replies in turn to a request, and then say "done", as far as one tick gets.
    fn play(&self, agent: &str, request: &str, replies: &[Reply]) {
        self.follow(replies);
        self.ask(agent, request);
        self.tick(0);
    }

    fn follow(&self, replies: &[Reply]) {
        let replies = replies.to_vec();
        self.model
            .script(move |call| replies.get(call.step).cloned().unwrap_or(say("done")));
    }

    fn approvals(&self) -> Vec<Value> {
        self.json(&["approvals"]).as_array().unwrap().clone()
    }

    /// Approves the one thing that waits, with these flags, and lets the work go on.
    #[track_caller]
    fn approve(&self, flags: &[&str]) -> String {
        let approval = self.approval();
        let said = self
            .run(&[&["approve", approval.text("id")], flags].concat(), 0)
            .out;
        self.tick(0);
        said
    }

    /// The outcome of the latest call that the model has been shown.
    fn last_outcome(&self) -> String {
        self.model.last().results.pop().unwrap()
    }
}

fn home_with(settings: &str) -> Home {
    let home = Home::new(|_| say("done")).with_path();
    home.set(&format!("{settings}\n{UNLIMITED}"));
    home
}
