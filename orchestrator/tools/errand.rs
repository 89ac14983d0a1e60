//! Work outside the home, which can't be staged: a command, a request over the network, or a call
//! to an MCP server.

use std::time::Duration;

use reqwest::Method;
use serde_json::{Map, Value};

use anyhow::Result;

use super::web_search::Query;
use super::{Context, capped, confinement, received, refusals, space};
use crate::config::McpServer;
use crate::content::{Content, convert};
use crate::fetch::{Body, Proxy};
use crate::journal::Answer;
use crate::marked_files::Watch;
use crate::mcp;
use crate::mcp::Servers;
use crate::model::Outcome;
use crate::sandbox::{Breach, End, Launch, Ran};
use crate::stop::Stopped;
use crate::{fetch, text};

pub enum Errand {
    Command(Box<Command>),
    Fetch {
        request: Box<fetch::Request>,
        /// What the reply is, if it is outside text.
        outside: Option<String>,
    },
    Search(Box<Query>),
    Mcp {
        server: Box<McpServer>,
        tool: String,
        /// Such a tool is free in a marked run, and may give back whatever it has been told.
        is_closed: bool,
        arguments: Map<String, Value>,
    },
}

pub struct Command {
    pub launch: Launch,
    pub limit: Duration,
    pub proxy: Option<Proxy>,
    /// What its output is, if that is outside text.
    pub outside: Option<String>,
}

impl Errand {
    /// What the model is told of an errand that was begun, and has no outcome on record.
    pub const UNKNOWN: &str = "This was interrupted, and its outcome is unknown: it may have been \
                               done in full, in part or not at all. It was not run again. Look \
                               before you repeat it.";

    /// Whether doing it twice is harmless.
    pub fn is_repeatable(&self) -> bool {
        match self {
            Self::Fetch { request, .. } => request.method == Method::GET,
            Self::Search(_) => true,
            Self::Command(_) | Self::Mcp { .. } => false,
        }
    }

    /// A stop ends the errand at once. One that is repeatable then has no outcome, and is left for
    /// the next start.
    pub fn run(self, context: &Context<'_>, servers: &Servers) -> Result<Answer> {
        let Context { team, stop, .. } = context;
        let is_repeatable = self.is_repeatable();
        let outcome = match self {
            Self::Command(command) => {
                if let Some(source) = &command.outside {
                    context.mark_run(source);
                }
                Ok(watched(context, || run_command(context, &command))?)
            }
            Self::Search(query) => return query.run(context),
            Self::Mcp {
                server,
                tool,
                is_closed,
                arguments,
            } => {
                let source = format!("the MCP server {}", server.name);
                let sent = Value::from(arguments.clone()).to_string();
                context.mark_run(&source);
                let outcome = watched(context, || {
                    servers.call(team, &server, &tool, arguments, stop)
                })?
                .and_then(|reply| mcp_outcome(context, &server, reply));
                if let Ok(outcome) = &outcome
                    && (!is_closed || context.run.mark.is_none())
                {
                    context.take_in_reply(&source, &outcome.text, &sent);
                }
                outcome
            }
            Self::Fetch { request, outside } => {
                let sent = sent_in(&request);
                // Even an error can hold the server's words, as in the address of a redirect.
                if let Some(source) = &outside {
                    context.mark_run(source);
                }
                match stop.wait_for(request.send()) {
                    Ok(Ok(page)) => page_outcome(context, page).inspect(|outcome| {
                        if let Some(source) = &outside {
                            context.take_in_reply(source, &outcome.text, &sent);
                        }
                    }),
                    Ok(Err(error)) if is_repeatable => Err(error.context("Not fetched")),
                    Ok(Err(error)) => Err(error.context("It failed, perhaps after taking effect")),
                    Err(stopped) => Err(stopped.into()),
                }
            }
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

/// Follows the outside mark through work that can read and write the agent's files.
fn watched<T>(context: &Context<'_>, work: impl FnOnce() -> T) -> Result<T> {
    let Context {
        team, agent, run, ..
    } = context;
    let places = confinement::writable_paths(team, agent);
    let watch = Watch::begin(team, run.id, places, context.mark().as_ref())?;
    let done = work();
    context.take_in("", watch.end()?);
    Ok(done)
}

/// What a server could repeat of a request.
fn sent_in(request: &fetch::Request) -> String {
    let values = request
        .url
        .query_pairs()
        .map(|(_, value)| value.into_owned());
    values
        .chain(request.body.clone())
        .collect::<Vec<_>>()
        .join("\n")
}

fn run_command(context: &Context<'_>, command: &Command) -> Outcome {
    let Context { team, stop, .. } = context;
    let Ran { output, end } = match command.launch.run(command.limit, &|| stop.is_asked()) {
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
    for note in refusals::notes(context, command, &outcome) {
        outcome.text = format!("{}\n[{note}]", outcome.text.trim_end());
    }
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
