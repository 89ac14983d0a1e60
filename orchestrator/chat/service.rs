//! What a chat service must be able to do, and the HTTP that they all speak.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{RequestBuilder, StatusCode};
use serde_json::Value;

use super::address::Address;
use crate::clock::{self, Time};
use crate::id::Id;
use crate::problem::explain;
use crate::text;

/// A pass is renewed so long before it would expire.
const EARLY: Duration = Duration::from_mins(5);

pub trait Service {
    /// Of one message, once escaped, in UTF-16 units.
    const LONGEST: usize;
    /// What people put before a command.
    const PREFIX: char = '/';

    /// One connection.
    type Line;

    /// Text that the service takes for no mention and no markup.
    fn escape(text: &str) -> String;

    async fn connect(&self) -> Result<Self::Line, Fault>;

    /// Acknowledges a message only once `hear` has stored it. Returns when the service asks for a
    /// new connection.
    async fn listen(&self, line: &mut Self::Line, hear: Hear<'_>) -> Result<(), Fault>;

    /// `key` is the same whenever this piece is sent again.
    async fn send(&self, to: &Address, text: &str, key: Id) -> Result<(), Fault>;
}

pub type Hear<'a> = &'a dyn Fn(Message) -> anyhow::Result<()>;

pub struct Message {
    /// The same when the service delivers it again.
    pub key: String,
    pub sender: String,
    pub sent_at: Time,
    /// Where an answer belongs.
    pub address: Address,
    /// False for talk that the bot only overhears.
    pub is_for_bot: bool,
    pub text: String,
    pub has_attachment: bool,
}

#[derive(Debug)]
pub struct Fault {
    pub cause: String,
    pub kind: FaultKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// It may work next time.
    Passing,
    /// The service wants a rest, and may have said how long.
    Busy(Option<Duration>),
    /// Nothing will work until the owner mends the set-up.
    SetUp,
    /// This message will never get through.
    Hopeless,
}

impl FaultKind {
    pub fn because(self, cause: impl Into<String>) -> Fault {
        Fault {
            cause: text::gist(&cause.into(), 300),
            kind: self,
        }
    }
}

impl From<anyhow::Error> for Fault {
    fn from(error: anyhow::Error) -> Self {
        FaultKind::Passing.because(explain(&error))
    }
}

/// Without the address, which may hold a token or a ticket.
impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        FaultKind::Passing.because(
            anyhow::Error::from(error.without_url())
                .root_cause()
                .to_string(),
        )
    }
}

pub struct Reply {
    pub status: StatusCode,
    headers: HeaderMap,
    /// Null if it is not JSON.
    pub body: Value,
}

impl Reply {
    pub async fn to(request: RequestBuilder, body: &Value) -> Result<Self, Fault> {
        Self::of(with_json(request, body)).await
    }

    pub async fn of(request: RequestBuilder) -> Result<Self, Fault> {
        let response = request.send().await?;
        let status = response.status();
        let headers = response.headers().clone();
        Ok(Self {
            status,
            headers,
            body: serde_json::from_slice(&response.bytes().await?).unwrap_or_default(),
        })
    }

    /// The seconds in a header.
    pub fn wait(&self, header: &str) -> Option<Duration> {
        Some(Duration::from_secs(
            self.headers
                .get(header)?
                .to_str()
                .ok()?
                .trim()
                .parse()
                .ok()?,
        ))
    }

    /// What the status alone says. A body that is no JSON comes from a proxy, and not from the
    /// service.
    pub fn kind(&self) -> FaultKind {
        match self.status.as_u16() {
            429 => FaultKind::Busy(self.wait("retry-after")),
            401 => FaultKind::SetUp,
            400..500 if self.body.is_object() => FaultKind::Hopeless,
            _ => FaultKind::Passing,
        }
    }

    /// With the service's own words, from this field.
    pub fn fault(&self, kind: FaultKind, field: &str) -> Fault {
        kind.because(self.body[field].as_str().map_or_else(
            || format!("it answered {}", self.status),
            |it| format!("it answered `{it}`"),
        ))
    }
}

/// A short-lived token that some services trade for the app's secret.
#[derive(Default)]
pub struct Pass(RefCell<Option<(String, Instant)>>);

impl Pass {
    /// `fetch` gives a new one, and its life in seconds.
    pub async fn get(
        &self,
        fetch: impl Future<Output = Result<(String, u64), Fault>>,
    ) -> Result<String, Fault> {
        let valid = self
            .0
            .borrow()
            .clone()
            .filter(|(_, until)| clock::instant() < *until);
        if let Some((pass, _)) = valid {
            return Ok(pass);
        }
        let (pass, seconds) = fetch.await?;
        let life = Duration::from_secs(seconds)
            .min(Duration::from_hours(24))
            .saturating_sub(EARLY);
        self.0
            .replace(Some((pass.clone(), clock::instant() + life)));
        Ok(pass)
    }

    pub fn forget(&self) {
        self.0.take();
    }
}

pub fn with_json(request: RequestBuilder, body: &Value) -> RequestBuilder {
    request
        .header(CONTENT_TYPE, "application/json; charset=utf-8")
        .body(body.to_string())
}

/// Text or a number, as text. Anything else, or nothing, is None.
pub fn word(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// Some services put JSON in a string.
pub fn unpacked(value: &Value) -> Value {
    value
        .as_str()
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_default()
}

/// `unit` is in milliseconds. A fraction is ignored.
pub fn time(value: &Value, unit: i64) -> Option<Time> {
    Time::from_timestamp_millis(
        word(value)?
            .split('.')
            .next()?
            .parse::<i64>()
            .ok()?
            .checked_mul(unit)?,
    )
}
