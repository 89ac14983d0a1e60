//! A Markdown checklist, as people type it.

use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;

use crate::id::Digest;
use crate::text;

/// A box at the start of a line, with or without a bullet or a number. A link's text in brackets
/// doesn't count.
static BOX: LazyLock<Regex> = LazyLock::new(|| {
    let bullet = r"(?:[-*+•–]|\d+[.)])?";
    let inside = "[ \t\u{a0}\u{3000}]*[xX×✓✔√✅/>~?!.-]?\u{fe0f}?[ \t]*";
    let pattern =
        format!(r"^([ \t]*){bullet}\s*(?:\*\*|__)?\\?\[({inside})\](?:[^(]|\((?i:review)\)|$)");
    Regex::new(&pattern).expect("the pattern is valid")
});

static REVIEW: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?im)[ \t*_]*[(（][ *_]*review[ *_]*[)）][ \t*_.。]*$")
        .expect("the pattern is valid")
});

/// Words that are struck out, with at most a remark after them.
static STRUCK_OUT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^~~[^~]+(~~.*[^~])?~~\s*($|[(（:,.–—-])").expect("the pattern is valid")
});

/// The start of a line that can't be the wrapped rest of an item.
static NEW_BLOCK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*([-*+•–#>|`~=_]|\d+[.)]|$)|:\s*$").expect("the pattern is valid")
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
    pub comments: String,
}

impl Checklist {
    /// Reads the part of `text` from `start` on.
    pub fn parse(text: &str, start: usize) -> Self {
        let (text, comments) = with_comments_blanked(text, start);
        let mut prose = String::new();
        let mut items: Vec<Item> = Vec::new();
        let mut is_in_item = false;
        let mut is_in_fence = false;
        let mut follows_a_gap = false;
        let mut offset = start;
        for line in text[start..].split_inclusive('\n') {
            let at = offset;
            offset += line.len();
            // A fence that is never closed counts as text, so that a slip can't switch the rest
            // off.
            if is_fence(line) {
                is_in_fence = !is_in_fence && text[offset..].lines().any(is_fence);
            }
            let inside = inside_of_box(line).filter(|_| !is_in_fence);
            let is_blank = line.trim().is_empty();
            let is_wrapped = !follows_a_gap && inside.is_none() && !NEW_BLOCK.is_match(line);
            follows_a_gap = is_blank;
            let parent = items.last_mut().filter(|item| {
                is_in_item && (is_blank || is_wrapped || indent_of(line) >= item.indent + 2)
            });
            match (parent, inside) {
                (Some(parent), inside) => parent.add_line(line, at, inside),
                (None, Some(inside)) => {
                    items.push(Item::new(line, at, inside));
                    is_in_item = true;
                }
                (None, None) => {
                    prose += line.trim_end();
                    prose.push('\n');
                    is_in_item = false;
                }
            }
        }
        // A template's empty box asks for nothing.
        items.retain(|item| !item.text().is_empty());
        Self {
            prose: prose.trim().into(),
            items,
            comments,
        }
    }
}

/// Returns the text with spaces in place of its comments, and the comments. So every box keeps its
/// place.
fn with_comments_blanked(text: &str, start: usize) -> (String, String) {
    let mut blanked = text.to_owned();
    let mut comments = String::new();
    for found in text::comments(&text[start..]) {
        let range = start + found.start..start + found.end;
        let comment = &text[range.clone()];
        let lines: Vec<_> = comment.split('\n').map(|it| " ".repeat(it.len())).collect();
        blanked.replace_range(range, &lines.join("\n"));
        comments += comment;
    }
    (blanked, comments)
}

/// The place between the brackets, if the line starts with a box.
fn inside_of_box(line: &str) -> Option<Range<usize>> {
    Some(BOX.captures(line)?.get(2)?.range())
}

fn is_fence(line: &str) -> bool {
    ["```", "~~~"]
        .iter()
        .any(|it| line.trim_start().starts_with(it))
}

/// Some editors mark a box as begun, put off or in doubt, and none of that is done.
fn is_open(inside: &str) -> bool {
    inside
        .trim()
        .trim_matches(['/', '>', '~', '?', '!', '.'])
        .is_empty()
}

impl Item {
    /// `at` is where the line starts in the text, and `inside` is the inside of its box in the
    /// line.
    fn new(line: &str, at: usize, inside: Range<usize>) -> Self {
        let words = line[inside.end + 1..].trim();
        // Bold type that opens before the box closes among the words.
        let words = if line[..inside.start].contains("**") {
            words.replacen("**", "", 1)
        } else {
            words.to_owned()
        };
        let words = words.as_str();
        let mut item = Self {
            title: REVIEW.replace(words, "").trim().into(),
            details: Vec::new(),
            is_done: STRUCK_OUT.is_match(words) || !is_open(&line[inside.clone()]),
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
        if is_open(&line[inside.clone()]) {
            self.open_boxes.push(at + inside.start..at + inside.end);
        }
    }

    pub fn text(&self) -> String {
        let text = format!("{}\n{}", self.title, self.details.join("\n"));
        text.trim().into()
    }

    /// A digest of its words, which no tick changes.
    pub fn digest(&self) -> Digest {
        let details = self.details.iter().map(|line| match inside_of_box(line) {
            Some(inside) => &line[inside.end..],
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
