//! What all the runs of one tick share. `serve` takes a new engine every minute, so nothing here
//! goes stale or grows.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use camino::Utf8Path;

use crate::budget::{Budget, Quote, Scope};
use crate::config::Model;
use crate::home::Home;
use crate::id::Id;
use crate::journal::{Entry, Start, State, Wait};
use crate::mailbox::alert;
use crate::mcp::Servers;
use crate::model::{Client, Outages, Probe, Request, Turn};
use crate::stop::Stop;
use crate::team::{Agent, Pauses, Team};

pub struct Engine<'a> {
    pub team: Arc<Team>,
    pub stop: &'a Stop,
    pub(super) budget: Budget,
    pub outages: Outages,
    pub(super) client: Arc<Client>,
    pub(super) servers: Arc<Servers>,
    /// Saves going to the disk to learn that the owner knows already.
    told: Mutex<HashSet<String>>,
}

/// One agent's use of the engine.
#[derive(Clone, Copy)]
pub struct Shift<'a> {
    pub engine: &'a Engine<'a>,
    pub agent: &'a Agent,
    pub watch: &'a (dyn Fn(&Agent, Event<'_>) + Sync),
}

/// What happens, as it happens.
#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// With the state that the step led to.
    Step(&'a State, &'a Entry),
    /// A notice from the runtime lies at this path.
    Told(&'a Utf8Path),
    Refused {
        file: &'a str,
        cause: &'a str,
    },
    Duplicate {
        file: &'a str,
        of: Id,
    },
    Held(&'a Wait),
    Warning(&'a str),
}

impl<'a> Engine<'a> {
    pub fn new(team: Arc<Team>, stop: &'a Stop, probe: Probe) -> Self {
        let Team { home, settings, .. } = &*team;
        let budget = Budget::new(home, settings);
        let outages = Outages::new(home, settings, probe);
        Self {
            team,
            stop,
            budget,
            outages,
            client: Arc::default(),
            servers: Arc::default(),
            told: Mutex::default(),
        }
    }

    /// A new engine that keeps this one's connections.
    pub fn renewed(&self, team: Arc<Team>, probe: Probe) -> Self {
        self.servers.prune(&team);
        Self {
            client: Arc::clone(&self.client),
            servers: Arc::clone(&self.servers),
            ..Self::new(team, self.stop, probe)
        }
    }
}

impl<'a> Shift<'a> {
    pub fn team(self) -> &'a Team {
        &self.engine.team
    }

    pub fn pause(self) -> Result<Option<Wait>> {
        Ok(Pauses::read(self.home())?
            .cover(&self.agent.name)
            .then(|| Wait::Paused(self.agent.name.clone())))
    }

    pub fn home(self) -> &'a Home {
        &self.engine.team.home
    }

    pub fn tell(self, event: Event<'_>) {
        (self.watch)(self.agent, event);
    }

    /// Learns what the agent's MCP servers offer now. One that is down costs only its own tools,
    /// and the owner hears once.
    pub fn refresh_tools(self) -> Result<()> {
        for server in self
            .team()
            .settings
            .mcp
            .iter()
            .filter(|server| server.agents.contains(&self.agent.name))
        {
            let subject = format!("MCP server {}", server.name);
            match self
                .engine
                .servers
                .refresh(self.team(), server, self.engine.stop)?
                .problem
            {
                Some(problem) => self.alert(
                    &subject,
                    None,
                    &format!("Work goes on without it, but {problem}."),
                )?,
                None => self.all_clear(&subject)?,
            }
        }
        Ok(())
    }

    /// What would hold a run at its first call. A letter that is held stays in its inbox.
    pub fn hold_on(self, id: Id, start: &Start) -> Result<Option<Wait>> {
        let turns = [Turn::User(start.brief.opening.clone())];
        let request = start.brief.request(&turns);
        let mut first_outage = None;
        for model in self.engine.team.settings.models(start.brief.tier) {
            match self.engine.outages.ask(model)?.map(drop) {
                Ok(()) => {
                    // A thread's cap holds only that thread, and `extend` needs a run to name.
                    let over = self
                        .engine
                        .budget
                        .check(&quote(id, start, model, request))?;
                    return Ok(over
                        .filter(|over| !matches!(over.scope, Scope::Thread(_)))
                        .map(Wait::Cap));
                }
                Err(outage) => drop(first_outage.get_or_insert(outage)),
            }
        }
        Ok(first_outage.map(Wait::Provider))
    }

    /// Tells the owner, once, of a cap or an outage that holds work.
    pub fn report(self, wait: &Wait) -> Result<()> {
        let (subject, thread) = match wait {
            Wait::Cap(over) => (
                over.subject(),
                if let Scope::Thread(thread) = over.scope {
                    Some(thread)
                } else {
                    None
                },
            ),
            Wait::Provider(outage) => (outage.subject(), None),
            Wait::Results(_)
            | Wait::Approval(_)
            | Wait::Repair(_)
            | Wait::Paused(_)
            | Wait::NextTick
            | Wait::Reload => return Ok(()),
        };
        self.alert(
            &subject,
            thread,
            &format!("Work is waiting, and nothing is lost: {wait}."),
        )
    }

    pub fn alert(self, subject: &str, thread: Option<Id>, body: &str) -> Result<()> {
        let mut told = self
            .engine
            .told
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if !told.contains(subject) {
            if let Some(path) = alert::once(self.home(), subject, thread, body)? {
                self.tell(Event::Told(&path));
            }
            told.insert(subject.to_owned());
        }
        Ok(())
    }

    /// The subject is over, so its next occurrence is news.
    pub fn all_clear(self, subject: &str) -> Result<()> {
        self.engine
            .told
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .remove(subject);
        alert::clear(self.home(), subject)
    }
}

pub(super) fn quote<'a>(
    run: Id,
    start: &'a Start,
    model: &'a Model,
    request: Request<'_>,
) -> Quote<'a> {
    Quote {
        agent: &start.agent,
        run,
        thread: start.thread,
        thread_began: start.thread_began,
        tier: Some(start.brief.tier),
        model: &model.id,
        worst: model
            .price
            .worst(request.most_tokens(model), model.max_tokens),
        routine: start.purpose.is_routine(),
    }
}
