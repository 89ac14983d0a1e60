//! Text as people save it, and text made fit to show.

use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail};
use encoding_rs::{DecoderResult, Encoding, UTF_8};

/// The largest text file that is read whole.
pub const LARGEST: usize = 4 << 20;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotText {
    #[error("it ends in the middle of a character")]
    StopsShort,
    #[error("it is not UTF-8, or UTF-16 with a byte-order mark; save it as UTF-8")]
    OtherEncoding,
}

/// UTF-8, or UTF-16 with a byte-order mark, with any line ends turned into `\n`.
pub fn decode(bytes: &[u8]) -> Result<String, NotText> {
    let is_half_a_mark = matches!(bytes, [0xff | 0xfe]);
    if is_half_a_mark {
        return Err(NotText::StopsShort);
    }
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
    let mut text = String::with_capacity(room.ok_or(NotText::OtherEncoding)?);
    let mut accepts = |bytes: &[u8], last: bool| {
        decoder.decode_to_string_without_replacement(bytes, &mut text, last).0 == DecoderResult::InputEmpty
    };
    if !accepts(&bytes[mark..], false) {
        return Err(NotText::OtherEncoding);
    }
    if !accepts(&[], true) {
        return Err(NotText::StopsShort);
    }
    if text.contains('\0') {
        return Err(NotText::OtherEncoding);
    }
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
}

/// The bytes of a plain file of a size that we read. Errors give the cause; the caller names the file.
pub fn read_bytes(path: impl AsRef<Path>) -> Result<Vec<u8>> {
    // Opening a pipe would wait for a writer.
    if !std::fs::metadata(&path)?.is_file() {
        bail!("it is not a plain file");
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(LARGEST as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > LARGEST {
        bail!("it is over 4 MiB; split it");
    }
    Ok(bytes)
}

pub fn read(path: impl AsRef<Path>) -> Result<String> {
    Ok(decode(&read_bytes(path)?)?)
}

/// At most `bytes` from the start, in whole characters.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The start of a text, on one line of at most `width` characters.
pub fn gist(text: &str, width: usize) -> String {
    let mut letters = text.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
    let mut line: String = letters.by_ref().take(width).collect();
    if letters.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}

/// A file's text as a model is shown it. The text can't close its own frame.
pub fn enclosed(path: &str, text: &str) -> String {
    format!("<file path={path:?}>\n{}\n</file>", text.trim().replace("</file>", "<\\/file>"))
}

/// Text that can't drive a terminal.
pub fn inert(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}")
}

/// "1 letter", "2 letters"
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
