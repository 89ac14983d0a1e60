//! Work outside the home, which can't be staged: a command, a request over the network, or a call
//! to an MCP server.

use std::time::Duration;

use reqwest::Method;
use serde_json::{Map, Value};

use anyhow::Result;

use super::web_search::Query;
use super::{Context, capped, received, space};
use crate::config::McpServer;
use crate::content::{Content, convert};
use crate::fetch::Body;
use crate::journal::Answer;
use crate::mcp;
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
    Search(Box<Query>),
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
        match self {
            Self::Fetch(request) => request.method == Method::GET,
            Self::Search(_) => true,
            Self::Command { .. } | Self::Mcp { .. } => false,
        }
    }

    /// A stop ends the errand at once. One that is repeatable then has no outcome, and is left for
    /// the next start.
    pub fn run(self, context: &Context<'_>, servers: &Servers) -> Result<Answer> {
        let Context { team, stop, .. } = context;
        let is_repeatable = self.is_repeatable();
        let outcome = match self {
            Self::Command { launch, limit } => Ok(run_command(team, &launch, limit, stop)),
            Self::Search(query) => return query.run(context),
            Self::Mcp {
                server,
                tool,
                arguments,
            } => servers
                .call(team, &server, &tool, arguments, stop)
                .and_then(|reply| mcp_outcome(context, &server, reply)),
            Self::Fetch(request) => match stop.wait_for(request.send()) {
                Ok(Ok(page)) => page_outcome(context, page),
                Ok(Err(error)) if is_repeatable => Err(error.context("Not fetched")),
                Ok(Err(error)) => Err(error.context("It failed, perhaps after taking effect")),
                Err(stopped) => Err(stopped.into()),
            },
        };
        let outcome = match outcome {
            Ok(outcome) => outcome,
            Err(error) if !error.is::<Stopped>() => Outcome::error(format!("{error:#}.")),
            Err(stopped) if is_repeatable => return Err(stopped),
            Err(_) => Outcome::error(Self::UNKNOWN),
        };
        capped(context, outcome)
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

fn mcp_outcome(context: &Context<'_>, server: &McpServer, reply: mcp::Reply) -> Result<Outcome> {
    let mut content = Content::from(reply.text);
    for (name, bytes) in reply.files {
        content.append(received::shown(context, &name, &bytes)?);
    }
    Ok(Outcome {
        text: text::outside(server.name.as_str(), &content.text),
        pictures: content.pictures,
        is_error: reply.is_error,
    })
}

fn page_outcome(context: &Context<'_>, page: fetch::Page) -> Result<Outcome> {
    let content = match page.body {
        Body::Text(text) => convert::feed_or_text(text, &page.url, context.stop)?.into(),
        Body::File { name, bytes } => received::shown(context, &name, &bytes)?,
    };
    let marked = text::outside(page.url.as_str(), &content.text);
    Ok(Outcome {
        text: format!("[HTTP {}] {marked}", page.status),
        pictures: content.pictures,
        is_error: !page.status.is_success(),
    })
}
