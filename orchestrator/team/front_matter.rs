//! The YAML block at the top of a Markdown file, as untidy as public files really are.

use serde_json::{Map, Value};

use super::loose_yaml;

#[derive(Debug, PartialEq)]
pub struct Document<'a> {
    fields: Map<String, Value>,
    pub body: &'a str,
}

impl<'a> Document<'a> {
    /// Never fails: a block that isn't YAML is repaired.
    pub fn parse(text: &'a str) -> Self {
        let without_front_matter = Self {
            fields: Map::new(),
            body: text.trim(),
        };
        let Some((block, body)) = split(text) else {
            return without_front_matter;
        };
        let fields = loose_yaml::parse(block);
        // Prose between two rules is part of the text.
        let has_text = block
            .lines()
            .any(|line| !line.trim().is_empty() && !line.starts_with('#'));
        if fields.is_empty() && has_text {
            return without_front_matter;
        }
        Self {
            fields: fields
                .into_iter()
                .map(|(key, value)| (key.trim().to_lowercase(), value))
                .collect(),
            body: body.trim(),
        }
    }

    pub fn value(&self, key: &str) -> Option<&Value> {
        self.fields.get(key)
    }

    /// A field as text, unless it is missing or blank.
    pub fn field(&self, key: &str) -> Option<String> {
        let text = match self.fields.get(key)? {
            Value::Null => return None,
            Value::String(text) => text.trim().to_owned(),
            other => other.to_string(),
        };
        (!text.is_empty()).then_some(text)
    }

    /// A key that is one slip of the fingers away from this one.
    pub fn misspelling_of(&self, key: &str) -> Option<&str> {
        self.fields
            .keys()
            .map(String::as_str)
            .find(|found| strsim::osa_distance(found, key) == 1)
    }

    /// The `description`, or else the first line of prose, or else the title.
    pub fn description(&self) -> String {
        if let Some(description) = self.field("description") {
            return description;
        }
        let mut lines = self
            .body
            .lines()
            .map(str::trim)
            .filter(|line| line.contains(char::is_alphanumeric));
        let prose = lines
            .clone()
            .find(|line| !line.starts_with(['#', '<', '`', '|']));
        let line = prose.or(lines.next()).unwrap_or_default();
        line.trim_start_matches(|c: char| c.is_whitespace() || matches!(c, '#' | '>'))
            .to_owned()
    }
}

/// Whether a line is a horizontal rule, like `---`.
pub(super) fn is_rule(line: &str) -> bool {
    line.trim().len() >= 3 && line.trim().chars().all(|c| c == '-')
}

/// Splits a text into its front matter and the rest. Front matter that is never closed ends at the
/// first blank line.
fn split(text: &str) -> Option<(&str, &str)> {
    let (first_line, rest) = text.trim_start().split_once('\n')?;
    if !is_rule(first_line) {
        return None;
    }
    match split_at_line(rest, closes_block) {
        // A rule further down, after a blank line and prose, belongs to the text.
        Some((block, body)) if !has_prose_after_blank_line(block) => Some((block, body)),
        _ => split_at_line(rest, |line| line.trim().is_empty()),
    }
}

/// The text before and after the first line that matches.
fn split_at_line(text: &str, matches: impl Fn(&str) -> bool) -> Option<(&str, &str)> {
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let end = start + line.len();
        if matches(line) {
            return Some((&text[..start], &text[end..]));
        }
        start = end;
    }
    None
}

fn closes_block(line: &str) -> bool {
    (is_rule(line) && !line.starts_with("    ")) || line.trim_end() == "..."
}

fn has_prose_after_blank_line(block: &str) -> bool {
    let Some((_, later)) = block.split_once("\n\n") else {
        return false;
    };
    later
        .lines()
        .any(|line| line.starts_with(char::is_alphabetic) && !line.contains(':'))
}
