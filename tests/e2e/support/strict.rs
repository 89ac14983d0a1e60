//! The two wire formats, with the rules that the real services enforce.
//!
//! Every reply carries a signature of all that came before it, and is refused later if any of that
//! has changed.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Instant;

use serde_json::{Value, json};

use super::{Call, Text};

const ANTHROPIC: &str = "/v1/messages";
const CLAUDE_CODE: &str = "/v1/messages?beta=true";

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn require(holds: bool, rule: &str) -> Result<(), String> {
    holds.then_some(()).ok_or_else(|| rule.to_owned())
}

fn signature(body: &Value, upto: usize) -> String {
    let prefix = json!([
        body["system"],
        body["tools"],
        list(&body["messages"])[..upto]
    ])
    .to_string();
    let mut hasher = DefaultHasher::new();
    prefix
        .replace(r#","cache_control":{"type":"ephemeral"}"#, "")
        .hash(&mut hasher);
    hasher.finish().to_string()
}

pub fn read(path: &str, body: &Value, headers: HashMap<String, String>) -> Result<Call, String> {
    let model = body.text("model").to_owned();
    let system = String::new();
    let user = String::new();
    let mut call = Call {
        serial: 0,
        model,
        system,
        user,
        results: vec![],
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
        ANTHROPIC => read_anthropic(body, &mut call)?,
        CLAUDE_CODE => read_loosely(body, &mut call),
        _ if path.ends_with("/v1/chat/completions") => read_openai(body, &mut call)?,
        _ => return Err(format!("no route {path}")),
    }
    Ok(call)
}

/// For a client that is not ours to hold to the rules.
fn read_loosely(body: &Value, call: &mut Call) {
    let blocks = list(&body["messages"])
        .iter()
        .flat_map(|message| list(&message["content"]));
    call.results = blocks
        .filter(|block| block["type"] == "tool_result")
        .map(Value::to_string)
        .collect();
    call.tools = list(&body["tools"])
        .iter()
        .map(|tool| tool.text("name").to_owned())
        .collect();
    call.system = body["system"].to_string();
    call.user = body["messages"].to_string();
    call.step = call.results.len();
}

fn read_anthropic(body: &Value, call: &mut Call) -> Result<(), String> {
    require(
        body["max_tokens"].is_u64() && call.headers.contains_key("anthropic-version"),
        "max_tokens and a version are required",
    )?;
    require(
        body.to_string().matches(r#""cache_control":"#).count() <= 4,
        "at most four cache marks",
    )?;
    call.system = list(&body["system"])
        .iter()
        .map(|block| block.text("text"))
        .collect();
    call.tools = list(&body["tools"])
        .iter()
        .map(|tool| tool.text("name").to_owned())
        .collect();
    let mut owed = Vec::new();
    for (place, message) in list(&body["messages"]).iter().enumerate() {
        let blocks = list(&message["content"]);
        let of_type = |kind: &'static str| blocks.iter().filter(move |block| block["type"] == kind);
        require(
            !blocks.is_empty()
                && of_type("text").all(|block| !block.text("text").trim().is_empty()),
            "content must not be empty",
        )?;
        let answered: Vec<_> = blocks
            .iter()
            .map_while(|block| block["tool_use_id"].as_str())
            .collect();
        require(
            answered == owed && answered.len() == of_type("tool_result").count(),
            "each call needs its result, first in the next message",
        )?;
        owed = of_type("tool_use").map(|block| block.text("id")).collect();
        require(
            owed.iter().all(|id| {
                id.chars()
                    .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
            }),
            "a call's id is malformed",
        )?;
        require(
            of_type("tool_use").all(|block| block["input"].is_object()),
            "a call's input must be an object",
        )?;
        if message["role"] == "assistant" {
            call.step += 1;
            require(
                !owed.iter().any(|id| id.starts_with("toolu_")) || of_type("thinking").count() == 1,
                "thinking was not sent back",
            )?;
            let is_bound = |block: &Value| {
                block["thinking"] == "Hmm." && block["signature"] == signature(body, place)
            };
            require(
                of_type("thinking").all(is_bound),
                "a thinking block is bound to a different conversation",
            )?;
        } else {
            call.user
                .extend(of_type("text").map(|block| format!("{}\n", block.text("text"))));
            call.results
                .extend(of_type("tool_result").map(|block| block.text("content").to_owned()));
        }
    }
    require(owed.is_empty(), "each call needs its result")
}

fn read_openai(body: &Value, call: &mut Call) -> Result<(), String> {
    call.tools = list(&body["tools"])
        .iter()
        .map(|tool| tool["function"].text("name").to_owned())
        .collect();
    let mut owed: Vec<&str> = Vec::new();
    for (place, message) in list(&body["messages"]).iter().enumerate() {
        let role = message.text("role");
        let content = message.text("content");
        require(
            owed.first().copied() == message["tool_call_id"].as_str(),
            "each call needs its one tool message",
        )?;
        match role {
            "system" => call.system += content,
            "user" => call.user += &format!("{content}\n"),
            "tool" => call.results.push((owed.remove(0), content.to_owned()).1),
            _ => {
                call.step += 1;
                let calls = list(&message["tool_calls"]);
                owed = calls.iter().map(|call| call.text("id")).collect();
                require(
                    (1..owed.len()).all(|n| !owed[..n].contains(&owed[n])) && !owed.contains(&""),
                    "a call's id is missing or repeated",
                )?;
                require(
                    calls.iter().all(|call| {
                        serde_json::from_str::<Value>(call["function"].text("arguments")).is_ok()
                    }),
                    "arguments must be JSON",
                )?;
                let is_ours = owed.iter().any(|id| id.starts_with("chat:"));
                require(
                    !is_ours || message["reasoning_content"] == signature(body, place),
                    "the reasoning was lost, or what came before it changed",
                )?;
            }
        }
    }
    require(owed.is_empty(), "each call needs its one tool message")
}

pub fn write(
    path: &str,
    request: &Value,
    text: &str,
    calls: &[(String, Value)],
    stop: Option<&str>,
    output_tokens: u64,
) -> String {
    let place = list(&request["messages"]).len();
    let input_tokens = request.to_string().len() / 4;
    let signature = signature(request, place);
    let halves = |whole: &str| {
        [
            &whole[..whole.floor_char_boundary(whole.len() / 3)],
            &whole[whole.floor_char_boundary(whole.len() / 3)..],
        ]
        .map(String::from)
    };
    let mut events = Vec::new();
    if path.starts_with(ANTHROPIC) {
        let pieces = |kind: &str, field: &str, whole: &str| {
            halves(whole)
                .map(|piece| json!({"type": kind, field: piece}))
                .to_vec()
        };
        let thinking = [
            pieces("thinking_delta", "thinking", "Hmm."),
            vec![json!({"type": "signature_delta", "signature": signature})],
        ]
        .concat();
        let mut blocks = vec![(
            json!({"type": "thinking", "thinking": "", "signature": ""}),
            thinking,
        )];
        blocks.push((
            json!({"type": "text", "text": ""}),
            pieces("text_delta", "text", text),
        ));
        for (n, (name, input)) in calls.iter().enumerate() {
            let start = json!({"type": "tool_use", "id": format!("toolu_{place}_{n}"), "name": name, "input": {}});
            blocks.push((
                start,
                pieces("input_json_delta", "partial_json", &input.to_string()),
            ));
        }
        events.extend([
            json!({"type": "message_start", "message": {"id": format!("msg_{place}"), "usage": {"input_tokens": input_tokens, "output_tokens": 1}}}),
            json!({"type": "ping"}),
        ]);
        for (index, (start, deltas)) in blocks.into_iter().enumerate() {
            events.push(
                json!({"type": "content_block_start", "index": index, "content_block": start}),
            );
            events.extend(deltas.iter().map(
                |delta| json!({"type": "content_block_delta", "index": index, "delta": delta}),
            ));
            events.push(json!({"type": "content_block_stop", "index": index}));
        }
        let stop = stop.unwrap_or(if calls.is_empty() {
            "end_turn"
        } else {
            "tool_use"
        });
        let delta = json!({"stop_reason": stop, "stop_details": {"category": "CATEGORY", "explanation": null}});
        events.extend([
            json!({"type": "message_delta", "delta": delta, "usage": {"output_tokens": output_tokens}}),
            json!({"type": "message_stop"}),
        ]);
        return events
            .iter()
            .map(|event| format!("event: {}\ndata: {event}\n\n", event.text("type")))
            .collect();
    }
    events
        .extend(halves(&signature).map(
            |piece| json!({"role": "assistant", "content": null, "reasoning_content": piece}),
        ));
    events.extend(halves(text).map(|piece| json!({"content": piece})));
    for (index, (name, arguments)) in calls.iter().enumerate() {
        let start = json!({"index": index, "id": format!("chat:{place}:{index}"), "type": "function", "function": {"name": name, "arguments": ""}});
        let pieces = halves(&arguments.to_string())
            .map(|piece| json!({"index": index, "function": {"arguments": piece}}));
        events.extend(
            [start]
                .into_iter()
                .chain(pieces)
                .map(|call| json!({"tool_calls": [call]})),
        );
    }
    let mut chunks: Vec<_> = events
        .iter()
        .map(|delta| json!({"choices": [{"delta": delta, "finish_reason": null}]}))
        .collect();
    chunks.push(json!({"choices": [{"delta": {}, "finish_reason": stop.unwrap_or(if calls.is_empty() { "stop" } else { "tool_calls" })}]}));
    if request["stream_options"]["include_usage"] == true {
        chunks
            .push(json!({"choices": [], "usage": {"prompt_tokens": input_tokens, "completion_tokens": output_tokens}}));
    }
    chunks
        .iter()
        .map(|chunk| format!("data: {chunk}\n\n"))
        .collect::<String>()
        + "data: [DONE]\n\n"
}
