//! Model services, as they really behave.

mod answers;
mod cache;
mod costs;
mod doctor;
mod errors;
mod networks;
mod outages;
mod real_server;
mod responses;
mod sdks;
mod truncation;
mod wire;

use crate::support::*;

fn ls() -> Reply {
    tool("ls", json!({"path": "."}))
}

/// Runs one request against these replies, and returns the home.
fn answered<const N: usize>(api: &'static str, replies: [Reply; N], code: i32) -> Home {
    let home = Home::speaking(api, in_turn(replies));
    home.ask("cabal", "x");
    home.tick(code);
    home
}

/// A whole chat completion with this text and these counts.
fn counted(text: &str, usage: Value) -> Reply {
    events(&[
        chunk(json!({"content": text}), "stop"),
        json!({"choices": [], "usage": usage}),
    ])
}

/// An error with only a message.
fn error(status: u16, message: &str) -> Reply {
    fail(status, json!({"message": message}))
}
