//! What kind of file some bytes are. Their name and their declared type are often wrong.

use infer::MatcherType;

use crate::text::{self, NotText};

/// So much of its start shows whether a file is text.
const SNIFFED: usize = 8 << 10;
/// Every Word file has this part, and a zip file lists its parts at its end.
const WORDS_MAIN_PART: &[u8] = b"word/document";
const LISTING: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Picture,
    Pdf,
    Word,
    /// Sound, or a video of which only the sound counts, with the extension that services know it by.
    Recording(&'static str),
    /// It has this media type, if that is known.
    Other(Option<&'static str>),
}

impl Format {
    pub fn of(bytes: &[u8]) -> Self {
        let start = &bytes[..bytes.len().min(SNIFFED)];
        if start.trim_ascii_start().starts_with(b"%PDF-") {
            return Self::Pdf;
        }
        if matches!(text::decode(start), Ok(_) | Err(NotText::StopsShort)) {
            return Self::Text;
        }
        let mut listing =
            bytes[bytes.len().saturating_sub(LISTING)..].windows(WORDS_MAIN_PART.len());
        if start.starts_with(b"PK") && listing.any(|name| name == WORDS_MAIN_PART) {
            return Self::Word;
        }
        let Some(kind) = infer::get(start) else {
            return Self::Other(None);
        };
        match (kind.matcher_type(), kind.extension()) {
            (_, "jpg" | "png" | "gif" | "webp" | "bmp" | "tif" | "heif") => Self::Picture,
            (_, "opus") => Self::Recording("ogg"),
            (_, extension @ ("mp4" | "webm")) | (MatcherType::Audio, extension) => {
                Self::Recording(extension)
            }
            _ => Self::Other(Some(kind.mime_type())),
        }
    }

    /// Whether a model can take it in, once it has been converted.
    pub fn is_media(self) -> bool {
        !matches!(self, Self::Text | Self::Other(_))
    }
}
