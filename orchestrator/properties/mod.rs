//! What must hold of the three parsers for any bytes at all. The property tests and the fuzz
//! targets share these.

#[cfg(test)]
mod tests;

use crate::config::{Api, ModelId};
use crate::mailbox::Letter;
use crate::mailbox::parse::{self, Form};
use crate::model::stream::Reader;
use crate::model::{Fault, Reply};
use crate::name::Name;
use crate::team::front_matter::Document;
use crate::text;

/// A letter that is accepted can't name a path, can be journalled, and means the same when the
/// runtime sends it on.
pub fn letter(bytes: &[u8]) {
    let inbox = Name::central();
    for form in [Form::Json, Form::Note] {
        let Ok(letter) = parse::bytes(bytes, form, &inbox) else {
            continue;
        };
        assert!(!letter.from.as_str().contains('/') && !letter.from.as_str().starts_with('.'));
        let written = serde_json::to_vec(&letter).expect("a letter can be written");
        let journalled: Letter =
            serde_json::from_slice(&written).expect("a journal can read it back");
        assert_eq!(journalled.fingerprint(), letter.fingerprint());
        let sent_on =
            parse::bytes(&written, Form::Json, &inbox).expect("an inbox can read it back");
        assert_eq!(sent_on.fingerprint(), letter.fingerprint());
    }
}

/// The body is the end of the text, so nothing after the front matter is lost.
pub fn front_matter(bytes: &[u8]) {
    let Ok(text) = text::decode(bytes) else {
        return;
    };
    let document = Document::parse(&text);
    assert!(text.trim_end().ends_with(document.body));
    assert!(text.trim_start().starts_with("---") || document.body == text.trim());
    assert_eq!(document.description().trim(), document.description());
}

/// How the bytes are split makes no difference, and a reply can be journalled.
pub fn event_stream(bytes: &[u8]) {
    for api in [Api::Anthropic, Api::OpenAi, Api::Responses] {
        let whole = read_stream(api, [bytes]);
        assert_eq!(read_stream(api, bytes.chunks(1 + bytes.len() % 7)), whole);
        if let Ok(reply) = whole {
            let line = serde_json::json!({"reply": reply}).to_string();
            serde_json::from_str::<serde_json::Value>(&line).expect("a journal can read it back");
        }
    }
}

fn read_stream<'a>(api: Api, pieces: impl IntoIterator<Item = &'a [u8]>) -> Result<Reply, Fault> {
    let mut reader = Reader::new(api, true);
    for piece in pieces {
        reader.feed(piece)?;
    }
    reader.finish(&ModelId {
        provider: Name::central(),
        name: "model".into(),
    })
}
