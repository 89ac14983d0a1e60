//! The words of a run's answer, which may not all be in its last reply.
//!
//! Models often answer, and in the same reply make a note or save a file. What they say after that
//! is only "Noted". They also say what they are about to do, which is no answer.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::journal::State;
use crate::model::{Finish, Reply, Turn};
use crate::tools;

/// A last reply of fewer bytes than this has no room to say earlier words again.
const LONGEST_AFTERWORD: usize = 160;
/// Text of this many bytes is more than a remark on the way.
const SHORTEST_ESSAY: usize = 400;
/// Fewer words than this, such as "Got it", tell nothing.
const FEWEST_WORDS: usize = 3;
/// The part of a sentence that only announces a call, such as "Let me save that" or "Saving it now".
/// One in another language is delivered, since a line too many does less harm than a lost answer.
static ANNOUNCEMENT: LazyLock<Regex> = LazyLock::new(|| {
    let intent = r"\b(let me|let's|i'll|i will|i'm going to|i need to|i should|one moment)\b";
    let action = r"\b(adding|creating|editing|fixing|noting|recording|saving|updating|writing) ";
    let pattern = format!(r"(?im)({intent}|(^|[.!] |now |i'm ){action}).*?([.!] |$)");
    Regex::new(&pattern).expect("the pattern is valid")
});

/// The last reply's text, after that of the paused replies which it continues.
pub(super) fn last_words(state: &State, reply: &Reply) -> String {
    let is_continued =
        |earlier: &&Reply| earlier.finish == Finish::Paused && earlier.calls.is_empty();
    let mut text = reply.text.clone();
    for earlier in earlier_replies(state).take_while(is_continued) {
        text.insert_str(0, &earlier.text);
    }
    text.trim().to_owned()
}

/// The last words, after any answer that stood beside the last calls. Those must have brought no
/// news, or the model may have changed its mind since.
pub(super) fn whole(state: &State, reply: &Reply) -> String {
    let mut answer = last_words(state, reply);
    for turn in state.turns.iter().rev() {
        let Turn::Model(earlier, outcomes) = turn else {
            break;
        };
        let only_recorded = earlier
            .calls
            .iter()
            .all(|call| tools::only_records(&call.tool));
        if earlier.calls.is_empty() || !only_recorded || outcomes.iter().any(|it| it.is_error) {
            break;
        }
        let words = earlier.text.trim();
        if !is_remark(words) && is_afterword(&answer, words) {
            answer = format!("{words}\n\n{answer}").trim_end().to_owned();
        }
    }
    answer
}

/// Whether a long text beside the last calls may be the answer, though those calls brought news.
/// Only the model can tell.
pub(super) fn may_have_been_missed(state: &State, answer: &str) -> bool {
    let Some(Turn::Model(earlier, _)) = state.turns.last() else {
        return false;
    };
    let words = earlier.text.trim();
    words.len() >= SHORTEST_ESSAY && is_afterword(answer, words)
}

/// The replies before the one that is being judged, latest first.
pub(super) fn earlier_replies(state: &State) -> impl Iterator<Item = &Reply> {
    state.turns.iter().rev().filter_map(Turn::reply)
}

/// Whether `later` is too short to have said these words again.
fn is_afterword(later: &str, words: &str) -> bool {
    let is_short = later.len() < LONGEST_AFTERWORD || later.len() * 2 < words.len();
    is_short && !later.contains(words)
}

/// Whether a text says next to nothing, apart from what the model is about to do.
fn is_remark(text: &str) -> bool {
    if text.len() >= SHORTEST_ESSAY {
        return false;
    }
    let plain = text.replace('’', "'");
    let told = ANNOUNCEMENT.replace_all(&plain, " ");
    // A figure may be the whole answer, and some scripts put no spaces between words.
    let is_telling = |c: char| c.is_numeric() || (c.is_alphabetic() && !c.is_ascii());
    !told.contains(is_telling) && told.split_whitespace().count() < FEWEST_WORDS
}
