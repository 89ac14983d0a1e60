//! A journal's steps in words, the same while they happen and afterwards.

use anyhow::Result;
use serde_json::Value;

use crate::budget::Bill;
use crate::home::Home;
use crate::id::Id;
use crate::journal::{Ending, Entry, History, Wait};
use crate::mailbox::Letter;
use crate::model::{Call, Finish, Reply};
use crate::outside::Mark;
use crate::text::gist;

/// How much of a text is quoted, in characters.
const WIDTH: usize = 72;
/// How much of a cause is quoted. The owner may need it to mend something.
const CAUSE_WIDTH: usize = 200;

/// What a step is about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StepKind {
    /// The run itself: its start, its end and its summaries.
    Run,
    Model,
    Tool,
    /// Work given to another agent, a persona or a skill.
    Delegation,
    /// A wait for such work.
    Awaiting,
    Wait,
    Trouble,
}

impl StepKind {
    pub fn of(entry: &Entry) -> Self {
        match entry {
            Entry::Answered { answer, .. } if answer.outcome.is_error => Self::Trouble,
            Entry::Waiting { on } if on.is_problem() => Self::Trouble,
            Entry::Waiting {
                on: Wait::Results(_),
            } => Self::Awaiting,
            Entry::Finished {
                ending: Ending::Failed { .. },
                ..
            }
            | Entry::Faulted { .. }
            | Entry::Recovered => Self::Trouble,
            Entry::Calling(_)
            | Entry::Replied { .. }
            | Entry::Nudged { .. }
            | Entry::Hurried { .. } => Self::Model,
            Entry::Answered { .. }
            | Entry::Begun { .. }
            | Entry::Looked { .. }
            | Entry::Marked(_)
            | Entry::Changed(_)
            | Entry::Linked { .. }
            | Entry::Permitted { .. }
            | Entry::Measured { .. }
            | Entry::Unpacked(_)
            | Entry::Saved { .. } => Self::Tool,
            Entry::Sent { .. } | Entry::Delegated { .. } | Entry::Consulted { .. } => {
                Self::Delegation
            }
            Entry::Asked { .. }
            | Entry::Approved { .. }
            | Entry::Postponed { .. }
            | Entry::Waiting { .. } => Self::Wait,
            Entry::Started(_)
            | Entry::Heard { .. }
            | Entry::Explained { .. }
            | Entry::Closed { .. }
            | Entry::Overflowed
            | Entry::Summarised { .. }
            | Entry::Finished { .. } => Self::Run,
        }
    }
}

/// Puts a step in one line, unless it is only bookkeeping. `calls` are those of the run's last
/// reply.
pub fn describe(entry: &Entry, calls: &[Call]) -> Option<String> {
    let call = |index: &usize| calls.get(*index).map_or_else(String::new, headline);
    Some(match entry {
        Entry::Started(start) => taking(start.letter()?, start.outside.as_ref()),
        Entry::Changed(recorded) => return recorded.gaps.first().cloned(),
        Entry::Hurried { .. } => "is told to wrap up, since its steps are running out".into(),
        Entry::Calling(_) | Entry::Looked { .. } | Entry::Begun { .. } | Entry::Linked { .. } => {
            return None;
        }
        Entry::Marked(mark) => format!("is marked by outside text: {}", mark.source),
        Entry::Permitted {
            call: index,
            permission,
        } => format!("{} is allowed by the permission {permission}", call(index)),
        Entry::Replied {
            reply,
            bill,
            fallback,
        } => {
            let fallback = if *fallback { " (fallback)" } else { "" };
            format!(
                "{}{fallback}: {}{}",
                reply.model,
                usage(bill),
                remark(reply)
            )
        }
        Entry::Faulted { model, cause, .. } => {
            format!("{model} failed: {}", gist(cause, CAUSE_WIDTH))
        }
        Entry::Nudged { .. } => "asks the model again".into(),
        Entry::Unpacked(unpacked) => format!("has read {}", gist(&unpacked.record, WIDTH)),
        Entry::Heard { content, .. } => {
            let text = &content.text;
            let words = text
                .split_once("\n\n")
                .map_or(text.as_str(), |(_, words)| words);
            format!("hears the owner: {}", gist(words, WIDTH))
        }
        Entry::Explained { .. } => "has answered the owner about what it asks".into(),
        Entry::Closed {
            opening: Some(_), ..
        } => "has summed up the conversation in today's note".into(),
        Entry::Closed { opening: None, .. } => {
            "could not sum up the conversation, which is kept".into()
        }
        Entry::Measured {
            objection: Some(why),
            ..
        } => format!("has measured, and needs no model: {why}"),
        Entry::Measured {
            objection: None, ..
        } => "has measured".into(),
        Entry::Consulted { speaker, .. } => format!("has heard {speaker}"),
        Entry::Saved { file } => format!("has saved {}", file.target),
        Entry::Overflowed => "has outgrown the model's context".into(),
        Entry::Summarised {
            opening: Some(_), ..
        } => "goes on from a summary".into(),
        Entry::Summarised { opening: None, .. } => "could not get a summary".into(),
        Entry::Sent { call: index, .. } | Entry::Delegated { call: index, .. } => {
            let text = |key| calls.get(*index)?.arguments[key].as_str();
            match ["task", "input", "topic"].into_iter().find_map(text) {
                Some(task) => format!("{}: {}", call(index), gist(task, WIDTH)),
                None => call(index),
            }
        }
        Entry::Answered {
            call: index,
            answer,
        } => {
            let mark = if answer.outcome.is_error {
                "✗"
            } else {
                "→"
            };
            format!(
                "{} {mark} {}",
                call(index),
                gist(&answer.outcome.text, WIDTH)
            )
        }
        Entry::Asked { call: index, .. } => format!("{} goes to the owner", call(index)),
        Entry::Approved { call: index, .. } => format!("{} is approved", call(index)),
        Entry::Postponed { call: index } => format!(
            "{} gets more time, since work further down is held",
            call(index)
        ),
        Entry::Waiting { on } if on.is_problem() => format!("is held: {on}"),
        Entry::Waiting { on } => on.to_string(),
        Entry::Recovered => "takes the run up again after a crash".into(),
        Entry::Finished { ending, letter, .. } => match ending {
            Ending::Done(text) => match letter {
                Some(letter) => format!("answers {}: {}", letter.to, gist(text, WIDTH)),
                None => format!("is done: {}", gist(text, WIDTH)),
            },
            Ending::Silent(why) => format!("stays silent: {}", gist(why, CAUSE_WIDTH)),
            Ending::Failed { cause, .. } if ending.is_cancelled() => format!("stops: {cause}"),
            Ending::Failed { cause, .. } => format!("fails: {cause}"),
        },
    })
}

/// The whole of what a step's line quotes in part, if there is more to it.
pub fn in_full(entry: &Entry, calls: &[Call]) -> Option<String> {
    let call = |index: &usize| calls.get(*index).map_or_else(String::new, arguments);
    let text = match entry {
        Entry::Started(start) => start.letter()?.body.clone(),
        Entry::Replied { reply, .. } if !reply.calls.is_empty() => reply.text.clone(),
        Entry::Faulted { cause, .. } => cause.clone(),
        Entry::Heard { content, .. } => content.text.clone(),
        Entry::Sent { call: index, .. } | Entry::Delegated { call: index, .. } => call(index),
        Entry::Answered {
            call: index,
            answer,
        } => format!("{}\n→ {}", call(index), answer.outcome.text),
        Entry::Finished {
            ending: Ending::Done(text) | Ending::Silent(text),
            ..
        } => text.clone(),
        _ => return None,
    };
    Some(text).filter(|text| text.chars().count() > WIDTH)
}

/// Like [`in_full`], for the step on this line of a run's journal.
pub fn read_in_full(home: &Home, run: Id, number: usize) -> Result<Option<String>> {
    let Some(History { lines, .. }) = History::read(home, run)? else {
        return Ok(None);
    };
    let Some((line, earlier)) = lines.get(..number).and_then(<[_]>::split_last) else {
        return Ok(None);
    };
    let calls = earlier.iter().rev().find_map(|line| match &line.entry {
        Entry::Replied { reply, .. } => Some(reply.calls.as_slice()),
        _ => None,
    });
    Ok(in_full(&line.entry, calls.unwrap_or_default()))
}

/// A line for each of a call's arguments. A text is shown as it is, and not as JSON.
fn arguments(call: &Call) -> String {
    let fields = call.arguments.as_object().into_iter().flatten();
    let lines = fields.map(|(key, value)| match value {
        Value::String(text) => format!("{key}: {text}\n"),
        other => format!("{key}: {other}\n"),
    });
    lines.collect()
}

/// A step's line without its quotation of a text, for a reader who has just seen all of that.
pub fn without_quotation<'a>(line: &'a str, text: &str) -> &'a str {
    let quotation = format!(": {}", gist(text, WIDTH));
    line.strip_suffix(&quotation).unwrap_or(line)
}

/// A tool's name and what it was aimed at.
pub fn headline(call: &Call) -> String {
    let text = |key: &str| call.arguments.get(key).and_then(Value::as_str);
    let aim = if call.tool == "service" {
        let parts: Vec<_> = ["name", "method", "path"]
            .into_iter()
            .filter_map(text)
            .collect();
        parts.join(" ")
    } else {
        let keys = ["to", "name", "path", "command", "url", "what", "query"];
        keys.into_iter().find_map(text).unwrap_or_default().into()
    };
    gist(&format!("{} {aim}", call.tool), 60)
}

fn taking(letter: &Letter, mark: Option<&Mark>) -> String {
    let marked = mark.map_or_else(String::new, |mark| format!(", marked by {}", mark.source));
    let body = gist(&letter.body, WIDTH);
    format!("takes {}{marked}: {body}", letter.title())
}

fn usage(bill: &Bill) -> String {
    let tokens = bill.tokens;
    let cached = match tokens.cache_read {
        0 => String::new(),
        cached => format!(" ({cached} cached)"),
    };
    format!(
        "{} in{cached}, {} out, {}",
        tokens.prompt(),
        tokens.output,
        bill.cost_usd
    )
}

/// What the model said beside its calls, or why it stopped early.
fn remark(reply: &Reply) -> String {
    match &reply.finish {
        Finish::Whole if reply.calls.is_empty() || reply.text.trim().is_empty() => String::new(),
        Finish::Whole => format!(": {}", gist(&reply.text, WIDTH)),
        Finish::Paused => ", paused".into(),
        Finish::MaxTokens | Finish::WindowFull => ", cut off".into(),
        Finish::Unknown(reason) => format!(", ended in `{}`", gist(reason, WIDTH)),
        Finish::Refused(_) => ", refused".into(),
        Finish::Garbled => ", with a tool call that can't be read".into(),
    }
}

/// Whether a step is told in the runtime's own words on a hold or a fault. Most others quote someone.
pub fn may_have_remedy(entry: &Entry) -> bool {
    match entry {
        Entry::Waiting { on } => on.is_problem(),
        Entry::Finished { ending, .. } => matches!(ending, Ending::Failed { .. }),
        Entry::Faulted { .. } => true,
        _ => false,
    }
}
