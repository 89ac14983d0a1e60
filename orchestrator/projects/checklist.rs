//! A Markdown checklist, as people type it.

use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;

use crate::id::Digest;

/// A box at the start of a line, with or without a bullet or a number. A link is none.
static BOX: LazyLock<Regex> = LazyLock::new(|| {
    let bullet = r"(?:[-*+•–]|\d+[.)])?";
    let inside = "[ \t\u{a0}\u{3000}]*[xX×✓✔√✅-]?\u{fe0f}?[ \t]*";
    let pattern = format!(r"^([ \t]*){bullet}\s*\\?\[({inside})\](?:[^(]|\((?i:review)\)|$)");
    Regex::new(&pattern).expect("the pattern is valid")
});

static REVIEW: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?im)[ \t*_]*[(（][ *_]*review[ *_]*[)）][ \t*_.。]*$")
        .expect("the pattern is valid")
});

/// One step. What is indented below it belongs to it, boxes too.
#[derive(Clone, Debug)]
pub struct Item {
    /// Its first line, by which it is known again after an edit.
    pub title: String,
    /// The lines below that.
    pub details: Vec<String>,
    pub is_done: bool,
    pub wants_review: bool,
    /// Where the insides of its open boxes lie in the text.
    open_boxes: Vec<Range<usize>>,
    indent: usize,
}

pub struct Checklist {
    /// All that is no item and no comment.
    pub prose: String,
    pub items: Vec<Item>,
}

/// Text in which a box doesn't count.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Within {
    Text,
    Fence,
    Comment,
}

impl Checklist {
    /// Reads the part of `text` from `start` on.
    pub fn parse(text: &str, start: usize) -> Self {
        let mut prose = String::new();
        let mut items: Vec<Item> = Vec::new();
        let mut is_in_item = false;
        let mut within = Within::Text;
        let mut offset = start;
        for line in text[start..].split_inclusive('\n') {
            let at = offset;
            offset += line.len();
            let is_hidden = within.pass(line, &text[offset..]);
            if is_hidden {
                continue;
            }
            let found = BOX.captures(line).filter(|_| within == Within::Text);
            let inside = found.and_then(|found| found.get(2)).map(|it| it.range());
            let parent = items.last_mut().filter(|item| {
                is_in_item && (line.trim().is_empty() || indent_of(line) >= item.indent + 2)
            });
            match (parent, inside) {
                (Some(parent), inside) => parent.add_line(line, at, inside),
                (None, Some(inside)) => {
                    items.push(Item::new(line, at, inside));
                    is_in_item = true;
                }
                (None, None) => {
                    prose += line;
                    is_in_item = false;
                }
            }
        }
        // A template's empty box asks for nothing.
        items.retain(|item| !item.text().is_empty());
        Self {
            prose: prose.trim().into(),
            items,
        }
    }
}

impl Within {
    /// Moves past a line, and returns whether that is part of a comment. A comment or a fence that
    /// is never closed counts as text, so that a slip can't switch the rest of the list off.
    fn pass(&mut self, line: &str, rest: &str) -> bool {
        let line = line.trim();
        let is_fence = |line: &str| line.starts_with("```") || line.starts_with("~~~");
        let is_comment = *self == Self::Comment
            || (*self == Self::Text
                && line.starts_with("<!--")
                && (line.contains("-->") || rest.contains("-->")));
        *self = match *self {
            _ if is_comment && !line.contains("-->") => Self::Comment,
            Self::Text if is_fence(line) && rest.lines().map(str::trim).any(is_fence) => {
                Self::Fence
            }
            Self::Fence if !is_fence(line) => Self::Fence,
            Self::Text | Self::Fence | Self::Comment => Self::Text,
        };
        is_comment
    }
}

impl Item {
    fn new(line: &str, at: usize, inside: Range<usize>) -> Self {
        let words = line[inside.end + 1..].trim();
        let is_struck_out = words.len() > 4 && words.starts_with("~~") && words.ends_with("~~");
        let mut item = Self {
            title: REVIEW.replace(words, "").trim().into(),
            details: Vec::new(),
            is_done: is_struck_out || !line[inside.clone()].trim().is_empty(),
            wants_review: REVIEW.is_match(words),
            open_boxes: Vec::new(),
            indent: indent_of(line),
        };
        item.note_box(line, at, inside);
        item
    }

    fn add_line(&mut self, line: &str, at: usize, inside: Option<Range<usize>>) {
        if let Some(inside) = inside {
            self.note_box(line, at, inside);
        }
        if !line.trim().is_empty() {
            self.wants_review |= REVIEW.is_match(line.trim_end());
            self.details.push(line.trim_end().into());
        }
    }

    fn note_box(&mut self, line: &str, at: usize, inside: Range<usize>) {
        if line[inside.clone()].trim().is_empty() {
            self.open_boxes.push(at + inside.start..at + inside.end);
        }
    }

    pub fn text(&self) -> String {
        let text = format!("{}\n{}", self.title, self.details.join("\n"));
        text.trim().into()
    }

    /// A digest of its words, which no tick changes.
    pub fn digest(&self) -> Digest {
        let details =
            self.details
                .iter()
                .map(|line| match BOX.captures(line).and_then(|it| it.get(2)) {
                    Some(inside) => &line[inside.end()..],
                    None => line.trim(),
                });
        Digest::of(self.title.clone() + &details.collect::<String>())
    }

    /// Where a tick goes in the text, for each of its boxes that has none.
    pub(super) fn open_boxes(&self) -> &[Range<usize>] {
        &self.open_boxes
    }
}

/// A tab counts as four spaces.
fn indent_of(line: &str) -> usize {
    let blanks = line.chars().take_while(|c| matches!(c, ' ' | '\t'));
    blanks.map(|c| if c == '\t' { 4 } else { 1 }).sum()
}
