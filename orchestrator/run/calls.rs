//! Answering the calls of one reply: at once, by an errand or a child run, or by a result that
//! comes later.

use std::cell::RefCell;

use anyhow::{Result, anyhow};

use super::hands::{self, Caller};
use super::{Env, Halt, Rest, Run, Step};
use crate::approvals::{self, Verdict};
use crate::id::{Digest, Id};
use crate::journal::{
    Answer, Brief, Child, Entry, Journal, Origin, Phase, Progress, Question, Start, Wait,
};
use crate::mailbox::{Letter, Status};
use crate::model::{Call, Outcome};
use crate::money::Usd;
use crate::parallel;
use crate::tools::{self, Action, Context, Errand};

/// How many children of one step run at once.
const ABREAST: usize = 8;

impl<'a> Run<'a> {
    pub(super) fn answer_calls(&mut self) -> Step {
        let Phase::Working(reply, progress) = &self.state().phase else {
            return Ok(());
        };
        // In order, since a call may count on the one before. So one that asks holds back the rest.
        for (call, progress) in progress.iter().enumerate() {
            match progress {
                Progress::New => return self.answer(call, &reply.calls[call].clone(), None),
                Progress::Approved(deed) => {
                    return self.answer(call, &reply.calls[call].clone(), Some(*deed));
                }
                Progress::Asked(question) => return self.hear_owner(call, question.clone()),
                Progress::Begun => {
                    return Ok(self.record(Entry::Answered {
                        call,
                        answer: Outcome::error(Errand::UNKNOWN).into(),
                    })?);
                }
                Progress::Sent(_) | Progress::Delegated(_) | Progress::Done(_) => {}
            }
        }
        self.drive_children()?;
        let mut agents: Vec<_> = self
            .state()
            .handoffs()
            .map(|(_, handoff)| handoff.to.clone())
            .collect();
        agents.dedup();
        if agents.is_empty() {
            Ok(())
        } else {
            Err(Halt::Wait(Wait::Results(agents)))
        }
    }

    fn answer(&mut self, call: usize, written: &Call, approved: Option<Digest>) -> Step {
        self.check_repeats()?;
        if written.tool.to_lowercase().starts_with("mcp_") {
            self.env.refresh_tools()?;
        }
        let engine = self.env.engine;
        let _one_change_at_a_time =
            tools::changes_files(&written.tool).then(|| engine.lock_file_changes());
        let team = &std::sync::Arc::clone(&self.env.team);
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
                let brief = hands::brief(
                    team,
                    self.env.agent,
                    assignment.hand,
                    &assignment.task,
                    Caller::Agent,
                )?;
                let looks_around = brief.skill_run().is_some();
                self.create_child(run, brief)?;
                Entry::Delegated {
                    call,
                    child: Child {
                        run,
                        save_to: assignment.save_to,
                        looks_around,
                    },
                }
            }
            Action::Ask(approval) => {
                let (file, letter) = approval.stage(team)?;
                let question = Question {
                    approval: approval.id,
                    headline: approval.headline(),
                    deed: Digest::of(&approval.summary),
                };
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

    /// The journal says that it has begun before it does, so that not even a power cut makes it run
    /// twice.
    fn perform(&mut self, call: usize, errand: Errand) -> Step {
        let is_repeatable = errand.is_repeatable();
        self.record(Entry::Begun {
            call,
            is_repeatable,
        })?;
        if !is_repeatable {
            self.journal.sync()?;
        }
        let outcome = errand.run(&self.env.team, &self.env.engine.servers, self.env.stop)?;
        let answer = tools::capped(&self.context(call), outcome)?;
        Ok(self.record(Entry::Answered { call, answer })?)
    }

    fn hear_owner(&mut self, call: usize, question: Question) -> Step {
        let Some((verdict, note)) = approvals::verdict(self.env.home(), question.approval)? else {
            return Err(Halt::Wait(Wait::Approval(question)));
        };
        let why = match verdict {
            Verdict::Approved => return Ok(self.record(Entry::Approved { call, note })?),
            Verdict::Denied | Verdict::Withdrawn => "the owner denied it",
            Verdict::Expired => "the owner gave no answer in time, which counts as denied",
        };
        let note = note
            .map(|note| format!(" They said: {note}"))
            .unwrap_or_default();
        let outcome = Outcome::error(format!(
            "Refused: {why}. Don't try another way to the same end.{note}"
        ));
        Ok(self.record(Entry::Answered {
            call,
            answer: outcome.into(),
        })?)
    }

    /// Takes in the result of a handoff, durably.
    pub fn receive(&mut self, call: usize, result: &Letter) -> Result<()> {
        let outcome = match result.status {
            Some(Status::Failed) => {
                Outcome::error(format!("{} failed. {}", result.from, result.body))
            }
            _ if result.body.is_empty() => Outcome::ok("[The result is empty.]"),
            _ => Outcome::ok(&result.body),
        };
        let answer = tools::capped(&self.context(call), outcome)?;
        let answer = Answer {
            cost_usd: result.cost_usd.unwrap_or_default(),
            result: Some(result.fingerprint()),
            ..answer
        };
        self.record(Entry::Answered { call, answer })?;
        self.journal.sync()
    }

    /// Gives a child run its journal, unless a crashed attempt did.
    pub(super) fn create_child(&self, id: Id, brief: Brief) -> Result<()> {
        let parent = self.state();
        let journal = match Journal::resume(self.env.home(), id)? {
            Some(journal) => journal,
            None => {
                let Start {
                    agent,
                    thread,
                    thread_began,
                    purpose,
                    ..
                } = &*parent.start;
                let origin = Origin::Parent(parent.id);
                let start = Start {
                    agent: agent.clone(),
                    thread: *thread,
                    thread_began: *thread_began,
                    purpose: purpose.for_child(),
                    origin,
                    brief,
                    flaw: None,
                };
                Journal::begin(self.env.home(), id, start)?
            }
        };
        journal.sync()
    }

    /// Where it comes to rest, and what it has cost.
    pub(super) fn drive_child(&self, id: Id) -> Result<(Rest, Usd)> {
        let journal = Journal::resume(self.env.home(), id)?;
        let journal = journal
            .ok_or_else(|| anyhow!("the journal of the run {id} is missing. Cancel its thread"))?;
        let mut child = Run::resume(
            Env {
                agent: self.actor(),
                ..self.env.clone()
            },
            journal,
        )?;
        Ok((child.drive()?, child.state().cost()))
    }

    fn drive_children(&mut self) -> Step {
        let children: Vec<_> = self
            .state()
            .children()
            .map(|(call, child)| (call, child.clone()))
            .collect();
        let mut first_halt = None;
        for batch in children.chunks(ABREAST) {
            let rests = parallel::each(batch, |(_, child)| self.drive_child(child.run));
            for ((call, child), rest) in batch.iter().zip(rests) {
                match rest {
                    Ok((Rest::Finished(ending), cost_usd)) => {
                        let engine = self.env.engine;
                        let _one_change_at_a_time = engine.lock_file_changes();
                        let answer = tools::child_answer(
                            &self.context(*call),
                            &ending,
                            child.save_to.as_deref(),
                        )?;
                        self.record(Entry::Answered {
                            call: *call,
                            answer: Answer { cost_usd, ..answer },
                        })?;
                    }
                    Ok((Rest::Waiting(wait), _)) => {
                        first_halt.get_or_insert(Halt::Wait(wait));
                    }
                    Err(error) => first_halt = Some(error.into()),
                }
            }
        }
        first_halt.map_or(Ok(()), Err)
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
