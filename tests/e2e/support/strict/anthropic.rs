//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::{Message, list, named_events, read_content, require, signature, two_pieces};
use crate::support::{Call, Text};

/// Parses a request of Claude Code's. That is not our client, so no rule is checked.
pub fn read_loosely(body: &Value, call: &mut Call) {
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

pub fn read(body: &Value, call: &mut Call) -> Result<(), String> {
    require(
        body["max_tokens"].is_u64() && call.headers.contains_key("anthropic-version"),
        "max_tokens and a version are required",
    )?;
    require(
        body.to_string().matches(r#""cache_control":"#).count() <= 4,
        "at most four cache marks",
    )?;
    let messages = list(&body["messages"]).iter();
    let blocks = list(&body["tools"])
        .iter()
        .chain(list(&body["system"]))
        .chain(messages.flat_map(|message| list(&message["content"])));
    let marks = blocks.filter_map(|block| block.get("cache_control"));
    require(
        marks.is_sorted_by_key(|mark| mark["ttl"] != "1h"),
        "a cache mark for an hour must not follow a shorter one",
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
            for result in of_type("tool_result") {
                let text = read_content(&result["content"], call)?;
                call.results.push(text);
            }
            read_content(&message["content"], call)?;
        }
    }
    require(unanswered.is_empty(), "each call needs its result")
}

pub fn write(message: &Message) -> String {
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
    let start = json!({
        "id": format!("msg_{place}"),
        "type": "message",
        "role": "assistant",
        "model": message.model,
        "content": [],
        "usage": usage,
    });
    let mut events = vec![
        json!({"type": "message_start", "message": start}),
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
    let stop = message.stop.unwrap_or(usual_stop);
    let details = (stop == "refusal").then(|| json!({"type": "refusal", "category": "cyber"}));
    events.push(json!({
        "type": "message_delta",
        "delta": {"stop_reason": stop, "stop_details": details},
        "usage": {"output_tokens": message.output_tokens},
    }));
    events.push(json!({"type": "message_stop"}));
    named_events(&events)
}
