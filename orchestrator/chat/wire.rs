//! The HTTP and JSON that all chat services speak.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{RequestBuilder, StatusCode};
use serde_json::Value;

use super::error::{ChatError, ErrorKind};
use crate::clock::{self, Time};

/// An access token is renewed this long before it would expire.
const RENEWAL_MARGIN: Duration = Duration::from_mins(5);
const LONGEST_TOKEN_LIFE: Duration = Duration::from_hours(24);

pub struct ApiResponse {
    pub status: StatusCode,
    headers: HeaderMap,
    /// The body is null if it is not JSON.
    pub body: Value,
}

impl ApiResponse {
    /// Sends the request, and reads the response.
    pub async fn of(request: RequestBuilder) -> Result<Self, ChatError> {
        Self::read(request.send().await?).await
    }

    pub async fn read(response: reqwest::Response) -> Result<Self, ChatError> {
        let status = response.status();
        let headers = response.headers().clone();
        let body = serde_json::from_slice(&response.bytes().await?).unwrap_or_default();
        Ok(Self {
            status,
            headers,
            body,
        })
    }

    /// Sends the request with a JSON body, and reads the response.
    pub async fn of_json(request: RequestBuilder, body: &Value) -> Result<Self, ChatError> {
        Self::of(with_json(request, body)).await
    }

    pub fn seconds_in_header(&self, name: &str) -> Option<Duration> {
        let value = self.headers.get(name)?.to_str().ok()?;
        value.trim().parse().ok().map(Duration::from_secs)
    }

    /// Sorts a failure by its HTTP status, for when the service's own code says nothing more.
    pub fn error_kind(&self) -> ErrorKind {
        match self.status.as_u16() {
            429 => ErrorKind::Busy(self.seconds_in_header("retry-after")),
            401 => ErrorKind::Misconfigured,
            // A body that is not JSON comes from a proxy, and not from the service.
            400..500 if self.body.is_object() => ErrorKind::Permanent,
            _ => ErrorKind::Transient,
        }
    }

    /// Makes an error that quotes the service's explanation from this field of the body.
    pub fn error(&self, kind: ErrorKind, field: &str) -> ChatError {
        match self.body[field].as_str() {
            Some(explanation) => kind.because(format!("it answered `{explanation}`")),
            None => kind.because(format!("it answered {}", self.status)),
        }
    }
}

/// A cache of the short-lived token that some services trade for the app's secret.
#[derive(Default)]
pub struct AccessToken(RefCell<Option<(String, Instant)>>);

impl AccessToken {
    /// Returns the cached token while it lasts. Otherwise `fetch` gives a new one, and its life.
    pub async fn get(
        &self,
        fetch: impl Future<Output = Result<(String, Duration), ChatError>>,
    ) -> Result<String, ChatError> {
        if let Some((token, renew_at)) = &*self.0.borrow()
            && clock::instant() < *renew_at
        {
            return Ok(token.clone());
        }
        let (token, life) = fetch.await?;
        let renew_at =
            clock::instant() + life.min(LONGEST_TOKEN_LIFE).saturating_sub(RENEWAL_MARGIN);
        self.0.replace(Some((token.clone(), renew_at)));
        Ok(token)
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

/// Reads a string that is not empty, or a number as text, since services write ids both ways.
pub fn id_or_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// Parses JSON that a service has put inside a string. Anything else gives null.
pub fn embedded_json(value: &Value) -> Value {
    value
        .as_str()
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_default()
}

pub fn time_in_seconds(value: &Value) -> Option<Time> {
    Time::from_timestamp(whole_number(value)?, 0)
}

pub fn time_in_millis(value: &Value) -> Option<Time> {
    Time::from_timestamp_millis(whole_number(value)?)
}

/// Reads a number or a string of digits, and ignores any fraction.
fn whole_number(value: &Value) -> Option<i64> {
    id_or_text(value)?.split('.').next()?.parse().ok()
}

/// Every string under this key, at any depth, for a structure whose kinds of part keep growing.
pub fn texts_under<'a>(key: &str, value: &'a Value) -> Vec<&'a str> {
    match value {
        Value::Array(items) => items
            .iter()
            .flat_map(|item| texts_under(key, item))
            .collect(),
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(name, field)| match field {
                Value::String(text) if name == key => vec![text.as_str()],
                _ => texts_under(key, field),
            })
            .collect(),
        _ => Vec::new(),
    }
}

/// The items of a list. Anything else has none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
