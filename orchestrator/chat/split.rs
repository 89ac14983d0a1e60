//! Cutting a text into messages.

use std::ops::Range;

/// The places to cut at, best first: after a paragraph, a line, a word or a Chinese sentence.
const BREAKS: [&str; 4] = ["\n\n", "\n", " ", "。"];

/// Cuts a text into pieces of at most `longest` UTF-16 units once they are escaped. Only pieces
/// that are blank are left out.
pub fn pieces(text: &str, longest: usize, escape: fn(&str) -> String) -> Vec<Range<usize>> {
    let mut pieces = Vec::new();
    let mut start = 0;
    while let length @ 1.. = end_of_piece(&text[start..], longest, escape) {
        pieces.push(start..start + length);
        start += length;
    }
    pieces.retain(|piece| !text[piece.clone()].trim().is_empty());
    pieces
}

/// Returns where the first piece ends: at a break, if the second half of what fits has one.
fn end_of_piece(text: &str, longest: usize, escape: fn(&str) -> String) -> usize {
    let char_ends: Vec<_> = text
        .char_indices()
        .take(longest)
        .map(|(start, c)| start + c.len_utf8())
        .collect();
    let fitting_chars =
        char_ends.partition_point(|end| escape(&text[..*end]).encode_utf16().count() <= longest);
    let limit = char_ends[..fitting_chars]
        .last()
        .copied()
        .unwrap_or_default();
    if limit == text.len() {
        return limit;
    }
    BREAKS
        .into_iter()
        .filter_map(|gap| Some(text[..limit].rfind(gap)? + gap.len()))
        .find(|end| *end > limit / 2)
        .unwrap_or(limit)
}
