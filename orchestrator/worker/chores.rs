//! Starting the [`Chore`]s, each on a thread, and never two of a kind at once.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use anyhow::Result;

use super::event::{self, Chore, Event};
use super::orders::{Order, Orders};
use super::silence::WRONG_SETTINGS;
use super::{housekeeping, silence};
use crate::accounts::told::Told;
use crate::mailbox::{Inbox, Reminder, alert};
use crate::name::Name;
use crate::report::strays;
use crate::run::Engine;
use crate::schedule::{self, AgentRoutine, Fired};
use crate::stop::Stop;
use crate::team::Team;
use crate::{asks, tools};

pub struct Chores {
    engine: Arc<Engine>,
    events: Sender<Event>,
    stop: Stop,
    wanted: BTreeSet<Chore>,
    running: BTreeSet<Chore>,
}

impl Chores {
    pub fn new(engine: Arc<Engine>, events: Sender<Event>, stop: Stop) -> Self {
        Self {
            engine,
            events,
            stop,
            wanted: BTreeSet::new(),
            running: BTreeSet::new(),
        }
    }

    /// A chore that is running now is done again afterwards, since it may have looked too early. A
    /// probe is not, since it looks at what is due only when it ends.
    pub fn want(&mut self, chore: Chore) {
        if !(matches!(chore, Chore::Probe(_)) && self.running.contains(&chore)) {
            self.wanted.insert(chore);
        }
    }

    pub fn note_done(&mut self, chore: &Chore) {
        self.running.remove(chore);
    }

    /// Interrupts the probes. Their slots stay due for the next worker.
    pub fn abandon(&mut self) {
        self.stop.ask();
    }

    pub fn are_idle(&self) -> bool {
        self.running.is_empty()
    }

    /// Whether a probe has yet to decide on a heartbeat of the order's.
    pub fn are_working_for(&self, order: &Order) -> bool {
        let mut chores = self.wanted.iter().chain(&self.running);
        order.business.thread().is_none()
            && chores.any(|chore| matches!(chore, Chore::Probe(agent) if order.involves(agent)))
    }

    /// A chore that gets no thread stays wanted.
    pub fn start(&mut self, team: &Team, orders: &mut Orders) -> io::Result<()> {
        let due: Vec<_> = self.wanted.difference(&self.running).cloned().collect();
        for chore in due {
            let thread = ChoreThread {
                agents: if chore == Chore::Fire {
                    orders.begin_firing(team)
                } else {
                    BTreeSet::new()
                },
                is_serving: orders.is_serving(),
                engine: Arc::clone(&self.engine),
                stop: self.stop.clone(),
                chore: chore.clone(),
            };
            event::spawn(&self.events, move || thread.perform())?;
            self.wanted.remove(&chore);
            self.running.insert(chore);
        }
        Ok(())
    }
}

/// All that a chore's thread needs.
struct ChoreThread {
    chore: Chore,
    /// The agents whose slots are to be fired.
    agents: BTreeSet<Name>,
    is_serving: bool,
    engine: Arc<Engine>,
    stop: Stop,
}

impl ChoreThread {
    fn perform(self) -> Event {
        let fired = self.attempt().unwrap_or_else(|error| Fired {
            problems: vec![error],
            ..Fired::default()
        });
        Event::ChoreDone(self.chore, fired)
    }

    fn attempt(&self) -> Result<Fired> {
        let team = self.engine.team.fresh()?;
        match &self.chore {
            Chore::Fire => return Ok(self.fire(&team)),
            Chore::Probe(name) => {
                if let Some(agent) = team.resident(name) {
                    let measure = |agent: &_, skill: &_| {
                        tools::measure(&team, agent, skill, &Told::default(), &self.stop)
                    };
                    return Ok(AgentRoutine::heartbeat(&team, agent).probe_and_fire(&measure));
                }
            }
            Chore::Reload => {
                self.engine.servers.prune(&team);
                match &team.settings_flaw {
                    // Any other process says so on its terminal.
                    Some(flaw) if self.is_serving => {
                        _ = alert::once(&team.home, WRONG_SETTINGS, None, flaw)?
                    }
                    Some(_) => {}
                    None => alert::clear(&team.home, WRONG_SETTINGS)?,
                }
            }
            Chore::Watch => silence::tell_of_stalls(&team, None, &strays::or_why_not(&team))?,
            Chore::Tidy => {
                self.engine.forget_the_past();
                housekeeping::tidy(&team)?;
            }
        }
        Ok(Fired::default())
    }

    fn fire(&self, team: &Team) -> Fired {
        let agents: Vec<_> = team
            .agents
            .iter()
            .filter(|agent| self.agents.contains(&agent.name))
            .collect();
        // So that `ls shared/handoffs` shows everyone, and each inbox can be watched.
        let mut problems: Vec<_> = agents
            .iter()
            .filter_map(|agent| Inbox::of(&team.home, &agent.name).make().err())
            .collect();
        problems.extend(asks::sweep(&team.home).err());
        problems.extend(Reminder::deliver_due(&team.home).err());
        let mut fired = schedule::fire(team, &agents);
        problems.extend(schedule::projects::fire(team, &agents, &mut fired).err());
        fired.problems.extend(problems);
        fired
    }
}
