//! The surroundings of one run: its agent, the engine, and the settings as they were at its last
//! step.

use std::sync::Arc;

use anyhow::Result;

use super::engine::Engine;
use crate::budget::{Budget, Quote, Scope};
use crate::config::Model;
use crate::home::Home;
use crate::id::Id;
use crate::journal::{Start, Wait};
use crate::live::{Event, News};
use crate::model::Request;
use crate::stop::Stop;
use crate::team::{Agent, Pauses, Team};

#[derive(Clone)]
pub struct Env<'a> {
    pub engine: &'a Engine,
    pub agent: &'a Agent,
    /// A signal asks for this stop, and so does a cancel of the run's thread.
    pub stop: &'a Stop,
    pub team: Arc<Team>,
    /// Whether the owner waits for this run in a conversation, or for its parent.
    pub is_talk: bool,
    pub(super) budget: Budget,
}

impl<'a> Env<'a> {
    pub fn new(engine: &'a Engine, agent: &'a Agent, stop: &'a Stop) -> Self {
        let team = engine.team.last_read();
        let budget = engine.budget.under(&team.settings);
        Self {
            engine,
            agent,
            stop,
            team,
            is_talk: false,
            budget,
        }
    }

    /// Takes up any edits to the home.
    pub fn refresh(&mut self) -> Result<()> {
        let team = self.engine.team.fresh()?;
        if !Arc::ptr_eq(&team, &self.team) {
            self.budget = self.budget.under(&team.settings);
            self.team = team;
        }
        Ok(())
    }

    pub fn home(&self) -> &'a Home {
        &self.engine.home
    }

    /// The wait of an agent that is paused.
    pub fn pause(&self) -> Result<Option<Wait>> {
        let is_paused = Pauses::read(self.home())?.is_paused(&self.agent.name);
        Ok(is_paused.then(|| Wait::Paused(self.agent.name.clone())))
    }

    pub fn publish(&self, thread: Option<Id>, news: News) {
        let agent = Some(self.agent.name.clone());
        self.engine.hub.publish(Event {
            agent,
            thread,
            news,
        });
    }

    /// Learns what the agent's MCP servers offer now. One that is down costs only its own tools,
    /// and the owner hears of it once.
    pub fn refresh_tools(&self) -> Result<()> {
        let servers = self.team.settings.mcp.iter();
        for server in servers.filter(|server| server.agents.contains(&self.agent.name)) {
            let subject = format!("MCP server {}", server.name);
            let offer = self.engine.servers.refresh(&self.team, server, self.stop)?;
            match offer.problem {
                Some(problem) => {
                    let body = format!("Work goes on without it, but {problem}.");
                    self.alert(&subject, None, &body)?;
                }
                None => self.engine.clear_alert(&subject)?,
            }
        }
        Ok(())
    }

    /// What would hold a run at its first call. A letter that is held stays in its inbox.
    pub fn hold_on(&self, id: Id, start: &Start) -> Result<Option<Wait>> {
        let turns = [start.brief.first_turn()];
        let request = start.brief.request(&turns);
        let mut first_outage = None;
        for model in self.team.settings.models(start.brief.tier) {
            if let Some(outage) = self.engine.outages.outage_of(model)? {
                first_outage.get_or_insert(outage);
                continue;
            }
            let over = self.budget.check(&quote(id, start, model, request))?;
            // A thread's cap holds only that thread, and `extend` needs a run to name.
            let shared_cap = over.filter(|over| !matches!(over.scope, Scope::Thread(_)));
            return Ok(shared_cap.map(Wait::Cap));
        }
        Ok(first_outage.map(Wait::Provider))
    }

    /// Tells the owner, once, of a cap or an outage that holds work.
    pub fn report(&self, wait: &Wait) -> Result<()> {
        let (subject, thread) = match wait {
            Wait::Cap(over) => match over.scope {
                Scope::Thread(thread) => (over.subject(), Some(thread)),
                _ => (over.subject(), None),
            },
            Wait::Provider(outage) => (outage.subject(), None),
            Wait::Results(_)
            | Wait::Owner(_)
            | Wait::Joined(_)
            | Wait::Crowded(_)
            | Wait::Trial(_)
            | Wait::Repair(_)
            | Wait::Paused(_)
            | Wait::NextTick => return Ok(()),
        };
        let body = format!("Work is waiting, and nothing is lost: {wait}.");
        self.alert(&subject, thread, &body)
    }

    /// Tells the owner once of each subject.
    pub fn alert(&self, subject: &str, thread: Option<Id>, body: &str) -> Result<()> {
        if let Some(notice) = self.engine.alert(subject, thread, body)? {
            self.publish(thread, News::Told(notice));
        }
        Ok(())
    }
}

/// Describes a call for the budget, with the most that it could cost.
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
        worst: request.worst_cost(model),
        routine: start.purpose.is_routine(),
        project: start.purpose.project(),
    }
}
