//! Feishu and Lark, on a long connection.

mod message;

use std::collections::BTreeMap;
use std::time::Duration;

use prost::Message as _;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::time::{Interval, interval};

use super::address::Address;
use super::context::ChannelContext;
use super::error::{ChatError, ErrorKind};
use super::service::{OnMessage, Service};
use super::socket::Socket;
use super::wire::{AccessToken, ApiResponse, id_or_text, with_json};
use crate::id::Id;

/// The `method` of a frame that carries no event.
const CONTROL: i32 = 0;
/// How many parts of incomplete events are kept.
const MOST_PARTS: usize = 32;

pub struct Feishu<'a> {
    context: &'a ChannelContext<'a>,
    access_token: AccessToken,
}

pub struct Connection<'a> {
    socket: Socket<'a>,
    /// The bot's own id, to tell a mention of it from any other.
    bot: String,
    service: i32,
    /// The service wants pings of its own kind, beside the socket's.
    pings: Interval,
    /// The parts of incomplete events, by message id and position.
    parts: BTreeMap<(String, usize), Vec<u8>>,
}

/// A frame is proto2, so its first four fields are written even when they are zero.
#[derive(Clone, prost::Message)]
struct Frame {
    #[prost(uint64, required, tag = 1)]
    sequence: u64,
    #[prost(uint64, required, tag = 2)]
    log: u64,
    #[prost(int32, required, tag = 3)]
    service: i32,
    #[prost(int32, required, tag = 4)]
    method: i32,
    #[prost(message, repeated, tag = 5)]
    headers: Vec<Header>,
    #[prost(string, optional, tag = 6)]
    payload_encoding: Option<String>,
    #[prost(string, optional, tag = 7)]
    payload_type: Option<String>,
    #[prost(bytes = "vec", optional, tag = 8)]
    payload: Option<Vec<u8>>,
    #[prost(string, optional, tag = 9)]
    new_log: Option<String>,
}

#[derive(Clone, prost::Message)]
struct Header {
    #[prost(string, required, tag = 1)]
    key: String,
    #[prost(string, required, tag = 2)]
    value: String,
}

impl<'a> Service for Feishu<'a> {
    const LONGEST_MESSAGE: usize = 3_500;

    type Connection = Connection<'a>;

    /// Even plain text has links and these tags, and no way to escape them, so a look-alike stands
    /// in for the bracket.
    fn escape(text: &str) -> String {
        let mut escaped = String::new();
        for (index, c) in text.char_indices() {
            let opens_tag = c == '<' && starts_with_tag_name(&text[index + 1..]);
            escaped.push(if opens_tag { '＜' } else { c });
        }
        escaped.replace("](", "] (")
    }

    async fn connect(&self) -> Result<Self::Connection, ChatError> {
        let body =
            json!({"AppID": self.context.channel.app_id, "AppSecret": self.context.secret()?});
        let granted = self.sign_in("callback/ws/endpoint", &body).await?;
        let url = granted["data"]["URL"].as_str().unwrap_or_default();
        let service = url
            .split(['?', '&'])
            .find_map(|pair| pair.strip_prefix("service_id=")?.parse().ok());
        let ping_seconds = granted["data"]["ClientConfig"]["PingInterval"]
            .as_u64()
            .unwrap_or(120)
            .clamp(1, 600);
        let me = self
            .call(self.context.request(Method::GET, "open-apis/bot/v3/info"))
            .await?;
        Ok(Connection {
            bot: id_or_text(&me["bot"]["open_id"]).unwrap_or_default(),
            socket: Socket::open(self.context, url).await?,
            service: service.unwrap_or_default(),
            pings: interval(Duration::from_secs(ping_seconds)),
            parts: BTreeMap::new(),
        })
    }

    async fn listen(
        &self,
        connection: &mut Self::Connection,
        on_message: OnMessage<'_>,
    ) -> Result<(), ChatError> {
        loop {
            let bytes = tokio::select! {
                bytes = connection.socket.next() => bytes?,
                _ = connection.pings.tick() => {
                    connection.ping().await?;
                    continue;
                }
            };
            if let Ok(frame) = Frame::decode(bytes)
                && frame.method != CONTROL
                && let Some(event) = connection.add_part(&frame)
            {
                if let Some(message) = message::parse(&event, &connection.bot) {
                    on_message(message)?;
                }
                connection.acknowledge(frame).await?;
            }
        }
    }

    async fn send(&self, to: &Address, text: &str, key: Id) -> Result<(), ChatError> {
        let mut body =
            json!({"msg_type": "text", "content": json!({"text": text}).to_string(), "uuid": key});
        let path = if let Some(root) = &to.thread {
            body["reply_in_thread"] = json!(true);
            format!(
                "open-apis/im/v1/messages/{}/reply",
                root.replace(|c: char| !c.is_alphanumeric() && c != '_', "")
            )
        } else {
            body["receive_id"] = json!(to.chat);
            let kind = if to.chat.starts_with("ou_") {
                "open_id"
            } else {
                "chat_id"
            };
            format!("open-apis/im/v1/messages?receive_id_type={kind}")
        };
        self.call(with_json(self.context.post(&path), &body))
            .await?;
        Ok(())
    }
}

impl<'a> Feishu<'a> {
    pub fn new(context: &'a ChannelContext<'a>) -> Self {
        Self {
            context,
            access_token: AccessToken::default(),
        }
    }

    async fn call(&self, request: RequestBuilder) -> Result<Value, ChatError> {
        let token = self.access_token.get(self.fetch_access_token()).await?;
        let response = ApiResponse::of(request.bearer_auth(token)).await?;
        let kind = match response.body["code"].as_i64() {
            Some(0) => return Ok(response.body),
            // The app or the chat has hit a rate limit.
            Some(99_991_400 | 230_020) => {
                ErrorKind::Busy(response.seconds_in_header("x-ogw-ratelimit-reset"))
            }
            // The access token is no longer valid.
            Some(99_991_663) => {
                self.access_token.forget();
                ErrorKind::Busy(None)
            }
            // The bot is switched off, or lacks a permission.
            Some(230_006 | 99_991_672) => ErrorKind::Misconfigured,
            // The rest of the messaging API's codes are about this message or its chat.
            Some(230_000..240_000) => ErrorKind::Permanent,
            _ => response.error_kind(),
        };
        Err(response.error(kind, "msg"))
    }

    async fn fetch_access_token(&self) -> Result<(String, Duration), ChatError> {
        let body =
            json!({"app_id": self.context.channel.app_id, "app_secret": self.context.secret()?});
        let granted = self
            .sign_in("open-apis/auth/v3/tenant_access_token/internal", &body)
            .await?;
        Ok((
            id_or_text(&granted["tenant_access_token"]).unwrap_or_default(),
            Duration::from_secs(granted["expire"].as_u64().unwrap_or_default()),
        ))
    }

    async fn sign_in(&self, path: &str, body: &Value) -> Result<Value, ChatError> {
        let response =
            ApiResponse::of_json(self.context.post(path).header("locale", "zh"), body).await?;
        match response.body["code"].as_i64() {
            Some(0) => Ok(response.body),
            // These codes say that the service is busy or broken, and nothing about the app.
            None | Some(1 | 1_000_040_343 | 99_991_400) => {
                Err(response.error(ErrorKind::Transient, "msg"))
            }
            Some(_) => Err(self.context.credentials_error(&response, "msg")),
        }
    }
}

impl Connection<'_> {
    async fn ping(&mut self) -> Result<(), ChatError> {
        let ping = Frame {
            service: self.service,
            method: CONTROL,
            ..Frame::default()
        };
        self.socket
            .send(ping.with_header("type", "ping").encode_to_vec())
            .await
    }

    async fn acknowledge(&mut self, mut frame: Frame) -> Result<(), ChatError> {
        frame.payload = Some(br#"{"code":200}"#.into());
        self.socket
            .send(frame.with_header("biz_rt", "0").encode_to_vec())
            .await
    }

    /// Keeps one part of an event, and returns the event once all of its parts are here.
    fn add_part(&mut self, frame: &Frame) -> Option<Value> {
        let id = frame.header("message_id");
        let count: usize = frame.header("sum").parse().unwrap_or_default();
        let position = frame.header("seq").parse().unwrap_or_default();
        // What is dropped is never acknowledged, so it comes again.
        if self.parts.len() >= MOST_PARTS {
            self.parts.clear();
        }
        self.parts.insert(
            (id.into(), position),
            frame.payload.clone().unwrap_or_default(),
        );
        let mut bytes = Vec::new();
        for position in 0..count.max(1) {
            bytes.extend_from_slice(self.parts.get(&(id.into(), position))?);
        }
        self.parts.retain(|(other, _), _| other != id);
        Some(serde_json::from_slice(&bytes).unwrap_or_default())
    }
}

impl Frame {
    fn header(&self, key: &str) -> &str {
        self.headers
            .iter()
            .find(|header| header.key == key)
            .map_or("", |header| &header.value)
    }

    fn with_header(mut self, key: &str, value: &str) -> Self {
        self.headers.push(Header {
            key: key.into(),
            value: value.into(),
        });
        self
    }
}

fn starts_with_tag_name(text: &str) -> bool {
    let name = text
        .trim_start_matches('/')
        .split(|c: char| !c.is_ascii_alphabetic())
        .next()
        .unwrap_or_default();
    ["at", "b", "i", "u", "s"]
        .iter()
        .any(|tag| tag.eq_ignore_ascii_case(name))
}
