//! The client of the owner's MCP servers. A server is started when it is first needed, and kept
//! while this process lives.

pub mod catalogue;
mod session;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use catalogue::Catalogue;
use session::Session;

use crate::config::McpServer;
use crate::model::Outcome;
use crate::name::Name;
use crate::stop::{Stop, Stopped};
use crate::team::Team;
use crate::{clock, text};

/// How long a list of tools is believed, and how long a server that gave none is left alone.
const LIST_LASTS: Duration = Duration::from_mins(10);
const FAILURE_LASTS: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct Servers(Mutex<HashMap<Name, Entry>>);

/// With the settings that it was made for. Agents take turns to connect, and then call side by
/// side.
type Entry = (McpServer, Arc<Mutex<Line>>);

#[derive(Default)]
struct Line {
    session: Option<Arc<Session>>,
    list_again_at: Option<Instant>,
}

impl Servers {
    /// Brings a server's catalogue up to date. If that fails, it keeps its tools and gains a
    /// problem.
    pub fn refresh(&self, team: &Team, server: &McpServer, stop: &Stop) -> Result<Catalogue> {
        let line = self.line(team, server);
        let known = || Catalogue::read(&team.home, server);
        let mut line = line.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(fresh) = known().filter(|_| {
            line.list_again_at
                .is_some_and(|time| clock::instant() < time)
        }) {
            return Ok(fresh);
        }
        let catalogue = match line
            .session(team, server, stop)
            .and_then(|session| session.tools(stop))
        {
            Ok(tools) => Catalogue::of(server, &tools),
            Err(error) if error.is::<Stopped>() => return Err(error),
            Err(error) => {
                line.session = None;
                let cause = text::gist(&team.settings.secrets.mask(format!("{error:#}")), 600);
                known().unwrap_or_default().failing(server, &cause)
            }
        };
        line.list_again_at = Some(
            clock::instant()
                + if line.session.is_some() {
                    LIST_LASTS
                } else {
                    FAILURE_LASTS
                },
        );
        catalogue.save(&team.home, server).map(|()| catalogue)
    }

    pub fn call(
        &self,
        team: &Team,
        server: &McpServer,
        tool: &str,
        arguments: Map<String, Value>,
        stop: &Stop,
    ) -> Result<Outcome> {
        let line = self.line(team, server);
        let line = || line.lock().unwrap_or_else(PoisonError::into_inner);
        let session = line()
            .session(team, server, stop)
            .context("The call was not made")?;
        // After a failure it may be hung, so the next call starts afresh.
        let outcome = session
            .call(tool, arguments, stop)
            .inspect_err(|_| *line() = Line::default());
        outcome.context("It failed, perhaps after taking effect")
    }

    /// Ends the servers that the settings no longer name, or name differently.
    pub fn prune(&self, team: &Team) {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .retain(|_, (server, _)| team.settings.mcp.contains(server));
    }

    fn line(&self, team: &Team, server: &McpServer) -> Arc<Mutex<Line>> {
        self.prune(team);
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(
            &all.entry(server.name.clone())
                .or_insert_with(|| (server.clone(), Arc::default()))
                .1,
        )
    }
}

impl Line {
    fn session(&mut self, team: &Team, server: &McpServer, stop: &Stop) -> Result<Arc<Session>> {
        let session = self.session.take().filter(|session| session.is_open());
        let session =
            session.map_or_else(|| Session::open(team, server, stop).map(Arc::new), Ok)?;
        Ok(Arc::clone(self.session.insert(session)))
    }
}
