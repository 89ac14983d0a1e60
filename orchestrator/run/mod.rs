//! One agent's work on one letter. The journal says what is next; this module does it and writes it
//! down.

mod answer;
mod ask_model;
mod ask_owner;
mod attempt;
mod calls;
mod children;
mod claude_code;
mod closing;
mod deadline;
mod delegate;
mod earlier;
mod engine;
mod env;
mod explain;
mod finish;
mod forward;
mod halt;
mod hearing;
mod joining;
mod judge;
mod last_word;
mod marking;
mod memories;
mod opening;
pub mod prompt;
mod proposing;
mod recording;
mod repeats;
mod repo;
mod roster;
mod roundtable;
mod situation;
mod size;
mod skill;
mod speech;
mod start;
mod summary;
mod test_runs;
mod unpack;
mod upkeep;

use std::sync::Arc;

use anyhow::Result;

pub use deadline::Overdue;
pub use engine::Engine;
pub use env::Env;
pub use start::start;

use halt::{Halt, Step};
use judge::Judgement;

use crate::backup::hold;
use crate::id::Id;
use crate::journal::{
    Ending, Entry, FailureKind, Journal, Phase, Purpose, RunKind, Start, State, Wait,
};
use crate::live::News;
use crate::mailbox::Thread;
use crate::memory::conversation;
use crate::model::Adjustments;
use crate::report::steps;
use crate::stop::Stopped;
use crate::team::Agent;
use crate::{marked_files, problem, tools};

/// A letter is set aside after so many crashes in a row, with no step between them.
const MOST_CRASHES: u32 = 5;
const NEW_CONVERSATION: &str =
    "This is a new conversation. Whatever came before is summed up in my notes.";

pub struct Run<'a> {
    env: Env<'a>,
    journal: Journal<'a>,
    /// The agent whose folder and bounds the run's tools and children have. In a skill's trial, it
    /// is a stand-in.
    actor: Agent,
    /// How many lines the journal had when this thread took the run up.
    lines_at_first: usize,
    adjustments: Adjustments,
}

/// Where a run has come to rest.
pub enum Rest {
    Finished(Ending),
    Waiting(Wait),
}

/// Finishes what a crash left half done in a run and its children, and takes no new step.
pub fn complete_last_step(engine: &Engine, id: Id) -> Result<()> {
    let Some(mut journal) = Journal::resume(&engine.home, id)? else {
        return Ok(());
    };
    if !matches!(journal.state().wait, None | Some(Wait::Repair(_))) {
        return Ok(());
    }
    complete(engine, &mut journal)?;
    for (_, child) in journal.state().children() {
        complete_last_step(engine, child.run)?;
    }
    Ok(())
}

/// Puts the last step's effects in place, and books its model call, unless that has been done.
fn complete(engine: &Engine, journal: &mut Journal<'_>) -> Result<()> {
    journal.complete()?;
    if let Some((ticket, Some(bill))) = &journal.state().last_call {
        engine.budget.book(ticket, *bill)?;
    }
    Ok(())
}

impl<'a> Run<'a> {
    fn new(env: Env<'a>, journal: Journal<'a>) -> Self {
        let start = &journal.state().start;
        let mut actor = match start.trial() {
            Some(trial) => env.agent.stand_in(trial.id),
            None => env.agent.clone(),
        };
        actor.is_overheard = start.is_overheard;
        if let RunKind::Coder(folder) = &start.brief.kind {
            // If a link now leads the folder elsewhere, the persona can write nothing.
            let real = tools::real_folder(&env.team, &actor, folder);
            actor.workplace = Some(real.unwrap_or_else(|_| "/dev/null".into()));
        }
        let lines_at_first = journal.state().lines;
        Self {
            env,
            journal,
            actor,
            lines_at_first,
            adjustments: Adjustments::default(),
        }
    }

    pub fn begin(env: Env<'a>, id: Id, start: Start) -> Result<Self> {
        let journal = Journal::begin(env.home(), id, start)?;
        let run = Self::new(env, journal);
        run.announce(&Entry::Started(Arc::clone(&run.state().start)));
        Ok(run)
    }

    /// Takes up a run that has begun, and finishes whatever a crash left half done.
    pub fn resume(env: Env<'a>, mut journal: Journal<'a>) -> Result<Self> {
        complete(env.engine, &mut journal)?;
        let mut run = Self::new(env, journal);
        if run.state().has_crashed() {
            marked_files::finish_writing(run.env.home(), run.state().id)?;
            run.record(Entry::Recovered)?;
        }
        run.end_interrupted_recording()?;
        Ok(run)
    }

    pub fn state(&self) -> &State {
        self.journal.state()
    }

    /// Works until the run ends or must wait. A waiting run is only its journal: it holds no lock
    /// and no lane.
    pub fn drive(&mut self) -> Result<Rest> {
        let rest = self.take_steps();
        match &rest {
            Ok(Rest::Finished(_)) => {}
            Ok(Rest::Waiting(wait)) => self.note_wait(wait.clone())?,
            Err(error) => {
                // The wait keeps the run from being taken for a crash. On a full disk it can't be
                // written either, and the first error says why.
                let _ = self.note_wait(Wait::Repair(problem::explain(error)));
            }
        }
        rest
    }

    fn take_steps(&mut self) -> Result<Rest> {
        loop {
            if let Some(ending) = self.state().ending() {
                return Ok(Rest::Finished(ending.clone()));
            }
            let stepped = self.step();
            match stepped.map_err(|halt| self.release_withheld_words(halt)) {
                Ok(()) => {}
                Err(Halt::End(ending)) => self.finish(ending)?,
                Err(Halt::Wait(wait)) => return Ok(Rest::Waiting(wait)),
                // The next step finds out whether that was a cancel or a signal.
                Err(Halt::Broken(error)) if error.is::<Stopped>() && self.env.stop.is_asked() => {}
                Err(Halt::Broken(error)) => return Err(error),
            }
        }
    }

    fn step(&mut self) -> Step {
        let mut thread = self.check_may_go_on()?;
        if self.let_messages_join()? {
            thread = Thread::read(self.env.home(), self.state().start.thread)?;
        }
        let state = self.state();
        if let Some(flaw) = &state.start.flaw {
            return Err(Halt::failed(FailureKind::Other, flaw));
        }
        if state.crashes >= MOST_CRASHES {
            let cause = format!(
                "the process died {MOST_CRASHES} times in a row at the same step of its run"
            );
            return Err(Halt::failed(FailureKind::Runaway, cause));
        }
        match &state.phase {
            Phase::NeedsProbe(skill_run) => self.run_probe(&skill_run.clone()),
            Phase::BlockedByPolicy(objection) => Err(Halt::End(Ending::Silent(objection.clone()))),
            Phase::Ready if state.must_close => self.close_conversation(),
            Phase::Ready if only_restarts_conversation(&state.start) => {
                Err(Halt::End(Ending::Done(NEW_CONVERSATION.into())))
            }
            Phase::Ready if state.must_unpack => self.unpack_own_letter(),
            Phase::Ready | Phase::FinalReply(_) if hearing::has_news(state, &thread) => {
                self.hear(&thread)
            }
            Phase::Ready if let Some(ending) = forward::due(&self.env.team, state) => {
                Err(Halt::End(ending))
            }
            Phase::Ready => match &state.start.brief.kind {
                RunKind::Agent | RunKind::Persona | RunKind::Skill(_) | RunKind::Coder(_) => {
                    self.ask()
                }
                RunKind::ClaudeCode(folder) => self.run_claude_code(&folder.clone()),
                RunKind::Roundtable(table) => self.hold_roundtable(&table.clone()),
                RunKind::Joined(run) => Err(joining::share_result(self.env.home(), *run)?),
            },
            Phase::AnsweringCalls(..) => self.answer_calls(&thread),
            Phase::FinalReply(reply) => {
                self.follow(judge::final_reply(&self.env.team, state, reply))
            }
            Phase::NeedsSummary { failures } => self.summarise(*failures),
            Phase::Finished(_) => Ok(()),
        }
    }

    fn follow(&mut self, judgement: Judgement) -> Step {
        let entry = match judgement {
            Judgement::End(ending) => return Err(Halt::End(ending)),
            Judgement::Nudge(text) => Entry::Nudged {
                text,
                withheld: None,
            },
            Judgement::Ask { question, withheld } => Entry::Nudged {
                text: question.into(),
                withheld: Some(withheld),
            },
            Judgement::Summarise => Entry::Overflowed,
        };
        Ok(self.record(entry)?)
    }

    /// Withheld words may be an alarm. So if the question about them fails, or must wait for money
    /// or for a provider, they go to the owner as they are.
    fn release_withheld_words(&self, halt: Halt) -> Halt {
        let gets_no_answer = match &halt {
            Halt::End(ending) => ending.is_failure(),
            Halt::Wait(wait) => matches!(wait, Wait::Cap(_) | Wait::Provider(_)),
            Halt::Broken(_) => false,
        };
        match &self.state().withheld {
            Some(words) if gets_no_answer => Halt::End(Ending::Done(words.clone())),
            _ => halt,
        }
    }

    /// Takes up edits to the home, and halts if the owner or the worker wants no further step.
    /// Returns how the run's thread stands.
    fn check_may_go_on(&mut self) -> Result<Thread, Halt> {
        hold::wait_until_over(self.env.home(), self.env.stop);
        // A cancel is written down before the stop is asked for, so they are read the other way
        // round.
        let is_stopped = self.env.stop.is_asked();
        let thread = Thread::read(self.env.home(), self.state().start.thread)?;
        if thread.cancelled {
            return Err(Halt::failed(
                FailureKind::Cancelled,
                "the owner cancelled it",
            ));
        }
        if is_stopped {
            return Err(Halt::Wait(Wait::NextTick));
        }
        if let Some(pause) = self.env.pause()? {
            return Err(Halt::Wait(pause));
        }
        self.env.refresh()?;
        let has_left = self.env.team.resident(&self.env.agent.name).is_none();
        if has_left || self.must_yield_for_handover() {
            return Err(Halt::Wait(Wait::NextTick));
        }
        Ok(thread)
    }

    /// The worker may take a run up again while a long step delays the handover. Such a run gets
    /// one step each time, or it would be started and stopped without end.
    fn must_yield_for_handover(&self) -> bool {
        let state = self.state();
        let has_taken_a_step = state.wait.is_none() && state.lines > self.lines_at_first;
        // An answer that has been written is still delivered, and the owner is still answered.
        let has_answered = matches!(state.phase, Phase::FinalReply(_));
        self.env.engine.is_handing_over() && has_taken_a_step && !has_answered && !self.env.is_talk
    }

    /// Journals a wait, unless the run is in that very wait already.
    fn note_wait(&mut self, wait: Wait) -> Result<()> {
        if self.state().wait.as_ref() == Some(&wait) {
            return Ok(());
        }
        self.record(Entry::Waiting { on: wait })
    }

    fn record(&mut self, entry: Entry) -> Result<()> {
        let entry = self.journal.record(entry)?;
        self.announce(&entry);
        Ok(())
    }

    /// Tells the worker and its clients of the step that has just been journalled.
    fn announce(&self, entry: &Entry) {
        if let Some(letter) = entry.letter() {
            (self.env.engine.on_delivery)(letter);
        }
        let state = self.state();
        let calls = state.last_reply().map(|reply| reply.calls.as_slice());
        let Some(text) = steps::describe(entry, calls.unwrap_or_default()) else {
            return;
        };
        let cost_usd = match entry {
            Entry::Replied { bill, .. } | Entry::Faulted { bill, .. } => Some(bill.cost_usd),
            _ => None,
        };
        let persona = state.start.brief.persona.clone();
        let step = News::Step {
            run: state.id,
            line: state.lines,
            persona,
            text,
            cost_usd,
        };
        self.env.publish(Some(state.start.thread), step);
    }
}

/// Whether the letter asks for a new conversation, and so for no work of the model's.
fn only_restarts_conversation(start: &Start) -> bool {
    matches!(start.purpose, Purpose::ClosesConversation)
        && start.letter().is_some_and(conversation::asks_to_restart)
}
