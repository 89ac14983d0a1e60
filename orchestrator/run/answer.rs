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
/// How the verbs begin with which a model speaks of putting something on record.
const RECORDING: &str = "(add|creat|edit|fix|jot|keep|kept|log|mak|not(e|ing)|record|rememb|sav|\
                         stor|updat|writ|wrote)";
/// The rest of a sentence from where it only announces a call, as in "Let me save that". One in
/// another language is delivered, since a line too many does less harm than a lost answer.
static ANNOUNCEMENT: LazyLock<Regex> = LazyLock::new(|| {
    let intent = r"\b(let me|let's|i'll|i will|i'm going to|i need to|i should) (\w+ )?";
    let under_way = format!(r"(^|[.!] |now |i'm ){RECORDING}\w{{0,3}}ing ");
    pattern(&format!(r"({intent}{RECORDING}|{under_way}).*?([.!] |$)"))
});
static COURTESY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\b(all ?right|done|good|got it|great|noted|ok|okay|one moment|sure|understood)\b")
});
/// As in "I have saved that".
static CONFIRMATION: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"^\W*(i have|i've|i) (\w+ )?{RECORDING}")));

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
        if !only_records(earlier) {
            break;
        }
        let words = earlier.text.trim();
        // Beside a change to a file a model mostly talks of its work, which may then have failed.
        let is_at_work = earlier
            .calls
            .iter()
            .any(|call| tools::works_on_a_file(&call.tool));
        let is_about_work = is_at_work
            && (outcomes.iter().any(|outcome| outcome.is_error) || leads_up_to_a_call(words));
        if !is_about_work && !is_remark(words) && is_afterword(&answer, words) {
            answer = format!("{words}\n\n{answer}").trim_end().to_owned();
        }
    }
    answer
}

/// Whether a long text beside the last calls that brought news may be the answer. Only the model
/// can tell.
pub(super) fn may_have_been_missed(state: &State, answer: &str) -> bool {
    for earlier in state.turns.iter().rev().map_while(Turn::reply) {
        let words = earlier.text.trim();
        if words.len() >= SHORTEST_ESSAY && is_afterword(answer, words) {
            return true;
        }
        if !only_records(earlier) {
            break;
        }
    }
    false
}

/// The replies before the one that is being judged, latest first.
pub(super) fn earlier_replies(state: &State) -> impl Iterator<Item = &Reply> {
    state.turns.iter().rev().filter_map(Turn::reply)
}

fn only_records(reply: &Reply) -> bool {
    let mut calls = reply.calls.iter();
    !reply.calls.is_empty() && calls.all(|call| tools::only_records(&call.tool))
}

/// Whether `later` is too short to have said these words again, or only confirms the calls.
fn is_afterword(later: &str, words: &str) -> bool {
    let is_short = later.len() < LONGEST_AFTERWORD || later.len() * 2 < words.len();
    let confirms =
        later.len() < SHORTEST_ESSAY && CONFIRMATION.is_match(&with_plain_apostrophes(later));
    (is_short || confirms) && !later.contains(words)
}

fn leads_up_to_a_call(text: &str) -> bool {
    let announces =
        text.ends_with([':', '：']) || ANNOUNCEMENT.is_match(&with_plain_apostrophes(text));
    announces && text.len() < SHORTEST_ESSAY
}

/// Whether a text says nothing, apart from what the model is about to do.
fn is_remark(text: &str) -> bool {
    let plain = with_plain_apostrophes(text);
    let unannounced = ANNOUNCEMENT.replace_all(&plain, " ");
    let told = COURTESY.replace_all(&unannounced, " ");
    text.len() < SHORTEST_ESSAY && !told.contains(char::is_alphanumeric)
}

fn with_plain_apostrophes(text: &str) -> String {
    text.replace('’', "'")
}

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?im){text}")).expect("the pattern is valid")
}
