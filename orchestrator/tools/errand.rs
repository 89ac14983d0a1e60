//! Work outside the home, which can't be staged: a command, a request over the network, or a call
//! to an MCP server.

use std::time::Duration;

use anyhow::Result;
use reqwest::Method;
use serde_json::{Map, Value};

use super::page::Wanted;
use super::web_search::Query;
use super::{Context, capped, confinement, received, refusals, space};
use crate::config::McpServer;
use crate::content::{Content, convert};
use crate::fetch::{Body, Proxy};
use crate::journal::{Answer, Reach};
use crate::marked_files::Watch;
use crate::mcp::Servers;
use crate::model::Outcome;
use crate::outside::Mark;
use crate::sandbox::{Breach, End, Launch, Ran, Sockets};
use crate::stop::Stopped;
use crate::{fetch, host, mcp, text};

pub enum Errand {
    Command(Box<Command>),
    Fetch(Box<Fetch>),
    Search(Box<Query>),
    Mcp(Box<McpCall>),
}

pub struct Fetch {
    pub request: fetch::Request,
    /// What the reply is, if it is outside text.
    pub outside: Option<String>,
    /// Whether the addresses in the reply count as given. They don't if the server could be
    /// repeating one that a marked model has made up.
    pub gives_links: bool,
    pub wanted: Wanted,
}

pub struct McpCall {
    pub server: McpServer,
    pub tool: String,
    /// Whether the tool reaches nothing beyond its server. Such a tool is free in a marked run, and
    /// may give back whatever it has been told.
    pub is_closed: bool,
    pub arguments: Map<String, Value>,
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
            Self::Fetch(fetch) => fetch.request.method == Method::GET,
            Self::Search(_) => true,
            Self::Command(_) | Self::Mcp(_) => false,
        }
    }

    /// Where it can have effects that are not recorded.
    pub fn reach(&self) -> Option<Reach> {
        match self {
            Self::Command(command) => match &command.launch.confinement {
                None => Some(Reach::Machine),
                Some(confinement) if matches!(confinement.network, Sockets::Nowhere) => None,
                Some(_) => Some(Reach::Network),
            },
            Self::Mcp(_) => Some(Reach::Service),
            Self::Fetch(_) | Self::Search(_) => (!self.is_repeatable()).then_some(Reach::Service),
        }
    }

    /// A stop ends the errand at once. One that is repeatable then has no outcome, and is left for
    /// the next start.
    pub fn run(self, context: &Context<'_>, servers: &Servers) -> Result<Answer> {
        let is_repeatable = self.is_repeatable();
        match self {
            Self::Command(command) => capped(context, run_watched(context, &command)?),
            Self::Fetch(fetch) => fetch.run(context, is_repeatable),
            Self::Search(query) => query.run(context),
            Self::Mcp(call) => call.run(context, servers),
        }
    }
}

impl Fetch {
    fn run(self, context: &Context<'_>, is_repeatable: bool) -> Result<Answer> {
        let sent = context.stop.wait_for(self.request.send());
        // Even an error can hold the server's words, as in the address of a redirect.
        if let Some(source) = &self.outside
            && !matches!(&sent, Ok(Err(error)) if error.is::<fetch::NotSent>())
        {
            context.mark_run(source);
        }
        let error = match sent {
            Ok(Ok(page)) => {
                let source = page.url.to_string();
                match page_outcome(context, page, self.gives_links) {
                    Ok(outcome) => return self.wanted.answer(context, &source, outcome),
                    Err(error) => error,
                }
            }
            Ok(Err(error)) if is_repeatable => error.context("Not fetched"),
            Ok(Err(error)) => error.context("It failed, perhaps after taking effect"),
            Err(stopped) => stopped.into(),
        };
        if is_repeatable && error.is::<Stopped>() {
            return Err(error);
        }
        capped(context, failure(error))
    }
}

impl McpCall {
    fn run(self, context: &Context<'_>, servers: &Servers) -> Result<Answer> {
        let Context { team, stop, .. } = context;
        let source = format!("the MCP server {}", self.server.name);
        let sent = Value::from(self.arguments.clone()).to_string();
        context.mark_run(&source);
        let watch = watch(context, context.mark().as_ref())?;
        let reply = servers.call(team, &self.server, &self.tool, self.arguments, stop);
        let opened = watch.end(context.mark().as_ref())?;
        if let Ok(reply) = &reply
            && opened.is_none()
            && (!self.is_closed || context.run.mark.is_none())
        {
            context.take_in_reply(&source, &reply.text, &sent);
        }
        let outcome = reply.and_then(|reply| mcp_outcome(context, &self.server, reply));
        capped(context, outcome.unwrap_or_else(failure))
    }
}

/// What the model is told of a request that failed or was stopped.
fn failure(error: anyhow::Error) -> Outcome {
    if error.is::<Stopped>() {
        Outcome::error(Errand::UNKNOWN)
    } else {
        Outcome::error(host::explain_no_route(format!("{error:#}")) + ".")
    }
}

/// Follows the outside mark through work that can read and write the agent's files.
fn watch<'a>(context: &Context<'a>, likely_mark: Option<&Mark>) -> Result<Watch<'a>> {
    let Context {
        team, agent, run, ..
    } = context;
    let watch = Watch::begin(
        team,
        run.id,
        confinement::writable_paths(team, agent),
        likely_mark,
    )?;
    Ok(if run.mark.is_some() {
        watch
    } else {
        watch.with_opens()
    })
}

/// Runs a command, and takes in the mark of whatever it has read or reached.
fn run_watched(context: &Context<'_>, command: &Command) -> Result<Outcome> {
    let own_mark = command.outside.as_ref().map(Mark::new);
    let watch = watch(context, context.mark().or(own_mark.clone()).as_ref())?;
    let outcome = run_command(context, command);
    let has_stayed_in = command
        .proxy
        .as_ref()
        .is_some_and(Proxy::is_sure_that_nothing_was_reached);
    context.take_in("", own_mark.filter(|_| !has_stayed_in));
    match watch.end(context.mark().as_ref())? {
        Some(opened) => context.take_in("", Some(opened)),
        // A marked model could have had it print any address.
        None if context.run.mark.is_none() => context.take_in(&outcome.text, None),
        None => {}
    }
    Ok(outcome)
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

fn page_outcome(context: &Context<'_>, page: fetch::Page, gives_links: bool) -> Result<Outcome> {
    let content = match page.body {
        Body::Text(text) => convert::feed_or_text(text, &page.url, context.stop)?.into(),
        Body::File { name, bytes } => received::shown(context, &name, &bytes)?,
    };
    if gives_links {
        context.take_in(&content.text, None);
    }
    let marked = text::outside(page.url.as_str(), &content.text);
    Ok(Outcome {
        text: format!("[HTTP {}] {marked}", page.status),
        pictures: content.pictures,
        is_error: !page.status.is_success(),
    })
}
