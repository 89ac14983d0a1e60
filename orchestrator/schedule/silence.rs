//! The silent words, `HEARTBEAT_OK` and `NO_REPLY`, with which a model says that nothing needs the
//! owner.

use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;

/// What is put round a word to emphasise or to quote it.
const DECORATION: [char; 16] = [
    '*', '_', '~', '`', '"', '\'', '“', '”', '[', ']', '(', ')', '<', '>', '【', '】',
];
const SENTENCE_ENDS: [char; 6] = ['.', '!', '?', '。', '！', '？'];

/// What a reply that would go to the owner means.
#[derive(Debug, PartialEq, Eq)]
pub enum Meaning {
    /// It is empty, or has no words but a silent one.
    Silent,
    Spoken(String),
    /// These words stand beside a silent one. They may be an all-clear or an alarm, and only the
    /// model can say which.
    Unclear(String),
}

pub fn meaning(reply: &str) -> Meaning {
    let reply = reply.trim();
    if reply.is_empty() {
        return Meaning::Silent;
    }
    if !has_silent_word(reply) {
        return Meaning::Spoken(reply.to_owned());
    }
    let words = without_silent_words(reply);
    if has_words(&words) {
        Meaning::Unclear(words)
    } else {
        Meaning::Silent
    }
}

/// What the owner should hear of a text when there is nobody to ask: all its words but the silent
/// ones.
pub fn spoken(text: &str) -> Option<String> {
    match meaning(text) {
        Meaning::Silent => None,
        Meaning::Spoken(words) | Meaning::Unclear(words) => Some(words),
    }
}

pub fn has_silent_word(text: &str) -> bool {
    silent_words(text).next().is_some()
}

/// An answer without a silent word that is a first or last sentence of its own. Within a sentence
/// the word stays, since an answer may be about it.
pub fn without_sign_off(answer: &str) -> &str {
    let mut answer = answer.trim();
    if let Some(word) = silent_words(answer).last() {
        let word = with_decoration(answer, word);
        let before = &answer[..word.start];
        if ends_a_sentence(before) && !has_words(&answer[word.end..]) && !is_in_fence(before) {
            answer = before.trim_end();
        }
    }
    if let Some(word) = silent_words(answer).next() {
        let word = with_decoration(answer, word);
        let after = answer[word.end..].trim_start_matches(' ');
        if word.start == 0 && (after.starts_with('\n') || after.starts_with(SENTENCE_ENDS)) {
            answer = without_leading_punctuation(after);
        }
    }
    answer
}

/// The places of the silent words in a text. One that is part of a longer name, or of an address
/// like `NO_REPLY@example.com`, doesn't count. Nor does one in small letters whose sentence goes
/// on, as in `heartbeat_ok: false`.
fn silent_words(text: &str) -> impl Iterator<Item = Range<usize>> {
    // A model that writes Markdown may escape the underscore.
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)HEARTBEAT\\?_OK|NO\\?_REPLY").expect("the pattern is valid")
    });
    let continues_a_name = |c: char| c.is_ascii_alphanumeric() || c == '@';
    let places = WORD.find_iter(text).map(|found| found.range());
    places.filter(move |word| {
        let before = text[..word.start].trim_end_matches('_');
        let after = text[word.end..].trim_start_matches('_');
        let is_part_of_name =
            before.ends_with(continues_a_name) || after.starts_with(continues_a_name);
        let has_small_letters = text[word.clone()].contains(char::is_lowercase);
        let is_other_name = is_part_of_name || (has_small_letters && goes_on(after));
        !is_other_name
    })
}

/// Whether the sentence has more words, given all the text that follows a place in it.
fn goes_on(after: &str) -> bool {
    let line = after.lines().next().unwrap_or_default();
    has_words(line.split(". ").next().unwrap_or_default())
}

/// Widens a word's place by the emphasis, quotes and brackets that touch it.
fn with_decoration(text: &str, word: Range<usize>) -> Range<usize> {
    let before = text[..word.start].trim_end_matches(DECORATION);
    let after = text[word.end..].trim_start_matches(DECORATION);
    before.len()..text.len() - after.len()
}

fn without_silent_words(reply: &str) -> String {
    let mut text = String::new();
    for piece in pieces_between_silent_words(reply) {
        if text.is_empty() {
            text.push_str(piece);
            continue;
        }
        // Within a sentence, a mark shows that something was left out.
        let joint = if ends_a_sentence(&text) {
            "\n"
        } else {
            " … "
        };
        text = format!("{}{joint}{piece}", text.trim_end());
    }
    text.trim_end_matches(|c: char| c.is_whitespace() || ",，:：".contains(c))
        .to_owned()
}

/// The pieces of a text that say something, before, between and after its silent words.
fn pieces_between_silent_words(text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    let mut start = 0;
    for word in silent_words(text) {
        let word = with_decoration(text, word);
        pieces.push(&text[start..word.start.max(start)]);
        start = word.end;
    }
    pieces.push(&text[start..]);
    for piece in &mut pieces[1..] {
        *piece = without_leading_punctuation(piece);
    }
    pieces.retain(|piece| has_words(piece));
    pieces
}

fn without_leading_punctuation(text: &str) -> &str {
    text.trim_start_matches(SENTENCE_ENDS)
        .trim_start_matches([',', '，', ':', '：', ';'])
        .trim_start()
}

/// Whether a text has a letter or a digit, other than in an HTML tag or in the opening of a fence.
fn has_words(text: &str) -> bool {
    // A word's decoration includes angle brackets, so the tag that touches it has lost one.
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(<|^)/[a-z]+>|<(b|br|code|div|em|i|p|pre|span|strong)(/?>|$)|```[a-z]+\n")
            .expect("the pattern is valid")
    });
    MARKUP
        .split(text)
        .any(|piece| piece.contains(char::is_alphanumeric))
}

fn ends_a_sentence(text: &str) -> bool {
    let text = text.trim_end_matches(' ');
    text.ends_with('\n') || text.ends_with(SENTENCE_ENDS)
}

fn is_in_fence(before: &str) -> bool {
    before.matches("```").count() % 2 == 1
}
