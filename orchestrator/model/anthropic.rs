//! Anthropic's Messages API.

mod message;

use serde_json::{Value, json};

pub use message::{Message, tokens};

use super::parts::{Gallery, Part, written};
use super::{Call, Outcome, Reply, Request, ToolSpec, Turn, text_at};
use crate::config::{CacheLife, Model};

pub const PATH: &str = "/v1/messages";
/// The version that compatible servers speak too. What we send suits the later one as well.
pub const VERSION: &str = "2023-06-01";

/// Writes a request. It leaves out `thinking`, `tool_choice` and sampling, since each is refused by
/// some current model.
pub fn body(model: &Model, request: Request<'_>, gallery: &Gallery<'_>) -> String {
    let mut body = json!({"model": model.id.name, "max_tokens": model.max_tokens, "stream": true});
    if let Some(effort) = &model.effort {
        body["output_config"] = json!({"effort": effort});
    }
    body["system"] = system_blocks(model, request);
    body["messages"] = messages(model, request, gallery);
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(tool_definition).collect();
    }
    // A request that is handed on then finds these in the cache.
    if let Some(last) = request.shared_tools.checked_sub(1)
        && let Some(tool) = body["tools"].get_mut(last)
    {
        tool["cache_control"] = lasting_breakpoint(model, request);
    }
    body.to_string()
}

fn tool_definition(tool: &ToolSpec) -> Value {
    json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters})
}

/// Only the marks at a request's start may last an hour, since a longer one must not follow a
/// shorter.
fn lasting_breakpoint(model: &Model, request: Request<'_>) -> Value {
    match request.cache_life_at(model) {
        CacheLife::Usual => cache_breakpoint(),
        CacheLife::Hour => json!({"type": "ephemeral", "ttl": "1h"}),
    }
}

/// The system prompt is cached in two blocks. Every run adds to the day's note, and that must not
/// spoil the cache of all that comes before it. The mark of the first covers the tools too.
pub fn system_blocks(model: &Model, request: Request<'_>) -> Value {
    let (lasting, changing) = request
        .system
        .split_at_checked(request.lasting)
        .unwrap_or((request.system, ""));
    let first_mark = lasting_breakpoint(model, request);
    [(lasting, first_mark), (changing, cache_breakpoint())]
        .into_iter()
        .filter(|(text, _)| !text.trim().is_empty())
        .map(|(text, mark)| json!({"type": "text", "text": text, "cache_control": mark}))
        .collect()
}

fn messages(model: &Model, request: Request<'_>, gallery: &Gallery<'_>) -> Value {
    let mut messages = Vec::<(&str, Vec<Value>)>::new();
    for (position, turn) in request.turns.iter().enumerate() {
        match turn {
            // Words that follow results go in their message, and never inside one of them.
            Turn::User(content) => {
                let parts = gallery.parts(&content.text, &content.pictures);
                let said = parts.into_iter().map(block);
                match messages.last_mut() {
                    Some(("user", blocks)) => blocks.extend(said),
                    _ => messages.push(("user", said.collect())),
                }
            }
            Turn::Model(reply, outcomes) => {
                messages.extend(reply_and_results(model, position, reply, outcomes, gallery))
            }
        }
    }
    messages.retain(|(_, blocks)| !blocks.is_empty());
    // A breakpoint at the end serves the next step. A run without tools has no next step to pay for
    // the write.
    if !request.tools.is_empty()
        && let Some(("user", blocks)) = messages.last_mut()
        && let Some(last) = blocks.last_mut()
    {
        last["cache_control"] = cache_breakpoint();
    }
    messages
        .into_iter()
        .map(|(role, content)| json!({"role": role, "content": content}))
        .collect()
}

/// Returns a reply and its outcomes as two messages, each a role and its blocks.
fn reply_and_results(
    model: &Model,
    position: usize,
    reply: &Reply,
    outcomes: &[Outcome],
    gallery: &Gallery<'_>,
) -> [(&'static str, Vec<Value>); 2] {
    // Raw blocks go back only to the provider that signed them.
    let native = reply
        .raw
        .as_array()
        .filter(|_| reply.model.provider == model.id.provider);
    let call_id = |index| reply.call_id(native.is_some(), position, index);
    let mut blocks = native.cloned().unwrap_or_else(|| {
        let mut blocks = vec![text_block(&reply.text)];
        for (index, call) in reply.calls.iter().enumerate() {
            blocks.push(tool_use(&call_id(index), call));
        }
        blocks
    });
    // The API writes empty text blocks, and refuses to read them.
    blocks.retain(|block| block["type"] != "text" || !text_at(block, "/text").trim().is_empty());
    let results = outcomes
        .iter()
        .enumerate()
        .map(|(index, outcome)| tool_result(&call_id(index), outcome, gallery))
        .collect();
    [("assistant", blocks), ("user", results)]
}

pub fn cache_breakpoint() -> Value {
    json!({"type": "ephemeral"})
}

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn block(part: Part) -> Value {
    match part {
        Part::Text(text) => text_block(&text),
        Part::Picture(picture) => json!({
            "type": "image",
            "source": {"type": "base64", "media_type": picture.media_type, "data": picture.base64},
        }),
    }
}

fn tool_result(id: &str, outcome: &Outcome, gallery: &Gallery<'_>) -> Value {
    json!({
        "type": "tool_result",
        "tool_use_id": id,
        "content": written(gallery.parts(&outcome.text, &outcome.pictures), block),
        "is_error": outcome.is_error,
    })
}

fn tool_use(id: &str, call: &Call) -> Value {
    json!({"type": "tool_use", "id": id, "name": call.tool, "input": call.arguments_object()})
}
