//! Two homes on loopback, with a real nats-server between them.

mod failures;
mod letters;
mod settings;
mod threads;

use crate::support::*;

impl Nats {
    pub fn settings(&self, host: &str, more: &str) -> String {
        let hosts = "hosts = {main = ['cabal'], hub = ['tacitus']}";
        format!(
            "{more}\nbridge.url = '127.0.0.1:{}'\nbridge.host = '{host}'\nbridge.{hosts}",
            self.port
        )
    }
}

/// tacitus lives on `hub`, and the rest on `main`.
pub struct Lab {
    pub nats: Nats,
    pub main: Home,
    pub hub: Home,
}

impl Lab {
    pub fn new(server: &str) -> Self {
        let lab = Self {
            nats: Nats::start(|_| server.into()),
            main: Home::new(relay),
            hub: Home::new(relay),
        };
        lab.set("");
        lab
    }

    pub fn set(&self, more: &str) -> &Self {
        self.main.set(&self.nats.settings("main", more));
        self.hub.set(&self.nats.settings("hub", more));
        self
    }

    pub fn serve(&self) -> [Running; 2] {
        [&self.main, &self.hub].map(|home| home.start(&["serve"]))
    }

    /// Ticks `main`, `hub` and `main` again, which takes a letter there and its result back.
    #[track_caller]
    pub fn go_round(&self, codes: [i32; 3]) {
        for (home, code) in [&self.main, &self.hub, &self.main].into_iter().zip(codes) {
            home.tick(code);
        }
    }
}

/// cabal hands the last line of its letter to tacitus, who repeats it.
fn relay(call: &Call) -> Reply {
    match (call.who(), call.step) {
        ("cabal", 0) => handoff("tacitus", call.user.lines().last().unwrap()),
        ("cabal", _) => say(&call.results[0]),
        _ => say(format!("did {}", call.user.lines().last().unwrap())),
    }
}
