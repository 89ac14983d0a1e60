//! Putting the owner's steers to the model. They go after the results of a step, so that all that
//! came before stays as it was, cached and signed.

use anyhow::Result;

use super::halt::Step;
use super::{Env, Run};
use crate::content::Content;
use crate::journal::{Entry, Phase, State};
use crate::mailbox::{Steer, Thread};
use crate::tools::Intake;
use crate::{clock, steering, text};

/// The outcome of a call that had not begun when the owner spoke.
pub(super) const NOT_RUN: &str = "Not run: the owner has said something new. Read that, and call \
                                  again if this is still wanted.";

/// Whether the run must hear something before it acts again.
pub(super) fn has_news(state: &State, thread: &Thread) -> bool {
    state.start.hears_steers() && unheard(state, thread).next().is_some()
}

impl Run<'_> {
    pub(super) fn hear(&mut self, thread: &Thread) -> Step {
        let state = self.state();
        let zone = self.env.team.settings.timezone;
        let mut paragraphs = vec![heading(state)];
        let mut steers = Vec::new();
        let mut pictures = Vec::new();
        let mut intake = Intake::default();
        for steer in unheard(state, thread) {
            let speaker = match &steer.relayed_by {
                Some(agent) => format!("{agent}, for the owner"),
                None => "The owner".into(),
            };
            let at = clock::dated(steer.at, zone);
            paragraphs.push(format!("[{at}] {speaker}: {}", steer.text));
            steers.push(steer.id);
            intake.add(&steer.text, steer.outside.clone());
            pictures.extend_from_slice(&steer.pictures);
        }
        let text = paragraphs.join("\n\n");
        let content = Content { text, pictures };
        self.take_in(intake)?;
        Ok(self.record(Entry::Heard { steers, content })?)
    }
}

fn heading(state: &State) -> String {
    let what = if state.id == state.start.thread {
        "The owner has added this while you worked. Where it differs from what they said before, \
         it counts. Your last reply must answer all of their messages."
    } else {
        "The owner has added this to the request that your task is part of. Follow it where it \
         bears on your task."
    };
    let handed_on = match state.last_reply() {
        Some(reply) if reply.calls.iter().any(|call| call.tool == "handoff") => {
            " Work that you had handed on may have ended without it, so check its result."
        }
        _ => "",
    };
    let unsent = match state.phase {
        Phase::FinalReply(_) => " The reply that you were about to give has not been delivered.",
        _ => "",
    };
    format!("{what}{handed_on}{unsent}")
}

/// Tells the owner of a steer that came too late for a thread's first run, unless another run of
/// the thread can still hear it.
pub(super) fn tell_of_late_steers(env: &Env<'_>, state: &State) -> Result<()> {
    let id = state.start.thread;
    if id != state.id {
        return Ok(());
    }
    let thread = Thread::read(env.home(), id)?;
    let Some(late) = unheard(state, &thread).last() else {
        return Ok(());
    };
    if steering::is_open(&env.team, id)? {
        return Ok(());
    }
    let body = format!(
        "{} ended its work without “{}”. To go on from its result, use `orchestrator reply {id} \
         TEXT`.",
        state.start.agent,
        text::gist(&late.text, 100)
    );
    env.alert(&format!("late steer {}", late.id), Some(id), &body)
}

fn unheard<'a>(state: &'a State, thread: &'a Thread) -> impl Iterator<Item = &'a Steer> {
    thread
        .corrections()
        .filter(|steer| !state.heard.contains(&steer.id))
}
