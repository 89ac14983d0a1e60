//! Reading a message out of what DingTalk's socket brings.

use serde_json::Value;

use crate::chat::address::Address;
use crate::chat::message::{Content, Earlier, Message, RemoteFile, Words, Writer};
use crate::chat::wire::{embedded_json, id_or_text, texts_under, time_in_millis};

/// A reaction needs the conversation's id with the message's, so a message's `id` holds both.
pub const BETWEEN_IDS: char = ' ';

/// Every message is for the bot, since in a group it is sent only what mentions it.
pub fn parse(data: &Value) -> Option<Message> {
    let sender = id_or_text(&data["senderStaffId"]).or_else(|| id_or_text(&data["senderId"]))?;
    let conversation = id_or_text(&data["conversationId"]);
    let chat = if is_direct(data) {
        sender.clone()
    } else {
        conversation.clone()?
    };
    let content = unwrapped(&data["content"]);
    let mut texts = texts_under("text", &content["richText"]);
    texts.extend(data["text"]["content"].as_str());
    // DingTalk puts a voice note in words itself.
    let spoken = content["recognition"]
        .as_str()
        .filter(|words| !words.is_empty());
    texts.extend(spoken);
    let file = |code: &str| RemoteFile {
        reference: code.into(),
        name: content["fileName"]
            .as_str()
            .or(data["msgtype"].as_str())
            .unwrap_or_default()
            .into(),
    };
    let codes = texts_under("downloadCode", &content);
    let words = Words {
        has_unknown_part: texts.is_empty() && codes.is_empty(),
        text: texts.concat(),
        is_spoken: spoken.is_some(),
        files: codes
            .into_iter()
            .filter(|_| spoken.is_none())
            .map(file)
            .collect(),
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
        is_in_group: !is_direct(data),
        content: Content::Words(words),
    })
}

fn is_direct(data: &Value) -> bool {
    data["conversationType"] == "1"
}

fn earlier_of(data: &Value, sender: &str) -> Option<Earlier> {
    let earlier = data["text"].get("repliedMsg")?;
    let writer = match earlier.get("senderId") {
        Some(id) if *id == data["senderId"] => Writer::Person(sender.into()),
        Some(id) if *id == data["chatbotUserId"] => Writer::Bot,
        // A direct chat has nobody else.
        _ if is_direct(data) => Writer::Bot,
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
