//! OpenAI's Chat Completions, as the many compatible servers really speak it.

mod completion;
mod delta;

use serde_json::{Value, json};

pub use completion::Completion;

use super::anthropic::{cache_breakpoint, system_blocks};
use super::parts::{Gallery, Part, written};
use super::{Call, Outcome, Reply, Request, Turn};
use crate::config::{Dialect, Model};

pub const PATH: &str = "/chat/completions";

/// Mistral refuses a user's message straight after a tool's, and an empty one of its own between.
const AFTER_RESULTS: &str = "I have the results.";
const PICTURES_OF_RESULTS: &str =
    "[These pictures are part of those results, and no message from anyone.]";

pub fn body(model: &Model, request: Request<'_>, gallery: &Gallery<'_>) -> String {
    let mut body = json!({"model": model.id.name, "stream": true});
    if model.provider.takes_stream_options {
        body["stream_options"] = json!({"include_usage": true});
    }
    body[model.provider.max_tokens_field.to_string()] = model.max_tokens.into();
    if let Some(effort) = &model.effort {
        body["reasoning_effort"] = effort.as_str().into();
    }
    body["messages"] = messages(model, request, gallery).into();
    if !request.tools.is_empty() {
        let definition = |tool| json!({"type": "function", "function": tool});
        body["tools"] = request.tools.iter().map(definition).collect();
    }
    // OpenRouter caches Claude only when asked. The mark at the top stands for the last message.
    if model.provider.dialect == Dialect::OpenRouter && model.id.is_claude() {
        body["messages"][0]["content"] = system_blocks(model, request);
        if !request.tools.is_empty() {
            body["cache_control"] = cache_breakpoint();
        }
    }
    body.to_string()
}

fn messages(model: &Model, request: Request<'_>, gallery: &Gallery<'_>) -> Vec<Value> {
    let mut messages = vec![json!({"role": "system", "content": request.system})];
    for (position, turn) in request.turns.iter().enumerate() {
        match turn {
            Turn::User(content) => {
                let parts = gallery.parts(&content.text, &content.pictures);
                add_users_message(model, &mut messages, parts);
            }
            Turn::Model(reply, outcomes) => {
                // Servers hide signatures and reasoning in fields of their own, and want them back.
                // Behind a router, each model may have another server.
                let is_native = reply.raw["role"] == "assistant" && reply.model == model.id;
                if is_native {
                    messages.push(reply.raw.clone());
                } else {
                    messages.push(foreign_reply(model, position, reply));
                }
                for (index, outcome) in outcomes.iter().enumerate() {
                    let id = reply.call_id(is_native, position, index);
                    messages.push(tool_result(&id, outcome));
                }
                // A result can hold only text here.
                let pictures = outcomes.iter().flat_map(|outcome| &outcome.pictures);
                let pictures: Vec<_> = pictures.cloned().collect();
                if !pictures.is_empty() {
                    let parts = gallery.parts(PICTURES_OF_RESULTS, &pictures);
                    add_users_message(model, &mut messages, parts);
                }
            }
        }
    }
    messages
}

fn add_users_message(model: &Model, messages: &mut Vec<Value>, parts: Vec<Part>) {
    if messages.last().is_some_and(|last| last["role"] == "tool") {
        messages.push(assistant_message(model, AFTER_RESULTS));
    }
    messages.push(json!({"role": "user", "content": written(parts, content_part)}));
}

/// Without `detail`, a picture's tokens would have no bound.
fn content_part(part: Part) -> Value {
    match part {
        Part::Text(text) => json!({"type": "text", "text": text}),
        Part::Picture(picture) => {
            json!({"type": "image_url", "image_url": {"url": picture.data_url(), "detail": "high"}})
        }
    }
}

fn tool_result(id: &str, outcome: &Outcome) -> Value {
    json!({"role": "tool", "tool_call_id": id, "content": outcome.marked_text()})
}

/// A message that the model did not write. DeepSeek insists on reasoning in each.
fn assistant_message(model: &Model, text: &str) -> Value {
    let mut message = json!({"role": "assistant", "content": text});
    if model.provider.dialect == Dialect::DeepSeek {
        message["reasoning_content"] = "".into();
    }
    message
}

/// Writes another model's reply. Gemini insists on a signature in each call, or on this stand-in.
fn foreign_reply(model: &Model, position: usize, reply: &Reply) -> Value {
    let mut message = assistant_message(model, &reply.text);
    let mut calls = Vec::new();
    for (index, call) in reply.calls.iter().enumerate() {
        let mut written = json!({});
        write_call(&mut written, &reply.call_id(false, position, index), call);
        if model.provider.dialect == Dialect::Gemini {
            written["extra_content"] =
                json!({"google": {"thought_signature": "skip_thought_signature_validator"}});
        }
        calls.push(written);
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}

/// Writes a call in the form that every server accepts, beside whatever else the object holds.
fn write_call(object: &mut Value, id: &str, call: &Call) {
    if let Some(fields) = object.as_object_mut() {
        fields.shift_remove("index");
    } else {
        *object = json!({});
    }
    object["id"] = id.into();
    object["type"] = "function".into();
    object["function"] =
        json!({"name": call.tool, "arguments": call.arguments_object().to_string()});
}
