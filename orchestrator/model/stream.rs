//! From the bytes of a response, however they are split, to a reply.

use std::num::NonZeroUsize;

use serde_json::Value;
use sse_core::{SseDecoder, SseEvent};

use super::{Fault, Reply, anthropic, openai, text_at};
use crate::config::{Api, ModelId};

/// Far above what any `max_tokens` allows, with the framing of an event for each token.
const LARGEST: NonZeroUsize = NonZeroUsize::new(64 << 20).unwrap();

/// Puts one provider's events together.
pub(super) trait Assembler: Send {
    fn take(&mut self, event: &Value) -> Result<(), Fault>;
    /// For a server that ignored `stream`, and sent one JSON object.
    fn take_whole(&mut self, response: &Value) -> Result<(), Fault>;
    /// The stream's closing mark that isn't JSON.
    fn take_done(&mut self) {}
    fn has_ended(&self) -> bool;
    /// The reply, if the provider said that it is complete.
    fn reply(&mut self, model: &ModelId) -> Option<Reply>;
}

pub struct Reader {
    assembler: Box<dyn Assembler>,
    body: Body,
    size: usize,
    /// Where an event of this format holds a piece of the reply's text.
    text_pointer: &'static str,
    new_text: String,
}

enum Body {
    /// Only white space so far.
    Unknown,
    Events(SseDecoder),
    Json(Vec<u8>),
}

impl Reader {
    pub fn new(api: Api, has_tools: bool) -> Self {
        let assembler: Box<dyn Assembler> = match api {
            Api::Anthropic => Box::new(anthropic::Message::new(has_tools)),
            Api::OpenAi | Api::Rehearsal => Box::new(openai::Completion::new(has_tools)),
        };
        let text_pointer = match api {
            Api::Anthropic => "/delta/text",
            Api::OpenAi | Api::Rehearsal => "/choices/0/delta/content",
        };
        Self {
            assembler,
            body: Body::Unknown,
            size: 0,
            text_pointer,
            new_text: String::new(),
        }
    }

    pub fn feed(&mut self, mut bytes: &[u8]) -> Result<(), Fault> {
        let too_large = || Fault::broken("the reply is over 64 MiB");
        self.size += bytes.len();
        if self.size > LARGEST.get() {
            return Err(too_large());
        }
        if matches!(self.body, Body::Unknown) {
            bytes = bytes.trim_ascii_start();
            self.body = match bytes.first() {
                None => Body::Unknown,
                Some(b'{') => Body::Json(Vec::new()),
                Some(_) => Body::Events(SseDecoder::with_limit(LARGEST)),
            };
        }
        match &mut self.body {
            Body::Unknown => {}
            Body::Json(all) => all.extend(bytes),
            Body::Events(decoder) => {
                while let Some(event) = decoder.next(&mut bytes) {
                    let SseEvent::Message(event) = event.map_err(|_| too_large())? else {
                        continue;
                    };
                    match event.data.trim() {
                        _ if self.assembler.has_ended() => {}
                        "" => {}
                        "[DONE]" => self.assembler.take_done(),
                        data => {
                            let event = serde_json::from_str(data).map_err(not_json)?;
                            self.assembler.take(&event)?;
                            self.new_text += text_at(&event, self.text_pointer);
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// The text that has arrived since this was last called. It is for showing only, since the
    /// finished reply may differ.
    pub fn take_new_text(&mut self) -> String {
        std::mem::take(&mut self.new_text)
    }

    pub fn has_ended(&self) -> bool {
        self.assembler.has_ended()
    }

    pub fn finish(mut self, model: &ModelId) -> Result<Reply, Fault> {
        if let Body::Json(all) = &self.body {
            self.assembler
                .take_whole(&serde_json::from_slice(all).map_err(not_json)?)?;
        }
        self.assembler
            .reply(model)
            .ok_or_else(|| Fault::broken("the reply was cut off before its end"))
    }
}

fn not_json(error: serde_json::Error) -> Fault {
    Fault::broken(format!("the reply is not valid JSON: {error}"))
}
