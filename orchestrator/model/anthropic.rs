//! Anthropic's Messages API.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::stream::Assembler;
use super::{
    Call, Fault, Finish, Outcome, Reply, Request, ToolSpec, Turn, count_at, repair, text_at,
};
use crate::config::{Model, ModelId, Tokens};

pub const PATH: &str = "/v1/messages";
/// The version that compatible servers speak too. What we send suits the later one as well.
pub const VERSION: &str = "2023-06-01";

/// Writes a request. It leaves out `thinking`, `tool_choice` and sampling, since each is refused by
/// some current model.
pub fn body(model: &Model, request: Request<'_>) -> String {
    let mut body = json!({"model": model.id.name, "max_tokens": model.max_tokens, "stream": true});
    if let Some(effort) = &model.effort {
        body["output_config"] = json!({"effort": effort});
    }
    body["system"] = system_blocks(request);
    body["messages"] = messages(model, request);
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(tool_definition).collect();
    }
    body.to_string()
}

fn tool_definition(tool: &ToolSpec) -> Value {
    json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters})
}

/// The system prompt is cached in two blocks. Every run adds to the day's note, and that must not
/// spoil the cache of all that comes before it.
fn system_blocks(request: Request<'_>) -> Value {
    let (lasting, changing) = request
        .system
        .split_at_checked(request.lasting)
        .unwrap_or((request.system, ""));
    [lasting, changing]
        .into_iter()
        .filter(|text| !text.trim().is_empty())
        .map(|text| json!({"type": "text", "text": text, "cache_control": cache_breakpoint()}))
        .collect()
}

fn messages(model: &Model, request: Request<'_>) -> Value {
    let mut messages = Vec::new();
    for (position, turn) in request.turns.iter().enumerate() {
        match turn {
            Turn::User(text) => messages.push(("user", vec![text_block(text)])),
            Turn::Model(reply, outcomes) => {
                messages.extend(reply_and_results(model, position, reply, outcomes))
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
        .map(|(index, outcome)| tool_result(&call_id(index), outcome))
        .collect();
    [("assistant", blocks), ("user", results)]
}

fn cache_breakpoint() -> Value {
    json!({"type": "ephemeral"})
}

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn tool_result(id: &str, outcome: &Outcome) -> Value {
    json!({
        "type": "tool_result",
        "tool_use_id": id,
        "content": outcome.text,
        "is_error": outcome.is_error,
    })
}

fn tool_use(id: &str, call: &Call) -> Value {
    json!({"type": "tool_use", "id": id, "name": call.tool, "input": call.arguments_object()})
}

/// A message as it streams in.
#[derive(Default)]
pub struct Message {
    has_tools: bool,
    blocks: BTreeMap<u64, Block>,
    usage: Map<String, Value>,
    /// The object that holds the `stop_reason`.
    ending: Value,
    stopped: bool,
}

#[derive(Default)]
struct Block {
    fields: Map<String, Value>,
    /// A tool call's arguments so far, which are not valid JSON until the last piece.
    partial_input: String,
}

impl Assembler for Message {
    fn take(&mut self, event: &Value) -> Result<(), Fault> {
        let index = count_at(event, "/index");
        match text_at(event, "/type") {
            "error" => return Err(Fault::of_event(event, !self.blocks.is_empty())),
            "message_start" => self.count(&event["message"]["usage"]),
            "content_block_start" => self.open(index, &event["content_block"]),
            "content_block_delta" => match self.blocks.get_mut(&index) {
                Some(block) => block.grow(&event["delta"]),
                None => {
                    return Err(Fault::broken(
                        "the reply has a piece of a block that it never began",
                    ));
                }
            },
            "message_delta" => {
                self.count(&event["usage"]);
                if event["delta"]["stop_reason"].is_string() {
                    self.ending = event["delta"].clone();
                }
            }
            "message_stop" => self.stopped = true,
            _ => {}
        }
        Ok(())
    }

    fn take_whole(&mut self, message: &Value) -> Result<(), Fault> {
        let Some(blocks) = message["content"].as_array() else {
            return Err(Fault::of_event(message, false));
        };
        (0..)
            .zip(blocks)
            .for_each(|(index, block)| self.open(index, block));
        self.count(&message["usage"]);
        self.ending = message.clone();
        self.stopped = true;
        Ok(())
    }

    fn has_ended(&self) -> bool {
        self.stopped
    }

    fn reply(&mut self, model: &ModelId) -> Option<Reply> {
        // Proxies close a broken stream with the usual mark, so only the model's own reason shows
        // that it finished.
        if !self.stopped || !self.ending["stop_reason"].is_string() {
            return None;
        }
        let mut text = String::new();
        let mut calls = Vec::new();
        let mut raw = Vec::new();
        for Block {
            fields,
            partial_input,
        } in std::mem::take(&mut self.blocks).into_values()
        {
            let mut block = Value::from(fields);
            if !partial_input.is_empty() {
                block["input"] = repair::arguments(&partial_input.into());
            }
            match text_at(&block, "/type") {
                "text" => text.push_str(text_at(&block, "/text")),
                "tool_use" => {
                    let call = repair::call(
                        text_at(&block, "/id"),
                        text_at(&block, "/name"),
                        &block["input"],
                        &calls,
                    );
                    block["id"] = call.id.as_str().into();
                    block["input"] = call.arguments_object();
                    calls.push(call);
                }
                _ => {}
            }
            raw.push(block);
        }
        let usage = Value::from(std::mem::take(&mut self.usage));
        let tokens = Tokens {
            input: count_at(&usage, "/input_tokens"),
            cache_read: count_at(&usage, "/cache_read_input_tokens"),
            cache_write: count_at(&usage, "/cache_creation_input_tokens"),
            output: count_at(&usage, "/output_tokens"),
        };
        let mut finish = self.finish(&calls);
        // Local servers speak this format too, and leave their models' tags in the text.
        if finish == Finish::Whole && !model.name.contains("claude") {
            text = repair::without_thinking(&text).to_owned();
            match repair::calls_in_text(if self.has_tools && calls.is_empty() {
                &text
            } else {
                ""
            }) {
                repair::InText::None => {}
                repair::InText::Broken => finish = Finish::Garbled,
                repair::InText::Found(prose, found) => {
                    raw.retain(|block| block["type"] != "text");
                    raw.push(json!({"type": "text", "text": prose}));
                    raw.extend(found.iter().map(|call| tool_use(&call.id, call)));
                    text = prose;
                    calls = found;
                }
            }
        }
        Some(Reply {
            model: model.clone(),
            finish,
            text,
            calls,
            tokens,
            uncounted: false,
            raw: raw.into(),
        })
    }
}

impl Message {
    pub fn new(has_tools: bool) -> Self {
        Self {
            has_tools,
            ..Self::default()
        }
    }

    fn open(&mut self, index: u64, block: &Value) {
        self.blocks.insert(
            index,
            Block {
                fields: block.as_object().cloned().unwrap_or_default(),
                ..Block::default()
            },
        );
    }

    /// Takes in token counts. They are totals so far, so a later one replaces an earlier.
    fn count(&mut self, usage: &Value) {
        let known = usage
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, count)| !count.is_null());
        self.usage
            .extend(known.map(|(name, count)| (name.clone(), count.clone())));
    }

    fn finish(&self, calls: &[Call]) -> Finish {
        match text_at(&self.ending, "/stop_reason") {
            "tool_use" if calls.is_empty() => Finish::Garbled,
            "pause_turn" => Finish::Paused,
            "max_tokens" => Finish::MaxTokens,
            "model_context_window_exceeded" => Finish::WindowFull,
            "schema_enforcement_failed" => Finish::Garbled,
            "refusal" => {
                let details = &self.ending["stop_details"];
                let mut parts = vec![
                    text_at(details, "/category"),
                    text_at(details, "/explanation"),
                ];
                parts.retain(|part| !part.is_empty());
                Finish::Refused(parts.join(": "))
            }
            // `end_turn`, `tool_use`, `stop_sequence`, and whatever a compatible server calls them.
            _ => Finish::Whole,
        }
    }
}

impl Block {
    fn grow(&mut self, delta: &Value) {
        let field = match text_at(delta, "/type") {
            "text_delta" => "text",
            "thinking_delta" => "thinking",
            "signature_delta" => "signature",
            "input_json_delta" => {
                self.partial_input.push_str(text_at(delta, "/partial_json"));
                return;
            }
            _ => return,
        };
        let piece = delta[field].as_str().unwrap_or_default();
        match self.fields.entry(field).or_insert(Value::Null) {
            Value::String(text) => text.push_str(piece),
            other => *other = piece.into(),
        }
    }
}
