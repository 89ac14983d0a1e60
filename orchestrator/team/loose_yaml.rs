//! YAML as people write it: repaired if it doesn't parse, with keys in any letter case and lists
//! with no brackets.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::json;

/// A larger block is read line by line, so that no file can make the YAML parser slow.
const LARGEST_YAML: usize = 64 << 10;
/// How many values, and how many bytes of text, each byte of YAML may grow to through its anchors.
const VALUES_PER_BYTE: usize = 2;
const TEXT_PER_BYTE: usize = 32;

/// Reads a block of fields. One that isn't valid YAML is read a field at a time, so that a colon in
/// the description costs no other field its meaning.
pub(super) fn parse(block: &str) -> Map<String, Value> {
    let is_small = block.len() <= LARGEST_YAML;
    if is_small && let Ok(fields) = parse_strictly(block) {
        return fields;
    }
    let mut fields = Map::new();
    for (key, text) in split_fields(block) {
        let nested = if is_small { nested_object(&text) } else { None };
        let value = nested.unwrap_or_else(|| plain_text(&text).into());
        // Of two fields with one key the later counts, unless both are objects, which are merged.
        match (fields.entry(key).or_insert(Value::Null), value) {
            (Value::Object(earlier), Value::Object(more)) => earlier.extend(more),
            (earlier, value) => *earlier = value,
        }
    }
    fields
}

/// Reads valid YAML, on a budget in proportion to its length. So a file's fields share one budget
/// when they are read one at a time, and many small files cost no more than a large one.
pub(super) fn parse_strictly<T: DeserializeOwned>(yaml: &str) -> Result<T, serde_saphyr::Error> {
    // An empty document has one value too, which is null.
    let length = yaml.len().max(1);
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_nodes: length * VALUES_PER_BYTE,
            max_total_scalar_bytes: length * TEXT_PER_BYTE,
        },
    };
    serde_saphyr::from_str_with_options(yaml, options)
}

/// A field of an object, in any letter case.
pub(super) fn field<'a>(object: &'a Value, key: &str) -> Option<&'a Value> {
    object
        .as_object()?
        .iter()
        .find(|(found, _)| found.trim().eq_ignore_ascii_case(key))
        .map(|(_, value)| value)
}

/// A list of words, also as people write one without brackets.
pub(super) fn words(value: &Value) -> Option<Vec<String>> {
    match value {
        Value::Null => Some(Vec::new()),
        Value::String(text) => Some(
            text.replace(',', " ")
                .split_whitespace()
                .map(String::from)
                .collect(),
        ),
        Value::Array(items) => items
            .iter()
            .map(|item| Some(item.as_str()?.trim().to_owned()))
            .collect(),
        _ => None,
    }
}

/// Each key at the block's margin, with the text of its value and of the lines that continue it.
fn split_fields(block: &str) -> Vec<(&str, String)> {
    let first_line = block.lines().find(|line| !line.trim().is_empty());
    let margin = indentation(first_line.unwrap_or_default()).len();
    let mut fields: Vec<(&str, String)> = Vec::new();
    for line in block.lines() {
        let is_indented = indentation(line).len() > margin;
        if !is_indented
            && let Some((key, value)) = line.split_once(':')
            && is_key(key.trim())
        {
            fields.push((key.trim(), value.trim().to_owned()));
        } else if (is_indented || line.trim_start().starts_with(['}', ']']))
            && let Some((_, value)) = fields.last_mut()
        {
            value.push('\n');
            value.push_str(&indentation(line).replace('\t', "  "));
            value.push_str(line.trim());
        }
    }
    fields
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

fn is_key(text: &str) -> bool {
    !text.is_empty()
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || "-_".contains(c))
}

/// A value that is an object: in YAML, in JSON, or in YAML that lacks some quotes.
fn nested_object(text: &str) -> Option<Value> {
    if !text.starts_with(['\n', '{']) {
        return None;
    }
    let value: Value = parse_strictly(text)
        .or_else(|_| json::parse(text))
        .or_else(|_| parse_strictly(&quote_values_with_colons(text)))
        .ok()?;
    value.is_object().then_some(value)
}

/// A value on one line, without its block marker, its comment and its quotes.
fn plain_text(text: &str) -> String {
    let lines: Vec<_> = text
        .trim_start_matches(['>', '|'])
        .lines()
        .map(str::trim)
        .collect();
    let joined = lines.join(" ");
    let before_comment = joined.split(" #").next().unwrap_or_default();
    before_comment.trim().trim_matches(['"', '\'']).to_owned()
}

fn quote_values_with_colons(block: &str) -> String {
    let mut quoted = String::new();
    for line in block.lines() {
        let (key, value) = line.split_once(": ").unwrap_or_default();
        let value = value.trim();
        if value.contains(": ") && !value.starts_with(['{', '[', '"', '\'']) {
            quoted += &format!("{key}: {}\n", Value::from(value));
        } else {
            quoted += &format!("{line}\n");
        }
    }
    quoted
}
