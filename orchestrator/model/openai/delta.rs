//! Joining the deltas of a chat completion into one message.

use serde_json::{Map, Value};

use crate::model::text_at;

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

/// Adds a chunk's delta to the message so far.
pub fn add(message: &mut Map<String, Value>, delta: &Map<String, Value>) {
    let Some(Value::Array(parts)) = delta.get("content") else {
        return merge(message, delta);
    };
    // Mistral's content may be a list, of which the parts that aren't text are its reasoning.
    let texts = parts.iter().filter(|part| part["type"] == "text");
    let text: String = texts.map(|part| text_at(part, "/text")).collect();
    let mut delta = delta.clone();
    delta.insert("content".into(), text.into());
    merge(message, &delta);
}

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
