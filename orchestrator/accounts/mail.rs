//! Unread messages, as facts that are small enough for a prompt.

use mail_parser::{MessageParser, MimeHeaders};
use serde::Serialize;
use serde_json::json;

use super::Found;
use super::imap::{Message, Unread};
use crate::config::Settings;
use crate::{clock, text};

/// So many of the newest messages come with the start of their text. The others have only their headers.
const MOST_WITH_TEXT: usize = 25;
/// These are in characters.
const LONGEST_TEXT: usize = 800;
const LONGEST_HEADER: usize = 150;
const MOST_FILES: usize = 5;

#[derive(Default, Serialize)]
struct Summary {
    from: String,
    subject: String,
    received: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    files: Vec<String>,
}

pub(super) fn summarise(settings: &Settings, unread: Unread) -> Found {
    let mut messages: Vec<_> = unread
        .messages
        .iter()
        .map(|message| summary(settings, message))
        .collect();
    for message in messages.iter_mut().skip(MOST_WITH_TEXT) {
        message.text.clear();
    }
    let mut facts = json!({"unread": messages});
    if unread.left_out > 0 {
        facts["more_unread"] = unread.left_out.into();
    }
    Found {
        facts,
        items: unread.items,
    }
}

fn summary(settings: &Settings, message: &Message) -> Summary {
    // A secret is masked before the cut, which could leave a part of it that no mask matches.
    let short = |text: &str, width| text::gist(&settings.secrets.mask(text), width);
    let received = message
        .received_at
        .map(|time| clock::dated(time, settings.timezone));
    let Some(parsed) = MessageParser::default().parse(&message.bytes) else {
        return Summary {
            subject: "[It can't be read.]".into(),
            received,
            ..Summary::default()
        };
    };
    let sender = parsed.from().and_then(|from| from.first());
    // The address comes first, so that no long name can push it out of sight.
    let from = sender.map_or(String::new(), |sender| {
        format!(
            "<{}> {}",
            sender.address().unwrap_or_default(),
            sender.name().unwrap_or_default()
        )
    });
    let files = parsed
        .attachments()
        .filter_map(|file| file.attachment_name());
    Summary {
        from: short(&from, LONGEST_HEADER),
        subject: short(parsed.subject().unwrap_or_default(), LONGEST_HEADER),
        received,
        text: short(&parsed.body_text(0).unwrap_or_default(), LONGEST_TEXT),
        files: files
            .take(MOST_FILES)
            .map(|name| short(name, LONGEST_HEADER))
            .collect(),
    }
}
