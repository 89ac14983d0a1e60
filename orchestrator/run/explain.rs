//! Answering the owner, who has asked back about an approval. A child run does that from the record
//! of the work, so the approval stays open and the run's own conversation stays as it is.

use super::halt::{Halt, Step};
use super::{Rest, Run, summary};
use crate::id::Id;
use crate::journal::{Asked, Brief, Ending, Entry, Phase, State};
use crate::mailbox::{Kind, Letter, Posted, Steer, Thread};
use crate::name::Name;

/// The owner's oldest question about this approval that has no answer yet.
pub(super) fn open_question<'a>(
    state: &State,
    thread: &'a Thread,
    asked: &Asked,
) -> Option<&'a Steer> {
    let mut steers = thread.steers.iter();
    steers.find(|steer| steer.about == Some(asked.id) && !state.heard.contains(&steer.id))
}

/// The run that answers this question.
pub(super) fn child_id(state: &State, question: &Steer) -> Id {
    state.id_for(format_args!("explanation {}", question.id))
}

impl Run<'_> {
    /// `call` is the one that waits for the approval.
    pub(super) fn explain(&mut self, call: usize, question: &Steer) -> Step {
        let state = self.state();
        let run = child_id(state, question);
        let Brief { tier, system, .. } = &state.start.brief;
        let opening = opening(state, call, &question.text);
        let brief = Brief::plain(*tier, "explanation", system.clone(), opening);
        let (rest, cost_usd) = self.run_child(run, brief)?;
        let body = match rest {
            Rest::Finished(Ending::Done(answer) | Ending::Silent(answer)) => answer,
            Rest::Finished(Ending::Failed { cause, .. }) => {
                format!("I can't answer that: {cause}.")
            }
            // The owner must still be able to approve or deny.
            Rest::Waiting(wait) if wait.is_problem() => format!("I can't answer that now: {wait}."),
            Rest::Waiting(wait) => return Err(Halt::Wait(wait)),
        };
        let letter = self.stage_notice(run, body)?;
        Ok(self.record(Entry::Explained {
            steer: question.id,
            run,
            cost_usd,
            letter,
        })?)
    }

    fn stage_notice(&self, run: Id, body: String) -> anyhow::Result<Posted> {
        let start = &self.state().start;
        let id = run.child(run.time(), "letter");
        let letter = Letter {
            thread: Some(start.thread),
            ..Letter::bare(Kind::Notice, start.agent.clone(), Name::owner(), body).stamped(id)
        };
        Posted::stage(
            self.env.home(),
            id,
            &letter.marked(self.state().mark.as_ref()),
        )
    }
}

fn opening(state: &State, waiting_call: usize, question: &str) -> String {
    let mut record = summary::record(&state.turns, 0);
    if let Phase::AnsweringCalls(reply, progress) = &state.phase {
        if !reply.text.is_empty() {
            record += &format!("It said: {}\n\n", reply.text);
        }
        for (place, (call, progress)) in reply.calls.iter().zip(progress).enumerate() {
            let fate = match progress.outcome() {
                Some(outcome) => format!("That gave: {}", outcome.text),
                None if place == waiting_call => "That waits for the owner's approval.".into(),
                None => "That has no outcome yet.".into(),
            };
            record += &format!("It called {} {}\n\n{fate}\n\n", call.tool, call.arguments);
        }
    }
    format!(
        "This is the record of work that you, the agent, are in the middle of.\n\n{record}Before \
         they approve or deny that call, the owner asks:\n\n{question}\n\nYour reply goes to them. \
         Answer briefly and honestly, and say so if the record doesn't tell. You can't use tools \
         or change the call now: if it ought to be different, tell them to deny it with a note."
    )
}
