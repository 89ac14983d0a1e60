//! Reading a reply of Anthropic's, event by event.

use std::collections::BTreeMap;
use std::mem;

use serde_json::{Map, Value};

use super::{text_block, tool_use};
use crate::config::{ModelId, Tokens};
use crate::model::assembler::{Arrived, Assembler, size_of_texts};
use crate::model::repair;
use crate::model::{Call, Charge, Fault, Finish, Reply, count_at, text_at};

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

/// What a finished message says, and its blocks as they are to be sent back.
#[derive(Default)]
struct Content {
    text: String,
    calls: Vec<Call>,
    raw: Vec<Value>,
}

impl Assembler for Message {
    fn add_event(&mut self, event: &Value) -> Result<(), Fault> {
        let index = count_at(event, "/index");
        match text_at(event, "/type") {
            "error" => return Err(Fault::of_event(event, !self.blocks.is_empty())),
            "message_start" => self.update_usage(&event["message"]["usage"]),
            "content_block_start" => self.start_block(index, &event["content_block"]),
            "content_block_delta" => match self.blocks.get_mut(&index) {
                Some(block) => block.add_delta(&event["delta"]),
                None => {
                    return Err(Fault::broken(
                        "the reply has a piece of a block that it never began",
                    ));
                }
            },
            "message_delta" => {
                self.update_usage(&event["usage"]);
                if event["delta"]["stop_reason"].is_string() {
                    self.ending = event["delta"].clone();
                }
            }
            "message_stop" => self.stopped = true,
            _ => {}
        }
        Ok(())
    }

    fn add_whole_response(&mut self, message: &Value) -> Result<(), Fault> {
        let Some(blocks) = message["content"].as_array() else {
            return Err(Fault::of_event(message, false));
        };
        for (index, block) in (0..).zip(blocks) {
            self.start_block(index, block);
        }
        self.update_usage(&message["usage"]);
        self.ending = message.clone();
        self.stopped = true;
        Ok(())
    }

    fn text_in<'a>(&self, event: &'a Value) -> &'a str {
        text_at(event, "/delta/text")
    }

    fn has_ended(&self) -> bool {
        self.stopped
    }

    fn arrived(&self) -> Arrived {
        Arrived {
            tokens: tokens(&self.usage.clone().into()),
            bytes: self.blocks.values().map(Block::size).sum(),
        }
    }

    fn reply(&mut self, model: &ModelId) -> Option<Reply> {
        // Proxies close a broken stream with the usual mark, so only the model's own reason shows
        // that it finished.
        if !self.stopped || !self.ending["stop_reason"].is_string() {
            return None;
        }
        let mut content = Content::default();
        for block in mem::take(&mut self.blocks).into_values() {
            content.add(block.into_value());
        }
        let usage = Value::from(mem::take(&mut self.usage));
        let finish = self.finish(&content.calls)?;
        let mut reply = Reply {
            text: content.text,
            calls: content.calls,
            tokens: tokens(&usage),
            charge: charge(&usage),
            ..Reply::empty(model, finish)
        };
        // Local servers speak this format too, and leave their models' tags in the text.
        if repair::tags(&mut reply, self.has_tools) {
            content.raw.retain(|block| block["type"] != "text");
            content.raw.push(text_block(&reply.text));
            let calls = reply.calls.iter().map(|call| tool_use(&call.id, call));
            content.raw.extend(calls);
        }
        reply.raw = content.raw.into();
        Some(reply)
    }
}

impl Message {
    pub fn new(has_tools: bool) -> Self {
        Self {
            has_tools,
            ..Self::default()
        }
    }

    fn start_block(&mut self, index: u64, block: &Value) {
        let block = Block {
            fields: block.as_object().cloned().unwrap_or_default(),
            partial_input: String::new(),
        };
        self.blocks.insert(index, block);
    }

    /// Takes in token counts. They are totals so far, so a later one replaces an earlier.
    fn update_usage(&mut self, usage: &Value) {
        for (name, count) in usage.as_object().into_iter().flatten() {
            if !count.is_null() {
                self.usage.insert(name.clone(), count.clone());
            }
        }
    }

    fn finish(&self, calls: &[Call]) -> Option<Finish> {
        match text_at(&self.ending, "/stop_reason") {
            "tool_use" if calls.is_empty() => Some(Finish::Garbled),
            "refusal" => {
                let details = &self.ending["stop_details"];
                let mut parts = vec![
                    text_at(details, "/category"),
                    text_at(details, "/explanation"),
                ];
                parts.retain(|part| !part.is_empty());
                Some(Finish::Refused(parts.join(": ")))
            }
            reason => Finish::of(reason),
        }
    }
}

impl Block {
    fn size(&self) -> usize {
        self.partial_input.len() + self.fields.values().map(size_of_texts).sum::<usize>()
    }

    fn into_value(self) -> Value {
        let mut block = Value::from(self.fields);
        if !self.partial_input.is_empty() {
            block["input"] = repair::arguments(&self.partial_input.into());
        }
        block
    }

    fn add_delta(&mut self, delta: &Value) {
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

impl Content {
    fn add(&mut self, mut block: Value) {
        match text_at(&block, "/type") {
            "text" => self.text.push_str(text_at(&block, "/text")),
            "tool_use" => {
                let id = text_at(&block, "/id");
                let tool = text_at(&block, "/name");
                let call = repair::call(id, tool, &block["input"], &self.calls);
                block["id"] = call.id.as_str().into();
                block["input"] = call.arguments_object();
                self.calls.push(call);
            }
            _ => {}
        }
        self.raw.push(block);
    }
}

pub fn tokens(usage: &Value) -> Tokens {
    Tokens {
        input: count_at(usage, "/input_tokens"),
        cache_read: count_at(usage, "/cache_read_input_tokens"),
        cache_write: count_at(usage, "/cache_creation_input_tokens"),
        cache_write_1h: count_at(usage, "/cache_creation/ephemeral_1h_input_tokens"),
        output: count_at(usage, "/output_tokens"),
    }
}

fn charge(usage: &Value) -> Charge {
    if usage["inference_geo"] == "us" {
        Charge::InTheUs
    } else {
        Charge::Listed
    }
}
