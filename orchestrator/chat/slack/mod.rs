//! Slack, in Socket Mode.

mod blocks;
mod event;

use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use reqwest::{RequestBuilder, Response, Url};
use serde_json::{Value, json};

use super::address::Address;
use super::context::ChannelContext;
use super::error::{ChatError, ErrorKind};
use super::message::RemoteFile;
use super::service::{OnMessage, Post, Service, SetupNotes, TIME_FOR_A_FILE, Upload};
use super::socket::Socket;
use super::wire::{ApiResponse, id_or_text, items, with_json};

/// A bot has no typing sign outside a thread, so it puts this reaction on the message.
const SIGN: &str = "eyes";
/// How long to pause when Slack limits the rate and doesn't say for how long.
const DEFAULT_RETRY_AFTER: Duration = Duration::from_secs(30);

pub struct Slack<'a> {
    context: &'a ChannelContext<'a>,
}

impl<'a> Service for Slack<'a> {
    const SETUP: SetupNotes = SetupNotes {
        advice: "Make a Slack app with Socket Mode, as docs/chat.md says.",
        direct_chat_has_users_id: false,
    };
    const LONGEST_MESSAGE: usize = 4_000;
    const MOST_MEGABYTES: usize = 1_000;
    const MOST_EDITS: usize = usize::MAX;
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
            let frame = socket.next_json().await?;
            if frame["type"] == "disconnect" {
                if frame["reason"] == "link_disabled" {
                    return Err(
                        ErrorKind::Misconfigured.because("Socket Mode is switched off for the app")
                    );
                }
                return Ok(());
            }
            let payload = &frame["payload"];
            if let Some(message) = event::parse(payload) {
                on_message(message)?;
            }
            if let Some(id) = frame.get("envelope_id") {
                socket.send(json!({"envelope_id": id}).to_string()).await?;
            }
            if payload["type"] == "block_actions" {
                self.finish_press(payload).await;
            }
        }
    }

    async fn send(&self, to: &Address, post: &Post) -> Result<Option<String>, ChatError> {
        // Unfurling would have Slack fetch whatever address a model wrote.
        let mut body = json!({
            "channel": to.chat,
            "text": Self::escape(&post.text.text),
            "mrkdwn": false,
            "unfurl_links": false,
            "unfurl_media": false,
        });
        if !post.text.is_plain() || !post.buttons.is_empty() {
            body["blocks"] = blocks::of(post).into();
        }
        if let Some(thread) = &to.thread {
            body["thread_ts"] = json!(thread);
        }
        Ok(id_or_text(
            &self.call_as_bot("chat.postMessage", &body).await?["ts"],
        ))
    }

    async fn download(&self, file: &RemoteFile) -> Result<Response, ChatError> {
        let request = self.context.client.get(self.own_address(&file.reference)?);
        let request = request
            .bearer_auth(self.context.secret()?)
            .timeout(TIME_FOR_A_FILE);
        let response = request.send().await?;
        // It refuses by showing its sign-in page.
        let media_type = response.headers().get(CONTENT_TYPE);
        let is_page = media_type.is_some_and(|it| it.as_bytes().starts_with(b"text/html"));
        if response.status().is_redirection() || (is_page && !file.name.contains(".htm")) {
            return Err(ErrorKind::Misconfigured.because("the app needs the scope `files:read`"));
        }
        Ok(response)
    }

    async fn upload(&self, to: &Address, file: Upload) -> Result<(), ChatError> {
        let variable = &self.context.channel.token_env;
        let form = [
            ("filename", file.name),
            ("length", file.bytes.len().to_string()),
        ];
        let request = self.context.post("files.getUploadURLExternal").form(&form);
        let place = self.send_call(request, variable).await.map_err(|error| {
            error
                .kind
                .because(format!("{}, and the scope `files:write`", error.cause))
        })?;
        let address = self.own_address(place["upload_url"].as_str().unwrap_or_default())?;
        let post = self.context.client.post(address).body(file.bytes);
        post.timeout(TIME_FOR_A_FILE)
            .send()
            .await?
            .error_for_status()?;
        let mut body = json!({"files": [{"id": place["file_id"]}], "channel_id": to.chat});
        if let Some(thread) = &to.thread {
            body["thread_ts"] = json!(thread);
        }
        self.call_as_bot("files.completeUploadExternal", &body)
            .await
            .map(drop)
    }

    async fn edit(&self, at: &Address, message: &str, text: &str) -> Result<(), ChatError> {
        // An edit can't switch markup off, so the text goes in blocks, which have no markup.
        let body = json!({
            "channel": at.chat,
            "ts": message,
            "text": Self::escape(text),
            "blocks": blocks::of(&Post::plain(text)),
        });
        self.call_as_bot("chat.update", &body).await.map(drop)
    }

    async fn show_sign(&self, at: &Address, message: &str) -> Result<String, ChatError> {
        let body = json!({"channel": at.chat, "timestamp": message, "name": SIGN});
        self.call_as_bot("reactions.add", &body).await?;
        Ok(SIGN.into())
    }

    async fn remove_sign(&self, at: &Address, message: &str, sign: &str) -> Result<(), ChatError> {
        let body = json!({"channel": at.chat, "timestamp": message, "name": sign});
        self.call_as_bot("reactions.remove", &body).await.map(drop)
    }
}

impl<'a> Slack<'a> {
    pub fn new(context: &'a ChannelContext<'a>) -> Self {
        Self { context }
    }

    /// Takes the buttons away after the owner's press. If that fails, another press only says that
    /// it has been decided.
    async fn finish_press(&self, press: &Value) {
        if id_or_text(&press["user"]["id"]).is_some_and(|who| self.context.channel.allows(&who)) {
            let message = &press["message"];
            let blocks = items(&message["blocks"]).iter();
            let body = json!({
                "channel": press["channel"]["id"],
                "ts": message["ts"],
                "text": message["text"],
                "blocks": blocks.filter(|block| block["type"] != "actions").collect::<Vec<_>>(),
            });
            let _ = self.call_as_bot("chat.update", &body).await;
        }
    }

    /// The token and the owner's files go only to Slack's own hosts.
    fn own_address(&self, given: &str) -> Result<Url, ChatError> {
        let is_own = |url: &Url| self.context.is_services_own(url, "slack.com");
        let url = Url::parse(given).ok().filter(is_own);
        url.ok_or_else(|| ErrorKind::Permanent.because("its address is not one of Slack's"))
    }

    async fn call_as_bot(&self, method: &str, body: &Value) -> Result<Value, ChatError> {
        self.call(method, &self.context.channel.token_env, body)
            .await
    }

    /// Calls a method of the Web API, with the token that `variable` holds.
    async fn call(&self, method: &str, variable: &str, body: &Value) -> Result<Value, ChatError> {
        self.send_call(with_json(self.context.post(method), body), variable)
            .await
    }

    async fn send_call(&self, request: RequestBuilder, variable: &str) -> Result<Value, ChatError> {
        let response = ApiResponse::of(request.bearer_auth(self.context.token(variable)?)).await?;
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
