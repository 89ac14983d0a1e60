//! From the bytes of a response, however they are split, to a reply.

use std::num::NonZeroUsize;

use sse_core::{SseDecoder, SseEvent};

use super::assembler::{Arrived, Assembler};
use super::{Fault, Reply, anthropic, openai, responses};
use crate::config::{Api, ModelId};

/// This is far above what any `max_tokens` allows, even with an event for each token.
const LARGEST: NonZeroUsize = NonZeroUsize::new(64 << 20).unwrap();

/// Reads one response, whether it comes as events or as one JSON object.
pub struct Reader {
    assembler: Box<dyn Assembler>,
    body: Body,
    size: usize,
    new_text: String,
}

enum Body {
    /// Only white space has come so far.
    Unknown,
    Events(SseDecoder),
    Json(Vec<u8>),
}

impl Reader {
    pub fn new(api: Api, has_tools: bool) -> Self {
        let assembler: Box<dyn Assembler> = match api {
            Api::Anthropic => Box::new(anthropic::Message::new(has_tools)),
            Api::Responses => Box::new(responses::Response::new(has_tools)),
            Api::OpenAi | Api::Rehearsal => Box::new(openai::Completion::new(has_tools)),
        };
        Self {
            assembler,
            body: Body::Unknown,
            size: 0,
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
                    self.new_text += &add_data(&mut *self.assembler, event.data.trim())?;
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

    pub(super) fn arrived(&self) -> Arrived {
        let mut arrived = self.assembler.arrived();
        if let Body::Json(all) = &self.body {
            arrived.bytes = all.len();
        }
        arrived
    }

    pub fn finish(mut self, model: &ModelId) -> Result<Reply, Fault> {
        if let Body::Json(all) = &self.body {
            let response = serde_json::from_slice(all).map_err(not_json)?;
            self.assembler.add_whole_response(&response)?;
        }
        self.assembler
            .reply(model)
            .ok_or_else(|| Fault::broken("the reply was cut off before its end"))
    }
}

/// Passes on the data of one event, and returns the piece of the reply's text that it holds.
fn add_data(assembler: &mut dyn Assembler, data: &str) -> Result<String, Fault> {
    if assembler.has_ended() || data.is_empty() {
        return Ok(String::new());
    }
    if data == "[DONE]" {
        assembler.add_done_mark();
        return Ok(String::new());
    }
    let event = serde_json::from_str(data).map_err(not_json)?;
    assembler.add_event(&event)?;
    Ok(assembler.text_in(&event).to_owned())
}

fn not_json(error: serde_json::Error) -> Fault {
    Fault::broken(format!("the reply is not valid JSON: {error}"))
}
