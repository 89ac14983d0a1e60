//! Reading a message or a press out of what Slack's socket brings.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use serde_json::Value;

use crate::chat::address::Address;
use crate::chat::button::Action;
use crate::chat::message::{Content, Earlier, Message, RemoteFile, Words};
use crate::chat::wire::{id_or_text, items, texts_under, time_in_seconds};

pub fn parse(payload: &Value) -> Option<Message> {
    if payload["type"] == "block_actions" {
        parse_press(payload)
    } else {
        parse_event(&payload["event"])
    }
}

fn parse_press(press: &Value) -> Option<Message> {
    let action = &press["actions"][0];
    let chat = id_or_text(&press["channel"]["id"])?;
    Some(Message {
        key: format!("{chat}/{}", id_or_text(&action["action_ts"])?),
        id: id_or_text(&press["message"]["ts"]).unwrap_or_default(),
        sender: id_or_text(&press["user"]["id"])?,
        sent_at: time_in_seconds(&action["action_ts"])?,
        address: Address {
            chat,
            thread: id_or_text(&press["message"]["thread_ts"]),
        },
        is_for_bot: true,
        is_in_group: false,
        content: Content::Press(Action::parse(action["value"].as_str()?)?),
    })
}

/// Returns `None` for what bots post, and for any event that is not a message or an edit of one.
fn parse_event(event: &Value) -> Option<Message> {
    let is_edit = event["subtype"] == "message_changed";
    let message = if is_edit { &event["message"] } else { event };
    let is_typed = matches!(
        message["subtype"].as_str(),
        None | Some("file_share" | "thread_broadcast" | "me_message")
    );
    // A message also counts as changed when a link in it gets its preview.
    let is_unchanged = is_edit && message["text"] == event["previous_message"]["text"];
    let is_mention = event["type"] == "app_mention";
    let is_message = is_mention || event["type"] == "message";
    if !is_message || !is_typed || is_unchanged || !message["bot_id"].is_null() {
        return None;
    }
    let chat = id_or_text(&event["channel"])?;
    let id = id_or_text(&message["ts"])?;
    let is_direct = event["channel_type"] == "im" || chat.starts_with('D');
    let parent = id_or_text(&message["thread_ts"]);
    // Outside a direct chat, the answer starts a thread under the message.
    let new_thread = if is_direct { None } else { Some(id.clone()) };
    Some(Message {
        // One mention comes as two events, with the same time. An edit has a time of its own.
        key: format!("{chat}/{}", id_or_text(&event["ts"])?),
        id,
        sender: id_or_text(&message["user"])?,
        sent_at: time_in_seconds(&event["ts"])?,
        address: Address {
            chat,
            thread: parent.or(new_thread),
        },
        is_for_bot: is_direct || is_mention,
        is_in_group: !is_direct,
        content: Content::Words(words_of(message, is_edit)),
    })
}

fn words_of(message: &Value, is_edit: bool) -> Words {
    let files = items(&message["files"]);
    let mut words = Words {
        text: as_typed(message["text"].as_str().unwrap_or_default()),
        material: items(&message["attachments"])
            .iter()
            .filter_map(material_in)
            .collect(),
        files: files
            .iter()
            .filter(|_| !is_edit)
            .filter_map(remote_file)
            .collect(),
        has_unknown_part: files.iter().any(|file| remote_file(file).is_none()),
        is_edit,
        replies_to: id_or_text(&message["thread_ts"]).map(|id| Earlier {
            id: Some(id),
            ..Earlier::default()
        }),
        ..Words::default()
    };
    if let [clip] = files
        && words.text.is_empty()
        && let Some(spoken) = whole_transcript(clip)
    {
        words.text = spoken.into();
        words.is_spoken = true;
        words.files.clear();
    }
    words
}

/// A file that lies with another service, such as Google Drive, has no address here.
fn remote_file(file: &Value) -> Option<RemoteFile> {
    Some(RemoteFile {
        reference: id_or_text(&file["url_private_download"])?,
        name: id_or_text(&file["name"]).unwrap_or_default(),
    })
}

fn whole_transcript(clip: &Value) -> Option<&str> {
    let preview = &clip["transcription"]["preview"];
    let is_whole = clip["transcription"]["status"] == "complete" && preview["has_more"] != true;
    preview["content"]
        .as_str()
        .filter(|text| is_whole && !text.is_empty())
}

/// A shared message or a pasted table. The preview of a link is neither.
fn material_in(attachment: &Value) -> Option<(String, String)> {
    if attachment["is_share"] == true || attachment["is_msg_unfurl"] == true {
        let parts = ["author_name", "text", "from_url"].map(|field| attachment[field].as_str());
        let lines: Vec<_> = parts.into_iter().flatten().map(as_typed).collect();
        return Some(("a shared message".into(), lines.join("\n")));
    }
    let rows = items(&attachment["blocks"])
        .iter()
        .flat_map(|block| items(&block["rows"]));
    let lines: Vec<_> = rows
        .map(|row| {
            let cells = items(row)
                .iter()
                .map(|cell| texts_under("text", cell).concat());
            cells.collect::<Vec<_>>().join(" | ")
        })
        .collect();
    (!lines.is_empty()).then(|| ("a pasted table".into(), lines.join("\n")))
}

/// Removes the mention that called the bot, and the links and escapes that Slack added.
fn as_typed(text: &str) -> String {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^\s*<@\w+(?:\|[^>]*)?>:?|<([^<>|]*)(?:\|([^<>]*))?>")
            .expect("the pattern is valid")
    });
    let unlinked = MARKUP.replace_all(text, |link: &Captures<'_>| {
        let target = link.get(1).map_or("", |target| target.as_str());
        match link.get(2).map(|label| label.as_str()) {
            Some(label) if is_link_to_itself(label, target) => label.to_owned(),
            Some(label) => format!("{label} ({target})"),
            None => target.to_owned(),
        }
    });
    unlinked
        .replace("&lt;", "<")
        .replace("&gt;", ">")
        .replace("&amp;", "&")
}

/// Slack makes a link of any address that is typed, and adds a scheme if it has none.
fn is_link_to_itself(label: &str, target: &str) -> bool {
    let without_scheme = target
        .split_once(':')
        .map(|(_, rest)| rest.trim_start_matches('/'));
    target == label || without_scheme == Some(label)
}
