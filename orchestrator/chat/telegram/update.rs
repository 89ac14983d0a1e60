//! Reading a message or a press out of Telegram's updates.

use serde_json::Value;

use crate::chat::address::Address;
use crate::chat::button::Action;
use crate::chat::message::{Content, Earlier, Message, RemoteFile, Words, Writer};
use crate::chat::wire::{id_or_text, items, texts_under, time_in_seconds};
use crate::owner::Command;

/// The fields that every message has.
const ENVELOPE: [&str; 4] = ["message_id", "from", "chat", "date"];
/// The fields of events that nobody has written, such as a pin.
const EVENTS: [&str; 3] = [
    "pinned_message",
    "message_auto_delete_timer_changed",
    "write_access_allowed",
];
/// The fields that hold a file, each with the name to give a file that comes without one.
const FILES: [(&str, &str); 6] = [
    ("photo", "photo.jpg"),
    ("document", "document"),
    ("voice", "voice.ogg"),
    ("audio", "audio"),
    ("video", "video.mp4"),
    ("video_note", "video.mp4"),
];
const UNREADABLE: [&str; 5] = ["sticker", "animation", "poll", "story", "dice"];

/// Returns `None` for what bots post, for a command to another bot, and for events such as joining.
pub fn parse(update: &Value, bot: &str) -> Option<Message> {
    let key = id_or_text(&update["update_id"])?;
    if let Some(press) = update.get("callback_query") {
        let content = Content::Press(Action::parse(press["data"].as_str()?)?);
        return envelope(key, &press["message"], &press["from"], true, content);
    }
    let edited = update.get("edited_message");
    let message = edited.or(update.get("message"))?;
    let mut words = words_of(message, bot);
    words.is_edit = edited.is_some();
    if words.is_edit {
        // They came with the message itself.
        words.files.clear();
        words.album = None;
    }
    let is_private = message["chat"]["type"] == "private";
    let is_empty = words.text.is_empty()
        && words.material.is_empty()
        && words.files.is_empty()
        && !words.has_unknown_part;
    // A live location is edited every few seconds.
    let is_idle_edit = words.is_edit && typed_in(message).is_empty();
    if message["from"]["is_bot"] == true
        || is_idle_edit
        || (!is_private && is_for_another_bot(&words.text, bot))
    {
        return None;
    }
    if is_empty && !(is_private && has_unknown_content(message)) {
        return None;
    }
    words.has_unknown_part |= is_empty;

    let is_for_bot = is_private || calls_bot(&words, bot);
    if let Some(rest) = words
        .text
        .strip_prefix('@')
        .filter(|rest| starts_with_name(rest, bot))
    {
        words.text = rest[bot.len()..].into();
    }
    envelope(
        key,
        message,
        &message["from"],
        is_for_bot,
        Content::Words(words),
    )
}

/// Whether a message in a group is for the bot. A command that we don't know is for another bot.
fn calls_bot(words: &Words, bot: &str) -> bool {
    let is_command = words.text.starts_with('/') && Command::name_in(&words.text).is_some();
    let earlier = words.replies_to.as_ref();
    let answers_bot = earlier.is_some_and(|earlier| matches!(earlier.writer, Writer::Bot));
    answers_bot || is_command || mentions(&words.text, bot)
}

fn envelope(
    key: String,
    message: &Value,
    from: &Value,
    is_for_bot: bool,
    content: Content,
) -> Option<Message> {
    // A reply in a plain group has a `message_thread_id` too, which can't be sent to.
    let thread =
        id_or_text(&message["message_thread_id"]).filter(|_| message["is_topic_message"] == true);
    Some(Message {
        key,
        id: id_or_text(&message["message_id"]).unwrap_or_default(),
        sender: id_or_text(&from["id"])?,
        sent_at: time_in_seconds(message.get("edit_date").unwrap_or(&message["date"]))?,
        address: Address {
            chat: id_or_text(&message["chat"]["id"])?,
            thread,
        },
        is_for_bot,
        is_in_group: message["chat"]["type"] != "private",
        content,
    })
}

fn words_of(message: &Value, bot: &str) -> Words {
    let has_unknown_part = UNREADABLE.iter().any(|kind| message.get(kind).is_some());
    let mut words = Words {
        // An animation is a document too.
        files: file_in(message)
            .filter(|_| !has_unknown_part)
            .into_iter()
            .collect(),
        album: id_or_text(&message["media_group_id"]),
        has_unknown_part,
        replies_to: earlier_of(message, bot),
        ..Words::default()
    };
    let text = text_of(message);
    if !is_forwarded(message) {
        words.text = text;
    } else if !text.is_empty() || !words.files.is_empty() {
        words.material.push(("a forwarded message".into(), text));
    }
    words
}

fn file_in(message: &Value) -> Option<RemoteFile> {
    let (part, usual_name) = FILES
        .iter()
        .find_map(|(field, name)| Some((message.get(field)?, name)))?;
    // A photo comes in several sizes.
    let sizes = items(part).iter();
    let file = sizes
        .max_by_key(|size| size["width"].as_u64())
        .unwrap_or(part);
    Some(RemoteFile {
        reference: id_or_text(&file["file_id"])?,
        name: file["file_name"].as_str().unwrap_or(usual_name).into(),
    })
}

/// All of a message that can be put in words.
fn text_of(message: &Value) -> String {
    let mut lines = vec![with_hidden_links(message)];
    lines.extend(
        texts_under("text", &message["rich_message"])
            .into_iter()
            .map(String::from),
    );
    let fields = |part: &Value, names: &[&str]| {
        let values: Vec<_> = names
            .iter()
            .filter_map(|name| id_or_text(&part[name]))
            .collect();
        values.join(", ")
    };
    for (kind, names) in [
        ("venue", &["title", "address"][..]),
        ("location", &["latitude", "longitude"]),
        ("contact", &["first_name", "last_name", "phone_number"]),
    ] {
        if let Some(part) = message.get(kind) {
            lines.push(format!("[A {kind}: {}]", fields(part, names)));
        }
    }
    lines.retain(|line| !line.is_empty());
    lines.join("\n")
}

/// The typed text, with the address after each stretch of it that hides one.
fn with_hidden_links(message: &Value) -> String {
    let mut units: Vec<_> = typed_in(message).encode_utf16().collect();
    let entities = message
        .get("entities")
        .unwrap_or(&message["caption_entities"]);
    let mut links: Vec<_> = items(entities)
        .iter()
        .filter_map(|entity| {
            let end = entity["offset"]
                .as_u64()?
                .checked_add(entity["length"].as_u64()?)?;
            Some((
                usize::try_from(end).ok()?.min(units.len()),
                entity["url"].as_str()?,
            ))
        })
        .collect();
    links.sort_unstable();
    for (end, address) in links.into_iter().rev() {
        units.splice(end..end, format!(" ({address})").encode_utf16());
    }
    String::from_utf16_lossy(&units)
}

fn earlier_of(message: &Value, bot: &str) -> Option<Earlier> {
    let earlier = &message["reply_to_message"];
    let excerpt = message["quote"]["text"].as_str();
    // Every message in a topic counts as a reply to the one that began it.
    if (earlier.is_null() || earlier.get("forum_topic_created").is_some()) && excerpt.is_none() {
        return None;
    }
    let writer = match id_or_text(&earlier["from"]["id"]) {
        _ if is_forwarded(earlier) => Writer::Unknown,
        _ if earlier["from"]["username"] == bot => Writer::Bot,
        Some(id) => Writer::Person(id),
        None => Writer::Unknown,
    };
    Some(Earlier {
        id: id_or_text(&earlier["message_id"]),
        text: excerpt.map_or_else(|| text_of(earlier), String::from),
        is_excerpt: excerpt.is_some(),
        writer,
    })
}

fn typed_in(message: &Value) -> &str {
    let text = message["text"].as_str().or(message["caption"].as_str());
    text.unwrap_or_default()
}

/// What another bot has put together for the sender is no more theirs than a forward is.
fn is_forwarded(message: &Value) -> bool {
    message.get("forward_origin").is_some() || message.get("via_bot").is_some()
}

/// Telegram keeps adding kinds of message, and the sender of one must hear that it didn't get
/// through.
fn has_unknown_content(message: &Value) -> bool {
    let mut fields = message
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.keys());
    EVENTS.iter().all(|event| message.get(event).is_none())
        && fields.any(|field| !ENVELOPE.contains(&field.as_str()))
}

fn is_for_another_bot(text: &str, bot: &str) -> bool {
    let first_word = text.split_whitespace().next().unwrap_or_default();
    let command = first_word
        .strip_prefix('/')
        .and_then(|rest| rest.split_once('@'));
    command.is_some_and(|(name, _)| !name.contains('/')) && !mentions(first_word, bot)
}

fn mentions(text: &str, bot: &str) -> bool {
    text.split('@')
        .skip(1)
        .any(|rest| starts_with_name(rest, bot))
}

fn starts_with_name(text: &str, name: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .next()
        .is_some_and(|word| word.eq_ignore_ascii_case(name))
}
