//! Files that hold one JSON record.

use std::fs;
use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result};
use camino::Utf8Path;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::version::{Newer, decode};
use crate::text;

const PIECE_BYTES: usize = 64 << 10;

/// Reads a JSON file that the runtime wrote, if it is there.
pub fn load<T: DeserializeOwned>(path: &Utf8Path) -> Result<Option<T>> {
    let decoded = read_record(path)?.transpose();
    decoded.with_context(|| format!("{path} is damaged; delete it"))
}

/// Like [`load`], for a record that can be done without. A damaged one counts as none.
pub fn load_if_sound<T: DeserializeOwned>(path: &Utf8Path) -> Result<Option<T>> {
    Ok(read_record(path)?.and_then(Result::ok))
}

/// Like [`load_if_sound`], for a record in the cache. One of a later release counts as none too.
pub fn load_cached<T: DeserializeOwned>(path: &Utf8Path) -> Result<Option<T>> {
    match load_if_sound(path) {
        Err(error) if error.is::<Newer>() => Ok(None),
        loaded => loaded,
    }
}

/// The inner error is damage. A file that is unreadable, or from a later release, is the outer.
fn read_record<T: DeserializeOwned>(path: &Utf8Path) -> Result<Option<serde_json::Result<T>>> {
    match fs::read(path) {
        Ok(bytes) => Ok(Some(decode(&bytes, path)?)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).with_context(|| format!("can't read {path}")),
    }
}

/// A record as it is stored.
pub fn json(value: &impl Serialize) -> Result<String> {
    let mut json = String::new();
    json_in_pieces(value, |piece| json.push_str(piece))?;
    Ok(json)
}

/// Like [`json`], for a value whose text may be too long to hold in memory.
pub fn json_in_pieces(value: &impl Serialize, take: impl FnMut(&str)) -> Result<()> {
    let mut pieces = Pieces {
        gathered: String::new(),
        take,
    };
    serde_json::to_writer_pretty(&mut pieces, value)?;
    pieces.write_all(b"\n")?;
    Ok(pieces.flush()?)
}

/// Gathers what the serializer writes, which is always whole characters. JSON lets some terminal
/// control codes stand, and these files get shown with `cat`, so those are escaped here.
struct Pieces<F> {
    gathered: String,
    take: F,
}

impl<F: FnMut(&str)> Write for Pieces<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for c in str::from_utf8(bytes).map_err(io::Error::other)?.chars() {
            if text::is_terminal_control(c) {
                self.gathered += &format!("\\u{:04x}", u32::from(c));
            } else {
                self.gathered.push(c);
            }
        }
        if self.gathered.len() >= PIECE_BYTES {
            self.flush()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        (self.take)(&self.gathered);
        self.gathered.clear();
        Ok(())
    }
}
