//! Making sense of the tool calls and the reasoning that small models leave in their text.

use serde_json::{Map, Value, json};

use super::{Call, Finish, Reply};

const CALL_START: &str = "<tool_call>";
const CALL_END: &str = "</tool_call>";
const FUNCTION_START: &str = "<function=";
const FUNCTION_END: &str = "</function>";
const THINKING_END: &str = "</think>";

/// Makes a call with usable arguments, and an id that none of the `earlier` calls has.
pub fn call(id: &str, tool: &str, written: &Value, earlier: &[Call]) -> Call {
    let mut id = id.to_owned();
    let mut serial = earlier.len();
    while id.is_empty() || earlier.iter().any(|call| call.id == id) {
        id = Call::plain_id(0, serial);
        serial += 1;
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

/// Takes reasoning out of a whole reply's text, and turns any calls that are written there into
/// real ones. Returns whether there were such calls. Claude writes these tags only to talk about
/// them.
pub fn tags(reply: &mut Reply, has_tools: bool) -> bool {
    if reply.finish != Finish::Whole || reply.model.is_claude() {
        return false;
    }
    reply.text = without_thinking(&reply.text).to_owned();
    if !has_tools || !reply.calls.is_empty() {
        return false;
    }
    match calls_in_text(&reply.text) {
        None => reply.finish = Finish::Garbled,
        Some((_, calls)) if calls.is_empty() => {}
        Some((prose, calls)) => {
            reply.text = prose;
            reply.calls = calls;
        }
    }
    !reply.calls.is_empty()
}

/// Removes reasoning that a server left at the start of the text. If the tag is never closed, there
/// is no answer. Some templates open it themselves, so that only its end is in the text.
fn without_thinking(text: &str) -> &str {
    if let Some(thinking) = text.trim_start().strip_prefix("<think>") {
        let answer = thinking.split_once(THINKING_END);
        return answer.map_or("", |(_, answer)| answer.trim_start());
    }
    let Some((before, after)) = text.split_once(THINKING_END) else {
        return text;
    };
    let is_within_a_sentence = before.ends_with(' ') && !after.starts_with('\n');
    if is_within_a_sentence || ends_in_code(before) || before.contains("<think>") {
        text
    } else {
        after.trim_start()
    }
}

/// An odd number of backticks leaves a span of code open. A tag there is being quoted.
fn ends_in_code(text: &str) -> bool {
    text.matches('`').count() % 2 == 1
}

/// The text round the calls that a server left in it, and those calls. It is `None` if a tag holds
/// something that is not a call.
fn calls_in_text(text: &str) -> Option<(String, Vec<Call>)> {
    let mut prose = String::new();
    let mut calls = Vec::new();
    let mut in_code = false;
    let mut rest = text;
    while let Some(start) = next_tag(rest) {
        let (before, tagged) = rest.split_at(start);
        prose.push_str(before);
        in_code ^= ends_in_code(before);
        if in_code {
            prose.push('<');
            rest = &tagged[1..];
            continue;
        }
        let (inside, later) = match tagged.strip_prefix(CALL_START) {
            Some(after) => after.split_once(CALL_END).unwrap_or((after, "")),
            None => tagged.split_at(tagged.find(FUNCTION_END)? + FUNCTION_END.len()),
        };
        for (tool, arguments) in written_calls(inside.trim())? {
            calls.push(call("", &tool, &arguments, &calls));
        }
        // Qwen leaves out the start of the outer tag, and not its end.
        rest = later.trim_start().strip_prefix(CALL_END).unwrap_or(later);
    }
    Some(((prose + rest).trim().to_owned(), calls))
}

fn next_tag(text: &str) -> Option<usize> {
    let is_tag = |start: &usize| {
        text[*start..].starts_with(CALL_START) || text[*start..].starts_with(FUNCTION_START)
    };
    text.match_indices('<').map(|(start, _)| start).find(is_tag)
}

/// Each tool that a tag names, with its arguments.
fn written_calls(inside: &str) -> Option<Vec<(String, Value)>> {
    if inside.starts_with(FUNCTION_START) {
        return inside.split(FUNCTION_START).skip(1).map(function).collect();
    }
    let written = match crate::json::parse(inside).ok()? {
        Value::Array(several) if !several.is_empty() => several,
        one => vec![one],
    };
    let read = |one: &Value| {
        let arguments = one.get("arguments").unwrap_or(&one["parameters"]);
        Some((one["name"].as_str()?.to_owned(), arguments.clone()))
    };
    written.iter().map(read).collect()
}

/// Reads what follows `<function=`: a name, and then Llama's JSON or Qwen's `<parameter=…>` tags.
fn function(written: &str) -> Option<(String, Value)> {
    let (written, _) = written.split_once(FUNCTION_END)?;
    let (tool, inside) = written.split_once('>')?;
    if !inside.contains("<parameter=") {
        return Some((tool.into(), inside.into()));
    }
    let mut arguments = Map::new();
    for parameter in inside.split("<parameter=").skip(1) {
        let (name, rest) = parameter.split_once('>')?;
        let (value, _) = rest.rsplit_once("</parameter>")?;
        // Each tag has a line of its own.
        let value = value.strip_prefix('\n').unwrap_or(value);
        let value = value.strip_suffix('\n').unwrap_or(value);
        arguments.insert(name.trim().into(), value.into());
    }
    Some((tool.into(), arguments.into()))
}
