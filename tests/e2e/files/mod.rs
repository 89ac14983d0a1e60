//! Pictures, documents, recordings and the web, in and out.

mod incoming;
mod outgoing;
mod pictures;
mod speech;
mod web;

use crate::support::*;

const QUIET: &str = "defaults.heartbeat = 'off'";

fn home() -> Home {
    let home = Home::new(|_| say("done"));
    home.set(QUIET);
    home
}

/// Sends cabal one of the samples, and returns what the model was shown.
#[track_caller]
fn shown(home: &Home, name: &str) -> Call {
    home.run(&["send", "cabal", "--attach", &sample(name), "--wait"], 0);
    home.model.last()
}
