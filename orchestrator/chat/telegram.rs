//! Telegram, by long polling.

use std::cell::Cell;
use std::time::Duration;

use serde_json::{Value, json};

use super::address::Address;
use super::context::ChannelContext;
use super::error::{ChatError, ErrorKind};
use super::service::{Message, OnMessage, Service};
use super::wire::{ApiResponse, id_or_text, time_in_seconds};
use crate::id::Id;
use crate::mailbox::link::Way;
use crate::owner::Command;

const WORD_JOINER: char = '\u{2060}';
const ATTACHMENTS: [&str; 7] = [
    "photo",
    "document",
    "voice",
    "audio",
    "video",
    "video_note",
    "sticker",
];

pub struct Telegram<'a> {
    context: &'a ChannelContext<'a>,
    /// The id of the next update. Asking for it acknowledges all that came before.
    offset: Cell<Option<i64>>,
}

impl Service for Telegram<'_> {
    const LONGEST_MESSAGE: usize = 4_096;

    /// Polling has no connection to keep, only the bot's own name.
    type Connection = String;

    /// Even in plain text, an `@name` notifies. A word joiner breaks it, and `user@host` needs
    /// none.
    fn escape(text: &str) -> String {
        let mut escaped = String::new();
        let mut previous = ' ';
        for c in text.chars() {
            escaped.push(c);
            if c == '@' && !previous.is_ascii_alphanumeric() {
                escaped.push(WORD_JOINER);
            }
            previous = c;
        }
        escaped
    }

    async fn connect(&self) -> Result<String, ChatError> {
        let me = self.result(self.call("getMe", &json!({})).await?)?;
        Ok(id_or_text(&me["username"]).unwrap_or_default())
    }

    async fn listen(&self, bot: &mut String, on_message: OnMessage<'_>) -> Result<(), ChatError> {
        // The first poll doesn't wait, and so shows at once whether polling works.
        let mut timeout = 0;
        loop {
            let poll = json!({
                "offset": self.offset.get().unwrap_or_default(),
                "timeout": timeout,
                "allowed_updates": ["message"],
            });
            let updates = self.result(self.call("getUpdates", &poll).await?)?;
            if timeout == 0 {
                self.context.record_success(Way::In);
                timeout = (self.context.channel.silence.as_secs() / 2).clamp(1, 50);
            }
            // After a quiet week the ids start anew, perhaps lower, and an old offset would hide
            // them.
            self.offset.take();
            for update in updates.as_array().into_iter().flatten() {
                if let Some(message) = parse_message(update, bot) {
                    on_message(message)?;
                }
                self.offset
                    .set(update["update_id"].as_i64().map(|id| id.saturating_add(1)));
            }
        }
    }

    async fn send(&self, to: &Address, text: &str, _: Id) -> Result<(), ChatError> {
        let mut body = json!({
            "chat_id": to.chat,
            "text": text,
            "link_preview_options": {"is_disabled": true},
        });
        if let Some(topic) = to
            .thread
            .as_ref()
            .and_then(|topic| topic.parse::<i64>().ok())
        {
            body["message_thread_id"] = json!(topic);
        }
        let mut response = self.call("sendMessage", &body).await?;
        // A group that grows gets a new id.
        if let Some(moved) = id_or_text(&response.body["parameters"]["migrate_to_chat_id"]) {
            self.context.log(&format!(
                "finds that the chat {} is now {moved}; change that in the settings",
                to.chat
            ));
            body["chat_id"] = json!(moved);
            response = self.call("sendMessage", &body).await?;
        }
        self.result(response)?;
        Ok(())
    }
}

impl<'a> Telegram<'a> {
    pub fn new(context: &'a ChannelContext<'a>) -> Self {
        Self {
            context,
            offset: Cell::default(),
        }
    }

    async fn call(&self, method: &str, body: &Value) -> Result<ApiResponse, ChatError> {
        let token = self.context.secret()?;
        ApiResponse::of_json(self.context.post(&format!("bot{token}/{method}")), body).await
    }

    fn result(&self, mut response: ApiResponse) -> Result<Value, ChatError> {
        if response.body["ok"] == true {
            return Ok(response.body["result"].take());
        }
        let kind = match response.status.as_u16() {
            401 | 404 => {
                return Err(ErrorKind::Misconfigured.because(format!(
                    "it refuses the token; check {}",
                    self.context.channel.token_env
                )));
            }
            409 => {
                return Err(ErrorKind::Misconfigured.because(
                    "another program polls this bot, or it has a webhook; keep only one",
                ));
            }
            429 => ErrorKind::Busy(
                response.body["parameters"]["retry_after"]
                    .as_u64()
                    .map(Duration::from_secs),
            ),
            _ => response.error_kind(),
        };
        Err(response.error(kind, "description"))
    }
}

/// Returns `None` for what bots post, for a command to another bot, and for events such as joining.
fn parse_message(update: &Value, bot: &str) -> Option<Message> {
    let message = update
        .get("message")
        .filter(|message| message["from"]["is_bot"] != true)?;
    let has_attachment = ATTACHMENTS.iter().any(|kind| message.get(kind).is_some());
    let text = match message["text"].as_str().or(message["caption"].as_str()) {
        Some(text) => text,
        None if has_attachment => "",
        None => return None,
    };
    let first_word = text.split_whitespace().next().unwrap_or_default();
    if first_word.starts_with('/') && first_word.contains('@') && !mentions(first_word, bot) {
        return None;
    }
    // In a group, a command that we don't know is for another bot.
    let is_command = text.starts_with('/') && Command::name_in(text).is_some();
    // A reply in a plain group has a `message_thread_id` too, which can't be sent to.
    let thread =
        id_or_text(&message["message_thread_id"]).filter(|_| message["is_topic_message"] == true);
    let answers_bot = message["reply_to_message"]["from"]["username"].as_str() == Some(bot);
    let without_mention = match text.strip_prefix('@') {
        Some(rest) if starts_with_name(rest, bot) => &rest[bot.len()..],
        _ => text,
    };
    Some(Message {
        key: id_or_text(&update["update_id"])?,
        sender: id_or_text(&message["from"]["id"])?,
        sent_at: time_in_seconds(&message["date"])?,
        address: Address {
            chat: id_or_text(&message["chat"]["id"])?,
            thread,
        },
        is_for_bot: message["chat"]["type"] == "private"
            || answers_bot
            || is_command
            || mentions(text, bot),
        text: without_mention.into(),
        has_attachment,
    })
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
