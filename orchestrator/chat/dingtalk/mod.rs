//! DingTalk, in Stream mode. Replies use the robot API, since a session's webhook expires long
//! before an approval does.

mod event;
mod markup;
mod webhook;

use std::time::Duration;

use camino::Utf8Path;
use reqwest::Response;
use reqwest::multipart::Form;
use serde_json::{Value, json};

use webhook::Webhooks;

use super::address::Address;
use super::context::ChannelContext;
use super::error::{ChatError, ErrorKind};
use super::message::RemoteFile;
use super::service::{OnMessage, Post, Service, SetupNotes, TIME_FOR_A_FILE, Upload};
use super::socket::Socket;
use super::wire::{AccessToken, ApiResponse, embedded_json, id_or_text};
use crate::http;

/// A robot has no typing sign, so it puts this reaction on the message.
const SIGN: &str = "🤔思考中";
const MESSAGE_TOPIC: &str = "/v1.0/im/bot/messages/get";
/// How a group's id starts. A direct chat goes by its person's staff id.
const GROUP_PREFIX: &str = "cid";

pub struct DingTalk<'a> {
    context: &'a ChannelContext<'a>,
    access_token: AccessToken,
    webhooks: Webhooks,
}

impl<'a> Service for DingTalk<'a> {
    const SETUP: SetupNotes = SetupNotes {
        advice: "Make an app with a robot in Stream mode, as docs/chat.md says.",
        direct_chat_has_users_id: false,
    };
    const LONGEST_MESSAGE: usize = 3_500;
    const MOST_MEGABYTES: usize = 20;
    /// Only a card can be edited, and each edit uses up one of a month's few calls.
    const MOST_EDITS: usize = 0;

    type Connection = Socket<'a>;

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
            let frame = socket.next_json().await?;
            let data = match frame["headers"]["topic"].as_str() {
                Some("disconnect") => return Ok(()),
                Some("ping") => frame["data"].clone(),
                Some(MESSAGE_TOPIC) => {
                    let data = embedded_json(&frame["data"]);
                    if let Some(message) = event::parse(&data) {
                        self.webhooks.note(self.context, &message, &data);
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

    /// No text can mention anyone, since that takes a field that is left out. It returns no id,
    /// since the one that a reply names is not the one that a send gets.
    async fn send(&self, to: &Address, post: &Post) -> Result<Option<String>, ChatError> {
        if let Some(url) = self.webhooks.of(&to.chat) {
            webhook::send(self.context, &url, &post.text.text).await?;
            return Ok(None);
        }
        self.post(to, markup::message(&post.text)).await?;
        Ok(None)
    }

    async fn download(&self, file: &RemoteFile) -> Result<Response, ChatError> {
        let body =
            json!({"robotCode": self.context.channel.app_id, "downloadCode": file.reference});
        let found = self.call("v1.0/robot/messageFiles/download", &body).await?;
        let address = found["downloadUrl"].as_str().unwrap_or_default();
        let request = http::client_for(address).build()?.get(address);
        Ok(request.timeout(TIME_FOR_A_FILE).send().await?)
    }

    async fn upload(&self, to: &Address, file: Upload) -> Result<(), ChatError> {
        let name = file.name.clone();
        let message = if file.is_picture() {
            (
                "sampleImageMsg",
                json!({"photoURL": self.store("image", file).await?}),
            )
        } else {
            let id = self.store("file", file).await?;
            let extension = Utf8Path::new(&name).extension().unwrap_or("file");
            (
                "sampleFile",
                json!({"mediaId": id, "fileName": name, "fileType": extension}),
            )
        };
        self.post(to, message).await
    }

    async fn show_sign(&self, _: &Address, message: &str) -> Result<String, ChatError> {
        self.call("v1.0/robot/emotion/reply", &self.reaction(message, SIGN))
            .await?;
        Ok(SIGN.into())
    }

    async fn remove_sign(&self, _: &Address, message: &str, sign: &str) -> Result<(), ChatError> {
        self.call("v1.0/robot/emotion/recall", &self.reaction(message, sign))
            .await
            .map(drop)
    }
}

impl<'a> DingTalk<'a> {
    pub fn new(context: &'a ChannelContext<'a>) -> Self {
        Self {
            context,
            access_token: AccessToken::default(),
            webhooks: Webhooks::default(),
        }
    }

    async fn post(&self, to: &Address, (kind, content): (&str, Value)) -> Result<(), ChatError> {
        let mut body = json!({
            "robotCode": self.context.channel.app_id,
            "msgKey": kind,
            "msgParam": content.to_string(),
        });
        let path = if to.chat.starts_with(GROUP_PREFIX) {
            body["openConversationId"] = json!(to.chat);
            "v1.0/robot/groupMessages/send"
        } else {
            body["userIds"] = json!([to.chat]);
            "v1.0/robot/oToMessages/batchSend"
        };
        self.call(path, &body).await.map(drop)
    }

    /// Puts a file on the server, and returns its id there. Only the older API can, on its own
    /// host.
    async fn store(&self, kind: &str, file: Upload) -> Result<String, ChatError> {
        let host = self.context.channel.base_url.replace("//api.", "//oapi.");
        let token = self.token().await?;
        let post = self.context.client.post(format!("{host}/media/upload"));
        let post = post.query(&[("access_token", token.as_str()), ("type", kind)]);
        let request = post.multipart(Form::new().part("media", file.into_part()));
        let response = ApiResponse::of(request.timeout(TIME_FOR_A_FILE)).await?;
        // It reports its own errors with status 200.
        let kind = if response.status.is_success() {
            ErrorKind::Permanent
        } else {
            response.error_kind()
        };
        id_or_text(&response.body["media_id"]).ok_or_else(|| response.error(kind, "errmsg"))
    }

    fn reaction(&self, message: &str, name: &str) -> Value {
        let (conversation, message) = message.split_once(event::BETWEEN_IDS).unwrap_or_default();
        json!({
            "robotCode": self.context.channel.app_id,
            "openConversationId": conversation,
            "openMsgId": message,
            "emotionType": 2,
            "emotionName": name,
            "textEmotion": {
                "emotionId": "2659900",
                "emotionName": name,
                "text": name,
                "backgroundId": "im_bg_1",
            },
        })
    }

    async fn call(&self, path: &str, body: &Value) -> Result<Value, ChatError> {
        let token = self.token().await?;
        let request = self
            .context
            .post(path)
            .header("x-acs-dingtalk-access-token", token);
        let response = ApiResponse::of_json(request, body).await?;
        let lists_someone = |field: &str| !response.body[field][0].is_null();
        let code = response.body["code"].as_str().unwrap_or_default();
        let kind = if lists_someone("flowControlledStaffIdList")
            || code.contains("QpsLimit")
            || code.contains("too.fast")
        {
            ErrorKind::Busy(None)
        } else if lists_someone("invalidStaffIdList") || lists_someone("filteredStaffIdList") {
            return Err(ErrorKind::Permanent.because(format!(
                "it can't reach the user {}; {}",
                body["userIds"][0],
                webhook::PUBLISH
            )));
        } else if response.status.is_success() && response.body.is_object() {
            return Ok(response.body);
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

    async fn token(&self) -> Result<String, ChatError> {
        self.access_token.get(self.fetch_access_token()).await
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
