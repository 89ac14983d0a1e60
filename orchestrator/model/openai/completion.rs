//! Reading a chat completion, chunk by chunk.

use std::mem;

use serde_json::{Map, Value, json};

use super::{delta, write_call};
use crate::config::{ModelId, Tokens};
use crate::model::assembler::{Arrived, Assembler, size_of_texts};
use crate::model::repair;
use crate::model::{Call, Charge, Fault, Finish, Reply, count_at, text_at};

/// A completion as it streams in.
#[derive(Default)]
pub struct Completion {
    has_tools: bool,
    message: Map<String, Value>,
    usage: Value,
    finish_reason: Option<String>,
    done: bool,
}

impl Completion {
    pub fn new(has_tools: bool) -> Self {
        Self {
            has_tools,
            ..Self::default()
        }
    }
}

impl Assembler for Completion {
    fn add_event(&mut self, chunk: &Value) -> Result<(), Fault> {
        let choice = &chunk["choices"][0];
        if let Some(failed) = [chunk, choice]
            .into_iter()
            .find(|part| !part["error"].is_null() || part["finish_reason"] == "error")
        {
            let error = json!({"error": failed["error"]});
            return Err(Fault::of_event(&error, !self.message.is_empty()));
        }
        if let Some(delta) = choice["delta"]
            .as_object()
            .or(choice["message"].as_object())
        {
            delta::add(&mut self.message, delta);
        }
        if let Some(reason) = choice["finish_reason"]
            .as_str()
            .filter(|reason| !reason.is_empty())
        {
            self.finish_reason = Some(reason.into());
        }
        if chunk["usage"].is_object() {
            self.usage = chunk["usage"].clone();
        }
        Ok(())
    }

    fn add_whole_response(&mut self, response: &Value) -> Result<(), Fault> {
        self.add_event(response)?;
        // JSON that parses was not cut off.
        if !self.message.is_empty() {
            self.finish_reason.get_or_insert("stop".into());
        }
        Ok(())
    }

    fn add_done_mark(&mut self) {
        self.done = true;
    }

    fn text_in<'a>(&self, event: &'a Value) -> &'a str {
        text_at(event, "/choices/0/delta/content")
    }

    fn has_ended(&self) -> bool {
        self.done
    }

    fn arrived(&self) -> Arrived {
        let written = self.message.iter().filter(|(key, _)| *key != "role");
        Arrived {
            tokens: tokens(&self.usage),
            bytes: written.map(|(_, value)| size_of_texts(value)).sum(),
        }
    }

    fn reply(&mut self, model: &ModelId) -> Option<Reply> {
        // Proxies close a broken stream with the usual mark, so only the model's own reason shows
        // that it finished.
        let reason = self.finish_reason.take()?;
        let written_calls = match self.message.shift_remove("tool_calls") {
            Some(Value::Array(calls)) => calls,
            _ => Vec::new(),
        };
        let mut raw = Value::from(mem::take(&mut self.message));
        let finish = match text_at(&raw, "/refusal") {
            "" => Finish::of(&reason)?,
            refusal => Finish::Refused(refusal.into()),
        };
        let mut reply = Reply {
            text: text_at(&raw, "/content").into(),
            calls: read_calls(&written_calls),
            tokens: tokens(&self.usage),
            charge: charge(&self.usage),
            ..Reply::empty(model, finish)
        };
        if repair::tags(&mut reply, self.has_tools) {
            raw["content"] = reply.text.as_str().into();
        }
        let lacks_its_calls = reason == "tool_calls" && reply.calls.is_empty();
        let has_nameless_call = reply.calls.iter().any(|call| call.tool.is_empty());
        if reply.finish == Finish::Whole && (lacks_its_calls || has_nameless_call) {
            reply.finish = Finish::Garbled;
        }
        prepare_to_send_back(&mut raw, written_calls, &reply.calls);
        Some(Reply { raw, ..reply })
    }
}

fn read_calls(written_calls: &[Value]) -> Vec<Call> {
    let mut calls = Vec::new();
    for written in written_calls {
        let id = text_at(written, "/id");
        let tool = text_at(written, "/function/name");
        calls.push(repair::call(
            id,
            tool,
            &written["function"]["arguments"],
            &calls,
        ));
    }
    calls
}

/// Gives a message the form that every server accepts, and keeps the server's own fields, also
/// those within each call.
fn prepare_to_send_back(message: &mut Value, mut written_calls: Vec<Value>, calls: &[Call]) {
    message["role"] = "assistant".into();
    if !message["content"].is_string() {
        message["content"] = "".into();
    }
    if calls.is_empty() {
        return;
    }
    written_calls.resize(calls.len(), Value::Null);
    for (written, call) in written_calls.iter_mut().zip(calls) {
        write_call(written, &call.id, call);
    }
    message["tool_calls"] = written_calls.into();
}

fn tokens(usage: &Value) -> Tokens {
    let prompt = count_at(usage, "/prompt_tokens");
    let cache_read = count_at(usage, "/prompt_tokens_details/cached_tokens")
        .max(count_at(usage, "/prompt_cache_hit_tokens"));
    let cache_write = count_at(usage, "/prompt_tokens_details/cache_write_tokens");
    // Gemini counts thinking in the total only.
    let output = count_at(usage, "/completion_tokens")
        .max(count_at(usage, "/total_tokens").saturating_sub(prompt));
    Tokens::within_prompt(prompt, cache_read, cache_write, output)
}

/// With a key of the owner's own behind it, OpenRouter's `cost` is only its fee.
fn charge(usage: &Value) -> Charge {
    let Some(cost) = usage["cost"].as_f64().filter(|cost| *cost >= 0.0) else {
        return Charge::Listed;
    };
    if usage["is_byok"] != true {
        return Charge::Reported(cost.into());
    }
    match usage["cost_details"]["upstream_inference_cost"].as_f64() {
        Some(upstream) => Charge::Reported((cost + upstream.max(0.0)).into()),
        None => Charge::Listed,
    }
}
