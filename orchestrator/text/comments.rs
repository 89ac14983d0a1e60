//! The comments of a Markdown file, which are the owner's notes and no model's business.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

const OPENS: &str = "<!--";
const CLOSES: &str = "-->";

/// A comment in a sample of code stays. So does one that is never closed, so that a slip can't
/// switch the rest of a file off.
pub fn without_comments(markdown: &str) -> String {
    if !markdown.contains(OPENS) {
        return markdown.into();
    }
    let samples = code_samples(markdown);
    let mut kept = String::new();
    let mut copied = 0;
    for (start, _) in markdown.match_indices(OPENS) {
        if start >= copied
            && !samples.iter().any(|sample| sample.contains(&start))
            && let Some(length) = markdown[start..].find(CLOSES)
        {
            kept += &markdown[copied..start];
            copied = start + length + CLOSES.len();
        }
    }
    kept + &markdown[copied..]
}

fn code_samples(markdown: &str) -> Vec<Range<usize>> {
    let events = Parser::new(markdown).into_offset_iter();
    let samples = events.filter(|(event, _)| {
        matches!(
            event,
            Event::Code(_) | Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_)))
        )
    });
    samples.map(|(_, range)| range).collect()
}
