//! A call that failed, read from whatever the provider said.

mod kind;
mod signs;

use std::time::Duration;

use serde_json::Value;

pub use kind::{Blame, FaultKind, Next, Trouble};

use super::text_at;
use crate::config::Tokens;
use crate::text;

/// The fields of an error that repeat what the user or the model wrote, which may say anything.
const ECHOES: [&str; 3] = ["flagged_input", "failed_generation", "input"];

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub kind: FaultKind,
    pub cause: String,
    /// Whether the same call could succeed soon.
    pub passing: bool,
    pub retry_after: Option<Duration>,
    /// Whether the provider may have charged for it.
    pub billable: bool,
    /// An estimate of what was used, if the reply broke off. Without one, a billable fault is
    /// booked at its whole reservation.
    pub used: Option<Tokens>,
}

impl Fault {
    pub(super) fn new(kind: FaultKind, cause: impl Into<String>) -> Self {
        Self {
            kind,
            cause: cause.into(),
            passing: kind.blame() == Blame::Passing,
            retry_after: None,
            billable: false,
            used: None,
        }
    }

    /// Makes the fault for a reply that began and did not end.
    pub(super) fn broken(cause: impl Into<String>) -> Self {
        Self {
            billable: true,
            ..Self::new(FaultKind::Provider(Trouble::Failing), cause)
        }
    }

    pub(super) fn of_response(status: u16, body: &str) -> Self {
        let json = serde_json::from_str(body).unwrap_or_else(|_| Value::from(body));
        // Gemini wraps its errors in an array.
        Self::of_error(Some(status), json.get(0).unwrap_or(&json))
    }

    /// Makes the fault for an error that came inside a reply with status 200.
    pub(super) fn of_event(event: &Value, billable: bool) -> Self {
        let error = event.get("error").unwrap_or(event);
        // Some servers write the number in quotes.
        let code = error["code"].to_string().trim_matches('"').parse().ok();
        let status = code.or_else(|| signs::status_of_type(text_at(error, "/type")));
        Self {
            billable,
            ..Self::of_error(status, event)
        }
    }

    fn of_error(status: Option<u16>, body: &Value) -> Self {
        let mut message = text::gist(&message_in(body), 300);
        // Some servers repeat the key in their complaint, and half of one can't be masked.
        if message.ends_with('…') {
            message = format!("{}…", text::without_last_word(&message));
        }
        let cause = match status {
            Some(status) => format!("HTTP {status} {message}"),
            None => format!("it sent an error: {message}"),
        };
        let kind = signs::recognise(status, &own_words(body).to_lowercase());
        Self {
            retry_after: retry_delay(body),
            ..Self::new(kind, cause.trim_end())
        }
    }
}

/// What an error says for people. OpenRouter keeps the words of the service behind it apart.
fn message_in(body: &Value) -> String {
    let message = ["/error/message", "/error", "/message", ""]
        .into_iter()
        .map(|pointer| text_at(body, pointer))
        .find(|text| !text.is_empty());
    let message = match message {
        Some(message) => message.to_owned(),
        None if body.is_string() => String::new(),
        None => body.to_string(),
    };
    match text_at(body, "/error/metadata/raw") {
        "" => message,
        raw => {
            let upstream = serde_json::from_str(raw).unwrap_or_else(|_| Value::from(raw));
            format!("{message}: {}", message_in(&upstream))
        }
    }
}

/// All the texts and codes in an error, apart from what it echoes.
fn own_words(value: &Value) -> String {
    let parts: Vec<_> = match value {
        Value::String(text) => return text.clone(),
        Value::Array(items) => items.iter().map(own_words).collect(),
        Value::Object(fields) => fields
            .iter()
            .filter(|(name, _)| !ECHOES.contains(&name.as_str()))
            .map(|(_, field)| own_words(field))
            .collect(),
        Value::Null | Value::Bool(_) | Value::Number(_) => Vec::new(),
    };
    parts.join("\n")
}

/// Gemini asks for its pause in the body, like `"retryDelay": "5.5s"`.
fn retry_delay(body: &Value) -> Option<Duration> {
    let details = body.pointer("/error/details")?.as_array()?;
    details
        .iter()
        .find_map(|detail| humantime::parse_duration(detail["retryDelay"].as_str()?).ok())
}
