//! One agent's work on one letter. The journal says what is next; this module does it and writes it
//! down.

mod ask;
mod calls;
mod claude_code;
mod closing;
mod deadline;
mod engine;
mod finish;
mod hands;
mod judge;
mod memories;
mod opening;
pub mod prompt;
mod repeats;
mod roundtable;
mod skill;
mod start;
mod summary;
mod upkeep;

use std::sync::Arc;

use anyhow::Result;

pub use engine::{Engine, Event, Shift};
pub use start::start;

use crate::id::Id;
use crate::journal::{Conduct, Ending, Entry, Journal, Phase, Purpose, Start, State, Wait, Why};
use crate::mailbox::Thread;
use crate::memory::conversation;
use crate::problem;
use crate::stop::Stopped;
use crate::team::Agent;

/// Crashes in a row, with no step between them, after which a letter is set aside.
const MOST_CRASHES: u32 = 5;

pub struct Run<'a> {
    shift: Shift<'a>,
    journal: Journal<'a>,
    stand_in: Option<Agent>,
}

/// Where a run has come to rest.
pub enum Rest {
    Finished(Ending),
    Waiting(Wait),
}

/// Why the loop can't go on.
enum Halt {
    End(Ending),
    Wait(Wait),
    Broken(anyhow::Error),
}

type Step = Result<(), Halt>;

impl<'a> Run<'a> {
    fn new(shift: Shift<'a>, journal: Journal<'a>) -> Self {
        let stand_in = journal
            .state()
            .start
            .trial()
            .map(|trial| shift.agent.stand_in(trial.id));
        Self {
            shift,
            journal,
            stand_in,
        }
    }

    pub fn begin(shift: Shift<'a>, id: Id, start: Start) -> Result<Self> {
        let run = Self::new(shift, Journal::begin(shift.home(), id, start)?);
        shift.tell(Event::Step(
            run.state(),
            &Entry::Started(Arc::clone(&run.state().start)),
        ));
        Ok(run)
    }

    /// Takes up a run that has begun, and finishes whatever a crash left half done.
    pub fn resume(shift: Shift<'a>, journal: Journal<'a>) -> Result<Self> {
        let mut run = Self::new(shift, journal);
        run.journal.complete()?;
        if let Some((ticket, Some(bill))) = &run.state().last_call {
            shift.engine.budget.book(ticket, *bill)?;
        }
        if run.state().has_crashed() {
            run.record(Entry::Recovered)?;
        }
        Ok(run)
    }

    pub fn state(&self) -> &State {
        self.journal.state()
    }

    /// Whose folder and bounds its tools and children have.
    fn actor(&self) -> &Agent {
        self.stand_in.as_ref().unwrap_or(self.shift.agent)
    }

    /// Works until the run ends or must wait.
    pub fn drive(&mut self) -> Result<Rest> {
        let halt = loop {
            if let Some(ending) = self.state().ending() {
                return Ok(Rest::Finished(ending.clone()));
            }
            match self.step() {
                Ok(()) => {}
                Err(Halt::End(ending)) => {
                    if let Err(error) = self.finish(ending) {
                        break Err(error);
                    }
                }
                Err(Halt::Wait(wait)) => break Ok(wait),
                Err(Halt::Broken(error)) if error.is::<Stopped>() => break Ok(Wait::NextTick),
                Err(Halt::Broken(error)) => break Err(error),
            }
        };
        match halt {
            Ok(wait) => self.park(wait),
            Err(error) => {
                // So that it isn't taken for a crash. On a full disk this fails too, and the first
                // error says why.
                let _ = self.park(Wait::Repair(problem::explain(&error)));
                Err(error)
            }
        }
    }

    fn step(&mut self) -> Step {
        self.shift.engine.stop.check()?;
        let state = self.state();
        if Thread::read(self.shift.home(), state.start.thread)?.cancelled {
            return Err(Halt::failed(Why::Cancelled, "the owner cancelled it"));
        }
        if let Some(pause) = self.shift.pause()? {
            return Err(Halt::Wait(pause));
        }
        if self.shift.team().is_superseded() {
            return Err(Halt::Wait(Wait::Reload));
        }
        if let Some(flaw) = &state.start.flaw {
            return Err(Halt::failed(Why::Other, flaw));
        }
        if state.crashes >= MOST_CRASHES {
            return Err(Halt::failed(
                Why::Runaway,
                format!(
                    "the process died {MOST_CRASHES} times in a row at the same step of its run"
                ),
            ));
        }
        match &state.phase {
            Phase::Ready if state.must_close => self.close_conversation(),
            Phase::Ready
                if matches!(state.start.purpose, Purpose::ClosesConversation)
                    && state.start.letter().is_some_and(conversation::is_new) =>
            {
                Err(Halt::End(Ending::Done(
                    "This is a new conversation. Whatever came before is summed up in my notes."
                        .into(),
                )))
            }
            Phase::Unmeasured(skill_run) => self.measure(&skill_run.clone()),
            Phase::Barred(why) => Err(Halt::End(Ending::Silent(why.clone()))),
            Phase::Ready => match &state.start.brief.conduct {
                Conduct::Agent | Conduct::Persona | Conduct::Skill(_) => self.ask(),
                Conduct::ClaudeCode(folder) => self.run_claude_code(&folder.clone()),
                Conduct::Roundtable(table) => self.hold_roundtable(&table.clone()),
            },
            Phase::Working(..) => self.answer_calls(),
            Phase::Spoke(reply) => self.judge(&reply.clone()),
            Phase::Overflowed(failures) => self.summarise(*failures),
            Phase::Finished(_) => Ok(()),
        }
    }

    /// A waiting run is only its journal: it holds no lock and no memory.
    fn park(&mut self, wait: Wait) -> Result<Rest> {
        if self.state().wait.as_ref() != Some(&wait) {
            self.record(Entry::Waiting { on: wait.clone() })?;
        }
        Ok(Rest::Waiting(wait))
    }

    fn record(&mut self, entry: Entry) -> Result<()> {
        let entry = self.journal.record(entry)?;
        self.shift.tell(Event::Step(self.state(), &entry));
        Ok(())
    }
}

impl Halt {
    fn failed(why: Why, cause: impl Into<String>) -> Self {
        Self::End(Ending::Failed {
            why,
            cause: cause.into(),
        })
    }
}

impl<E: Into<anyhow::Error>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Broken(error.into())
    }
}
