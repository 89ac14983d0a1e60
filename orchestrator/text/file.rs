//! Text files, as people save them. Errors give the cause; the caller names the file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Result, ensure};
use encoding_rs::{DecoderResult, Encoding, UTF_8};
use rustix::fs::{Mode, OFlags};

use super::{tail, without_first_word};

/// The largest text file that is read whole.
pub const LARGEST: usize = 4 << 20;
/// How much is read before the part that is shown, so that a secret that reaches into that part is seen whole.
const RUN_UP: usize = 8 << 10;

/// The end of a file that is only ever added to. It costs the same however long the file has grown.
pub struct Latest {
    text: String,
    /// How many bytes come before `text`.
    skipped: u64,
    room: usize,
}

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
    Ok(with_plain_line_ends(text))
}

/// The bytes of a plain file of a size that we read.
pub fn read_bytes(path: impl AsRef<Path>) -> Result<Vec<u8>> {
    read_open(open(path.as_ref())?)
}

pub fn read_open(file: File) -> Result<Vec<u8>> {
    let bytes = content(&file, plain_size(&file)?)?;
    ensure!(bytes.len() <= LARGEST, "it is over 4 MiB; split it");
    Ok(bytes)
}

/// The rest of a file, which should be `expected` bytes, up to one byte more than [`LARGEST`].
pub fn content(mut file: &File, expected: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; expected.min(LARGEST as u64) as usize + 1];
    let got = file.read(&mut bytes)?;
    bytes.truncate(got);
    // A read that stops short just where the file should end saves a second one to find the end.
    if got as u64 != expected {
        file.take((LARGEST + 1 - got) as u64).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

pub fn read(path: impl AsRef<Path>) -> Result<String> {
    Ok(decode(&read_bytes(path)?)?)
}

/// A file that is only ever added to, as far as it makes sense: its last 4 MiB, past any line that a power cut tore.
pub fn read_lossy(path: impl AsRef<Path>) -> Result<String> {
    Ok(Latest::read(path, LARGEST)?.text)
}

impl Latest {
    /// Reads enough to show `room` bytes.
    pub fn read(path: impl AsRef<Path>, room: usize) -> Result<Self> {
        let (mut file, mut start) = (open(path.as_ref())?, [0; 3]);
        let size = plain_size(&file)?;
        file.read_at(&mut start, 0)?;
        let (encoding, mark) = Encoding::for_bom(&start).unwrap_or((UTF_8, 0));
        let unit = if encoding == UTF_8 { 1 } else { 2 };
        let wanted = (room.saturating_add(RUN_UP) as u64 * unit).min(LARGEST as u64);
        let skipped = size.saturating_sub(wanted).next_multiple_of(unit);
        let from = file.seek(SeekFrom::Start(skipped.max(mark as u64)))?;
        let bytes = content(&file, size.saturating_sub(from))?;
        let text = with_plain_line_ends(encoding.decode_without_bom_handling(&bytes).0.replace('\0', ""));
        if skipped == 0 {
            return Ok(Self { text, skipped, room });
        }
        let whole = without_first_word(&text);
        Ok(Self { skipped: skipped + (text.len() - whole.len()) as u64, text: whole.to_owned(), room })
    }

    pub fn is_blank(&self) -> bool {
        self.skipped == 0 && self.text.trim().is_empty()
    }

    /// The last whole lines that fit once they are masked, after a line that says what is left out.
    pub fn shown(self, mask: impl FnOnce(String) -> String) -> String {
        let text = mask(self.text);
        if self.skipped == 0 && text.len() <= self.room {
            return text;
        }
        let end = tail(&text, self.room);
        let end = end.trim_end().split_once('\n').map_or(end, |(_, lines)| lines);
        let left_out = self.skipped + (text.len() - end.len()) as u64;
        format!("[The first {left_out} bytes are left out here. The file has them.]\n{end}")
    }
}

fn open(path: &Path) -> io::Result<File> {
    // Without the flag, opening a pipe would wait for a writer.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

fn plain_size(file: &File) -> Result<u64> {
    let about = file.metadata()?;
    ensure!(about.is_file(), "it is not a plain file");
    Ok(about.len())
}

fn with_plain_line_ends(text: String) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}
