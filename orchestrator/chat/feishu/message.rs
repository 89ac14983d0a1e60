//! Reading a message out of one of Feishu's events.

use serde_json::Value;

use crate::chat::address::Address;
use crate::chat::service::Message;
use crate::chat::wire::{embedded_json, id_or_text, time_in_millis};

/// Returns `None` unless a person wrote a message. `bot` is the bot's own id.
pub fn parse(payload: &Value, bot: &str) -> Option<Message> {
    let sender = &payload["event"]["sender"];
    if payload["header"]["event_type"] != "im.message.receive_v1" || sender["sender_type"] != "user"
    {
        return None;
    }
    let message = payload["event"].get("message")?;
    let content = embedded_json(&message["content"]);
    let mentions = message["mentions"].as_array().cloned().unwrap_or_default();
    let key = id_or_text(&message["message_id"])?;
    // An answer gets into a thread by replying to the thread's first message.
    let root = id_or_text(&message["root_id"]).unwrap_or_else(|| key.clone());
    let is_in_thread = id_or_text(&message["thread_id"]).is_some();
    let has_attachment = match message["message_type"].as_str() {
        Some("text") => false,
        Some("post") => content.to_string().contains("image_key"),
        _ => true,
    };
    Some(Message {
        key,
        sender: id_or_text(&sender["sender_id"]["open_id"])?,
        sent_at: time_in_millis(&message["create_time"])?,
        address: Address {
            chat: id_or_text(&message["chat_id"])?,
            thread: is_in_thread.then_some(root),
        },
        is_for_bot: message["chat_type"] == "p2p"
            || mentions
                .iter()
                .any(|mention| mention["id"]["open_id"] == bot),
        text: name_mentions(text_of(&content), &mentions, bot),
        has_attachment,
    })
}

/// A plain message is one text. A rich one is a title, and paragraphs that are lists of parts.
fn text_of(content: &Value) -> String {
    let mut lines = Vec::new();
    lines.extend(id_or_text(&content["text"]).or_else(|| id_or_text(&content["title"])));
    for paragraph in content["content"].as_array().into_iter().flatten() {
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
