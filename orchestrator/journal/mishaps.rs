//! What went wrong in a run, or not as the owner wanted: the evidence from which the team learns.

use std::fmt;

use super::{Ending, Entry, History, MadeCall, Way};
use crate::clock::Time;
use crate::home::Home;
use crate::mailbox::Thread;
use crate::text;

/// Of a longer text, so many bytes are kept from each end.
const KEPT_AT_EACH_END: usize = 1_500;

/// What stands before the owner's note in the outcome of a call that they denied. Journals hold
/// these words, so they are a stored format.
pub const THEY_SAID: &str = "They said: ";

pub struct Mishap {
    pub at: Time,
    pub kind: MishapKind,
    pub details: String,
    /// The part of that which is the owner's own, with no outside text in it.
    owners_words: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MishapKind {
    /// A tool answered with an error, such as that a file is missing.
    Error,
    /// A command or a request failed.
    FailedCommand,
    Refusal,
    Denial,
    Correction,
    Cancellation,
    Failure,
}

impl History {
    /// In order. A call that went wrong in the same way several times is given once.
    pub fn mishaps(&self, home: &Home) -> Vec<Mishap> {
        let mut mishaps: Vec<Mishap> = Vec::new();
        for mishap in self.calls().iter().filter_map(of_call) {
            if mishaps.iter().all(|other| other.details != mishap.details) {
                mishaps.push(mishap);
            }
        }
        let thread = self.state.start.thread;
        let is_first_run = self.state.id == thread;
        let has_marked_steers = !self.state.heard.is_empty()
            && Thread::read(home, thread).map_or(true, |log| log.marks().next().is_some());
        for line in &self.lines {
            let (kind, details) = match &line.entry {
                // Every run of a thread hears the owner, and the first one stands for them all.
                Entry::Heard { content, .. } if is_first_run => {
                    let words = content
                        .text
                        .split_once("\n\n")
                        .map(|(_heading, words)| words);
                    (MishapKind::Correction, words.unwrap_or(&content.text))
                }
                Entry::Finished { ending, .. } if ending.is_cancelled() => {
                    (MishapKind::Cancellation, "")
                }
                Entry::Finished {
                    ending: Ending::Failed { cause, .. },
                    ..
                } => (MishapKind::Failure, cause.as_str()),
                _ => continue,
            };
            let details = text::both_ends(details, KEPT_AT_EACH_END);
            let is_owners_own = kind == MishapKind::Correction && !has_marked_steers;
            mishaps.push(Mishap {
                at: line.at,
                kind,
                owners_words: is_owners_own.then(|| details.clone()),
                details,
            });
        }
        mishaps.sort_by_key(|mishap| mishap.at);
        mishaps
    }
}

fn of_call(made: &MadeCall<'_>) -> Option<Mishap> {
    let outcome = &made.answer.outcome;
    // A call that was not run is no mishap of its own: the failure or the steer before it is.
    if !outcome.is_error || outcome.text.starts_with("Not run") {
        return None;
    }
    let kind = match made.way {
        Way::Unapproved => MishapKind::Denial,
        Way::Errand(_) => MishapKind::FailedCommand,
        Way::Within if made.answer.is_refusal => MishapKind::Refusal,
        Way::Within => MishapKind::Error,
    };
    let call = text::both_ends(&made.in_full(), KEPT_AT_EACH_END);
    let outcome = text::both_ends(&outcome.text, KEPT_AT_EACH_END);
    let owners_words = match outcome.split_once(THEY_SAID) {
        Some((_, note)) if kind == MishapKind::Denial => Some(note.to_owned()),
        _ => None,
    };
    Some(Mishap {
        at: made.at,
        kind,
        details: format!("{call}\n{}", outcome.trim_end()),
        owners_words,
    })
}

impl Mishap {
    /// As much of it as is sure to be free of outside text, whatever its run has read.
    pub fn without_outside_text(&self) -> String {
        match &self.owners_words {
            Some(words) => format!("{}, and said: {words}", self.kind),
            None => format!("{}.", self.kind),
        }
    }
}

impl MishapKind {
    pub fn is_owners_word(self) -> bool {
        matches!(self, Self::Denial | Self::Correction | Self::Cancellation)
    }
}

impl fmt::Display for MishapKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Error => "A call went wrong",
            Self::FailedCommand => "A command failed",
            Self::Refusal => "The runtime refused a call",
            Self::Denial => "The owner did not approve a call",
            Self::Correction => "The owner corrected the work",
            Self::Cancellation => "The owner cancelled the work",
            Self::Failure => "The run failed",
        })
    }
}

impl fmt::Display for Mishap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.details.as_str() {
            "" => write!(f, "{}.", self.kind),
            details => write!(f, "{}: {}", self.kind, details.replace('\n', "\n    ")),
        }
    }
}
