//! Work outside the home, which can't be staged: a command, a request over the network, or a call
//! to an MCP server.

use std::time::Duration;

use reqwest::Method;
use serde_json::{Map, Value};

use super::space;
use crate::config::McpServer;
use crate::mcp::Servers;
use crate::model::Outcome;
use crate::sandbox::{Breach, End, Launch, Ran};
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

    /// A stop ends the errand at once. One that is repeatable then has no outcome, and is left for
    /// the next start.
    pub fn run(self, team: &Team, servers: &Servers, stop: &Stop) -> Result<Outcome, Stopped> {
        let is_repeatable = self.is_repeatable();
        let outcome = match self {
            Self::Command { launch, limit } => run_command(team, &launch, limit, stop),
            Self::Mcp {
                server,
                tool,
                arguments,
            } => mcp_outcome(&server, servers.call(team, &server, &tool, arguments, stop)),
            Self::Fetch(request) => match stop.wait_for(request.send()) {
                Ok(Ok(page)) => page_outcome(&page),
                Ok(Err(error)) if is_repeatable => {
                    Outcome::error(format!("Not fetched: {error:#}."))
                }
                Ok(Err(error)) => Outcome::error(format!(
                    "It failed, perhaps after taking effect: {error:#}."
                )),
                Err(stopped) if is_repeatable => return Err(stopped),
                Err(Stopped) => Outcome::error(Self::UNKNOWN),
            },
        };
        Ok(outcome)
    }
}

fn run_command(team: &Team, launch: &Launch, limit: Duration, stop: &Stop) -> Outcome {
    let Ran { output, end } = match launch.run(limit, &|| stop.is_asked()) {
        Ok(ran) => ran,
        Err(error) => return Outcome::error(format!("It could not be started: {error:#}.")),
    };
    let mut outcome = if end != End::Exited(0) {
        Outcome::error(format!("[{end}.]\n{output}"))
    } else if output.trim().is_empty() {
        Outcome::ok("[No output.]")
    } else {
        Outcome::ok(output)
    };
    let knows_of_disk = matches!(end, End::OverQuota(Breach::Disk { .. }));
    if !knows_of_disk && let Some(note) = space::note_for_model(team) {
        outcome.text = format!("{}\n{note}", outcome.text.trim_end());
    }
    outcome
}

fn mcp_outcome(server: &McpServer, called: anyhow::Result<Outcome>) -> Outcome {
    match called {
        Ok(outcome) => Outcome {
            text: text::outside(server.name.as_str(), &outcome.text),
            ..outcome
        },
        Err(error) if error.is::<Stopped>() => Outcome::error(Errand::UNKNOWN),
        Err(error) => Outcome::error(format!("{error:#}.")),
    }
}

fn page_outcome(page: &fetch::Page) -> Outcome {
    let marked = text::outside(page.url.as_str(), &page.text);
    Outcome {
        text: format!("[HTTP {}] {marked}", page.status),
        is_error: !page.status.is_success(),
    }
}
