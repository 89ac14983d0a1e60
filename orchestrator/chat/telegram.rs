//! Telegram, by long polling.

use std::cell::Cell;
use std::time::Duration;

use serde_json::{Value, json};

use super::address::Address;
use super::service::{Fault, FaultKind, Hear, Message, Reply, Service, time, word};
use super::station::Station;
use crate::id::Id;
use crate::mailbox::link::Way;
use crate::owner::Command;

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
    station: &'a Station<'a>,
    /// Asking from here acknowledges all that came before.
    offset: Cell<Option<i64>>,
}

impl Service for Telegram<'_> {
    const LONGEST: usize = 4_096;

    /// The bot's own name.
    type Line = String;

    /// Even in plain text, an `@name` notifies. A word joiner breaks it, and `user@host` needs
    /// none.
    fn escape(text: &str) -> String {
        let before = std::iter::once(' ').chain(text.chars());
        let is_mention = |(c, before): (char, char)| c == '@' && !before.is_ascii_alphanumeric();
        text.chars()
            .zip(before)
            .flat_map(|pair| [Some(pair.0), is_mention(pair).then_some('\u{2060}')])
            .flatten()
            .collect()
    }

    async fn connect(&self) -> Result<String, Fault> {
        let me = self.result(self.call("getMe", &json!({})).await?)?;
        Ok(word(&me["username"]).unwrap_or_default())
    }

    async fn listen(&self, name: &mut String, hear: Hear<'_>) -> Result<(), Fault> {
        // The first poll doesn't wait, and so shows at once whether polling works.
        let mut timeout = 0;
        loop {
            let poll = json!({"offset": self.offset.get().unwrap_or_default(), "timeout": timeout, "allowed_updates": ["message"]});
            let updates = self.result(self.call("getUpdates", &poll).await?)?;
            if timeout == 0 {
                self.station.works(Way::In);
                timeout = (self.station.channel.silence.as_secs() / 2).clamp(1, 50);
            }
            // After a quiet week the ids start anew, perhaps lower, and an old offset would hide
            // them.
            self.offset.take();
            for update in updates.as_array().into_iter().flatten() {
                message(update, name).map_or(Ok(()), hear)?;
                self.offset
                    .set(update["update_id"].as_i64().map(|id| id.saturating_add(1)));
            }
        }
    }

    async fn send(&self, to: &Address, text: &str, _: Id) -> Result<(), Fault> {
        let mut body = json!({"chat_id": to.chat, "text": text, "link_preview_options": {"is_disabled": true}});
        if let Some(topic) = to
            .thread
            .as_ref()
            .and_then(|topic| topic.parse::<i64>().ok())
        {
            body["message_thread_id"] = json!(topic);
        }
        let mut reply = self.call("sendMessage", &body).await?;
        // A group that grows gets a new id.
        if let Some(moved) = word(&reply.body["parameters"]["migrate_to_chat_id"]) {
            self.station.log(&format!(
                "finds that the chat {} is now {moved}; change that in the settings",
                to.chat
            ));
            body["chat_id"] = json!(moved);
            reply = self.call("sendMessage", &body).await?;
        }
        self.result(reply).map(drop)
    }
}

impl<'a> Telegram<'a> {
    pub fn new(station: &'a Station<'a>) -> Self {
        Self {
            station,
            offset: Cell::default(),
        }
    }

    async fn call(&self, method: &str, body: &Value) -> Result<Reply, Fault> {
        let token = self.station.token(&self.station.channel.token_env)?;
        Reply::to(self.station.post(&format!("bot{token}/{method}")), body).await
    }

    fn result(&self, mut reply: Reply) -> Result<Value, Fault> {
        let kind = match reply.status.as_u16() {
            _ if reply.body["ok"] == true => return Ok(reply.body["result"].take()),
            401 | 404 => {
                return Err(FaultKind::SetUp.because(format!(
                    "it refuses the token; check {}",
                    self.station.channel.token_env
                )));
            }
            409 => {
                return Err(FaultKind::SetUp.because(
                    "another program polls this bot, or it has a webhook; keep only one",
                ));
            }
            429 => FaultKind::Busy(
                reply.body["parameters"]["retry_after"]
                    .as_u64()
                    .map(Duration::from_secs),
            ),
            _ => reply.kind(),
        };
        Err(reply.fault(kind, "description"))
    }
}

/// None for what bots post, and for someone joining and the like.
fn message(update: &Value, bot: &str) -> Option<Message> {
    let message = update
        .get("message")
        .filter(|message| message["from"]["is_bot"] != true)?;
    let has_attachment = ATTACHMENTS.iter().any(|kind| message.get(kind).is_some());
    let text = message["text"]
        .as_str()
        .or(message["caption"].as_str())
        .or(has_attachment.then_some(""))?;
    let first_word = text.split_whitespace().next().unwrap_or_default();
    let starts_with_bot = |rest: &str| {
        rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .next()
            .is_some_and(|name| name.eq_ignore_ascii_case(bot))
    };
    let mentions_bot = |text: &str| text.split('@').skip(1).any(starts_with_bot);
    if first_word.starts_with('/') && first_word.contains('@') && !mentions_bot(first_word) {
        return None;
    }
    // In a group, a command that we don't know is for another bot.
    let is_command = text.starts_with('/') && Command::name_in(text).is_some();
    // A reply in a plain group has a `message_thread_id` too, which can't be sent to.
    let thread =
        word(&message["message_thread_id"]).filter(|_| message["is_topic_message"] == true);
    let answers_bot = message["reply_to_message"]["from"]["username"].as_str() == Some(bot);
    Some(Message {
        key: word(&update["update_id"])?,
        sender: word(&message["from"]["id"])?,
        sent_at: time(&message["date"], 1_000)?,
        address: Address {
            chat: word(&message["chat"]["id"])?,
            thread,
        },
        is_for_bot: message["chat"]["type"] == "private"
            || answers_bot
            || is_command
            || mentions_bot(text),
        text: text
            .strip_prefix('@')
            .filter(|rest| starts_with_bot(rest))
            .map_or(text, |rest| &rest[bot.len()..])
            .into(),
        has_attachment,
    })
}
