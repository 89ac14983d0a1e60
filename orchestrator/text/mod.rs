//! Text made fit to show. `file` reads it as people save it, and `saved` changes it in that form.

mod comments;
pub mod env_file;
mod file;
mod frames;
pub mod html;
mod nearest;
pub mod passages;
mod saved;
mod wildcard;

use std::fmt::Display;
use std::time::Duration;

pub use comments::{comments, without_comments};
pub use file::{
    LARGEST, NotText, content, decode, latest, read, read_bytes, read_latest, read_lossy,
    read_open, with_line_feeds,
};
pub use frames::{enclosed, is_marked_outside, outside, unmarked, without_frame};
pub use nearest::nearest_line;
pub use saved::{addition, revised, spliced};
pub use wildcard::Subject;

const LONGEST_WORD: usize = 4 << 10;
/// After this long, the comparison of two huge texts settles for a rougher pairing of their lines.
const LONGEST_COMPARISON: Duration = Duration::from_secs(1);

/// At most `bytes` from the start, in whole characters.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// At most `bytes` from the end, in whole characters.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// Each run of letters and digits.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
}

/// Text that was cut off, without its last word, which may be part of a secret and so beyond
/// masking.
pub fn without_last_word(text: &str) -> &str {
    let word = tail(text, LONGEST_WORD).rsplit(char::is_whitespace).next();
    &text[..text.len() - word.map_or(0, str::len)]
}

/// Like [`without_last_word`], for text whose start was cut off.
pub fn without_first_word(text: &str) -> &str {
    let word = head(text, LONGEST_WORD).split(char::is_whitespace).next();
    &text[word.map_or(0, str::len)..]
}

/// The start of a text, on one line of at most `width` characters.
pub fn gist(text: &str, width: usize) -> String {
    // Every word has a character, so this many are enough to fill the line.
    let words: Vec<_> = text
        .split_whitespace()
        .take(width.saturating_add(1))
        .collect();
    clipped(&words.join(" "), width)
}

/// A line in at most `width` characters, the last of which is `…` if it had to be cut.
pub fn clipped(line: &str, width: usize) -> String {
    let kept = width.saturating_sub(1);
    if line.chars().count() <= kept + 1 {
        return line.to_owned();
    }
    line.chars().take(kept).chain(['…']).collect()
}

/// How the owner is shown the transcript of their own recording.
pub fn heard(words: &str) -> String {
    format!("🎤 “{}”", gist(words, 2_000))
}

/// Text that can't drive a terminal, or be shown in another order than it has.
pub fn inert(text: &str) -> String {
    text.replace(is_terminal_control, "\u{fffd}")
}

/// Whether a character can drive a terminal, or change the order in which text is shown.
pub fn is_terminal_control(c: char) -> bool {
    (c.is_control() && !matches!(c, '\n' | '\t'))
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A change to a file, as `diff -u` shows it.
pub fn diff(path: &str, old: &str, new: &str) -> String {
    similar::TextDiff::configure()
        .timeout(LONGEST_COMPARISON)
        .diff_lines(old, new)
        .unified_diff()
        .context_radius(2)
        .header(path, path)
        .to_string()
}

/// A number with its noun, like "1 letter" or "2 letters".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few of a list on one line, like "a, b and 3 more".
pub fn listed(items: &[impl Display], most: usize) -> String {
    let shown: Vec<_> = items.iter().take(most).map(ToString::to_string).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

/// A text without its middle, if it has more than so many bytes at each end.
pub fn both_ends(text: &str, bytes: usize) -> String {
    if text.len() <= 2 * bytes {
        return text.into();
    }
    format!("{} [… cut …] {}", head(text, bytes), tail(text, bytes))
}
