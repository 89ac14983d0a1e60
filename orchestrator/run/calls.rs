//! Answering the calls of one reply: at once, by an errand or a child run, or by a result that
//! comes later.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use anyhow::Result;

use super::delegate::{self, StartedBy};
use super::halt::{Halt, Step};
use super::{Rest, Run, explain, forward, hearing, repeats};
use crate::asks::{self, Permission};
use crate::id::Digest;
use crate::journal::{Answer, Brief, Child, Ending, Entry, Phase, Progress, Wait};
use crate::mailbox::{Letter, Status, Thread};
use crate::marked_files;
use crate::model::Outcome;
use crate::money::Usd;
use crate::parallel;
use crate::tools::{self, Action, Assignment, Context, Errand, Intake};

/// How many children of one step run at once.
const MOST_CHILDREN_AT_ONCE: usize = 8;

/// An [`Action`] that no longer borrows the run, so that the journal can be written.
enum Next {
    Answer(Box<Answer>),
    Record(Entry),
    Delegate(Brief, Option<String>),
    Perform(Errand),
}

impl Run<'_> {
    /// Takes the next step on the last reply's calls. Throughout this file, `call` is a place in
    /// that reply's list of calls.
    pub(super) fn answer_calls(&mut self, thread: &Thread) -> Step {
        self.take_up_grants(thread)?;
        let Phase::AnsweringCalls(_, progress) = &self.state().phase else {
            return Ok(());
        };
        let is_steered = hearing::has_news(self.state(), thread);
        // Calls go in order, since each may count on the one before. So a call that asks the owner
        // holds back the rest, except for free readings. One that waits for a file lets those by
        // that have nothing to do with it.
        for (call, progress) in progress.iter().enumerate() {
            if let Progress::Asked(asked) = progress
                && let Some(question) = explain::open_question(self.state(), thread, asked)
            {
                return self.explain(call, question);
            }
            match progress {
                Progress::New | Progress::Approved(_) if is_steered => {
                    return Ok(self.record_error(call, hearing::NOT_RUN)?);
                }
                Progress::Asked(asked) if is_steered => return self.withdraw(call, asked.clone()),
                Progress::New | Progress::Approved(_) if tools::must_wait(&self.context(call)) => {
                    match tools::next_independent(&self.context(call)) {
                        Some(later) => return self.make_call(later, None),
                        None => break,
                    }
                }
                Progress::New => return self.make_call(call, None),
                Progress::Approved(digest) => return self.make_call(call, Some(*digest)),
                // The ask's file has been lost, so the call asks again.
                Progress::Asked(question) if asks::has_gone(self.env.home(), question.id)? => {
                    return self.make_call(call, None);
                }
                Progress::Asked(question) => {
                    let is_open = !self.env.home().decision(question.id).exists();
                    if is_open && let Some(later) = tools::next_free_reading(&self.context(call)) {
                        return self.make_call(later, None);
                    }
                    return self.apply_verdict(call, question.clone());
                }
                Progress::Begun => return Ok(self.record_error(call, Errand::UNKNOWN)?),
                Progress::Sent(_) | Progress::Delegated(_) | Progress::Done(_) => {}
            }
        }
        // Child runs go before a wait for results, since what they write may let another call go
        // on.
        if self.state().children().next().is_some() {
            return self.drive_delegated();
        }
        let handoffs = self.state().handoffs();
        let mut agents: Vec<_> = handoffs.map(|(_, handoff)| handoff.to.clone()).collect();
        agents.sort();
        agents.dedup();
        if agents.is_empty() {
            Ok(())
        } else {
            Err(Halt::Wait(Wait::Results(agents)))
        }
    }

    /// Gives the actor the access that the owner has granted so far.
    pub(super) fn take_up_grants(&mut self, thread: &Thread) -> Result<()> {
        let name = &self.actor.name;
        let mut granted = Permission::grants_of(self.env.home(), name)?;
        granted.extend(thread.granted_to(name));
        self.actor.granted = granted;
        Ok(())
    }

    /// Puts one call through the gate, and journals what it leads to. `approved` is the digest of
    /// what the owner has allowed it to do.
    fn make_call(&mut self, call: usize, approved: Option<Digest>) -> Step {
        repeats::check(self.state())?;
        let (written, _) = self.state().step()[call];
        tools::tell_owner_if_disk_is_low(&self.env.team);
        if written.tool.to_lowercase().starts_with("mcp_") {
            self.env.refresh_tools()?;
        }
        let engine = self.env.engine;
        let _one_change_at_a_time =
            tools::changes_files(&written.tool).then(|| engine.lock_file_changes());
        let team = &self.env.team;
        let context = self.context(call);
        context.approved.set(approved);
        let action = tools::call(&context, written)?;
        let paths = context.looked.take();
        let intake = context.intake.take();
        let permission = context.permission.get();
        let next = match action {
            Action::Done(answer) => Next::Answer(Box::new(answer)),
            Action::Await { letter, forward } => Next::Record(Entry::Sent {
                call,
                letter,
                forward,
            }),
            Action::Delegate(assignment) => {
                let Assignment {
                    delegate,
                    task,
                    save_to,
                } = assignment;
                let mut brief =
                    delegate::brief(team, &self.actor, delegate, &task.text, StartedBy::Agent)?;
                brief.pictures = task.pictures;
                Next::Delegate(brief, save_to)
            }
            Action::Ask(approval) => return self.put_to_owner(call, &approval),
            Action::Perform(errand) => Next::Perform(errand),
        };
        self.take_in(intake)?;
        if let Some(permission) = permission {
            self.record(Entry::Permitted { call, permission })?;
        }
        if !paths.is_empty() {
            self.record(Entry::Looked { paths })?;
        }
        match next {
            Next::Answer(answer) => Ok(self.record_answer(call, *answer)?),
            Next::Record(entry) => Ok(self.record(entry)?),
            Next::Delegate(brief, save_to) => Ok(self.delegate(call, brief, save_to)?),
            Next::Perform(errand) => self.perform(call, errand),
        }
    }

    fn delegate(&mut self, call: usize, brief: Brief, save_to: Option<String>) -> Result<()> {
        let child = Child {
            run: self.context(call).id_for("child"),
            save_to,
            looks_around: brief.skill_run().is_some(),
        };
        self.create_child(child.run, brief)?;
        self.record(Entry::Delegated { call, child })
    }

    fn record_answer(&mut self, call: usize, mut answer: Answer) -> Result<()> {
        if self.state().asked().is_some() {
            tools::note_if_early(&self.context(call), &mut answer.outcome);
        }
        let written: Vec<_> = answer
            .files
            .iter()
            .map(|file| file.target.clone())
            .collect();
        self.record_writing(std::mem::take(&mut answer.changes))?;
        self.record(Entry::answered(call, answer))?;
        if self.state().mark.is_none() {
            marked_files::clear(self.env.home(), &written)?;
        }
        Ok(())
    }

    /// Runs an errand. The journal says that it has begun before it does, so that not even a power
    /// cut makes it run twice.
    fn perform(&mut self, call: usize, errand: Errand) -> Step {
        let is_repeatable = errand.is_repeatable();
        let team = Arc::clone(&self.env.team);
        let recording = (!is_repeatable).then(|| self.begin_recording(&team));
        self.record(Entry::Begun {
            call,
            is_repeatable,
            reach: errand.reach(),
        })?;
        if !is_repeatable {
            self.journal.sync()?;
        }
        let context = self.context(call);
        let answer = errand.run(&context, &self.env.engine.servers)?;
        tools::tell_owner_if_disk_is_low(&self.env.team);
        self.take_in(context.intake.into_inner())?;
        if let Some(recording) = recording {
            self.end_recording(recording)?;
        }
        Ok(self.record_answer(call, answer)?)
    }

    /// Answers a call with an error for the model to read.
    pub(super) fn record_error(&mut self, call: usize, text: impl Into<String>) -> Result<()> {
        self.record(Entry::answered(call, Outcome::error(text)))
    }

    /// Takes in the result of a handoff, durably.
    pub fn receive(&mut self, call: usize, result: &Letter) -> Result<()> {
        let outcome = if result.status == Some(Status::Failed) {
            Outcome::error(format!("{} failed. {}", result.from, result.body))
        } else if result.body.is_empty() {
            Outcome::ok("[The result is empty.]")
        } else {
            Outcome::ok(&result.body)
        };
        self.take_in(Intake::of(&result.body, result.outside.clone()))?;
        let answer = tools::with_files(&self.context(call), outcome, &result.attachments)?;
        let is_forwarded = self
            .state()
            .handoffs()
            .any(|(place, handoff)| place == call && handoff.forward);
        let answer = Answer {
            forwarded: is_forwarded.then(|| forward::ending_of(result)),
            cost_usd: result.cost_usd.unwrap_or_default(),
            result: Some(result.fingerprint()),
            ..tools::with_changed_files(answer, result.files.clone())
        };
        self.record(Entry::answered(call, answer))?;
        self.journal.sync()
    }

    /// Drives all the child runs that calls wait for. One that must wait doesn't hold up the rest,
    /// and an error goes before a wait.
    fn drive_delegated(&mut self) -> Step {
        let children = self.state().children();
        let children: Vec<_> = children
            .map(|(call, child)| (call, child.clone()))
            .collect();
        let mut halt = None;
        for batch in children.chunks(MOST_CHILDREN_AT_ONCE) {
            let rests = parallel::each(batch, |(_, child)| self.drive_child(child.run));
            for ((call, child), rest) in batch.iter().zip(rests) {
                match rest {
                    Ok((Rest::Finished(ending), cost_usd)) => {
                        self.answer_from_child(*call, child, &ending, cost_usd)?;
                    }
                    Ok((Rest::Waiting(wait), _)) => {
                        halt.get_or_insert(Halt::Wait(wait));
                    }
                    Err(error) => halt = Some(Halt::Broken(error)),
                }
            }
        }
        match halt {
            Some(halt) => Err(halt),
            None => Ok(()),
        }
    }

    fn answer_from_child(
        &mut self,
        call: usize,
        child: &Child,
        ending: &Ending,
        cost_usd: Usd,
    ) -> Result<()> {
        let engine = self.env.engine;
        let _one_change_at_a_time = engine.lock_file_changes();
        let context = self.context(call);
        let answer = tools::child_answer(&context, ending, child.save_to.as_deref())?;
        self.take_in(context.intake.into_inner())?;
        self.record_answer(call, Answer { cost_usd, ..answer })
    }

    fn context(&self, call: usize) -> Context<'_> {
        Context {
            team: &self.env.team,
            agent: &self.actor,
            run: self.state(),
            call,
            budget: &self.env.budget,
            stop: self.env.stop,
            approved: Cell::default(),
            permission: Cell::default(),
            intake: RefCell::default(),
            looked: RefCell::default(),
        }
    }
}
