//! Files that hold one JSON record.

use std::fs;
use std::io::ErrorKind;

use anyhow::{Context, Result};
use camino::Utf8Path;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::version::decode;
use crate::text;

/// Reads a JSON file that the runtime wrote, if it is there.
pub fn load<T: DeserializeOwned>(path: &Utf8Path) -> Result<Option<T>> {
    let decoded = read_record(path)?.transpose();
    decoded.with_context(|| format!("{path} is damaged; delete it"))
}

/// Like [`load`], for a record that can be done without. A damaged one counts as none.
pub fn load_if_sound<T: DeserializeOwned>(path: &Utf8Path) -> Result<Option<T>> {
    Ok(read_record(path)?.and_then(Result::ok))
}

/// The inner error is damage. A file that is unreadable, or from a later release, is the outer.
fn read_record<T: DeserializeOwned>(path: &Utf8Path) -> Result<Option<serde_json::Result<T>>> {
    match fs::read(path) {
        Ok(bytes) => Ok(Some(decode(&bytes, path)?)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).with_context(|| format!("can't read {path}")),
    }
}

/// A record as it is stored. JSON lets some terminal control codes stand, and these files get shown
/// with `cat`, so those are escaped too.
pub fn json(value: &impl Serialize) -> Result<String> {
    let json = serde_json::to_string_pretty(value)? + "\n";
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if text::is_terminal_control(c) {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    Ok(escaped)
}
