//! The YAML block at the top of a Markdown file, as untidy as public files really are.

use serde_json::{Map, Value};

use crate::json;

/// Front matter beyond this is read line by line, so that no file can make the YAML parser slow.
const LARGEST_YAML: usize = 64 << 10;

#[derive(Debug, PartialEq)]
pub struct Document<'a> {
    fields: Map<String, Value>,
    pub body: &'a str,
}

impl<'a> Document<'a> {
    /// Never fails: a block that isn't YAML is repaired.
    pub fn parse(text: &'a str) -> Self {
        let Some((block, body)) = split(text) else {
            return Self {
                fields: Map::new(),
                body: text.trim(),
            };
        };
        let yaml = (block.len() <= LARGEST_YAML)
            .then(|| serde_saphyr::from_str::<Map<String, Value>>(block).ok());
        let fields = yaml.flatten().unwrap_or_else(|| repaired_fields(block));
        // Prose between two rules is part of the text.
        if fields.is_empty()
            && block
                .lines()
                .any(|line| !line.trim().is_empty() && !line.starts_with('#'))
        {
            return Self {
                fields,
                body: text.trim(),
            };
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
        let lines = || {
            self.body
                .lines()
                .map(str::trim)
                .filter(|line| line.contains(char::is_alphanumeric))
        };
        let first = lines()
            .find(|line| !line.starts_with(['#', '<', '`', '|']))
            .or_else(|| lines().next());
        self.field("description").unwrap_or_else(|| {
            first
                .unwrap_or_default()
                .trim_start_matches(|c: char| c.is_whitespace() || matches!(c, '#' | '>'))
                .to_owned()
        })
    }
}

pub(super) fn is_rule(line: &str) -> bool {
    line.trim().len() >= 3 && line.trim().chars().all(|c| c == '-')
}

/// The block and the rest. A block that is never closed ends at the first blank line.
fn split(text: &str) -> Option<(&str, &str)> {
    let (_, rest) = text
        .trim_start()
        .split_once('\n')
        .filter(|(first, _)| is_rule(first))?;
    let end_at = |ends: &dyn Fn(&str) -> bool| {
        let mut start = 0;
        rest.split_inclusive('\n').find_map(|line| {
            start += line.len();
            ends(line).then(|| (&rest[..start - line.len()], &rest[start..]))
        })
    };
    let is_prose = |line: &str| line.starts_with(char::is_alphabetic) && !line.contains(':');
    // A rule further down, after a blank line and prose, belongs to the text.
    let closed =
        end_at(&|line| (is_rule(line) && !line.starts_with("    ")) || line.trim_end() == "...")
            .filter(|(block, _)| {
                !block
                    .split_once("\n\n")
                    .is_some_and(|(_, later)| later.lines().any(is_prose))
            });
    closed.or_else(|| end_at(&|line| line.trim().is_empty()))
}

/// One field at a time, so that a colon in the description costs no other field its meaning.
fn repaired_fields(block: &str) -> Map<String, Value> {
    let is_key =
        |key: &str| !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    let indent = |line: &str| line.len() - line.trim_start().len();
    let margin = block
        .lines()
        .find(|line| !line.trim().is_empty())
        .map_or(0, indent);
    let mut fields: Vec<(&str, String)> = Vec::new();
    for line in block.lines() {
        match (
            line.split_once(':')
                .filter(|(key, _)| indent(line) <= margin && is_key(key.trim())),
            fields.last_mut(),
        ) {
            (Some((key, value)), _) => fields.push((key.trim(), value.trim().to_owned())),
            (None, Some((_, value)))
                if indent(line) > margin || line.trim_start().starts_with(['}', ']']) =>
            {
                value.extend(["\n", &line[..indent(line)].replace('\t', "  "), line.trim()]);
            }
            (None, _) => {}
        }
    }
    let yaml = |text: &str| serde_saphyr::from_str(text).ok();
    let read = |value: &str| {
        let is_nested = value.starts_with(['\n', '{']) && block.len() <= LARGEST_YAML;
        let nested = is_nested.then(|| {
            yaml(value)
                .or_else(|| json::parse(value).ok())
                .or_else(|| yaml(&quoted(value)))
        });
        nested
            .flatten()
            .filter(Value::is_object)
            .unwrap_or_else(|| {
                let words = value
                    .trim_start_matches(['>', '|'])
                    .lines()
                    .map(str::trim)
                    .collect::<Vec<_>>()
                    .join(" ");
                words
                    .split(" #")
                    .next()
                    .unwrap_or_default()
                    .trim()
                    .trim_matches(['"', '\''])
                    .into()
            })
    };
    let mut merged = Map::new();
    for (key, value) in fields {
        match (merged.entry(key).or_insert(Value::Null), read(&value)) {
            (Value::Object(earlier), Value::Object(more)) => earlier.extend(more),
            (place, value) => *place = value,
        }
    }
    merged
}

/// With each bare value that holds a colon in quotes.
fn quoted(block: &str) -> String {
    let line = |line: &str| match line
        .split_once(": ")
        .map(|(key, value)| (key, value.trim()))
    {
        Some((key, value)) if value.contains(": ") && !value.starts_with(['{', '[', '"', '\'']) => {
            format!("{key}: {}\n", Value::from(value))
        }
        _ => format!("{line}\n"),
    };
    block.lines().map(line).collect()
}
