//! OpenAI's Responses API, with nothing stored.

use serde_json::{Value, json};

use super::{Message, list, named_events, read_content, require, signature, two_pieces};
use crate::support::{Call, Text};

pub fn read(body: &Value, call: &mut Call) -> Result<(), String> {
    require(body["store"] == false, "this server stores nothing")?;
    call.system = body.text("instructions").to_owned();
    for tool in list(&body["tools"]) {
        require(
            tool["strict"] == false,
            "a strict tool has no optional arguments",
        )?;
        call.tools.push(tool.text("name").to_owned());
    }
    let items = list(&body["input"]);
    let mut unanswered = Vec::new();
    let mut is_within_a_reply = false;
    let mut has_reasoned = false;
    for (place, item) in items.iter().enumerate() {
        let is_the_models = item["type"] != "function_call_output" && item["role"] != "user";
        if is_the_models && !is_within_a_reply {
            require(unanswered.is_empty(), "each call needs its output")?;
            call.step += 1;
            has_reasoned = false;
        }
        is_within_a_reply = is_the_models;
        match item.text("type") {
            "reasoning" => {
                require(
                    item["summary"].is_array()
                        && item["encrypted_content"] == signature(body, place),
                    "the reasoning was lost, or what came before it changed",
                )?;
                let follower = items.get(place + 1);
                require(
                    follower.is_some_and(|next| next["id"].is_string()),
                    "reasoning needs the item that followed it",
                )?;
                has_reasoned = true;
            }
            "function_call" => {
                require(
                    has_reasoned || item["id"].is_null(),
                    "an item needs its reasoning",
                )?;
                unanswered.push(item.text("call_id"));
            }
            "function_call_output" => {
                require(
                    unanswered.contains(&item.text("call_id")),
                    "an output needs its call",
                )?;
                unanswered.retain(|id| *id != item.text("call_id"));
                let output = read_content(&item["output"], call)?;
                call.results.push(output);
            }
            _ if item["role"] == "user" => {
                let text = read_content(&item["content"], call)?;
                call.user += &format!("{text}\n");
            }
            _ => {}
        }
    }
    require(unanswered.is_empty(), "each call needs its output")
}

pub fn write(message: &Message) -> String {
    let mut events = vec![json!({"type": "response.created", "response": response(message, &[])})];
    let items = items(message);
    for (index, item) in items.iter().enumerate() {
        for mut event in events_of(item) {
            event["output_index"] = json!(index);
            events.push(event);
        }
    }
    let mut whole = response(message, &items);
    whole["usage"] = json!({
        "input_tokens": message.input_tokens,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": message.output_tokens,
        "output_tokens_details": {"reasoning_tokens": 1},
        "total_tokens": message.input_tokens + message.output_tokens,
    });
    whole["status"] = json!("completed");
    if let Some(reason) = message.stop {
        whole["status"] = json!("incomplete");
        whole["incomplete_details"] = json!({"reason": reason});
    }
    events.push(json!({"type": format!("response.{}", whole.text("status")), "response": whole}));
    for (number, event) in events.iter_mut().enumerate() {
        event["sequence_number"] = json!(number);
    }
    named_events(&events)
}

fn response(message: &Message, output: &[Value]) -> Value {
    json!({
        "id": format!("resp_{}", message.place),
        "object": "response",
        "created_at": 0,
        "model": message.model,
        "output": output,
        "parallel_tool_calls": true,
        "tool_choice": "auto",
        "tools": [],
    })
}

fn items(message: &Message) -> Vec<Value> {
    let place = message.place;
    let mut items = vec![json!({
        "type": "reasoning",
        "id": format!("rs_{place}"),
        "summary": [],
        "encrypted_content": message.signature,
    })];
    if !message.text.is_empty() {
        items.push(json!({
            "type": "message",
            "id": format!("msg_{place}"),
            "role": "assistant",
            "status": "completed",
            "content": [text_part(message.text)],
        }));
    }
    for (n, (name, arguments)) in message.calls.iter().enumerate() {
        items.push(json!({
            "type": "function_call",
            "id": format!("fc_{place}_{n}"),
            "call_id": format!("fn:{place}:{n}"),
            "name": name,
            "arguments": arguments.to_string(),
        }));
    }
    items
}

fn text_part(text: &str) -> Value {
    json!({"type": "output_text", "text": text, "annotations": []})
}

/// An item is added empty, gets its pieces, and is then given whole.
fn events_of(item: &Value) -> Vec<Value> {
    let id = &item["id"];
    let mut empty = item.clone();
    let mut pieces = Vec::new();
    if let Some(text) = item["content"][0]["text"].as_str() {
        empty["content"] = json!([]);
        pieces.push(json!({
            "type": "response.content_part.added",
            "item_id": id,
            "content_index": 0,
            "part": text_part(""),
        }));
        pieces.extend(two_pieces(text).map(|piece| {
            json!({
                "type": "response.output_text.delta",
                "item_id": id,
                "content_index": 0,
                "delta": piece,
                "logprobs": [],
            })
        }));
    } else if let Some(arguments) = item["arguments"].as_str() {
        empty["arguments"] = json!("");
        pieces.extend(two_pieces(arguments).map(|piece| {
            json!({"type": "response.function_call_arguments.delta", "item_id": id, "delta": piece})
        }));
    }
    let added = json!({"type": "response.output_item.added", "item": empty});
    let done = json!({"type": "response.output_item.done", "item": item});
    [vec![added], pieces, vec![done]].concat()
}
