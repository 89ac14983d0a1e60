//! A WebSocket that notices when the other end has gone quiet.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use reqwest::header::{CONNECTION, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE};
use reqwest::{StatusCode, Upgraded};
use serde_json::Value;
use tokio::time::{Interval, MissedTickBehavior, interval, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Bytes, Message};

use super::context::ChannelContext;
use super::error::{ChatError, ErrorKind};
use crate::mailbox::link::Way;

const LARGEST_FRAME: usize = 4 << 20;
const PINGS_PER_SILENCE: u32 = 3;

pub struct Socket<'a> {
    context: &'a ChannelContext<'a>,
    /// The channel counts as connected from the first answer to a ping.
    has_had_pong: bool,
    stream: WebSocketStream<Upgraded>,
    silence: Duration,
    pings: Interval,
    unanswered_pings: u32,
}

impl<'a> Socket<'a> {
    /// Connects through reqwest, for the same certificates and proxy as every other call.
    pub async fn open(context: &'a ChannelContext<'a>, url: &str) -> Result<Self, ChatError> {
        let silence = context.channel.silence;
        let http_url = match url.strip_prefix("ws") {
            Some(rest) => format!("http{rest}"),
            None => url.to_owned(),
        };
        let response = context
            .client
            .get(http_url)
            .header(CONNECTION, "Upgrade")
            .header(UPGRADE, "websocket")
            .header(SEC_WEBSOCKET_VERSION, "13")
            .header(SEC_WEBSOCKET_KEY, generate_key())
            .timeout(silence)
            .send()
            .await?;
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Err(
                ErrorKind::Transient.because(format!("its socket answered {}", response.status()))
            );
        }
        let limits = WebSocketConfig::default()
            .read_buffer_size(8 << 10)
            .max_message_size(Some(LARGEST_FRAME));
        let stream =
            WebSocketStream::from_raw_socket(response.upgrade().await?, Role::Client, Some(limits))
                .await;
        let mut pings = interval(silence / PINGS_PER_SILENCE);
        pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Ok(Self {
            context,
            has_had_pong: false,
            stream,
            silence,
            pings,
            unanswered_pings: 0,
        })
    }

    /// Returns the next frame that carries data. Dropping this future loses no frame.
    pub async fn next(&mut self) -> Result<Bytes, ChatError> {
        loop {
            let frame = tokio::select! {
                biased;
                frame = self.stream.next() => frame,
                _ = self.pings.tick() => {
                    self.ping().await?;
                    continue;
                }
            };
            self.unanswered_pings = 0;
            match frame.transpose().map_err(socket_error)? {
                Some(frame @ (Message::Text(_) | Message::Binary(_))) => {
                    return Ok(frame.into_data());
                }
                Some(Message::Close(_)) | None => return Err(socket_error("it was closed")),
                Some(Message::Pong(_)) if !self.has_had_pong => {
                    self.has_had_pong = true;
                    self.context.record_success(Way::In);
                }
                Some(_) => {}
            }
        }
    }

    /// Like [`Self::next`], for a service that speaks JSON. A frame that is not JSON gives null.
    pub async fn next_json(&mut self) -> Result<Value, ChatError> {
        Ok(serde_json::from_slice(&self.next().await?).unwrap_or_default())
    }

    async fn ping(&mut self) -> Result<(), ChatError> {
        if self.unanswered_pings >= PINGS_PER_SILENCE {
            return Err(self.silence_error());
        }
        self.unanswered_pings += 1;
        self.send(Message::Ping(Bytes::new())).await
    }

    /// Text goes in a text frame, and bytes in a binary one.
    pub async fn send(&mut self, frame: impl Into<Message>) -> Result<(), ChatError> {
        timeout(self.silence, self.stream.send(frame.into()))
            .await
            .map_err(|_| self.silence_error())?
            .map_err(socket_error)
    }

    fn silence_error(&self) -> ChatError {
        socket_error(format!(
            "it was silent for {}",
            humantime::format_duration(self.silence)
        ))
    }
}

fn socket_error(cause: impl std::fmt::Display) -> ChatError {
    ErrorKind::Transient.because(format!("its socket failed: {cause}"))
}
