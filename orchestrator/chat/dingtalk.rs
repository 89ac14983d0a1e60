//! DingTalk, in Stream mode. Replies use the robot API, since a session's webhook expires long
//! before an approval does.

use std::time::Duration;

use serde_json::{Value, json};

use super::address::Address;
use super::context::ChannelContext;
use super::error::{ChatError, ErrorKind};
use super::service::{Message, OnMessage, Service};
use super::socket::Socket;
use super::wire::{AccessToken, ApiResponse, embedded_json, id_or_text, time_in_millis};
use crate::id::Id;

const MESSAGE_TOPIC: &str = "/v1.0/im/bot/messages/get";
/// How a group's id starts. A direct chat goes by its person's staff id.
const GROUP_PREFIX: &str = "cid";

pub struct DingTalk<'a> {
    context: &'a ChannelContext<'a>,
    access_token: AccessToken,
}

impl<'a> Service for DingTalk<'a> {
    const LONGEST_MESSAGE: usize = 3_500;

    type Connection = Socket<'a>;

    /// Nothing needs escaping, since a mention takes a field that is never sent.
    fn escape(text: &str) -> String {
        text.into()
    }

    async fn connect(&self) -> Result<Self::Connection, ChatError> {
        let body = json!({
            "clientId": self.context.channel.app_id,
            "clientSecret": self.context.secret()?,
            "subscriptions": [{"type": "CALLBACK", "topic": MESSAGE_TOPIC}],
        });
        let granted = self.sign_in("v1.0/gateway/connections/open", &body).await?;
        let endpoint = granted["endpoint"].as_str().unwrap_or_default();
        let ticket = granted["ticket"].as_str().unwrap_or_default();
        let url = reqwest::Url::parse_with_params(endpoint, [("ticket", ticket)])
            .map_err(|_| ErrorKind::Transient.because("it named no socket"))?;
        Socket::open(self.context, url.as_str()).await
    }

    async fn listen(
        &self,
        socket: &mut Self::Connection,
        on_message: OnMessage<'_>,
    ) -> Result<(), ChatError> {
        loop {
            let frame: Value = serde_json::from_slice(&socket.next().await?).unwrap_or_default();
            let data = match frame["headers"]["topic"].as_str() {
                Some("disconnect") => return Ok(()),
                Some("ping") => frame["data"].clone(),
                Some(MESSAGE_TOPIC) => {
                    if let Some(message) = parse_message(&embedded_json(&frame["data"])) {
                        on_message(message)?;
                    }
                    json!(r#"{"response":null}"#)
                }
                _ => continue,
            };
            let acknowledgement = json!({
                "code": 200,
                "message": "OK",
                "headers": {
                    "messageId": frame["headers"]["messageId"],
                    "contentType": "application/json",
                },
                "data": data,
            });
            socket.send(acknowledgement.to_string()).await?;
        }
    }

    async fn send(&self, to: &Address, text: &str, _: Id) -> Result<(), ChatError> {
        let mut body = json!({
            "robotCode": self.context.channel.app_id,
            "msgKey": "sampleText",
            "msgParam": json!({"content": text}).to_string(),
        });
        let path = if to.chat.starts_with(GROUP_PREFIX) {
            body["openConversationId"] = json!(to.chat);
            "v1.0/robot/groupMessages/send"
        } else {
            body["userIds"] = json!([to.chat]);
            "v1.0/robot/oToMessages/batchSend"
        };
        let token = self.access_token.get(self.fetch_access_token()).await?;
        let request = self
            .context
            .post(path)
            .header("x-acs-dingtalk-access-token", token);
        let response = ApiResponse::of_json(request, &body).await?;
        let lists_someone = |field: &str| !response.body[field][0].is_null();
        let code = response.body["code"].as_str().unwrap_or_default();
        let kind = if lists_someone("flowControlledStaffIdList")
            || code.contains("QpsLimit")
            || code.contains("too.fast")
        {
            ErrorKind::Busy(None)
        } else if lists_someone("invalidStaffIdList") || lists_someone("filteredStaffIdList") {
            return Err(
                ErrorKind::Permanent.because(format!("it can't reach the user {}", to.chat))
            );
        } else if response.status.is_success() && response.body.is_object() {
            return Ok(());
        } else if response.status == 401 || code == "InvalidAuthentication" {
            self.access_token.forget();
            ErrorKind::Busy(None)
        } else if code.starts_with("Forbidden") {
            ErrorKind::Misconfigured
        } else {
            response.error_kind()
        };
        Err(response.error(kind, "message"))
    }
}

impl<'a> DingTalk<'a> {
    pub fn new(context: &'a ChannelContext<'a>) -> Self {
        Self {
            context,
            access_token: AccessToken::default(),
        }
    }

    async fn fetch_access_token(&self) -> Result<(String, Duration), ChatError> {
        let body =
            json!({"appKey": self.context.channel.app_id, "appSecret": self.context.secret()?});
        let granted = self.sign_in("v1.0/oauth2/accessToken", &body).await?;
        Ok((
            id_or_text(&granted["accessToken"]).unwrap_or_default(),
            Duration::from_secs(granted["expireIn"].as_u64().unwrap_or_default()),
        ))
    }

    async fn sign_in(&self, path: &str, body: &Value) -> Result<Value, ChatError> {
        let request = self.context.post(path).header("accept", "application/json");
        let response = ApiResponse::of_json(request, body).await?;
        if response.status.is_success() {
            return Ok(response.body);
        }
        match response.error_kind() {
            ErrorKind::Permanent | ErrorKind::Misconfigured => {
                Err(self.context.credentials_error(&response, "message"))
            }
            kind => Err(response.error(kind, "message")),
        }
    }
}

/// Every message is for the bot, since in a group it is sent only what mentions it.
fn parse_message(data: &Value) -> Option<Message> {
    let sender = id_or_text(&data["senderStaffId"]).or_else(|| id_or_text(&data["senderId"]))?;
    let chat = if data["conversationType"] == "1" {
        sender.clone()
    } else {
        id_or_text(&data["conversationId"])?
    };
    // A part that has no text is a picture or the like.
    let rich_parts = data["content"]["richText"].as_array().into_iter().flatten();
    let mut parts: Vec<_> = rich_parts.map(|part| part["text"].as_str()).collect();
    if let Some(plain) = data["text"].get("content") {
        parts.push(plain.as_str());
    }
    Some(Message {
        key: id_or_text(&data["msgId"])?,
        sender,
        sent_at: time_in_millis(&data["createAt"])?,
        address: Address { chat, thread: None },
        is_for_bot: true,
        has_attachment: parts.is_empty() || parts.contains(&None),
        text: parts.into_iter().flatten().collect(),
    })
}
