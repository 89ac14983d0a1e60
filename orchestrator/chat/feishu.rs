//! Feishu and Lark, on a long connection.

use std::collections::BTreeMap;
use std::time::Duration;

use prost::Message as _;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::time::{Interval, interval};

use super::address::Address;
use super::service::{
    Fault, FaultKind, Hear, Message, Pass, Reply, Service, time, unpacked, with_json, word,
};
use super::socket::Socket;
use super::station::Station;
use crate::id::Id;

const CONTROL: i32 = 0;
/// Of events that are still in parts.
const MOST_PARTS: usize = 32;

pub struct Feishu<'a> {
    station: &'a Station<'a>,
    pass: Pass,
}

pub struct Line<'a> {
    socket: Socket<'a>,
    /// The bot's own id, to tell a mention of it from any other.
    bot: String,
    service: i32,
    /// The service wants pings of its own kind, beside the socket's.
    pings: Interval,
    /// By message and place.
    parts: BTreeMap<(String, usize), Vec<u8>>,
}

/// It is proto2, so the first four are written even when they are zero.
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
    const LONGEST: usize = 3_500;

    type Line = Line<'a>;

    /// Even plain text has links and these tags, and no way to escape them, so a look-alike stands
    /// in for the bracket.
    fn escape(text: &str) -> String {
        let is_tag = |rest: &str| {
            let name = rest
                .trim_start_matches('/')
                .split(|c: char| !c.is_ascii_alphabetic())
                .next()
                .unwrap_or_default();
            ["at", "b", "i", "u", "s"]
                .iter()
                .any(|tag| tag.eq_ignore_ascii_case(name))
        };
        let mut parts = text.split('<');
        let first = parts.next().unwrap_or_default().to_owned();
        parts
            .fold(first, |safe, rest| {
                safe + if is_tag(rest) { "＜" } else { "<" } + rest
            })
            .replace("](", "] (")
    }

    async fn connect(&self) -> Result<Self::Line, Fault> {
        let body = json!({"AppID": self.station.channel.app_id, "AppSecret": self.secret()?});
        let granted = self.sign_in("callback/ws/endpoint", &body).await?;
        let url = granted["data"]["URL"].as_str().unwrap_or_default();
        let service = url
            .split(['?', '&'])
            .find_map(|pair| pair.strip_prefix("service_id=")?.parse().ok());
        let every = granted["data"]["ClientConfig"]["PingInterval"]
            .as_u64()
            .unwrap_or(120)
            .clamp(1, 600);
        let me = self
            .call(self.station.request(Method::GET, "open-apis/bot/v3/info"))
            .await?;
        Ok(Line {
            bot: word(&me["bot"]["open_id"]).unwrap_or_default(),
            socket: Socket::open(self.station, url).await?,
            service: service.unwrap_or_default(),
            pings: interval(Duration::from_secs(every)),
            parts: BTreeMap::new(),
        })
    }

    async fn listen(&self, line: &mut Self::Line, hear: Hear<'_>) -> Result<(), Fault> {
        loop {
            let answer = tokio::select! {
                _ = line.pings.tick() => Frame { service: line.service, method: CONTROL, ..Frame::default() }.with("type", "ping"),
                bytes = line.socket.next() => {
                    let Some(frame) = Frame::decode(bytes?).ok().filter(|frame| frame.method != CONTROL) else { continue };
                    let Some(event) = line.whole(&frame) else { continue };
                    message(&event, &line.bot).map_or(Ok(()), hear)?;
                    Frame { payload: Some(br#"{"code":200}"#.into()), ..frame }.with("biz_rt", "0")
                }
            };
            line.socket.send(answer.encode_to_vec()).await?;
        }
    }

    async fn send(&self, to: &Address, text: &str, key: Id) -> Result<(), Fault> {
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
        self.call(with_json(self.station.post(&path), &body))
            .await
            .map(drop)
    }
}

impl<'a> Feishu<'a> {
    pub fn new(station: &'a Station<'a>) -> Self {
        Self {
            station,
            pass: Pass::default(),
        }
    }

    async fn call(&self, request: RequestBuilder) -> Result<Value, Fault> {
        let reply = Reply::of(request.bearer_auth(self.pass.get(self.new_pass()).await?)).await?;
        let kind = match reply.body["code"].as_i64() {
            Some(0) => return Ok(reply.body),
            Some(99_991_400 | 230_020) => FaultKind::Busy(reply.wait("x-ogw-ratelimit-reset")),
            Some(99_991_663) => {
                self.pass.forget();
                FaultKind::Busy(None)
            }
            // The bot is switched off, or lacks a permission.
            Some(230_006 | 99_991_672) => FaultKind::SetUp,
            Some(230_000..240_000) => FaultKind::Hopeless,
            _ => reply.kind(),
        };
        Err(reply.fault(kind, "msg"))
    }

    fn secret(&self) -> Result<String, Fault> {
        self.station.token(&self.station.channel.token_env)
    }

    async fn new_pass(&self) -> Result<(String, u64), Fault> {
        let body = json!({"app_id": self.station.channel.app_id, "app_secret": self.secret()?});
        let granted = self
            .sign_in("open-apis/auth/v3/tenant_access_token/internal", &body)
            .await?;
        Ok((
            word(&granted["tenant_access_token"]).unwrap_or_default(),
            granted["expire"].as_u64().unwrap_or_default(),
        ))
    }

    async fn sign_in(&self, path: &str, body: &Value) -> Result<Value, Fault> {
        let reply = Reply::to(self.station.post(path).header("locale", "zh"), body).await?;
        match reply.body["code"].as_i64() {
            Some(0) => Ok(reply.body),
            None | Some(1 | 1_000_040_343 | 99_991_400) => {
                Err(reply.fault(FaultKind::Passing, "msg"))
            }
            Some(_) => Err(self.station.refusal(&reply, "msg")),
        }
    }
}

impl Line<'_> {
    /// The event, once all of its parts are here.
    fn whole(&mut self, frame: &Frame) -> Option<Value> {
        let id = frame.header("message_id");
        let [sum, place] = ["sum", "seq"].map(|key| frame.header(key).parse().unwrap_or_default());
        // What is dropped is never acknowledged, so it comes again.
        if self.parts.len() >= MOST_PARTS {
            self.parts.clear();
        }
        self.parts.insert(
            (id.into(), place),
            frame.payload.clone().unwrap_or_default(),
        );
        let parts =
            (0..sum.max(1)).map(|place| self.parts.get(&(id.into(), place)).map(Vec::as_slice));
        let bytes = parts.collect::<Option<Vec<_>>>()?.concat();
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

    fn with(mut self, key: &str, value: &str) -> Self {
        self.headers.push(Header {
            key: key.into(),
            value: value.into(),
        });
        self
    }
}

fn message(payload: &Value, bot: &str) -> Option<Message> {
    let is_typed = payload["header"]["event_type"] == "im.message.receive_v1"
        && payload["event"]["sender"]["sender_type"] == "user";
    let message = payload["event"].get("message").filter(|_| is_typed)?;
    let content = unpacked(&message["content"]);
    let mentions = message["mentions"].as_array().cloned().unwrap_or_default();
    // A rich message is paragraphs of parts.
    let paragraphs = content["content"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_array);
    let paragraphs = paragraphs.map(|parts| parts.iter().filter_map(words_of).collect());
    let mut text = word(&content["text"])
        .or(word(&content["title"]))
        .into_iter()
        .chain(paragraphs)
        .collect::<Vec<String>>()
        .join("\n");
    // The last first, or `@_user_1` would spoil `@_user_10`. The bot's, at the start, has only
    // called it.
    for mention in mentions.iter().rev() {
        if let [Some(key), Some(name)] = ["key", "name"].map(|field| mention[field].as_str()) {
            text = text
                .strip_prefix(key)
                .filter(|_| mention["id"]["open_id"] == bot)
                .unwrap_or(&text)
                .replace(key, &format!("@{name}"));
        }
    }
    let key = word(&message["message_id"])?;
    let thread = word(&message["thread_id"])
        .map(|_| word(&message["root_id"]).unwrap_or_else(|| key.clone()));
    Some(Message {
        key,
        sender: word(&payload["event"]["sender"]["sender_id"]["open_id"])?,
        sent_at: time(&message["create_time"], 1)?,
        address: Address {
            chat: word(&message["chat_id"])?,
            thread,
        },
        is_for_bot: message["chat_type"] == "p2p"
            || mentions.iter().any(|it| it["id"]["open_id"] == bot),
        text,
        has_attachment: message["message_type"] != "text"
            && (message["message_type"] != "post" || content.to_string().contains("image_key")),
    })
}

fn words_of(part: &Value) -> Option<String> {
    let text = part["text"].as_str()?;
    Some(
        part["href"]
            .as_str()
            .filter(|link| *link != text)
            .map_or(text.into(), |link| format!("{text} ({link})")),
    )
}
