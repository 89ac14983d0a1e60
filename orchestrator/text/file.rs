//! Text files, as people save them. Errors give the cause; the caller names the file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Result, ensure};
use encoding_rs::{DecoderResult, Encoding, UTF_8};
use rustix::fs::{Mode, OFlags};

use super::tail;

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
    Ok(with_line_feeds(&decode_exactly(bytes)?))
}

/// The text with any line ends turned into `\n`.
pub fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Like [`decode`], with the line ends left as they are.
pub(super) fn decode_exactly(bytes: &[u8]) -> Result<String, NotText> {
    let is_half_a_bom = matches!(bytes, [0xff | 0xfe]);
    if is_half_a_bom {
        return Err(NotText::StopsShort);
    }
    let (encoding, bom_length) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let capacity = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
    let mut text = String::with_capacity(capacity.ok_or(NotText::OtherEncoding)?);
    // The decoder is told of the end in a call of its own, which tells a file that is still being
    // written from one in another encoding.
    let (content, _) =
        decoder.decode_to_string_without_replacement(&bytes[bom_length..], &mut text, false);
    if content != DecoderResult::InputEmpty {
        return Err(NotText::OtherEncoding);
    }
    let (end, _) = decoder.decode_to_string_without_replacement(&[], &mut text, true);
    if end != DecoderResult::InputEmpty {
        return Err(NotText::StopsShort);
    }
    // UTF-16 with no byte-order mark can pass for UTF-8 that is full of zeros.
    if text.contains('\0') {
        return Err(NotText::OtherEncoding);
    }
    Ok(text)
}

/// The bytes of a plain file that is no larger than [`LARGEST`].
pub fn read_bytes(path: impl AsRef<Path>) -> Result<Vec<u8>> {
    read_open(open(path.as_ref())?)
}

pub fn read_open(file: File) -> Result<Vec<u8>> {
    let bytes = content(&file, plain_size(&file)?)?;
    ensure!(bytes.len() <= LARGEST, "it is over 4 MiB; split it");
    Ok(bytes)
}

/// The rest of a file, up to one byte more than [`LARGEST`], so that the caller can tell that it is
/// too large. `expected` is the size that the file claims to have.
pub fn content(file: &File, expected: u64) -> io::Result<Vec<u8>> {
    // Files in /proc claim to be empty, and some answer only the first read, so that needs room.
    let mut bytes = Vec::with_capacity(expected.clamp(1 << 10, LARGEST as u64) as usize);
    file.take(LARGEST as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn read(path: impl AsRef<Path>) -> Result<String> {
    Ok(decode(&read_bytes(path)?)?)
}

/// The last 4 MiB of a file that is only ever added to. Bytes that are not text, as in a line that
/// a power cut tore, are replaced or dropped.
pub fn read_lossy(path: impl AsRef<Path>) -> Result<String> {
    let mut file = open(path.as_ref())?;
    let size = plain_size(&file)?;
    if size > LARGEST as u64 {
        file.seek(SeekFrom::Start(size - LARGEST as u64))?;
    }
    let bytes = content(&file, size)?;
    let lossy = |_| String::from_utf8_lossy(&bytes).replace(['\0', '\r'], "");
    Ok(decode(&bytes).unwrap_or_else(lossy))
}

/// The last whole lines of such a file that fit in `room` bytes once they are masked. If any are
/// left out, a first line says so.
pub fn read_latest(
    path: impl AsRef<Path>,
    room: usize,
    mask: impl Fn(String) -> String,
) -> Result<String> {
    Ok(latest(mask(read_lossy(path)?), room))
}

/// The last whole lines of a file's text that fit in `room` bytes.
pub fn latest(text: String, room: usize) -> String {
    if text.trim().is_empty() {
        return String::new();
    }
    if text.len() <= room {
        return text;
    }
    let shown = tail(&text, room);
    let shown = shown
        .trim_end()
        .split_once('\n')
        .map_or(shown, |(_, lines)| lines);
    format!("[The start is left out here. The file has it.]\n{shown}")
}

fn open(path: &Path) -> io::Result<File> {
    // Without the flag, opening a pipe would wait for a writer.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

fn plain_size(file: &File) -> Result<u64> {
    let metadata = file.metadata()?;
    ensure!(metadata.is_file(), "it is not a plain file");
    Ok(metadata.len())
}
