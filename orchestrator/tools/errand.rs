//! Work outside the home, which can't be staged: a command, a request over the network, or a call
//! to an MCP server.

use std::time::Duration;

use reqwest::Method;
use serde_json::{Map, Value};

use crate::config::McpServer;
use crate::mcp::Servers;
use crate::model::Outcome;
use crate::sandbox::{End, Launch, Ran};
use crate::stop::{Stop, Stopped};
use crate::team::Team;
use crate::{fetch, text};

pub enum Errand {
    Command {
        launch: Box<Launch>,
        limit: Duration,
    },
    Fetch(Box<fetch::Request>),
    Mcp {
        server: Box<McpServer>,
        tool: String,
        arguments: Map<String, Value>,
    },
}

impl Errand {
    /// What the model is told of an errand that was begun, and has no outcome on record.
    pub const UNKNOWN: &str = "This was interrupted, and its outcome is unknown: it may have been \
                               done in full, in part or not at all. It was not run again. Look \
                               before you repeat it.";

    /// Whether doing it twice is harmless.
    pub fn is_repeatable(&self) -> bool {
        matches!(self, Self::Fetch(request) if request.method == Method::GET)
    }

    /// A signal ends it at once. One that is repeatable is then left for the next start.
    pub fn run(self, team: &Team, servers: &Servers, stop: &Stop) -> Result<Outcome, Stopped> {
        let is_repeatable = self.is_repeatable();
        Ok(match self {
            Self::Command { launch, limit } => match launch.run(limit, &|| stop.check().is_err()) {
                Ok(Ran {
                    output,
                    end: End::Exited(0),
                }) if output.trim().is_empty() => Outcome::ok("[No output.]"),
                Ok(Ran {
                    output,
                    end: End::Exited(0),
                }) => Outcome::ok(output),
                Ok(Ran { output, end }) => Outcome::error(format!("[{end}.]\n{output}")),
                Err(error) => Outcome::error(format!("It could not be started: {error:#}.")),
            },
            Self::Mcp {
                server,
                tool,
                arguments,
            } => match servers.call(team, &server, &tool, arguments, stop) {
                Ok(outcome) => Outcome {
                    text: text::outside(server.name.as_str(), &outcome.text),
                    ..outcome
                },
                Err(error) if error.is::<Stopped>() => Outcome::error(Self::UNKNOWN),
                Err(error) => Outcome::error(format!("{error:#}.")),
            },
            Self::Fetch(request) => match stop.wait_for(request.send()) {
                Ok(Ok(fetch::Page { url, status, text })) => {
                    let text = format!("[HTTP {status}] {}", text::outside(url.as_str(), &text));
                    if status.is_success() {
                        Outcome::ok(text)
                    } else {
                        Outcome::error(text)
                    }
                }
                Ok(Err(error)) if is_repeatable => {
                    Outcome::error(format!("Not fetched: {error:#}."))
                }
                Ok(Err(error)) => Outcome::error(format!(
                    "It failed, perhaps after taking effect: {error:#}."
                )),
                Err(stopped) if is_repeatable => return Err(stopped),
                Err(Stopped) => Outcome::error(Self::UNKNOWN),
            },
        })
    }
}
