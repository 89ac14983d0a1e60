//! Cutting a text into messages.

/// The places to cut at, best first: after a paragraph, a line, a word or a Chinese sentence.
const BREAKS: [&str; 4] = ["\n\n", "\n", " ", "。"];

/// Cuts a text into escaped pieces of at most `longest` UTF-16 units. Only pieces that are blank
/// are left out.
pub fn pieces(
    mut text: &str,
    longest: usize,
    escape: fn(&str) -> String,
) -> impl Iterator<Item = String> {
    let all = std::iter::from_fn(move || {
        let (piece, rest) = text.split_at(end_of_piece(text, longest, escape));
        text = rest;
        (!piece.is_empty()).then_some(piece)
    });
    all.filter(|piece| !piece.trim().is_empty()).map(escape)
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
