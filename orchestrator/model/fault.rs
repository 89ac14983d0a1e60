//! The ways in which a call fails, sorted by who must react.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::text_at;
use crate::config::Tokens;
use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub kind: FaultKind,
    pub cause: String,
    /// Whether the same call could succeed soon.
    pub passing: bool,
    pub retry_after: Option<Duration>,
    /// Whether the provider may have charged for it.
    pub billable: bool,
    /// About what it charged for, if the reply broke off. Without this, all must be reckoned with.
    pub used: Option<Tokens>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// No request would fare better, so the work waits.
    Provider(Trouble),
    /// The prompt is larger than the model's context.
    TooLong,
    /// The provider will never accept this request.
    Rejected,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trouble {
    Key,
    Credit,
    Unreachable,
    NoSuchModel,
    RateLimit,
    /// The provider takes requests and then breaks. One request may be the cause.
    Failing,
}

const OUT_OF_CREDIT: [&str; 8] = [
    "spend_limit",
    "spend limit",
    "insufficient_quota",
    "credit_balance",
    "credit balance",
    "usage_limit",
    "usage limits",
    "billing_error",
];
const TOO_LONG: [&str; 7] = [
    "prompt is too long",
    "exceed context limit",
    "context_length_exceeded",
    "exceed_context_size",
    "maximum context length",
    "exceeds the maximum number of tokens",
    "exceeds the available context",
];

impl Fault {
    pub(super) fn new(kind: FaultKind, cause: impl Into<String>) -> Self {
        let passing = matches!(
            kind,
            FaultKind::Provider(Trouble::Unreachable | Trouble::RateLimit | Trouble::Failing)
        );
        Self {
            kind,
            cause: cause.into(),
            passing,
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
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        // Gemini wraps its errors in an array.
        let json = json.get(0).unwrap_or(&json);
        let message = ["/error/message", "/error", "/message"]
            .into_iter()
            .map(|pointer| text_at(json, pointer))
            .find(|text| !text.is_empty())
            .unwrap_or(body);
        let mut cause = format!("HTTP {status} {}", text::gist(message, 300));
        // Some servers repeat the key in their complaint, and half of one can't be masked.
        if cause.ends_with('…') {
            cause = format!("{}…", text::without_last_word(&cause));
        }
        Self::new(classify(status, &body.to_lowercase()), cause.trim_end())
    }

    /// Makes the fault for an error that came inside a reply with status 200.
    pub(super) fn of_event(event: &Value, billable: bool) -> Self {
        let code = event
            .pointer("/error/code")
            .and_then(Value::as_u64)
            .and_then(|code| code.try_into().ok());
        let status = code.unwrap_or(match text_at(event, "/error/type") {
            "invalid_request_error" => 400,
            "authentication_error" => 401,
            "permission_error" => 403,
            "not_found_error" => 404,
            "rate_limit_error" => 429,
            "overloaded_error" => 529,
            _ => 500,
        });
        Self {
            billable,
            ..Self::of_response(status, &event.to_string())
        }
    }
}

fn classify(status: u16, body: &str) -> FaultKind {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
    FaultKind::Provider(match status {
        402 => Trouble::Credit,
        400 | 403 | 429 if says(&OUT_OF_CREDIT) => Trouble::Credit,
        413 => return FaultKind::TooLong,
        400 | 422 | 500 if says(&TOO_LONG) => return FaultKind::TooLong,
        401 | 403 => Trouble::Key,
        // Gemini and OpenRouter answer 400 where others answer 401 and 404.
        400 if says(&["api key not valid", "valid api key", "api_key_invalid"]) => Trouble::Key,
        400 if says(&["not a valid model", "model not exist"]) => Trouble::NoSuchModel,
        300..400 | 404 | 405 => Trouble::NoSuchModel,
        429 => Trouble::RateLimit,
        408 | 409 | 500.. => Trouble::Failing,
        _ => return FaultKind::Rejected,
    })
}
