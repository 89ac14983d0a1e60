//! Gathering what the owner needs to judge a call: why it is made, and what stands around it.

use anyhow::Result;

use super::{Context, gate};
use crate::asks::{self, Ask, Background, LaterCall, Permission};
use crate::journal::History;
use crate::mailbox::{Letter, Thread};
use crate::model::{Call, Outcome};
use crate::report::steps;
use crate::text;

/// The most characters that are quoted from a letter or a reply.
const LONGEST_QUOTE: usize = 600;
/// So many bytes from the end of an earlier call's outcome are shown, since errors come last.
const END_SHOWN: usize = 300;
/// The later calls are shown whole up to this many bytes in all. `--step` covers no others.
const ROOM_FOR_LATER_CALLS: usize = 16 << 10;

pub fn of(context: &Context<'_>, ask: &Ask) -> Result<Background> {
    let Context { team, run, .. } = context;
    let thread = run.start.thread;
    let first = History::read(&team.home, thread).ok().flatten();
    let first = first.as_ref().and_then(|first| first.state.start.letter());
    let own = run.start.letter();
    let request = first.or(own).map(quoted).unwrap_or_default();
    let step = run.step();
    let earlier = step[..context.call].iter();
    Ok(Background {
        request: text::gist(
            &Thread::read(&team.home, thread)?.whole_request(&request),
            2 * LONGEST_QUOTE,
        ),
        task: own
            .filter(|own| first.is_some_and(|first| first != *own))
            .map(quoted),
        reason: run.last_reply().map_or(String::new(), |reply| {
            text::gist(&reply.text, LONGEST_QUOTE)
        }),
        earlier: earlier
            .map(|(call, progress)| account(call, progress.outcome()))
            .collect(),
        later: later_calls(context),
        times_approved: asks::times_approved(&team.home, ask)?,
        suspended_permission: Permission::suspended_for(&team.home, ask)?,
        outside: ask.background.outside.clone(),
    })
}

fn quoted(letter: &Letter) -> String {
    let words = text::gist(&text::unmarked(&letter.body), LONGEST_QUOTE);
    match letter.summons() {
        Some(slot) => format!("[The {}] {words}", slot.routine),
        None => words,
    }
}

/// One line on an earlier call of the step, and how it went.
fn account(call: &Call, outcome: Option<&Outcome>) -> String {
    let headline = steps::headline(call);
    let Some(Outcome { text, is_error, .. }) = outcome else {
        return format!("{headline}: has not ended yet");
    };
    let text = &text::unmarked(text);
    let fate = if *is_error { "FAILED" } else { "done" };
    let cut = if text.len() > END_SHOWN { "…" } else { "" };
    format!(
        "{headline}: {fate}: {cut}{}",
        text::gist(text::tail(text, END_SHOWN), END_SHOWN)
    )
}

fn later_calls(context: &Context<'_>) -> Vec<LaterCall> {
    let mut room = ROOM_FOR_LATER_CALLS;
    let mut later = Vec::new();
    for (place, (call, _)) in context
        .run
        .step()
        .into_iter()
        .enumerate()
        .skip(context.call + 1)
    {
        let (summary, asks) = match gate::would_ask(&context.for_call(place), call) {
            Some(ask) if ask.summary.len() <= room => (ask.summary, true),
            Some(_) => (
                format!(
                    "{} (is too long to show here, and will ask)",
                    steps::headline(call)
                ),
                false,
            ),
            None => (format!("{} (doesn't ask)", steps::headline(call)), false),
        };
        room = room.saturating_sub(summary.len());
        later.push(LaterCall {
            call: place,
            summary,
            asks,
        });
    }
    later
}
