//! A message as the list of parts that goes on the wire.

use std::cell::Cell;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::meter::BYTES_PER_TOKEN;
use super::{Fault, FaultKind};
use crate::config::Model;
use crate::content::Picture;
use crate::home::Home;

/// The most that any maker counts for a picture of our size, with its label.
pub const MOST_TOKENS_OF_A_PICTURE: u64 = 5_000;
/// Anthropic takes no more in one request, and the others take more.
const MOST_PICTURES: usize = 100;
const MOST_BYTES: usize = 28 << 20;

pub enum Part {
    Text(String),
    Picture(Encoded),
}

pub struct Encoded {
    pub media_type: &'static str,
    pub base64: String,
}

/// Loads the pictures of one request, and counts them.
pub struct Gallery<'a> {
    home: &'a Home,
    can_see: bool,
    pictures: Cell<usize>,
    bytes: Cell<usize>,
}

impl<'a> Gallery<'a> {
    pub fn new(home: &'a Home, model: &Model) -> Self {
        Self {
            home,
            can_see: model.can_see,
            pictures: Cell::default(),
            bytes: Cell::default(),
        }
    }

    /// A message that has no picture to show is one part. A picture that can't be shown is named.
    pub fn parts(&self, text: &str, pictures: &[Picture]) -> Vec<Part> {
        let mut parts = Vec::new();
        let mut text = text.to_owned();
        for picture in pictures {
            let label = &picture.label;
            match self.load(picture) {
                Ok(encoded) => {
                    text += &format!("\n\n[Picture: {label}]");
                    parts.extend([Part::Text(text.trim_start().into()), Part::Picture(encoded)]);
                    text.clear();
                }
                Err(why) => {
                    text += &format!(
                        "\n\n[Picture: {label}. It is left out, since {why}. Don't guess what it \
                         shows, and say so if it matters.]"
                    );
                }
            }
        }
        if parts.is_empty() || !text.is_empty() {
            parts.push(Part::Text(text));
        }
        parts
    }

    /// The size that a request would have if its pictures were text of the same cost, or else the
    /// fault that it would meet.
    pub fn size_as_text(&self, body: &str) -> Result<usize, Fault> {
        let pictures = self.pictures.get();
        if pictures > MOST_PICTURES || self.bytes.get() > MOST_BYTES {
            let cause = "its pictures are too many for one request";
            return Err(Fault::new(FaultKind::TooLong, cause));
        }
        let as_text = pictures * MOST_TOKENS_OF_A_PICTURE as usize * BYTES_PER_TOKEN;
        Ok(body.len().saturating_sub(self.bytes.get()) + as_text)
    }

    fn load(&self, picture: &Picture) -> Result<Encoded, &'static str> {
        if !self.can_see {
            return Err("your model can't see it");
        }
        let bytes = picture.blob.read(self.home);
        let base64 = BASE64_STANDARD.encode(bytes.map_err(|_| "its file has been deleted")?);
        self.pictures.update(|count| count + 1);
        self.bytes.update(|count| count + base64.len());
        let media_type = match picture.blob.extension() {
            "png" => "image/png",
            _ => "image/jpeg",
        };
        Ok(Encoded { media_type, base64 })
    }
}

impl Encoded {
    pub fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}

/// Writes parts in a wire format. Text alone goes as a string, which every server takes.
pub fn written(parts: Vec<Part>, write: fn(Part) -> Value) -> Value {
    match parts.as_slice() {
        [Part::Text(text)] => text.as_str().into(),
        _ => parts.into_iter().map(write).collect(),
    }
}
