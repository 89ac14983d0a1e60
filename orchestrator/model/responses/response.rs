//! Reading a reply in the Responses API, event by event.

use std::mem;

use serde_json::{Value, json};

use super::{function_call, message};
use crate::config::{ModelId, Tokens};
use crate::model::assembler::{Arrived, Assembler};
use crate::model::repair;
use crate::model::{Call, Fault, Finish, Reply, count_at, text_at};

/// A response as it streams in.
#[derive(Default)]
pub struct Response {
    has_tools: bool,
    /// The items that are done. One that has only been added may be incomplete.
    items: Vec<Value>,
    /// The size of all the pieces of text, reasoning and arguments so far.
    bytes: usize,
    /// The whole response, which the last event holds.
    end: Option<Value>,
}

impl Response {
    pub fn new(has_tools: bool) -> Self {
        Self {
            has_tools,
            ..Self::default()
        }
    }

    fn end_with(&mut self, response: &Value) -> Result<(), Fault> {
        self.end = Some(response.clone());
        if response["status"] == "failed" || !response["error"].is_null() {
            // The rest of a response repeats our prompt, which must not be taken for the error's
            // words.
            return Err(self.fault(&json!({"error": response["error"]})));
        }
        Ok(())
    }

    fn fault(&self, error: &Value) -> Fault {
        let has_worked = self.bytes > 0 || !self.items.is_empty();
        Fault::of_event(error, has_worked || self.arrived().tokens.output > 0)
    }
}

impl Assembler for Response {
    fn add_event(&mut self, event: &Value) -> Result<(), Fault> {
        self.bytes += text_at(event, "/delta").len();
        match text_at(event, "/type") {
            "response.output_item.done" => self.items.push(event["item"].clone()),
            ending @ ("response.completed" | "response.incomplete" | "response.failed") => {
                let mut response = event["response"].as_object().cloned().unwrap_or_default();
                let status = ending.trim_start_matches("response.");
                response.entry("status").or_insert(status.into());
                self.end_with(&response.into())?;
            }
            "error" => return Err(self.fault(event)),
            _ if !event["error"].is_null() => return Err(self.fault(event)),
            _ => {}
        }
        Ok(())
    }

    fn add_whole_response(&mut self, response: &Value) -> Result<(), Fault> {
        self.end_with(response)
    }

    fn text_in<'a>(&self, event: &'a Value) -> &'a str {
        match text_at(event, "/type") {
            "response.output_text.delta" => text_at(event, "/delta"),
            _ => "",
        }
    }

    fn has_ended(&self) -> bool {
        self.end.is_some()
    }

    fn arrived(&self) -> Arrived {
        Arrived {
            tokens: self.end.as_ref().map(tokens).unwrap_or_default(),
            bytes: self.bytes,
        }
    }

    fn reply(&mut self, model: &ModelId) -> Option<Reply> {
        let end = self.end.take()?;
        let reason = end["incomplete_details"]["reason"].as_str();
        let finish = Finish::of(reason.or(end["status"].as_str())?)?;
        let mut items = mem::take(&mut self.items);
        if items.is_empty() {
            items = end["output"].as_array().cloned().unwrap_or_default();
        }
        items.retain(Value::is_object);

        let refusal = said(&items, "refusal");
        let finish = if refusal.is_empty() {
            finish
        } else {
            Finish::Refused(refusal)
        };
        let calls = read_calls(&mut items);
        let mut reply = Reply {
            text: said(&items, "text"),
            calls,
            tokens: tokens(&end),
            ..Reply::empty(model, finish)
        };
        if repair::tags(&mut reply, self.has_tools) {
            // Reasoning is tied to the message that followed it, so it goes when that is replaced.
            items.retain(|item| item["type"] != "message" && item["type"] != "reasoning");
            if !reply.text.is_empty() {
                items.push(message("assistant", reply.text.as_str().into()));
            }
            items.extend(reply.calls.iter().map(|call| function_call(&call.id, call)));
        }
        reply.raw = json!({"output": to_send_back(items)});
        Some(reply)
    }
}

/// Joins one field of the parts of each message. What the model marks as commentary is no answer.
fn said(items: &[Value], field: &str) -> String {
    let messages = items
        .iter()
        .filter(|item| item["type"] == "message" && item["phase"] != "commentary");
    let mut texts = Vec::new();
    for message in messages {
        let parts = message["content"].as_array().into_iter().flatten();
        let text: String = parts.filter_map(|part| part[field].as_str()).collect();
        if !text.is_empty() {
            texts.push(text);
        }
    }
    texts.join("\n\n")
}

/// Returns the calls, and gives their items the form in which they can be sent back.
fn read_calls(items: &mut [Value]) -> Vec<Call> {
    let mut calls = Vec::new();
    for item in items
        .iter_mut()
        .filter(|item| item["type"] == "function_call")
    {
        let id = text_at(item, "/call_id");
        let call = repair::call(id, text_at(item, "/name"), &item["arguments"], &calls);
        item["call_id"] = call.id.as_str().into();
        item["arguments"] = call.arguments_object().to_string().into();
        calls.push(call);
    }
    calls
}

/// With nothing stored, reasoning is refused without its sealed content, or without the item that
/// followed it. Once reasoning is left out, so must the ids be that tie other items to it.
fn to_send_back(mut items: Vec<Value>) -> Vec<Value> {
    let is_reasoning = |item: &Value| item["type"] == "reasoning";
    while items.last().is_some_and(is_reasoning) {
        items.pop();
    }
    let is_unsealed = |item: &Value| is_reasoning(item) && !item["encrypted_content"].is_string();
    if items.iter().any(is_unsealed) {
        items.retain(|item| !is_reasoning(item));
        for fields in items.iter_mut().filter_map(Value::as_object_mut) {
            fields.shift_remove("id");
        }
    }
    for item in &mut items {
        if is_reasoning(item) && item["summary"].is_null() {
            item["summary"] = json!([]);
        }
    }
    items
}

fn tokens(response: &Value) -> Tokens {
    Tokens::within_prompt(
        count_at(response, "/usage/input_tokens"),
        count_at(response, "/usage/input_tokens_details/cached_tokens"),
        count_at(response, "/usage/input_tokens_details/cache_write_tokens"),
        count_at(response, "/usage/output_tokens"),
    )
}
