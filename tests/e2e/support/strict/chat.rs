//! OpenAI's Chat Completions.

use serde_json::{Value, json};

use super::{Message, list, read_content, require, signature, two_pieces};
use crate::support::{Call, Text};

pub fn read(body: &Value, call: &mut Call) -> Result<(), String> {
    call.tools = list(&body["tools"])
        .iter()
        .map(|tool| tool["function"].text("name").to_owned())
        .collect();
    let mut unanswered: Vec<&str> = Vec::new();
    for (place, message) in list(&body["messages"]).iter().enumerate() {
        let role = message.text("role");
        require(
            role != "tool" || message["content"].is_string(),
            "a result is only text",
        )?;
        let content = &read_content(&message["content"], call)?;
        require(
            unanswered.first().copied() == message["tool_call_id"].as_str(),
            "each call needs its one tool message",
        )?;
        require(
            role != "user" || body["messages"][place - 1]["role"] != "tool",
            "Mistral takes no user's message straight after a tool's",
        )?;
        match role {
            "system" => call.system += content,
            "user" => call.user += &format!("{content}\n"),
            "tool" => {
                unanswered.remove(0);
                call.results.push(content.to_owned());
            }
            _ => {
                call.step += 1;
                let calls = list(&message["tool_calls"]);
                unanswered = calls.iter().map(|call| call.text("id")).collect();
                require(
                    (1..unanswered.len()).all(|n| !unanswered[..n].contains(&unanswered[n]))
                        && !unanswered.contains(&""),
                    "a call's id is missing or repeated",
                )?;
                require(
                    calls.iter().all(|call| {
                        serde_json::from_str::<Value>(call["function"].text("arguments")).is_ok()
                    }),
                    "arguments must be JSON",
                )?;
                let is_ours = unanswered.iter().any(|id| id.starts_with("chat:"));
                require(
                    !unanswered
                        .iter()
                        .any(|id| id.starts_with("toolu_") || id.starts_with("fn:")),
                    "another format's id was passed on",
                )?;
                require(
                    !is_ours || message["reasoning_content"] == signature(body, place),
                    "the reasoning was lost, or what came before it changed",
                )?;
            }
        }
    }
    require(
        unanswered.is_empty(),
        "each call needs its one tool message",
    )
}

pub fn write(message: &Message, request: &Value) -> String {
    let mut deltas = Vec::new();
    for piece in two_pieces(&message.signature) {
        deltas.push(json!({"role": "assistant", "content": null, "reasoning_content": piece}));
    }
    for piece in two_pieces(message.text) {
        deltas.push(json!({"content": piece}));
    }
    for (index, (name, arguments)) in message.calls.iter().enumerate() {
        let start = json!({
            "index": index,
            "id": format!("chat:{}:{index}", message.place),
            "type": "function",
            "function": {"name": name, "arguments": ""},
        });
        deltas.push(json!({"tool_calls": [start]}));
        for piece in two_pieces(&arguments.to_string()) {
            deltas
                .push(json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]}));
        }
    }

    let mut chunks: Vec<_> = deltas
        .iter()
        .map(|delta| json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]}))
        .collect();
    let usual_stop = if message.calls.is_empty() {
        "stop"
    } else {
        "tool_calls"
    };
    let stop = message.stop.unwrap_or(usual_stop);
    chunks.push(json!({"choices": [{"index": 0, "delta": {}, "finish_reason": stop}]}));
    if request["stream_options"]["include_usage"] == true {
        let usage = json!({
            "prompt_tokens": message.input_tokens,
            "completion_tokens": message.output_tokens,
            "total_tokens": message.input_tokens + message.output_tokens,
        });
        chunks.push(json!({"choices": [], "usage": usage}));
    }
    for chunk in &mut chunks {
        chunk["id"] = json!("chatcmpl-1");
        chunk["object"] = json!("chat.completion.chunk");
        chunk["created"] = json!(0);
        chunk["model"] = json!(message.model);
    }
    let stream: String = chunks
        .iter()
        .map(|chunk| format!("data: {chunk}\n\n"))
        .collect();
    stream + "data: [DONE]\n\n"
}
