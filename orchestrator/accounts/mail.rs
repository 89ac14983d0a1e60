//! Unread messages, as facts that are small enough for a prompt.

use mail_parser::{MessageParser, MimeHeaders, PartType};
use reqwest::Url;
use serde::Serialize;
use serde_json::json;

use super::imap::{Message, Unread};
use super::{Found, masked_gist, without_paths};
use crate::clock;
use crate::config::Settings;
use crate::text::html;

/// So many of the newest messages come with the start of their text. The others have only their
/// headers.
const MOST_WITH_TEXT: usize = 25;
/// These are in characters.
const LONGEST_TEXT: usize = 800;
const LONGEST_HEADER: usize = 150;
const MOST_FILES: usize = 5;
const INVISIBLE: [char; 5] = ['\u{ad}', '\u{34f}', '\u{200b}', '\u{200c}', '\u{feff}'];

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
    let short = |text: &str, width| masked_gist(settings, text, width);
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
    let names = parsed
        .attachments()
        .filter_map(|file| file.attachment_name());
    let mut files: Vec<_> = names.map(|name| short(name, LONGEST_HEADER)).collect();
    if files.len() > MOST_FILES || (message.is_cut && !files.is_empty()) {
        files.truncate(MOST_FILES);
        files.push("[and perhaps more]".into());
    }
    Summary {
        from: short(&from, LONGEST_HEADER),
        subject: short(parsed.subject().unwrap_or_default(), LONGEST_HEADER),
        received,
        text: short(&without_filler(&text_of(&parsed)), LONGEST_TEXT),
        files,
    }
}

/// The HTML goes first, since the plain part beside it may only say to look there.
fn text_of(message: &mail_parser::Message<'_>) -> String {
    match message.html_part(0).map(|part| &part.body) {
        Some(PartType::Html(markup)) => {
            let nowhere = Url::parse("about:blank").expect("the address is valid");
            html::readable(markup, &nowhere)
        }
        _ => message.body_text(0).unwrap_or_default().into(),
    }
}

/// Leaves out what would use up the few characters that are shown: quoted lines, the paths of
/// links, and the invisible letters with which newsletters pad their preview.
fn without_filler(text: &str) -> String {
    let own: Vec<_> = text.lines().filter(|line| !line.starts_with('>')).collect();
    without_paths(&own.join("\n")).replace(INVISIBLE, "")
}
