//! From text to the words that are indexed and searched for.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use unicode_normalization::UnicodeNormalization;

const COMMON: &str = "a about after all also am an and any are as at be been before being but by \
                      can could did do does doing for from had has have he her him his how i if \
                      in into is it its me my of on or our s she should so t than that the their \
                      them then there these they this those to up us was we were what when where \
                      which who whom whose why will with would you your";

static COMMON_SET: LazyLock<BTreeSet<&str>> = LazyLock::new(|| COMMON.split_whitespace().collect());

/// Chinese and Japanese have no spaces, so their words are guessed by cutting them up.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unspaced {
    Pairs,
    /// The index also has each character alone, so that a query of one character finds it.
    PairsAndSingles,
}

/// Returns a text's words as the index takes them, with spaces between.
pub fn for_index(text: &str) -> String {
    split(text, Unspaced::PairsAndSingles).join(" ")
}

/// Returns the words that tell one text from another, or all of them if none does.
pub fn distinctive(text: &str) -> BTreeSet<String> {
    let (common, distinctive): (BTreeSet<_>, BTreeSet<_>) = split(text, Unspaced::Pairs)
        .into_iter()
        .partition(|word| COMMON_SET.contains(word.as_str()));
    if distinctive.is_empty() {
        common
    } else {
        distinctive
    }
}

fn split(text: &str, unspaced: Unspaced) -> Vec<String> {
    let chars: Vec<_> = text.nfkc().flat_map(char::to_lowercase).collect();
    let same_script_chunks = chars
        .split(|c| !is_letter(*c))
        .flat_map(|word| word.chunk_by(|a, b| is_unspaced(*a) == is_unspaced(*b)));
    let mut words = Vec::new();
    for chunk in same_script_chunks {
        if chunk.len() > 1 && is_unspaced(chunk[0]) {
            words.extend(chunk.windows(2).map(String::from_iter));
            if unspaced == Unspaced::PairsAndSingles {
                words.extend(chunk.iter().map(char::to_string));
            }
        } else {
            words.push(chunk.iter().collect());
        }
    }
    words
}

/// An accent that has no form with its letter stays in the word, for SQLite to fold.
fn is_letter(c: char) -> bool {
    c.is_alphanumeric() || ('\u{300}'..='\u{36f}').contains(&c)
}

/// Recognises Kana, Han, and Hangul, whose words run on into their particles.
fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{3005}'
        | '\u{3040}'..='\u{30ff}'
        | '\u{3400}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7af}'
        | '\u{f900}'..='\u{faff}'
        | '\u{20000}'..='\u{323af}'
    )
}
