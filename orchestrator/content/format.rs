//! What kind of file some bytes are. Their name and their declared type are often wrong.

use infer::MatcherType;

use crate::text::{self, NotText};

/// So much of its start shows whether a file is text.
const SNIFFED: usize = 8 << 10;
/// The part that every Office file of a kind has. A zip file lists its parts at its end.
const MAIN_PARTS: [(&str, &[u8]); 3] = [
    ("docx", b"word/document"),
    ("xlsx", b"xl/workbook"),
    ("pptx", b"ppt/presentation"),
];
/// So much of a zip file's end is searched for those parts.
const LISTING: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Picture,
    Pdf,
    /// It is what Office saves with this extension.
    Office(&'static str),
    /// Sound, or a video of which only the sound counts, with the extension that services know it
    /// by.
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
        let listing = &bytes[bytes.len().saturating_sub(LISTING)..];
        if start.starts_with(b"PK")
            && let Some((extension, _)) = MAIN_PARTS.iter().find(|(_, part)| holds(listing, part))
        {
            return Self::Office(extension);
        }
        let Some(kind) = infer::get(start) else {
            return Self::Other(None);
        };
        match (kind.matcher_type(), kind.extension()) {
            (_, "jpg" | "png" | "gif" | "webp" | "bmp" | "tif" | "heif") => Self::Picture,
            (_, "pdf") => Self::Pdf,
            (_, "doc" | "msi") => Self::Office("doc"),
            (_, "mov") => Self::Recording("mp4"),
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

/// Whether a picture or a PDF lacks its end, as while it is being copied. Their readers would show
/// what there is, and say nothing.
pub fn stops_short(bytes: &[u8]) -> bool {
    match Format::of(bytes) {
        Format::Pdf => {
            let end = bytes
                .iter()
                .rposition(|byte| *byte != 0)
                .unwrap_or_default();
            !holds(&bytes[end.saturating_sub(SNIFFED)..], b"%%EOF")
        }
        _ if infer::image::is_jpeg(bytes) => !holds(pixels_of_jpeg(bytes), b"\xff\xd9"),
        _ if infer::image::is_png(bytes) => !holds(bytes, b"IEND"),
        _ => false,
    }
}

/// What follows the segments at its start. One of those may hold a thumbnail, with an end of its
/// own.
fn pixels_of_jpeg(bytes: &[u8]) -> &[u8] {
    const START_OF_SCAN: u8 = 0xda;
    let mut rest = &bytes[2..];
    while let [0xff, marker, high, low, ..] = *rest
        && marker < 0xff
        && marker != START_OF_SCAN
    {
        rest = rest
            .get(2 + usize::from(u16::from_be_bytes([high, low]))..)
            .unwrap_or_default();
    }
    rest
}

fn holds(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}
