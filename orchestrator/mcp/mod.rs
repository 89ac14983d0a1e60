//! The client of the owner's MCP servers. A server is started when it is first needed, and kept
//! while this process lives.

pub mod catalogue;
mod connect;
mod message;
mod pending;
mod reply;
mod request;
mod schema;
mod session;
mod stdio;
mod streamable;
mod waiting;

pub use reply::Reply;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use catalogue::Catalogue;
use session::Session;

use crate::config::McpServer;
use crate::name::Name;
use crate::stop::{Stop, Stopped};
use crate::team::Team;
use crate::{clock, text};

/// How long a list of tools is believed.
const LIST_LASTS: Duration = Duration::from_mins(10);
/// How long a server that gave no list is left alone.
const FAILURE_LASTS: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct Servers(Mutex<HashMap<Name, Arc<Server>>>);

struct Server {
    /// The settings that the connection is made with.
    settings: McpServer,
    /// Runs take turns to connect, and then call side by side.
    connection: tokio::sync::Mutex<Connection>,
}

#[derive(Default)]
struct Connection {
    session: Option<Arc<Session>>,
    list_again_at: Option<Instant>,
}

impl Servers {
    /// Brings a server's catalogue up to date. If that fails, the catalogue keeps its tools and
    /// gains a problem.
    pub fn refresh(&self, team: &Team, settings: &McpServer, stop: &Stop) -> Result<Catalogue> {
        let server = self.get(team, settings);
        let mut connection = server.lock(stop)?;
        if connection.has_listed_lately()
            && let Some(catalogue) = Catalogue::read(&team.home, settings)
        {
            return Ok(catalogue);
        }
        let session = connection.session(team, settings, stop);
        let catalogue = match session.and_then(|session| session.tools(stop)) {
            Ok(tools) => {
                connection.list_again_at = Some(clock::instant() + LIST_LASTS);
                Catalogue::of(settings, &tools)
            }
            Err(error) if error.is::<Stopped>() => return Err(error),
            Err(error) => {
                connection.session = None;
                connection.list_again_at = Some(clock::instant() + FAILURE_LASTS);
                let cause = text::gist(&team.settings.secrets.mask(format!("{error:#}")), 600);
                let known = Catalogue::read(&team.home, settings).unwrap_or_default();
                known.with_problem(settings, &cause)
            }
        };
        catalogue.save(&team.home, settings)?;
        Ok(catalogue)
    }

    pub fn call(
        &self,
        team: &Team,
        settings: &McpServer,
        tool: &str,
        arguments: Map<String, Value>,
        stop: &Stop,
    ) -> Result<Reply> {
        let server = self.get(team, settings);
        let session = server
            .lock(stop)?
            .session(team, settings, stop)
            .context("The call was not made")?;
        let outcome = session.call(tool, arguments, stop);
        // An interrupted call says nothing of the server, which other runs may be using.
        if outcome.as_ref().is_err_and(|error| !error.is::<Stopped>()) {
            server.lock(stop)?.forget(&session);
        }
        outcome.context("It failed, perhaps after taking effect")
    }

    /// Ends the servers that the settings no longer name, or name differently.
    pub fn prune(&self, team: &Team) {
        let mut servers = self.lock();
        servers.retain(|_, server| team.settings.mcp.contains(&server.settings));
    }

    fn get(&self, team: &Team, settings: &McpServer) -> Arc<Server> {
        self.prune(team);
        let mut servers = self.lock();
        let server = servers.entry(settings.name.clone()).or_insert_with(|| {
            Arc::new(Server {
                settings: settings.clone(),
                connection: Default::default(),
            })
        });
        Arc::clone(server)
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<Name, Arc<Server>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Server {
    /// Waits for this run's turn, which may take as long as another run takes to connect.
    fn lock(&self, stop: &Stop) -> Result<tokio::sync::MutexGuard<'_, Connection>, Stopped> {
        stop.wait_for(self.connection.lock())
    }
}

impl Connection {
    fn has_listed_lately(&self) -> bool {
        self.list_again_at
            .is_some_and(|time| clock::instant() < time)
    }

    /// Lets go of a session that failed and may be hung, so that the next call starts afresh.
    /// Another run may have replaced it already.
    fn forget(&mut self, failed: &Arc<Session>) {
        if self
            .session
            .as_ref()
            .is_some_and(|session| Arc::ptr_eq(session, failed))
        {
            *self = Self::default();
        }
    }

    /// The session that is open, or else a new one.
    fn session(&mut self, team: &Team, settings: &McpServer, stop: &Stop) -> Result<Arc<Session>> {
        let session = match self.session.take() {
            Some(session) if session.is_open() => session,
            _ => Arc::new(Session::open(team, settings, stop)?),
        };
        self.session = Some(Arc::clone(&session));
        Ok(session)
    }
}
