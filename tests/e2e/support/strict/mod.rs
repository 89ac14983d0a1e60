//! The three wire formats, with the rules that the real services enforce.
//!
//! Every reply carries a signature of all that came before it, and is refused later if any of that
//! has changed.

mod anthropic;
mod chat;
mod responses;

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Instant;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::{Call, Text};

const ANTHROPIC: &str = "/v1/messages";
const CLAUDE_CODE: &str = "/v1/messages?beta=true";

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The messages of a request, or its items.
fn history(body: &Value) -> &[Value] {
    list(body.get("input").unwrap_or(&body["messages"]))
}

fn require(holds: bool, rule: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(rule.to_owned()) }
}

/// A hash of the prompt, the tools and the first `upto` messages, without their cache marks.
fn signature(body: &Value, upto: usize) -> String {
    let prefix = json!([
        body.get("instructions").unwrap_or(&body["system"]),
        body["tools"],
        history(body)[..upto]
    ])
    .to_string();
    let mut hasher = DefaultHasher::new();
    prefix
        .replace(r#","cache_control":{"type":"ephemeral"}"#, "")
        .replace(r#","cache_control":{"type":"ephemeral","ttl":"1h"}"#, "")
        .hash(&mut hasher);
    hasher.finish().to_string()
}

/// The text of a message's content, which is a string or a list of parts. Pictures go to `call`.
fn read_content(content: &Value, call: &mut Call) -> Result<String, String> {
    let mut text = content.as_str().unwrap_or_default().to_owned();
    for part in list(content) {
        let (media_type, data) = match part.text("type") {
            "text" | "input_text" | "output_text" => {
                text += part.text("text");
                continue;
            }
            "image" => (
                part["source"].text("media_type"),
                part["source"].text("data"),
            ),
            "image_url" => data_url(&part["image_url"], "url")?,
            "input_image" => data_url(part, "image_url")?,
            _ => continue,
        };
        let bytes = BASE64_STANDARD.decode(data).unwrap();
        let is_as_said = infer::get(&bytes).is_some_and(|kind| kind.mime_type() == media_type);
        require(
            is_as_said && data.len() <= 5_000_000,
            "a picture is too large, or not of its type",
        )?;
        call.pictures.push(bytes);
    }
    Ok(text)
}

fn data_url<'a>(part: &'a Value, field: &str) -> Result<(&'a str, &'a str), String> {
    require(part["detail"] == "high", "a picture's tokens have no bound")?;
    let rest = part.text(field).strip_prefix("data:");
    rest.and_then(|rest| rest.split_once(";base64,"))
        .ok_or("no data URL".into())
}

/// Parses a request, or returns the rule that it breaks.
pub fn read(path: &str, body: &Value, headers: HashMap<String, String>) -> Result<Call, String> {
    let mut call = Call {
        serial: 0,
        model: body.text("model").to_owned(),
        system: String::new(),
        user: String::new(),
        results: vec![],
        pictures: vec![],
        step: 0,
        tools: vec![],
        body: body.clone(),
        headers,
        at: Instant::now(),
    };
    require(
        ["temperature", "top_p", "top_k", "tool_choice"]
            .iter()
            .all(|key| body[key].is_null()),
        "sampling and forced tools are refused",
    )?;
    match path {
        ANTHROPIC => anthropic::read(body, &mut call)?,
        CLAUDE_CODE => anthropic::read_loosely(body, &mut call),
        _ if path.ends_with("/v1/chat/completions") => chat::read(body, &mut call)?,
        _ if path.ends_with("/v1/responses") => responses::read(body, &mut call)?,
        _ => return Err(format!("no route {path}")),
    }
    Ok(call)
}

/// Renders a reply as the event stream of the format that `path` names.
pub fn write(
    path: &str,
    request: &Value,
    text: &str,
    calls: &[(String, Value)],
    stop: Option<&str>,
    output_tokens: u64,
) -> String {
    let place = history(request).len();
    let message = Message {
        model: request.text("model"),
        text,
        calls,
        stop,
        place,
        signature: signature(request, place),
        input_tokens: request.to_string().len() as u64 / 4,
        output_tokens,
    };
    if path.starts_with(ANTHROPIC) {
        anthropic::write(&message)
    } else if path.ends_with("/responses") {
        responses::write(&message)
    } else {
        chat::write(&message, request)
    }
}

/// What each format sends.
struct Message<'a> {
    model: &'a str,
    text: &'a str,
    calls: &'a [(String, Value)],
    stop: Option<&'a str>,
    /// How many messages of the conversation come before this one.
    place: usize,
    signature: String,
    input_tokens: u64,
    output_tokens: u64,
}

/// Cuts a text in two, so that the client has to join the pieces of a stream.
fn two_pieces(whole: &str) -> [String; 2] {
    let (first, second) = whole.split_at(whole.floor_char_boundary(whole.len() / 3));
    [first.into(), second.into()]
}

/// An event stream in which each event has its type for a name.
fn named_events(events: &[Value]) -> String {
    events
        .iter()
        .map(|event| format!("event: {}\ndata: {event}\n\n", event.text("type")))
        .collect()
}
