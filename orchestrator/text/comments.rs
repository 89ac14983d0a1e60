//! The comments of a Markdown file, which are the owner's notes and no model's business.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

const OPENS: &str = "<!--";
const CLOSES: &str = "-->";

pub fn without_comments(markdown: &str) -> String {
    let mut kept = markdown.to_owned();
    for comment in comments(markdown).into_iter().rev() {
        kept.replace_range(comment, "");
    }
    kept
}

/// Where the comments lie. One in a sample of code doesn't count. Nor does one that is never
/// closed, so that a slip can't switch the rest of a file off.
pub fn comments(markdown: &str) -> Vec<Range<usize>> {
    let mut found = Vec::<Range<usize>>::new();
    if !markdown.contains(OPENS) {
        return found;
    }
    let samples = code_samples(markdown);
    for (start, _) in markdown.match_indices(OPENS) {
        if found.last().is_some_and(|last| start < last.end)
            || samples.iter().any(|sample| sample.contains(&start))
        {
            continue;
        }
        let Some(length) = markdown[start..].find(CLOSES) else {
            break;
        };
        found.push(start..start + length + CLOSES.len());
    }
    found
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
