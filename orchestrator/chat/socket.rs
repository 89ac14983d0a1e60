//! A WebSocket that notices when the other end has gone quiet.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use reqwest::header::{CONNECTION, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE};
use reqwest::{StatusCode, Upgraded};
use tokio::time::{Interval, MissedTickBehavior, interval, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Bytes, Message};

use super::service::{Fault, FaultKind};
use super::station::Station;
use crate::mailbox::link::Way;

pub const LARGEST_FRAME: usize = 4 << 20;
const PINGS_PER_SILENCE: u32 = 3;

pub struct Socket<'a> {
    /// Who is still to be told that it works.
    station: Option<&'a Station<'a>>,
    stream: WebSocketStream<Upgraded>,
    silence: Duration,
    pings: Interval,
    unanswered: u32,
}

impl<'a> Socket<'a> {
    /// Through reqwest, so that it has the same certificates and proxy as every other call.
    pub async fn open(station: &'a Station<'a>, url: &str) -> Result<Self, Fault> {
        let silence = station.channel.silence;
        let request =
            station
                .client
                .get(url.replacen("ws", "http", usize::from(url.starts_with("ws"))));
        let request = request
            .header(CONNECTION, "Upgrade")
            .header(UPGRADE, "websocket");
        let request = request
            .header(SEC_WEBSOCKET_VERSION, "13")
            .header(SEC_WEBSOCKET_KEY, generate_key());
        let response = request.timeout(silence).send().await?;
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Err(
                FaultKind::Passing.because(format!("its socket answered {}", response.status()))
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
            station: Some(station),
            stream,
            silence,
            pings,
            unanswered: 0,
        })
    }

    /// The next frame that carries data. Dropping this call loses none.
    pub async fn next(&mut self) -> Result<Bytes, Fault> {
        loop {
            tokio::select! {
                biased;
                frame = self.stream.next() => {
                    self.unanswered = 0;
                    match frame.transpose().map_err(broken)? {
                        Some(frame @ (Message::Text(_) | Message::Binary(_))) => return Ok(frame.into_data()),
                        Some(Message::Close(_)) | None => return Err(broken("it was closed")),
                        Some(Message::Pong(_)) => self.station.take().into_iter().for_each(|it| it.works(Way::In)),
                        Some(_) => {}
                    }
                }
                _ = self.pings.tick() => {
                    if self.unanswered >= PINGS_PER_SILENCE {
                        return Err(self.silent());
                    }
                    self.unanswered += 1;
                    self.send(Message::Ping(Bytes::new())).await?;
                }
            }
        }
    }

    /// Text goes in a text frame, and bytes in a binary one.
    pub async fn send(&mut self, frame: impl Into<Message>) -> Result<(), Fault> {
        timeout(self.silence, self.stream.send(frame.into()))
            .await
            .map_err(|_| self.silent())?
            .map_err(broken)
    }

    fn silent(&self) -> Fault {
        broken(format!(
            "it was silent for {}",
            humantime::format_duration(self.silence)
        ))
    }
}

fn broken(cause: impl std::fmt::Display) -> Fault {
    FaultKind::Passing.because(format!("its socket failed: {cause}"))
}
