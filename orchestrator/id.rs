//! Ids for letters, runs and calls, and digests of content.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use ulid::Ulid;

use crate::clock::{self, Time};

/// The runtime's own name for a letter. The run on that letter has the same id, and a thread has
/// its first letter's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Id(Ulid);

impl Id {
    pub const LENGTH: usize = ulid::ULID_LEN;

    pub fn fresh() -> Self {
        Self(Ulid::from_datetime(clock::now().into()))
    }

    pub fn time(self) -> Time {
        self.0.datetime().into()
    }

    /// Its last characters, which are enough to type and short enough to read.
    pub fn ending(self) -> String {
        self.to_string().split_off(Self::LENGTH - 6)
    }

    /// The id of something that this one causes. It comes out the same when a step is redone after
    /// a crash.
    pub fn child(self, at: Time, label: impl fmt::Display) -> Self {
        let digest = Digest::of(format!("{self}/{label}"));
        Self(Ulid::from_parts(
            at.timestamp_millis().unsigned_abs(),
            digest.bits(),
        ))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for Id {
    type Err = ulid::DecodeError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

impl TryFrom<String> for Id {
    type Error = ulid::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.to_string()
    }
}

/// The first 128 bits of a SHA-256. Digests are stored, so the method can never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest(Id);

impl Digest {
    pub fn of(content: impl AsRef<[u8]>) -> Self {
        let hash = Sha256::digest(content);
        let first_bytes = std::array::from_fn(|index| hash[index]);
        Self(Id(Ulid::from_bytes(first_bytes)))
    }

    /// The low 64 bits.
    pub fn number(self) -> i64 {
        self.bits() as i64
    }

    /// An id that the same content always gets.
    pub fn id(self) -> Id {
        self.0
    }

    fn bits(self) -> u128 {
        let Self(Id(ulid)) = self;
        ulid.into()
    }
}
