//! Answering the calls of one reply: at once, by an errand or a child run, or by a result that
//! comes later.

use std::cell::RefCell;

use anyhow::Result;

use super::delegate::{self, StartedBy};
use super::halt::{Halt, Step};
use super::{Rest, Run, explain, hearing, repeats};
use crate::asks;
use crate::id::Digest;
use crate::journal::{Answer, Asked, Child, Ending, Entry, Phase, Progress, Wait};
use crate::mailbox::{Letter, Status, Thread};
use crate::model::{Call, Outcome};
use crate::money::Usd;
use crate::parallel;
use crate::tools::{self, Action, Context, Errand};

/// How many children of one step run at once.
const MOST_CHILDREN_AT_ONCE: usize = 8;
const NO_LONGER_AS_ASKED: &str = "Not done: this would no longer do exactly what the owner was \
                                  asked about. Look again, and call anew.";

impl Run<'_> {
    /// Takes the next step on the last reply's calls. Throughout this file, `call` is a place in
    /// that reply's list of calls.
    pub(super) fn answer_calls(&mut self, thread: &Thread) -> Step {
        let Phase::AnsweringCalls(reply, progress) = &self.state().phase else {
            return Ok(());
        };
        let is_steered = hearing::has_news(self.state(), thread);
        // Calls go in order, since each may count on the one before. So a call that asks the owner
        // holds back the rest.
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
                Progress::New => return self.answer(call, &reply.calls[call].clone(), None),
                Progress::Approved(digest) => {
                    return self.answer(call, &reply.calls[call].clone(), Some(*digest));
                }
                Progress::Asked(question) if asks::has_gone(self.env.home(), question.id)? => {
                    return self.answer(call, &reply.calls[call].clone(), None);
                }
                Progress::Asked(question) => return self.apply_verdict(call, question.clone()),
                Progress::Begun => return Ok(self.record_error(call, Errand::UNKNOWN)?),
                Progress::Sent(_) | Progress::Delegated(_) | Progress::Done(_) => {}
            }
        }
        self.drive_delegated()?;
        let handoffs = self.state().handoffs();
        let mut agents: Vec<_> = handoffs.map(|(_, handoff)| handoff.to.clone()).collect();
        agents.dedup();
        if agents.is_empty() {
            Ok(())
        } else {
            Err(Halt::Wait(Wait::Results(agents)))
        }
    }

    /// Puts one call through the gate, and journals what it leads to. `approved` is the digest of
    /// what the owner has allowed it to do.
    fn answer(&mut self, call: usize, written: &Call, approved: Option<Digest>) -> Step {
        repeats::check(self.state())?;
        tools::tell_owner_if_disk_is_low(&self.env.team);
        if written.tool.to_lowercase().starts_with("mcp_") {
            self.env.refresh_tools()?;
        }
        let engine = self.env.engine;
        let _one_change_at_a_time =
            tools::changes_files(&written.tool).then(|| engine.lock_file_changes());
        let team = &self.env.team;
        let context = Context {
            approved,
            ..self.context(call)
        };
        let action = tools::call(&context, written)?;
        let paths = context.looked.take();
        let entry = match action {
            Action::Done(answer) => Entry::Answered { call, answer },
            Action::Await(letter) => Entry::Sent { call, letter },
            Action::Delegate(assignment) => {
                let run = context.id_for("child");
                let mut brief = delegate::brief(
                    team,
                    self.env.agent,
                    assignment.hand,
                    &assignment.task.text,
                    StartedBy::Agent,
                )?;
                brief.pictures = assignment.task.pictures;
                let child = Child {
                    run,
                    save_to: assignment.save_to,
                    looks_around: brief.skill_run().is_some(),
                };
                self.create_child(run, brief)?;
                Entry::Delegated { call, child }
            }
            Action::Ask(approval) => {
                let question = Asked::from(&approval);
                // Asking again uses the same id, which the owner knows from the first question.
                let earlier = self.state().asked();
                if earlier.is_some_and(|earlier| earlier.digest != question.digest) {
                    asks::archive_letter(&team.home, approval.id)?;
                    return Ok(self.record_error(call, NO_LONGER_AS_ASKED)?);
                }
                let (file, letter) = approval.stage(team)?;
                Entry::Asked {
                    call,
                    question,
                    file,
                    letter,
                }
            }
            Action::Perform(errand) => return self.perform(call, errand),
        };
        if !paths.is_empty() {
            self.record(Entry::Looked { paths })?;
        }
        Ok(self.record(entry)?)
    }

    /// Runs an errand. The journal says that it has begun before it does, so that not even a power
    /// cut makes it run twice.
    fn perform(&mut self, call: usize, errand: Errand) -> Step {
        let is_repeatable = errand.is_repeatable();
        self.record(Entry::Begun {
            call,
            is_repeatable,
        })?;
        if !is_repeatable {
            self.journal.sync()?;
        }
        let answer = errand.run(&self.context(call), &self.env.engine.servers)?;
        tools::tell_owner_if_disk_is_low(&self.env.team);
        Ok(self.record(Entry::Answered { call, answer })?)
    }

    /// Answers a call with an error for the model to read.
    pub(super) fn record_error(&mut self, call: usize, text: impl Into<String>) -> Result<()> {
        let answer = Outcome::error(text).into();
        self.record(Entry::Answered { call, answer })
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
        let answer = tools::with_files(&self.context(call), outcome, &result.attachments)?;
        let answer = Answer {
            cost_usd: result.cost_usd.unwrap_or_default(),
            result: Some(result.fingerprint()),
            ..answer
        };
        self.record(Entry::Answered { call, answer })?;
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
        let answer = tools::child_answer(&self.context(call), ending, child.save_to.as_deref())?;
        let answer = Answer { cost_usd, ..answer };
        self.record(Entry::Answered { call, answer })
    }

    fn context(&self, call: usize) -> Context<'_> {
        Context {
            team: &self.env.team,
            agent: self.actor(),
            run: self.state(),
            call,
            budget: &self.env.budget,
            stop: self.env.stop,
            approved: None,
            looked: RefCell::default(),
        }
    }
}
