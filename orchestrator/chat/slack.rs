//! Slack, in Socket Mode.

use std::sync::LazyLock;
use std::time::Duration;

use regex_lite::{Captures, Regex};
use serde_json::{Value, json};

use super::address::Address;
use super::service::{Fault, FaultKind, Hear, Message, Reply, Service, time, word};
use super::socket::Socket;
use super::station::Station;
use crate::id::Id;

pub struct Slack<'a>(pub &'a Station<'a>);

impl<'a> Service for Slack<'a> {
    const LONGEST: usize = 4_000;
    const PREFIX: char = '!';

    type Line = Socket<'a>;

    fn escape(text: &str) -> String {
        text.replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
    }

    async fn connect(&self) -> Result<Self::Line, Fault> {
        let variable = self.0.channel.app_token_env.as_deref().unwrap_or_default();
        let reply = self
            .call("apps.connections.open", variable, &json!({}))
            .await?;
        Socket::open(self.0, reply["url"].as_str().unwrap_or_default()).await
    }

    async fn listen(&self, socket: &mut Self::Line, hear: Hear<'_>) -> Result<(), Fault> {
        loop {
            let frame: Value = serde_json::from_slice(&socket.next().await?).unwrap_or_default();
            match (frame["type"].as_str(), frame["reason"].as_str()) {
                (Some("disconnect"), Some("link_disabled")) => {
                    return Err(FaultKind::SetUp.because("Socket Mode is switched off for the app"));
                }
                (Some("disconnect"), _) => return Ok(()),
                _ => message(&frame["payload"]["event"]).map_or(Ok(()), hear)?,
            }
            if let Some(id) = frame.get("envelope_id") {
                socket.send(json!({"envelope_id": id}).to_string()).await?;
            }
        }
    }

    async fn send(&self, to: &Address, text: &str, _: Id) -> Result<(), Fault> {
        // Unfurling would have Slack fetch whatever address a model wrote.
        let mut body = json!({"channel": to.chat, "text": text, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false});
        if let Some(thread) = &to.thread {
            body["thread_ts"] = json!(thread);
        }
        self.call("chat.postMessage", &self.0.channel.token_env, &body)
            .await
            .map(drop)
    }
}

impl Slack<'_> {
    /// A failure comes with status 200.
    async fn call(&self, method: &str, variable: &str, body: &Value) -> Result<Value, Fault> {
        let reply = Reply::to(
            self.0.post(method).bearer_auth(self.0.token(variable)?),
            body,
        )
        .await?;
        let kind = match reply.body["error"].as_str() {
            _ if reply.body["ok"] == true => return Ok(reply.body),
            Some("ratelimited" | "rate_limited") => {
                FaultKind::Busy(reply.wait("retry-after").or(Some(Duration::from_secs(30))))
            }
            Some("internal_error" | "fatal_error" | "service_unavailable" | "request_timeout") => {
                FaultKind::Passing
            }
            Some(
                error @ ("not_authed"
                | "invalid_auth"
                | "account_inactive"
                | "token_revoked"
                | "token_expired"
                | "missing_scope"
                | "not_allowed_token_type"
                | "user_removed_from_team"
                | "team_disabled"),
            ) => {
                return Err(
                    FaultKind::SetUp.because(format!("it answered `{error}`; check {variable}"))
                );
            }
            Some(_) if reply.status.is_success() => FaultKind::Hopeless,
            _ => reply.kind(),
        };
        Err(reply.fault(kind, "error"))
    }
}

/// None for edits, for what bots post, and for all that is no message.
fn message(event: &Value) -> Option<Message> {
    let is_typed = matches!(
        event["subtype"].as_str(),
        None | Some("file_share" | "thread_broadcast")
    );
    let kind = event["type"].as_str().filter(|kind| {
        is_typed && event["bot_id"].is_null() && ["message", "app_mention"].contains(kind)
    })?;
    let chat = word(&event["channel"])?;
    let ts = word(&event["ts"])?;
    let is_direct = event["channel_type"] == "im" || chat.starts_with('D');
    Some(Message {
        // One mention comes as two events.
        key: format!("{chat}/{ts}"),
        sender: word(&event["user"])?,
        sent_at: time(&event["ts"], 1_000)?,
        address: Address {
            chat,
            thread: word(&event["thread_ts"]).or((!is_direct).then_some(ts)),
        },
        is_for_bot: is_direct || kind == "app_mention",
        text: plain(event["text"].as_str().unwrap_or_default()),
        has_attachment: event["files"].is_array(),
    })
}

/// As it was typed: without the mention that called the bot, and without the links that Slack made.
fn plain(text: &str) -> String {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^\s*<@\w+(?:\|[^>]*)?>:?|<([^<>|]*)(?:\|([^<>]*))?>")
            .expect("the pattern is valid")
    });
    let unlinked = MARKUP.replace_all(text, |link: &Captures<'_>| {
        match [1, 2].map(|part| link.get(part).map(|it| it.as_str())) {
            [Some(target), Some(label)] if target.ends_with(label) => label.to_owned(),
            [Some(target), Some(label)] => format!("{label} ({target})"),
            [target, _] => target.unwrap_or_default().to_owned(),
        }
    });
    unlinked
        .replace("&lt;", "<")
        .replace("&gt;", ">")
        .replace("&amp;", "&")
}
