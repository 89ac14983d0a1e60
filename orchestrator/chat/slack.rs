//! Slack, in Socket Mode.

use std::sync::LazyLock;
use std::time::Duration;

use regex_lite::{Captures, Regex};
use serde_json::{Value, json};

use super::address::Address;
use super::context::ChannelContext;
use super::error::{ChatError, ErrorKind};
use super::service::{Message, OnMessage, Service};
use super::socket::Socket;
use super::wire::{ApiResponse, id_or_text, time_in_seconds};
use crate::id::Id;

/// How long to pause when Slack limits the rate and doesn't say for how long.
const DEFAULT_RETRY_AFTER: Duration = Duration::from_secs(30);

pub struct Slack<'a> {
    context: &'a ChannelContext<'a>,
}

impl<'a> Service for Slack<'a> {
    const LONGEST_MESSAGE: usize = 4_000;
    const PREFIX: char = '!';

    type Connection = Socket<'a>;

    fn escape(text: &str) -> String {
        text.replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
    }

    async fn connect(&self) -> Result<Self::Connection, ChatError> {
        let variable = self
            .context
            .channel
            .app_token_env
            .as_deref()
            .unwrap_or_default();
        let response = self
            .call("apps.connections.open", variable, &json!({}))
            .await?;
        Socket::open(self.context, response["url"].as_str().unwrap_or_default()).await
    }

    async fn listen(
        &self,
        socket: &mut Self::Connection,
        on_message: OnMessage<'_>,
    ) -> Result<(), ChatError> {
        loop {
            let frame: Value = serde_json::from_slice(&socket.next().await?).unwrap_or_default();
            if frame["type"] == "disconnect" {
                if frame["reason"] == "link_disabled" {
                    return Err(
                        ErrorKind::Misconfigured.because("Socket Mode is switched off for the app")
                    );
                }
                return Ok(());
            }
            if let Some(message) = parse_message(&frame["payload"]["event"]) {
                on_message(message)?;
            }
            if let Some(id) = frame.get("envelope_id") {
                socket.send(json!({"envelope_id": id}).to_string()).await?;
            }
        }
    }

    async fn send(&self, to: &Address, text: &str, _: Id) -> Result<(), ChatError> {
        // Unfurling would have Slack fetch whatever address a model wrote.
        let mut body = json!({
            "channel": to.chat,
            "text": text,
            "mrkdwn": false,
            "unfurl_links": false,
            "unfurl_media": false,
        });
        if let Some(thread) = &to.thread {
            body["thread_ts"] = json!(thread);
        }
        self.call("chat.postMessage", &self.context.channel.token_env, &body)
            .await?;
        Ok(())
    }
}

impl<'a> Slack<'a> {
    pub fn new(context: &'a ChannelContext<'a>) -> Self {
        Self { context }
    }

    /// Calls a method of the Web API, with the token that `variable` holds.
    async fn call(&self, method: &str, variable: &str, body: &Value) -> Result<Value, ChatError> {
        let request = self
            .context
            .post(method)
            .bearer_auth(self.context.token(variable)?);
        let response = ApiResponse::of_json(request, body).await?;
        // Slack reports most failures with status 200, so only the body tells.
        if response.body["ok"] == true {
            return Ok(response.body);
        }
        let kind = match response.body["error"].as_str() {
            Some("ratelimited" | "rate_limited") => ErrorKind::Busy(
                response
                    .seconds_in_header("retry-after")
                    .or(Some(DEFAULT_RETRY_AFTER)),
            ),
            Some("internal_error" | "fatal_error" | "service_unavailable" | "request_timeout") => {
                ErrorKind::Transient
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
                return Err(ErrorKind::Misconfigured
                    .because(format!("it answered `{error}`; check {variable}")));
            }
            Some(_) if response.status.is_success() => ErrorKind::Permanent,
            _ => response.error_kind(),
        };
        Err(response.error(kind, "error"))
    }
}

/// Returns `None` for edits, for what bots post, and for any event that is not a message.
fn parse_message(event: &Value) -> Option<Message> {
    let is_typed = matches!(
        event["subtype"].as_str(),
        None | Some("file_share" | "thread_broadcast")
    );
    let is_mention = event["type"] == "app_mention";
    let is_message = is_mention || event["type"] == "message";
    if !is_message || !is_typed || !event["bot_id"].is_null() {
        return None;
    }
    let chat = id_or_text(&event["channel"])?;
    let ts = id_or_text(&event["ts"])?;
    let is_direct = event["channel_type"] == "im" || chat.starts_with('D');
    // Outside a direct chat, the answer starts a thread under the message.
    let new_thread = if is_direct { None } else { Some(ts.clone()) };
    Some(Message {
        // One mention comes as two events.
        key: format!("{chat}/{ts}"),
        sender: id_or_text(&event["user"])?,
        sent_at: time_in_seconds(&event["ts"])?,
        address: Address {
            chat,
            thread: id_or_text(&event["thread_ts"]).or(new_thread),
        },
        is_for_bot: is_direct || is_mention,
        text: as_typed(event["text"].as_str().unwrap_or_default()),
        has_attachment: event["files"].is_array(),
    })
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
            Some(label) if target.ends_with(label) => label.to_owned(),
            Some(label) => format!("{label} ({target})"),
            None => target.to_owned(),
        }
    });
    unlinked
        .replace("&lt;", "<")
        .replace("&gt;", ">")
        .replace("&amp;", "&")
}
