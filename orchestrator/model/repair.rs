//! Making sense of the tool calls that small models write.

use serde_json::{Value, json};

use super::Call;

const OPEN_TAG: &str = "<tool_call>";
const CLOSE_TAG: &str = "</tool_call>";

/// Makes a call with usable arguments, and an id that none of the `earlier` calls has.
pub fn call(id: &str, tool: &str, written: &Value, earlier: &[Call]) -> Call {
    let mut id = if id.is_empty() {
        format!("call_{}", earlier.len())
    } else {
        id.to_owned()
    };
    while earlier.iter().any(|call| call.id == id) {
        id = format!("{id}_{}", earlier.len());
    }
    Call {
        id,
        tool: tool.trim().to_owned(),
        arguments: arguments(written),
    }
}

/// Arguments may be an object, JSON in a string, or nothing. What is none of these stays text, for
/// the tool to refuse.
pub fn arguments(written: &Value) -> Value {
    match written {
        Value::Null => json!({}),
        Value::String(text) if text.trim().is_empty() => json!({}),
        Value::String(text) => crate::json::parse(text)
            .ok()
            .filter(Value::is_object)
            .unwrap_or_else(|| written.clone()),
        other => other.clone(),
    }
}

/// Removes reasoning that a server left at the start of the text. If the tag is never closed, there
/// is no answer.
pub fn without_thinking(text: &str) -> &str {
    match text.trim_start().strip_prefix("<think>") {
        Some(thinking) => thinking
            .split_once("</think>")
            .map_or("", |(_, answer)| answer.trim_start()),
        None => text,
    }
}

/// The tool calls that a reply's text holds.
pub enum InText {
    None,
    /// The text round the calls, and the calls.
    Found(String, Vec<Call>),
    /// A tag holds something that is not a call.
    Broken,
}

/// Finds calls that the server left in the text. A tag inside code is being quoted, and is no call.
pub fn calls_in_text(text: &str) -> InText {
    let mut prose = String::new();
    let mut calls = Vec::new();
    let mut rest = text;
    let mut in_code = false;
    while let Some((before, after)) = rest.split_once(OPEN_TAG) {
        prose.push_str(before);
        // An odd number of backticks opens or closes a span of code.
        in_code ^= before.matches('`').count() % 2 == 1;
        if in_code {
            prose.push_str(OPEN_TAG);
            rest = after;
            continue;
        }
        let (inside, later) = after.split_once(CLOSE_TAG).unwrap_or((after, ""));
        let written = match crate::json::parse(inside).ok() {
            Some(Value::Array(several)) if !several.is_empty() => several,
            Some(one) => vec![one],
            None => return InText::Broken,
        };
        for one in written {
            let Some(tool) = one["name"].as_str() else {
                return InText::Broken;
            };
            let arguments = one.get("arguments").unwrap_or(&one["parameters"]);
            calls.push(call("", tool, arguments, &calls));
        }
        rest = later;
    }
    if calls.is_empty() {
        InText::None
    } else {
        InText::Found((prose + rest).trim().to_owned(), calls)
    }
}
