//! The tasks that are active, and the choice of which to start next.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use super::backlog::Backlog;
use super::event::{self, Event};
use super::intake;
use super::item::{self, Condition, Item, Lane, Role, Source, State};
use super::orders::Order;
use super::table::Table;
use super::task::{Grip, Leftovers, Task};
use crate::clock;
use crate::id::Id;
use crate::journal::Wait;
use crate::name::Name;
use crate::run::{Engine, Overdue};
use crate::stop::Stop;
use crate::team::Team;

/// A stubborn run lets the others go first for this long, at most.
const STUBBORN_YIELDS: Duration = Duration::from_secs(5);

/// Whether an agent's item may start now.
type IsWanted<'a> = &'a dyn Fn(&Name, &Item) -> bool;

pub struct Lanes {
    engine: Arc<Engine>,
    events: Sender<Event>,
    stop: Stop,
    active: BTreeMap<(Name, Lane), Active>,
}

struct Active {
    source: Source,
    grip: Grip,
    stop: Stop,
    began: Instant,
    runs_alone: bool,
}

/// An item that a free lane can take now.
pub struct Choice {
    pub agent: Name,
    pub lane: Lane,
    pub source: Source,
    pub role: Role,
    /// The run whose journal the task will open, if it has begun.
    pub run: Option<Id>,
    thread: Option<Id>,
    condition: Condition,
    has_yielded: bool,
}

impl Lanes {
    pub fn new(engine: Arc<Engine>, events: Sender<Event>, stop: Stop) -> Self {
        Self {
            engine,
            events,
            stop,
            active: BTreeMap::new(),
        }
    }

    pub fn are_idle(&self) -> bool {
        self.active.is_empty()
    }

    pub fn is_busy(&self, agent: &Name) -> bool {
        self.active.keys().any(|(name, _)| name == agent)
    }

    /// Whether a task has this run.
    pub fn have_run(&self, run: Id) -> bool {
        self.active
            .values()
            .any(|active| active.grip.lock().runs.contains(&run))
    }

    /// Whether a task of the order's is active.
    pub fn are_working_for(&self, order: &Order) -> bool {
        self.active
            .iter()
            .any(|((agent, _), active)| match order.business.thread() {
                Some(thread) => active.grip.lock().thread == Some(thread),
                None => order.involves(agent),
            })
    }

    /// Interrupts the tasks whose thread has been cancelled.
    pub fn interrupt_cancelled(&self, team: &Team) {
        for ((_, lane), active) in &self.active {
            if *lane == Lane::Cancel || active.stop.is_asked() {
                continue;
            }
            let thread = active.grip.lock().thread;
            if thread.is_some_and(|thread| item::is_cancelled(team, thread)) {
                active.stop.ask();
            }
        }
    }

    /// When the task that has been active for longest began.
    pub fn oldest_start(&self) -> Option<Instant> {
        self.active.values().map(|active| active.began).min()
    }

    /// The items to start now, at most one for each free lane.
    pub fn choose(&self, table: &Table, is_wanted: IsWanted<'_>) -> Vec<Choice> {
        let mut choices = Vec::new();
        for (_, backlog) in table.iter() {
            for lane in Lane::ALL {
                choices.extend(self.first_for(backlog, lane, is_wanted));
            }
        }
        let others_have_work = !self.are_idle()
            || choices
                .iter()
                .any(|choice| choice.condition != Condition::Stubborn);
        choices.retain(|choice| {
            choice.condition != Condition::Stubborn || choice.has_yielded || !others_have_work
        });
        self.keep_suspects_alone(choices)
    }

    /// While a run that has crashed twice is active or next, only the owner is seen to besides.
    fn keep_suspects_alone(&self, choices: Vec<Choice>) -> Vec<Choice> {
        let is_suspect = |choice: &Choice| choice.condition == Condition::CrashedTwice;
        let one_is_active = self.active.values().any(|active| active.runs_alone);
        if !one_is_active && !choices.iter().any(is_suspect) {
            return choices;
        }
        let is_clear = !one_is_active && self.active.keys().all(|(_, lane)| *lane != Lane::Work);
        let (suspects, mut allowed): (Vec<_>, Vec<_>) = choices.into_iter().partition(is_suspect);
        allowed.retain(|choice| choice.lane != Lane::Work);
        if is_clear {
            allowed.extend(suspects.into_iter().next());
        }
        allowed
    }

    fn first_for(&self, backlog: &Backlog, lane: Lane, is_wanted: IsWanted<'_>) -> Option<Choice> {
        let agent = &backlog.inbox.name;
        let mut ready = backlog.ready(lane).peekable();
        ready.peek()?;
        if self.active.contains_key(&(agent.clone(), lane)) {
            return None;
        }
        let mut stubborn = None;
        for item in ready.filter(|item| is_wanted(agent, item)) {
            let choice = Choice::of(agent, item);
            if choice.run.is_some_and(|run| self.have_run(run)) {
                continue;
            }
            if choice.condition != Condition::Stubborn || choice.has_yielded {
                return Some(choice);
            }
            stubborn.get_or_insert(choice);
        }
        stubborn
    }

    /// Gives the item a thread. If none can be had, the item stays ready.
    pub fn start(
        &mut self,
        team: &Team,
        backlog: &mut Backlog,
        choice: Choice,
        overdue: Vec<(Id, Overdue)>,
    ) -> io::Result<()> {
        let Choice {
            lane,
            source,
            role,
            run,
            thread,
            ..
        } = choice;
        // Two lanes may have chosen a run and its result in the same turn.
        let is_taken = run.is_some_and(|run| self.have_run(run));
        let Some(agent) = team.resident(&choice.agent).filter(|_| !is_taken) else {
            return Ok(());
        };
        let grip = Grip::default();
        grip.lock().runs.extend(run);
        grip.lock().thread = thread;
        let task = Task {
            agent: agent.clone(),
            inbox: backlog.inbox.clone(),
            source,
            lane,
            role,
            overdue,
            grip,
            stop: self.stop.branch(),
        };
        let active = Active {
            source: task.source.clone(),
            grip: task.grip.clone(),
            stop: task.stop.clone(),
            began: clock::instant(),
            runs_alone: choice.condition == Condition::CrashedTwice,
        };
        let engine = Arc::clone(&self.engine);
        event::spawn(&self.events, move || {
            let leftovers = intake::perform(&task, &engine);
            Event::LaneFreed(task.agent.name, lane, leftovers.into())
        })?;
        backlog.change(&active.source, |item| item.state = State::Active);
        self.active.insert((choice.agent, lane), active);
        Ok(())
    }

    /// Frees a lane, and puts what its task left in the backlog, if the agent still has one.
    pub fn free(
        &mut self,
        team: &Team,
        agent: Name,
        lane: Lane,
        backlog: Option<&mut Backlog>,
        leftovers: Leftovers,
    ) {
        let active = self.active.remove(&(agent, lane));
        let Some((active, backlog)) = active.zip(backlog) else {
            return;
        };
        match leftovers.letter {
            Some(state) => backlog.change(&active.source, |item| {
                item.state = state;
                item.notice_cancel(team);
            }),
            None => backlog.forget(&active.source),
        }
        if let Some(claim) = leftovers.claim {
            backlog.forget(&Source::Claimed(claim));
        }
        if let Some(mut run) = leftovers.run {
            // A run that could not even end stays held, and isn't tried again at once.
            if lane == Lane::Cancel {
                run.lane = lane;
            }
            // It has only made way for a handover, which may be some time yet.
            if run.wait() == Some(&Wait::NextTick) && lane != Lane::Cancel {
                run.state = State::Ready;
            }
            run.notice_cancel(team);
            backlog.insert(run);
        }
    }
}

impl Choice {
    fn of(agent: &Name, item: &Item) -> Self {
        let run = match (item.role, &item.source) {
            (_, Source::Claimed(claim)) => Some(claim.id),
            (Role::Result { addressee, .. }, _) => addressee,
            (Role::Ordinary | Role::Unread | Role::Summons, _) => None,
        };
        Self {
            agent: agent.clone(),
            lane: item.lane,
            source: item.source.clone(),
            role: item.role,
            run,
            thread: item.thread,
            // A cancelled run takes no step, so it can neither crash nor call a model.
            condition: if item.lane == Lane::Cancel {
                Condition::Sound
            } else {
                item.condition
            },
            has_yielded: item.since.elapsed() > STUBBORN_YIELDS,
        }
    }
}
