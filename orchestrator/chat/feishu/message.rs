//! Reading a message or a press out of one of Feishu's events.

use serde_json::Value;

use crate::chat::address::Address;
use crate::chat::button::Action;
use crate::chat::message::{Content, Earlier, Message, RemoteFile, Words, Writer};
use crate::chat::wire::{
    embedded_json, id_or_text, items, texts_under, time_in_millis, time_in_seconds,
};
use crate::text;

/// A time in seconds has so many digits. That of a press goes on with milliseconds or microseconds.
const DIGITS_OF_SECONDS: usize = 10;

/// Returns `None` unless a person wrote a message or pressed a button. `bot` is the bot's own id.
pub fn parse(payload: &Value, bot: &str) -> Option<Message> {
    if payload["header"]["event_type"] == "card.action.trigger" {
        return parse_press(payload);
    }
    let sender = &payload["event"]["sender"];
    if payload["header"]["event_type"] != "im.message.receive_v1" || sender["sender_type"] != "user"
    {
        return None;
    }
    let message = payload["event"].get("message")?;
    let content = embedded_json(&message["content"]);
    let mentions = items(&message["mentions"]);
    let key = id_or_text(&message["message_id"])?;
    // An answer gets into a thread by replying to the thread's first message.
    let root = id_or_text(&message["root_id"]).unwrap_or_else(|| key.clone());
    let is_in_thread = id_or_text(&message["thread_id"]).is_some();
    let kind = message["message_type"].as_str().unwrap_or_default();
    let words = Words {
        text: name_mentions(text_of(&content), mentions, bot),
        files: files_in(&key, kind, &content),
        has_unknown_part: !["text", "post", "image", "file", "audio", "media"].contains(&kind),
        replies_to: id_or_text(&message["parent_id"]).map(|id| Earlier {
            id: Some(id),
            ..Earlier::default()
        }),
        ..Words::default()
    };
    Some(Message {
        id: key.clone(),
        key,
        sender: id_or_text(&sender["sender_id"]["open_id"])?,
        sent_at: time_in_millis(&message["create_time"])?,
        address: Address {
            chat: id_or_text(&message["chat_id"])?,
            thread: is_in_thread.then_some(root),
        },
        is_in_group: message["chat_type"] != "p2p",
        is_for_bot: message["chat_type"] == "p2p"
            || mentions
                .iter()
                .any(|mention| mention["id"]["open_id"] == bot),
        content: Content::Words(words),
    })
}

/// A file's reference is its message's id, its key and its type, with spaces between.
fn files_in(message: &str, kind: &str, content: &Value) -> Vec<RemoteFile> {
    let (field, file_type, usual_name) = match kind {
        "image" | "post" => ("image_key", "image", "picture"),
        "audio" => ("file_key", "file", "voice.ogg"),
        "file" | "media" => ("file_key", "file", "file"),
        _ => return Vec::new(),
    };
    let file = |key| RemoteFile {
        reference: format!("{message} {key} {file_type}"),
        name: content["file_name"].as_str().unwrap_or(usual_name).into(),
    };
    texts_under(field, content).into_iter().map(file).collect()
}

fn parse_press(payload: &Value) -> Option<Message> {
    let event = &payload["event"];
    let time = id_or_text(&payload["header"]["create_time"])?;
    Some(Message {
        key: id_or_text(&payload["header"]["event_id"])?,
        id: id_or_text(&event["context"]["open_message_id"]).unwrap_or_default(),
        sender: id_or_text(&event["operator"]["open_id"])?,
        sent_at: time_in_seconds(&text::head(&time, DIGITS_OF_SECONDS).into())?,
        address: Address {
            chat: id_or_text(&event["context"]["open_chat_id"])?,
            thread: None,
        },
        is_for_bot: true,
        is_in_group: false,
        content: Content::Press(Action::parse(event["action"]["value"]["action"].as_str()?)?),
    })
}

/// Adds what the API has said of an earlier message. `app` is the bot's own app.
pub fn fill_in(earlier: &mut Earlier, fetched: &Value, app: &str) {
    earlier.text = text_of(&embedded_json(&fetched["body"]["content"]));
    earlier.writer = match id_or_text(&fetched["sender"]["id"]) {
        Some(id) if id == app => Writer::Bot,
        Some(id) => Writer::Person(id),
        None => Writer::Unknown,
    };
}

/// A plain message is one text. A rich one is a title, and paragraphs that are lists of parts.
fn text_of(content: &Value) -> String {
    let mut lines = Vec::new();
    lines.extend(id_or_text(&content["text"]).or_else(|| id_or_text(&content["title"])));
    for paragraph in items(&content["content"]) {
        if let Some(parts) = paragraph.as_array() {
            lines.push(parts.iter().filter_map(text_of_part).collect());
        }
    }
    lines.join("\n")
}

fn text_of_part(part: &Value) -> Option<String> {
    let text = part["text"].as_str()?;
    match part["href"].as_str() {
        Some(link) if link != text => Some(format!("{text} ({link})")),
        _ => Some(text.into()),
    }
}

/// Replaces each placeholder, such as `@_user_1`, with a name. A mention of the bot at the start is
/// dropped, since it only calls the bot.
fn name_mentions(mut text: String, mentions: &[Value], bot: &str) -> String {
    // The last mention goes first, or `@_user_1` would spoil `@_user_10`.
    for mention in mentions.iter().rev() {
        if let Some(placeholder) = mention["key"].as_str()
            && let Some(name) = mention["name"].as_str()
        {
            let kept = match text.strip_prefix(placeholder) {
                Some(rest) if mention["id"]["open_id"] == bot => rest,
                _ => &text,
            };
            text = kept.replace(placeholder, &format!("@{name}"));
        }
    }
    text
}
