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
    if holds { Ok(()) } else { Err(rule.to_owned()) }
}

/// A hash of the prompt, the tools and the first `upto` messages, without their cache marks.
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

/// Parses a request, or returns the rule that it breaks.
pub fn read(path: &str, body: &Value, headers: HashMap<String, String>) -> Result<Call, String> {
    let mut call = Call {
        serial: 0,
        model: body.text("model").to_owned(),
        system: String::new(),
        user: String::new(),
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

/// Parses a request of Claude Code's. That is not our client, so no rule is checked.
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
    let mut unanswered = Vec::new();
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
            answered == unanswered && answered.len() == of_type("tool_result").count(),
            "each call needs its result, first in the next message",
        )?;
        unanswered = of_type("tool_use").map(|block| block.text("id")).collect();
        require(
            unanswered.iter().all(|id| {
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
                !unanswered.iter().any(|id| id.starts_with("toolu_"))
                    || of_type("thinking").count() == 1,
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
    require(unanswered.is_empty(), "each call needs its result")
}

fn read_openai(body: &Value, call: &mut Call) -> Result<(), String> {
    call.tools = list(&body["tools"])
        .iter()
        .map(|tool| tool["function"].text("name").to_owned())
        .collect();
    let mut unanswered: Vec<&str> = Vec::new();
    for (place, message) in list(&body["messages"]).iter().enumerate() {
        let role = message.text("role");
        let content = message.text("content");
        require(
            unanswered.first().copied() == message["tool_call_id"].as_str(),
            "each call needs its one tool message",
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

/// Renders a reply as the event stream of the format that `path` names.
pub fn write(
    path: &str,
    request: &Value,
    text: &str,
    calls: &[(String, Value)],
    stop: Option<&str>,
    output_tokens: u64,
) -> String {
    let place = list(&request["messages"]).len();
    let message = Message {
        text,
        calls,
        stop,
        place,
        signature: signature(request, place),
        input_tokens: request.to_string().len() / 4,
        output_tokens,
    };
    if path.starts_with(ANTHROPIC) {
        write_anthropic(&message)
    } else {
        write_openai(&message, request)
    }
}

/// What either format sends.
struct Message<'a> {
    text: &'a str,
    calls: &'a [(String, Value)],
    stop: Option<&'a str>,
    /// How many messages of the conversation come before this one.
    place: usize,
    signature: String,
    input_tokens: usize,
    output_tokens: u64,
}

/// Cuts a text in two, so that the client has to join the pieces of a stream.
fn two_pieces(whole: &str) -> [String; 2] {
    let (first, second) = whole.split_at(whole.floor_char_boundary(whole.len() / 3));
    [first.into(), second.into()]
}

fn write_anthropic(message: &Message) -> String {
    let place = message.place;
    let deltas = |kind: &str, field: &str, whole: &str| {
        two_pieces(whole)
            .map(|piece| json!({"type": kind, field: piece}))
            .to_vec()
    };
    let mut thinking = deltas("thinking_delta", "thinking", "Hmm.");
    thinking.push(json!({"type": "signature_delta", "signature": message.signature}));
    let mut blocks = vec![
        (
            json!({"type": "thinking", "thinking": "", "signature": ""}),
            thinking,
        ),
        (
            json!({"type": "text", "text": ""}),
            deltas("text_delta", "text", message.text),
        ),
    ];
    for (n, (name, input)) in message.calls.iter().enumerate() {
        let id = format!("toolu_{place}_{n}");
        blocks.push((
            json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
            deltas("input_json_delta", "partial_json", &input.to_string()),
        ));
    }

    let usage = json!({"input_tokens": message.input_tokens, "output_tokens": 1});
    let mut events = vec![
        json!({"type": "message_start", "message": {"id": format!("msg_{place}"), "usage": usage}}),
        json!({"type": "ping"}),
    ];
    for (index, (start, deltas)) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        for delta in deltas {
            events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        }
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let usual_stop = if message.calls.is_empty() {
        "end_turn"
    } else {
        "tool_use"
    };
    events.push(json!({
        "type": "message_delta",
        "delta": {
            "stop_reason": message.stop.unwrap_or(usual_stop),
            "stop_details": {"category": "CATEGORY", "explanation": null},
        },
        "usage": {"output_tokens": message.output_tokens},
    }));
    events.push(json!({"type": "message_stop"}));
    events
        .iter()
        .map(|event| format!("event: {}\ndata: {event}\n\n", event.text("type")))
        .collect()
}

fn write_openai(message: &Message, request: &Value) -> String {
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
        .map(|delta| json!({"choices": [{"delta": delta, "finish_reason": null}]}))
        .collect();
    let usual_stop = if message.calls.is_empty() {
        "stop"
    } else {
        "tool_calls"
    };
    let stop = message.stop.unwrap_or(usual_stop);
    chunks.push(json!({"choices": [{"delta": {}, "finish_reason": stop}]}));
    if request["stream_options"]["include_usage"] == true {
        let usage = json!({
            "prompt_tokens": message.input_tokens,
            "completion_tokens": message.output_tokens,
        });
        chunks.push(json!({"choices": [], "usage": usage}));
    }
    let stream: String = chunks
        .iter()
        .map(|chunk| format!("data: {chunk}\n\n"))
        .collect();
    stream + "data: [DONE]\n\n"
}
