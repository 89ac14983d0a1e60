//! Reading the words that follow a command in a chat.

use crate::asks::Ask;
use crate::problem::Misuse;
use crate::report::find;

/// The first word without its punctuation, and the rest.
pub(super) fn first_word(words: &str) -> (&str, &str) {
    let (first, rest) = words.split_once(char::is_whitespace).unwrap_or((words, ""));
    (
        first.trim_matches(|c: char| !c.is_alphanumeric()),
        rest.trim_start(),
    )
}

/// Whether a word looks like the ending of an id as it is shown, which is in capitals.
pub(super) fn is_copied_id(word: &str) -> bool {
    find::could_be_ending(word)
        && word.chars().any(|c| c.is_ascii_uppercase())
        && !word.chars().any(|c| c.is_ascii_lowercase())
}

/// The error for words that could be meant for any of these asks.
pub(super) fn say_which(asks: &[Ask]) -> Misuse {
    let offers: Vec<_> = asks.iter().map(Ask::offer).collect();
    Misuse(format!("say which, by its id.\n\n{}", offers.join("\n\n")))
}
