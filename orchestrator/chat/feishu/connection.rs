//! Feishu's long connection, on which events come in frames of protobuf.

use std::collections::BTreeMap;
use std::time::Duration;

use prost::Message as _;
use serde_json::Value;
use tokio::time::{Interval, interval};

use crate::chat::context::ChannelContext;
use crate::chat::error::ChatError;
use crate::chat::socket::Socket;

/// The `method` of a frame that carries no event.
const CONTROL: i32 = 0;
/// How many parts of incomplete events are kept.
const MOST_PARTS: usize = 32;

pub struct Connection<'a> {
    socket: Socket<'a>,
    /// The bot's own id, to tell a mention of it from any other.
    pub bot: String,
    service: i32,
    /// The service wants pings of its own kind, beside the socket's.
    pings: Interval,
    /// The parts of incomplete events, by message id and position.
    parts: BTreeMap<(String, usize), Vec<u8>>,
}

/// A frame is proto2, so its first four fields are written even when they are zero.
#[derive(Clone, prost::Message)]
pub struct Frame {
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

impl<'a> Connection<'a> {
    /// `granted` is what the service has said of where and how to connect.
    pub async fn open(
        context: &'a ChannelContext<'a>,
        granted: &Value,
        bot: String,
    ) -> Result<Self, ChatError> {
        let url = granted["URL"].as_str().unwrap_or_default();
        let service = url
            .split(['?', '&'])
            .find_map(|pair| pair.strip_prefix("service_id=")?.parse().ok());
        let ping_seconds = granted["ClientConfig"]["PingInterval"]
            .as_u64()
            .unwrap_or(120)
            .clamp(1, 600);
        Ok(Self {
            socket: Socket::open(context, url).await?,
            bot,
            service: service.unwrap_or_default(),
            pings: interval(Duration::from_secs(ping_seconds)),
            parts: BTreeMap::new(),
        })
    }

    /// Returns the next whole event, with the frame by which to acknowledge it.
    pub async fn next(&mut self) -> Result<(Value, Frame), ChatError> {
        loop {
            let bytes = tokio::select! {
                bytes = self.socket.next() => bytes?,
                _ = self.pings.tick() => {
                    self.ping().await?;
                    continue;
                }
            };
            if let Ok(frame) = Frame::decode(bytes)
                && frame.method != CONTROL
                && let Some(event) = self.add_part(&frame)
            {
                return Ok((event, frame));
            }
        }
    }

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

    pub async fn acknowledge(&mut self, mut frame: Frame) -> Result<(), ChatError> {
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
