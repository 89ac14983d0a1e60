//! Cutting a text into messages.

/// The pieces in order, each escaped and then at most `longest` UTF-16 units. Only pieces that are
/// blank are left out.
pub fn pieces(
    mut text: &str,
    longest: usize,
    escape: fn(&str) -> String,
) -> impl Iterator<Item = String> {
    let all = std::iter::from_fn(move || {
        let piece;
        (piece, text) = text.split_at(cut(text, longest, escape));
        (!piece.is_empty()).then_some(piece)
    });
    all.filter(|piece| !piece.trim().is_empty()).map(escape)
}

/// After a paragraph, a line or a word, if one ends in the second half of what fits.
fn cut(text: &str, longest: usize, escape: fn(&str) -> String) -> usize {
    let ends: Vec<_> = text
        .char_indices()
        .take(longest)
        .map(|(start, c)| start + c.len_utf8())
        .collect();
    let fitting =
        ends.partition_point(|end| escape(&text[..*end]).encode_utf16().count() <= longest);
    let most = ends[..fitting].last().copied().unwrap_or_default();
    let after =
        |gap: &str| Some(text[..most].rfind(gap)? + gap.len()).filter(|end| *end > most / 2);
    if most == text.len() {
        most
    } else {
        ["\n\n", "\n", " ", "。"]
            .into_iter()
            .find_map(after)
            .unwrap_or(most)
    }
}
