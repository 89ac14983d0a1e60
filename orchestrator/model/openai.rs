//! OpenAI's Chat Completions, as the many compatible servers really speak it.

use serde_json::{Map, Value, json};

use super::stream::Assembler;
use super::{Call, Fault, Finish, Outcome, Reply, Request, Turn, count_at, repair, text_at};
use crate::config::{Model, ModelId, Tokens};

pub const PATH: &str = "/chat/completions";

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

pub fn body(model: &Model, request: Request<'_>) -> String {
    let mut messages = vec![json!({"role": "system", "content": request.system})];
    for (position, turn) in request.turns.iter().enumerate() {
        match turn {
            Turn::User(text) => messages.push(json!({"role": "user", "content": text})),
            Turn::Model(reply, outcomes) => {
                // Servers hide signatures and reasoning in fields of their own, and want them back.
                let is_native = reply.raw.is_object() && reply.model.provider == model.id.provider;
                if is_native {
                    messages.push(reply.raw.clone());
                } else {
                    messages.push(foreign_reply(model, position, reply));
                }
                for (index, outcome) in outcomes.iter().enumerate() {
                    let id = reply.call_id(is_native, position, index);
                    messages.push(tool_result(&id, outcome));
                }
            }
        }
    }
    let mut body =
        json!({"model": model.id.name, "stream": true, "stream_options": {"include_usage": true}});
    body[model.provider.max_tokens_field.to_string()] = model.max_tokens.into();
    if let Some(effort) = &model.effort {
        body["reasoning_effort"] = effort.as_str().into();
    }
    body["messages"] = messages.into();
    if !request.tools.is_empty() {
        let definition = |tool| json!({"type": "function", "function": tool});
        body["tools"] = request.tools.iter().map(definition).collect();
    }
    body.to_string()
}

/// The format has no flag for an error, so the text says it.
fn tool_result(id: &str, outcome: &Outcome) -> Value {
    let prefix = if outcome.is_error { "Error: " } else { "" };
    json!({"role": "tool", "tool_call_id": id, "content": format!("{prefix}{}", outcome.text)})
}

/// Writes another provider's reply, with stand-ins for what DeepSeek and Gemini insist on getting
/// back.
fn foreign_reply(model: &Model, position: usize, reply: &Reply) -> Value {
    let mut message = json!({"role": "assistant", "content": reply.text});
    if model.provider.base_url.contains("deepseek") {
        message["reasoning_content"] = "".into();
    }
    let mut calls = Vec::new();
    for (index, call) in reply.calls.iter().enumerate() {
        let mut written = json!({});
        write_call(&mut written, &reply.call_id(false, position, index), call);
        if model.provider.base_url.contains("googleapis") {
            written["extra_content"] =
                json!({"google": {"thought_signature": "skip_thought_signature_validator"}});
        }
        calls.push(written);
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}

/// Writes a call in the form that every server accepts, beside whatever else the object holds.
fn write_call(object: &mut Value, id: &str, call: &Call) {
    if let Some(fields) = object.as_object_mut() {
        fields.shift_remove("index");
    } else {
        *object = json!({});
    }
    object["id"] = id.into();
    object["type"] = "function".into();
    object["function"] =
        json!({"name": call.tool, "arguments": call.arguments_object().to_string()});
}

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
    fn take(&mut self, chunk: &Value) -> Result<(), Fault> {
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

    fn take_whole(&mut self, response: &Value) -> Result<(), Fault> {
        self.take(response)?;
        // JSON that parses was not cut off.
        if !self.message.is_empty() {
            self.finish_reason.get_or_insert_default();
        }
        Ok(())
    }

    fn take_done(&mut self) {
        self.done = true;
    }

    fn has_ended(&self) -> bool {
        self.done
    }

    fn reply(&mut self, model: &ModelId) -> Option<Reply> {
        // Proxies close a broken stream with the usual mark, so only the model's own reason shows
        // that it finished.
        let reason = self.finish_reason.take()?;
        let mut written = match self.message.shift_remove("tool_calls") {
            Some(Value::Array(calls)) => calls,
            _ => Vec::new(),
        };
        let mut raw = Value::from(std::mem::take(&mut self.message));
        let mut text = repair::without_thinking(text_at(&raw, "/content")).to_owned();
        let mut calls = Vec::new();
        for call in &written {
            calls.push(repair::call(
                text_at(call, "/id"),
                text_at(call, "/function/name"),
                &call["function"]["arguments"],
                &calls,
            ));
        }
        let mut garbled = calls.iter().any(|call| call.tool.is_empty());
        if calls.is_empty() && self.has_tools {
            match repair::calls_in_text(&text) {
                repair::InText::None => {
                    garbled = reason == "tool_calls" || reason.contains("malformed")
                }
                repair::InText::Broken => garbled = true,
                repair::InText::Found(prose, found) => {
                    raw["content"] = prose.as_str().into();
                    text = prose;
                    calls = found;
                }
            }
        }
        raw["role"] = "assistant".into();
        if !raw["content"].is_string() {
            raw["content"] = "".into();
        }
        if !calls.is_empty() {
            written.resize(calls.len(), Value::Null);
            written
                .iter_mut()
                .zip(&calls)
                .for_each(|(object, call)| write_call(object, &call.id, call));
            raw["tool_calls"] = written.into();
        }
        let finish = match (reason.as_str(), text_at(&raw, "/refusal")) {
            ("length" | "max_tokens", _) => Finish::MaxTokens,
            ("content_filter", _) => {
                Finish::Refused("the provider's content filter stopped it".into())
            }
            (_, refusal) if !refusal.is_empty() => Finish::Refused(refusal.into()),
            ("insufficient_system_resource" | "abort", _) => return None,
            _ if garbled => Finish::Garbled,
            _ => Finish::Whole,
        };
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
