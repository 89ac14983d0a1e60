//! The version that every stored record carries. A record from a later release is refused: it is
//! never skipped, guessed at, or called damaged.

use std::fmt::Display;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

const UPGRADE: &str = "upgrade orchestrator";

/// The `v` field of a format that has only had one version.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u64", into = "u64")]
pub struct V1;

/// The `v` field of a format that has grown. A record has the oldest version that can express it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Default)]
#[serde(try_from = "u64", into = "u64")]
pub enum V1Or2 {
    #[default]
    One = 1,
    Two = 2,
}

/// A record that a later release wrote.
#[derive(Debug, thiserror::Error)]
#[error("{place} is in format {version}, which a later release wrote; {UPGRADE}")]
pub struct Newer {
    place: String,
    version: u64,
}

impl TryFrom<u64> for V1 {
    type Error = String;

    fn try_from(version: u64) -> Result<Self, String> {
        match version {
            1 => Ok(Self),
            _ => Err(format!(
                "it is in format {version}, and this release reads format 1; {UPGRADE}"
            )),
        }
    }
}

impl From<V1> for u64 {
    fn from(_: V1) -> Self {
        1
    }
}

impl V1Or2 {
    pub fn two_if(needs_two: bool) -> Self {
        if needs_two { Self::Two } else { Self::One }
    }
}

impl TryFrom<u64> for V1Or2 {
    type Error = String;

    fn try_from(version: u64) -> Result<Self, String> {
        match version {
            1 => Ok(Self::One),
            2 => Ok(Self::Two),
            _ => Err(format!(
                "it is in format {version}, which a later release wrote; {UPGRADE}"
            )),
        }
    }
}

impl From<V1Or2> for u64 {
    fn from(version: V1Or2) -> Self {
        version as Self
    }
}

/// Decodes a record. The outer error is a newer record, and the inner one is damage.
pub fn decode<T: DeserializeOwned>(
    json: &[u8],
    place: impl Display,
) -> Result<serde_json::Result<T>, Newer> {
    let decoded = serde_json::from_slice(json);
    if decoded.is_err() {
        refuse_newer(json, latest_version_of::<T>(), place)?;
    }
    Ok(decoded)
}

/// Asks a format whether it has grown, by offering it a record that holds nothing but version 2.
/// No format has a third version yet, and the first to get one must be offered that here too.
fn latest_version_of<T: DeserializeOwned>() -> u64 {
    match T::deserialize(json!({"v": 2})) {
        Err(refusal) if refusal.to_string().contains(UPGRADE) => 1,
        _ => 2,
    }
}

/// Reads only the version, since nothing else about a newer record can be known.
pub(super) fn refuse_newer(json: &[u8], latest: u64, place: impl Display) -> Result<(), Newer> {
    #[derive(Deserialize)]
    struct Versioned {
        v: u64,
    }
    match serde_json::from_slice(json) {
        Ok(Versioned { v }) if v > latest => Err(Newer {
            place: place.to_string(),
            version: v,
        }),
        _ => Ok(()),
    }
}
