//! OpenAI's Responses API, without the state that it offers to keep.

mod response;

use serde_json::{Value, json};

pub use response::Response;

use super::parts::{Gallery, Part, written};
use super::{Call, Reply, Request, ToolSpec, Turn};
use crate::config::Model;

pub const PATH: &str = "/responses";

pub fn body(model: &Model, request: Request<'_>, gallery: &Gallery<'_>) -> String {
    let mut body = json!({
        "model": model.id.name,
        "max_output_tokens": model.max_tokens,
        "stream": true,
        // By default OpenAI keeps every exchange for 30 days.
        "store": false,
        "include": ["reasoning.encrypted_content"],
        "instructions": request.system,
        "input": input(model, request, gallery),
    });
    if let Some(effort) = &model.effort {
        body["reasoning"] = json!({"effort": effort});
    }
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(tool_definition).collect();
    }
    body.to_string()
}

/// A strict tool would have to be given all of its optional arguments.
fn tool_definition(tool: &ToolSpec) -> Value {
    json!({
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters,
        "strict": false,
    })
}

fn input(model: &Model, request: Request<'_>, gallery: &Gallery<'_>) -> Vec<Value> {
    let mut items = Vec::new();
    for (position, turn) in request.turns.iter().enumerate() {
        match turn {
            Turn::User(content) => {
                let parts = gallery.parts(&content.text, &content.pictures);
                items.push(message("user", written(parts, input_part)));
            }
            Turn::Model(reply, outcomes) => {
                // Only the provider that sealed its reasoning can read it.
                let native = reply.raw["output"]
                    .as_array()
                    .filter(|_| reply.model.provider == model.id.provider);
                match native {
                    Some(output) => items.extend_from_slice(output),
                    None => items.extend(foreign_reply(position, reply)),
                }
                for (index, outcome) in outcomes.iter().enumerate() {
                    let parts = gallery.parts(&outcome.marked_text(), &outcome.pictures);
                    items.push(json!({
                        "type": "function_call_output",
                        "call_id": reply.call_id(native.is_some(), position, index),
                        "output": written(parts, input_part),
                    }));
                }
            }
        }
    }
    items
}

fn foreign_reply(position: usize, reply: &Reply) -> Vec<Value> {
    let mut items = Vec::new();
    if !reply.text.trim().is_empty() {
        items.push(message("assistant", reply.text.as_str().into()));
    }
    for (index, call) in reply.calls.iter().enumerate() {
        items.push(function_call(&reply.call_id(false, position, index), call));
    }
    items
}

fn message(role: &str, content: Value) -> Value {
    json!({"type": "message", "role": role, "content": content})
}

/// Without `detail`, a picture's tokens would have no bound.
fn input_part(part: Part) -> Value {
    match part {
        Part::Text(text) => json!({"type": "input_text", "text": text}),
        Part::Picture(picture) => {
            json!({"type": "input_image", "image_url": picture.data_url(), "detail": "high"})
        }
    }
}

fn function_call(id: &str, call: &Call) -> Value {
    json!({
        "type": "function_call",
        "call_id": id,
        "name": call.tool,
        "arguments": call.arguments_object().to_string(),
    })
}
