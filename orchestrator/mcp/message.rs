//! Finding the messages in what a server writes.
//!
//! rmcp drops a message that is not exactly right, and the request that it answers then waits until
//! its time is up. So messages are read here first, and a reply is recognised even if it is broken.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use rmcp::ErrorData;
use rmcp::model::{ErrorCode, ServerJsonRpcMessage};
use serde_json::value::RawValue;
use serde_json::{Deserializer, Value};

use crate::{json, text};

pub const LARGEST: usize = 16 << 20;
pub const TOO_LARGE: &str = "it is over 16 MiB";
/// How the keys start that `serde_json` keeps for itself.
pub const RESERVED_KEY: &str = "$serde_json::private::";
/// How much of each end of a broken message is searched for its id and its method.
const END_LENGTH: usize = 200;

/// How a message starts, whichever of its fields comes first.
static START: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\{\s*"(jsonrpc|id|result|error)"\s*:"#).expect("the pattern is valid")
});

/// The fields of a JSON object, each still as text, so that a fault in one spoils no other.
pub type Fields<'a> = BTreeMap<String, &'a RawValue>;

pub enum Message {
    /// The `id` is that of our request, if the reply names one.
    Reply { id: Option<i64>, outcome: Outcome },
    /// A request or a notification of the server's own.
    Other(Box<ServerJsonRpcMessage>),
}

pub enum Outcome {
    Result(Box<RawValue>),
    Error(ErrorData),
    /// It holds why the reply can't be read.
    Unreadable(String),
}

/// The messages in a line, an event or a body. Other text, such as a log's, holds none.
pub fn all_in(written: &str) -> Vec<Message> {
    let written = without_half_characters(written);
    let written = written.trim_start_matches('\u{feff}').trim();
    let messages = in_json(written);
    if !messages.is_empty() {
        return messages;
    }
    match START.find(written).map(|found| found.start()) {
        // Python writes `NaN`, which only the lenient parser takes.
        Some(0) => match json::parse(written) {
            Ok(value) => in_json(&value.to_string()),
            Err(cause) => broken_reply(written, &cause.to_string())
                .into_iter()
                .collect(),
        },
        // The server has printed something with no line break, and then its reply.
        Some(start) if written.contains("\"jsonrpc\"") => {
            let mut messages = in_json(&written[start..]);
            messages.retain(|message| matches!(message, Message::Reply { id: Some(_), .. }));
            messages
        }
        Some(_) | None => Vec::new(),
    }
}

/// Takes text that can't be parsed for a reply, if it starts like one.
pub fn broken_reply(written: &str, cause: &str) -> Option<Message> {
    static FIRST_ID: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^\{[^{\[]*"id"\s*:\s*"?(\d+)"?\s*,"#).expect("the pattern is valid")
    });
    static LAST_ID: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""jsonrpc"\s*:\s*"2\.0"\s*,\s*"id"\s*:\s*"?(\d+)"?\s*\}$"#)
            .expect("the pattern is valid")
    });
    let head = text::head(written, END_LENGTH);
    if START.find(head)?.start() > 0 || head.contains("\"method\"") {
        return None;
    }
    let found = FIRST_ID
        .captures(head)
        .or_else(|| LAST_ID.captures(text::tail(written, END_LENGTH)));
    Some(Message::Reply {
        id: found.and_then(|found| found[1].parse().ok()),
        outcome: Outcome::Unreadable(cause.into()),
    })
}

/// The messages at the start of the text, alone or in a batch.
fn in_json(written: &str) -> Vec<Message> {
    // `serde_json` refuses a whole message for one of its own keys, so they are changed a little.
    let written = written.replace(&format!("\"{RESERVED_KEY}"), &format!("\"_{RESERVED_KEY}"));
    Deserializer::from_str(&written)
        .into_iter::<&RawValue>()
        .map_while(Result::ok)
        .flat_map(|value| serde_json::from_str(value.get()).unwrap_or_else(|_| vec![value]))
        .filter_map(message_of)
        .collect()
}

fn message_of(written: &RawValue) -> Option<Message> {
    let fields: Fields<'_> = serde_json::from_str(written.get()).ok()?;
    if fields.contains_key("method") {
        return serde_json::from_str(written.get()).ok().map(Message::Other);
    }
    let id = fields
        .get("id")
        .and_then(|id| id.get().trim_matches('"').parse().ok());
    let names_protocol = fields.contains_key("jsonrpc");
    // Some servers send both fields, and leave one of them null.
    let error = fields.get("error").filter(|error| error.get() != "null");
    let outcome = match (error, fields.get("result")) {
        _ if id.is_none() && !names_protocol => return None,
        (Some(error), _) => Outcome::Error(error_of(error)),
        (None, Some(&result)) => Outcome::Result(result.to_owned()),
        (None, None) if names_protocol => {
            Outcome::Unreadable("it has neither a result nor an error".into())
        }
        (None, None) => return None,
    };
    Some(Message::Reply { id, outcome })
}

/// An error in any form but the protocol's is passed on as it was written.
fn error_of(written: &RawValue) -> ErrorData {
    let error: Value = serde_json::from_str(written.get()).unwrap_or_default();
    let words = error["message"].as_str().or(error.as_str());
    let code = serde_json::from_value(error["code"].clone());
    // The only details that are used are the revisions that a server offers.
    let revisions = serde_json::from_value::<Vec<String>>(error["data"]["supported"].clone());
    ErrorData::new(
        code.unwrap_or(ErrorCode::INTERNAL_ERROR),
        words.unwrap_or(written.get()).to_owned(),
        revisions
            .ok()
            .map(|revisions| serde_json::json!({"supported": revisions})),
    )
}

/// JavaScript that cuts a string inside an emoji leaves the escape of half a character, which no
/// Rust string can hold.
fn without_half_characters(written: &str) -> Cow<'_, str> {
    // Backslashes and whole pairs are matched too, so that they are stepped over.
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})")
            .expect("the pattern is valid")
    });
    if !written.contains("\\ud") && !written.contains("\\uD") {
        return written.into();
    }
    ESCAPE.replace_all(written, |found: &Captures<'_>| match found.get(1) {
        Some(_) => char::REPLACEMENT_CHARACTER.to_string(),
        None => found[0].to_owned(),
    })
}
