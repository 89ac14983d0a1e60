//! OpenAI's Chat Completions, as the many compatible servers really speak it.

mod completion;

use serde_json::{Value, json};

pub use completion::Completion;

use super::{Call, Outcome, Reply, Request, Turn};
use crate::config::Model;

pub const PATH: &str = "/chat/completions";

pub fn body(model: &Model, request: Request<'_>) -> String {
    let mut messages = vec![json!({"role": "system", "content": request.system})];
    for (position, turn) in request.turns.iter().enumerate() {
        match turn {
            Turn::User(text) => messages.push(json!({"role": "user", "content": text})),
            Turn::Model(reply, outcomes) => {
                // Servers hide signatures and reasoning in fields of their own, and want them back.
                let is_native = reply.raw.is_object() && reply.model.provider == model.id.provider;
                if is_native {
                    messages.push(reply.raw.clone());
                } else {
                    messages.push(foreign_reply(model, position, reply));
                }
                for (index, outcome) in outcomes.iter().enumerate() {
                    let id = reply.call_id(is_native, position, index);
                    messages.push(tool_result(&id, outcome));
                }
            }
        }
    }
    let mut body =
        json!({"model": model.id.name, "stream": true, "stream_options": {"include_usage": true}});
    body[model.provider.max_tokens_field.to_string()] = model.max_tokens.into();
    if let Some(effort) = &model.effort {
        body["reasoning_effort"] = effort.as_str().into();
    }
    body["messages"] = messages.into();
    if !request.tools.is_empty() {
        let definition = |tool| json!({"type": "function", "function": tool});
        body["tools"] = request.tools.iter().map(definition).collect();
    }
    body.to_string()
}

/// The format has no flag for an error, so the text says it.
fn tool_result(id: &str, outcome: &Outcome) -> Value {
    let prefix = if outcome.is_error { "Error: " } else { "" };
    json!({"role": "tool", "tool_call_id": id, "content": format!("{prefix}{}", outcome.text)})
}

/// Writes another provider's reply, with stand-ins for what DeepSeek and Gemini insist on getting
/// back.
fn foreign_reply(model: &Model, position: usize, reply: &Reply) -> Value {
    let mut message = json!({"role": "assistant", "content": reply.text});
    if model.provider.base_url.contains("deepseek") {
        message["reasoning_content"] = "".into();
    }
    let mut calls = Vec::new();
    for (index, call) in reply.calls.iter().enumerate() {
        let mut written = json!({});
        write_call(&mut written, &reply.call_id(false, position, index), call);
        if model.provider.base_url.contains("googleapis") {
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
