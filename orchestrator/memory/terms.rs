//! From text to the words that are indexed and searched for.

use std::collections::BTreeSet;

use unicode_normalization::UnicodeNormalization;

const COMMON: &str = "a about after all also am an and any are as at be been before being but by \
                      can could did do does doing for from had has have he her him his how i if \
                      in into is it its me my of on or our s she should so t than that the their \
                      them then there these they this those to up us was we were what when where \
                      which who whom whose why will with would you your";

/// Chinese and Japanese have no spaces, so each character and each pair of them counts as a word.
pub fn indexed(text: &str) -> String {
    split(text, true).join(" ")
}

/// The words that tell one text from another, or all of them if none does.
pub fn telling(text: &str) -> BTreeSet<String> {
    static SET: std::sync::LazyLock<BTreeSet<&str>> =
        std::sync::LazyLock::new(|| COMMON.split_whitespace().collect());
    let (common, telling): (BTreeSet<_>, BTreeSet<_>) = split(text, false)
        .into_iter()
        .partition(|word| SET.contains(word.as_str()));
    if telling.is_empty() { common } else { telling }
}

fn split(text: &str, with_singles: bool) -> Vec<String> {
    let letters: Vec<_> = text.nfkc().flat_map(char::to_lowercase).collect();
    let mut words = Vec::new();
    for run in letters
        .split(|c| !is_letter(*c))
        .flat_map(|word| word.chunk_by(|a, b| is_unspaced(*a) == is_unspaced(*b)))
    {
        if is_unspaced(run[0]) && run.len() > 1 {
            words.extend(
                run.windows(2)
                    .chain(run.chunks(1).filter(|_| with_singles))
                    .map(String::from_iter),
            );
        } else {
            words.push(run.iter().collect());
        }
    }
    words
}

/// An accent that has no form with its letter stays in the word, for SQLite to fold.
fn is_letter(c: char) -> bool {
    c.is_alphanumeric() || ('\u{300}'..='\u{36f}').contains(&c)
}

/// Kana, Han and Hangul, whose words run on into their particles.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3005}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}
