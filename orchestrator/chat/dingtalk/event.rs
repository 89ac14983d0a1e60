//! Reading a message out of what DingTalk's socket brings.

use serde_json::Value;

use crate::chat::address::Address;
use crate::chat::message::{Content, Earlier, Message, Words, Writer};
use crate::chat::wire::{embedded_json, id_or_text, items, texts_under, time_in_millis};

/// A reaction needs the conversation's id with the message's, so a message's `id` holds both.
pub const BETWEEN_IDS: char = ' ';

/// Every message is for the bot, since in a group it is sent only what mentions it.
pub fn parse(data: &Value) -> Option<Message> {
    let sender = id_or_text(&data["senderStaffId"]).or_else(|| id_or_text(&data["senderId"]))?;
    let conversation = id_or_text(&data["conversationId"]);
    let chat = if data["conversationType"] == "1" {
        sender.clone()
    } else {
        conversation.clone()?
    };
    let content = unwrapped(&data["content"]);
    // A part that has no text is a picture or the like.
    let mut parts: Vec<_> = items(&content["richText"])
        .iter()
        .map(|part| part["text"].as_str())
        .collect();
    parts.extend(data["text"].get("content").map(Value::as_str));
    // DingTalk puts a voice note in words itself.
    let spoken = content["recognition"].as_str();
    parts.extend(spoken.filter(|words| !words.is_empty()).map(Some));
    let words = Words {
        has_attachment: parts.is_empty() || parts.contains(&None),
        text: parts.into_iter().flatten().collect(),
        replies_to: earlier_of(data, &sender),
        ..Words::default()
    };
    let key = id_or_text(&data["msgId"])?;
    Some(Message {
        id: format!("{}{BETWEEN_IDS}{key}", conversation.unwrap_or_default()),
        key,
        sender,
        sent_at: time_in_millis(&data["createAt"])?,
        address: Address { chat, thread: None },
        is_for_bot: true,
        content: Content::Words(words),
    })
}

fn earlier_of(data: &Value, sender: &str) -> Option<Earlier> {
    let earlier = data["text"].get("repliedMsg")?;
    let writer = match earlier.get("senderId") {
        Some(id) if *id == data["senderId"] => Writer::Person(sender.into()),
        Some(id) if *id == data["chatbotUserId"] => Writer::Bot,
        // A direct chat has nobody else.
        _ if data["conversationType"] == "1" => Writer::Bot,
        _ => Writer::Unknown,
    };
    Some(Earlier {
        text: texts_under("text", &unwrapped(&earlier["content"])).concat(),
        writer,
        ..Earlier::default()
    })
}

/// Content comes as an object, or as JSON in a string.
fn unwrapped(content: &Value) -> Value {
    match content {
        Value::String(_) => embedded_json(content),
        _ => content.clone(),
    }
}
