//! Reading a chat completion, chunk by chunk.

use std::mem;

use serde_json::{Map, Value};

use super::write_call;
use crate::config::{ModelId, Tokens};
use crate::model::assembler::{Arrived, Assembler, size_of_texts};
use crate::model::repair::{self, InText};
use crate::model::{Call, Fault, Finish, Reply, count_at, text_at};

/// The fields that arrive in pieces. Any other is repeated whole.
const GROWING: [&str; 7] = [
    "content",
    "refusal",
    "reasoning",
    "reasoning_content",
    "arguments",
    "text",
    "summary",
];
/// A piece may continue one of this many last items. Looking no further keeps a long list cheap.
const OPEN_ITEMS: usize = 64;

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
            return Err(Fault::of_event(failed, !self.message.is_empty()));
        }
        if let Some(delta) = choice["delta"]
            .as_object()
            .or(choice["message"].as_object())
        {
            merge(&mut self.message, delta);
        }
        if let Some(reason) = choice["finish_reason"]
            .as_str()
            .filter(|reason| !reason.is_empty())
        {
            self.finish_reason = Some(reason.to_lowercase());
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
            self.finish_reason.get_or_insert_default();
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
        let mut text = repair::without_thinking(text_at(&raw, "/content")).to_owned();
        let mut calls = read_calls(&written_calls);
        let mut is_garbled = calls.iter().any(|call| call.tool.is_empty());
        if calls.is_empty() && self.has_tools {
            match repair::calls_in_text(&text) {
                InText::None => is_garbled = reason == "tool_calls" || reason.contains("malformed"),
                InText::Broken => is_garbled = true,
                InText::Found(prose, found) => {
                    raw["content"] = prose.as_str().into();
                    text = prose;
                    calls = found;
                }
            }
        }
        prepare_to_send_back(&mut raw, written_calls, &calls);
        let mut finish = finish_of(&reason, text_at(&raw, "/refusal"))?;
        if finish == Finish::Whole && is_garbled {
            finish = Finish::Garbled;
        }
        Some(Reply {
            model: model.clone(),
            text,
            calls,
            finish,
            tokens: tokens(&self.usage),
            uncounted: false,
            raw,
        })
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

/// What a `finish_reason` means. It is `None` if the server gave up on the reply.
fn finish_of(reason: &str, refusal: &str) -> Option<Finish> {
    let finish = match reason {
        "length" | "max_tokens" => Finish::MaxTokens,
        "content_filter" => Finish::Refused("the provider's content filter stopped it".into()),
        _ if !refusal.is_empty() => Finish::Refused(refusal.into()),
        "insufficient_system_resource" | "abort" => return None,
        _ => Finish::Whole,
    };
    Some(finish)
}

/// Reads the token counts. In this format, `prompt_tokens` includes the cached ones.
fn tokens(usage: &Value) -> Tokens {
    let prompt = count_at(usage, "/prompt_tokens");
    let hits = count_at(usage, "/prompt_tokens_details/cached_tokens")
        .max(count_at(usage, "/prompt_cache_hit_tokens"));
    let cache_read = hits.min(prompt);
    let cache_write =
        count_at(usage, "/prompt_tokens_details/cache_write_tokens").min(prompt - cache_read);
    // Gemini counts thinking in the total only.
    let output = count_at(usage, "/completion_tokens")
        .max(count_at(usage, "/total_tokens").saturating_sub(prompt));
    Tokens {
        input: prompt - cache_read - cache_write,
        cache_read,
        cache_write,
        output,
    }
}

/// Adds a chunk's delta to the message so far.
fn merge(whole: &mut Map<String, Value>, delta: &Map<String, Value>) {
    for (key, piece) in delta.iter().filter(|(_, piece)| !piece.is_null()) {
        match (whole.entry(key).or_insert(Value::Null), piece) {
            (Value::String(text), Value::String(more)) if GROWING.contains(&key.as_str()) => {
                text.push_str(more);
            }
            (Value::String(_), Value::String(again)) if again.is_empty() => {}
            (Value::Object(fields), Value::Object(more)) => merge(fields, more),
            (Value::Array(items), Value::Array(pieces)) => merge_items(items, pieces),
            (slot, Value::Array(pieces)) => {
                let mut items = Vec::new();
                merge_items(&mut items, pieces);
                *slot = items.into();
            }
            (slot, _) => *slot = piece.clone(),
        }
    }
}

/// Merges each piece into the item that it continues, or else adds it as a new item.
fn merge_items(items: &mut Vec<Value>, pieces: &[Value]) {
    for piece in pieces {
        let mut recent = items.iter_mut().rev().take(OPEN_ITEMS);
        if let Some(Value::Object(item)) = recent.find(|item| continues(item, piece))
            && let Value::Object(piece) = piece
        {
            merge(item, piece);
        } else {
            items.push(piece.clone());
        }
    }
}

/// Returns whether a piece belongs to an earlier item. The index alone doesn't tell: Gemini sends
/// each call whole and with no index, and some servers give every call the index 0.
fn continues(item: &Value, piece: &Value) -> bool {
    let conflicts = |pointer| {
        let old = text_at(item, pointer);
        let new = text_at(piece, pointer);
        !old.is_empty() && !new.is_empty() && old != new
    };
    item["index"] == piece["index"]
        && !conflicts("/id")
        && !conflicts("/type")
        && !starts_new_call(item, piece)
}

fn starts_new_call(item: &Value, piece: &Value) -> bool {
    if text_at(piece, "/function/name").is_empty() {
        return false;
    }
    if piece["index"].is_null() {
        return true;
    }
    // Some servers repeat the name in every piece, so the earlier arguments must be whole too.
    let earlier_arguments = text_at(item, "/function/arguments");
    text_at(piece, "/function/arguments").starts_with('{')
        && serde_json::from_str::<Map<String, Value>>(earlier_arguments).is_ok()
}
