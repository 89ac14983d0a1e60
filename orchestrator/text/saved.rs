//! Changing a text file and leaving the rest as it was saved: its encoding, its byte-order mark and
//! the end of each line.
//!
//! A model sees a file as [`super::decode`] gives it, with `\n` for every line end. So each change
//! comes in that form, and is carried over to the bytes here.

use std::ops::Range;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use similar::{Algorithm, TextDiff};

use super::LONGEST_COMPARISON;
use super::file::{NotText, decode_exactly, with_line_feeds};

/// The bytes of a file once `new` has taken the place of a `passage` of its decoded text.
pub fn spliced(bytes: &[u8], passage: Range<usize>, new: &str) -> Result<Vec<u8>, NotText> {
    let exact = decode_exactly(bytes)?;
    let start = exact_place(&exact, passage.start);
    let end = exact_place(&exact, passage.end);
    let new = with_line_ends_of(&exact[start..end], new, usual_line_end(&exact));
    let (encoding, mark) = encoding_of(bytes);
    let text = [&exact[..start], &new, &exact[end..]].concat();
    Ok([mark, &encode(&text, encoding)].concat())
}

/// The bytes of a file once its whole text is `new`. The lines that stay keep their bytes.
pub fn revised(bytes: &[u8], new: &str) -> Result<Vec<u8>, NotText> {
    spliced(bytes, 0..usize::MAX, new)
}

/// What to add to a file that starts and ends with these bytes, so that it gains these whole lines.
pub fn addition(start: &[u8], end: &[u8], lines: &str) -> Vec<u8> {
    let (encoding, _) = encoding_of(start);
    let (end, _) = encoding.decode_with_bom_removal(end);
    let line_end = usual_line_end(&end);
    let is_mid_line = !end.is_empty() && !end.ends_with('\n') && !end.ends_with(line_end);
    let line_break = if is_mid_line { "\n" } else { "" };
    let text = format!("{line_break}{lines}").replace('\n', line_end);
    encode(&text, encoding)
}

/// A file's encoding, and the byte-order mark that says so, which may be empty.
fn encoding_of(bytes: &[u8]) -> (&'static Encoding, &[u8]) {
    let (encoding, length) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    (encoding, &bytes[..length])
}

/// `encoding_rs` reads UTF-16, but doesn't write it.
fn encode(text: &str, encoding: &'static Encoding) -> Vec<u8> {
    if encoding == UTF_16LE {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    } else if encoding == UTF_16BE {
        text.encode_utf16().flat_map(u16::to_be_bytes).collect()
    } else {
        text.into()
    }
}

/// Where a place in the decoded text lies in the exact one, in which each CR LF is a byte longer.
fn exact_place(exact: &str, mut place: usize) -> usize {
    for (pair, _) in exact.match_indices("\r\n") {
        if pair >= place {
            break;
        }
        place = place.saturating_add(1);
    }
    place.min(exact.len())
}

/// Gives each line of `new` the end of the line of `old` whose place it takes. A line that is only
/// added gets the `usual` one.
fn with_line_ends_of(old: &str, new: &str, usual: &'static str) -> String {
    let old_ends: Vec<_> = line_ends(old).collect();
    let new = with_line_feeds(new);
    if old_ends.iter().all(|end| *end == usual) {
        return new.replace('\n', usual);
    }
    let old = with_line_feeds(old);
    let old_lines: Vec<_> = old.split_inclusive('\n').collect();
    let new_lines: Vec<_> = new.split_inclusive('\n').collect();
    let comparison = TextDiff::configure()
        .algorithm(Algorithm::Patience)
        .timeout(LONGEST_COMPARISON)
        .diff_slices(&old_lines, &new_lines);
    let mut text = String::new();
    for step in comparison.ops() {
        let mut replaced = step.old_range();
        for line in &new_lines[step.new_range()] {
            let old_end = replaced.next().and_then(|number| old_ends.get(number));
            text += &line.replace('\n', old_end.unwrap_or(&usual));
        }
    }
    text
}

fn line_ends(exact: &str) -> impl Iterator<Item = &'static str> {
    exact
        .match_indices(['\r', '\n'])
        .filter_map(|(place, found)| match found {
            "\r" if exact[place..].starts_with("\r\n") => None,
            "\r" => Some("\r"),
            _ if exact[..place].ends_with('\r') => Some("\r\n"),
            _ => Some("\n"),
        })
}

/// The end that most lines have. A lone CR counts only in a text with no other kind, since in a log
/// it marks a line that was written over.
fn usual_line_end(exact: &str) -> &'static str {
    let line_feeds = exact.matches('\n').count();
    let pairs = exact.matches("\r\n").count();
    if line_feeds == 0 && exact.contains('\r') {
        "\r"
    } else if pairs > line_feeds - pairs {
        "\r\n"
    } else {
        "\n"
    }
}
