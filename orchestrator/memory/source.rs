//! A file that is searched, and how to tell that it has changed.

use std::fmt;
use std::fs::Metadata;
use std::time::Duration;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize, Serializer};

use crate::{clock, store};

/// A file could change again within one tick of the file system's clock, and keep its stamp.
const TOO_FRESH: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// MEMORY.md, a file under `memory/`, or a mistake.
    Memory,
    /// A Markdown file under `work/`.
    Work,
    /// A conversation's history, present or past.
    Conversation,
    /// A letter to the owner.
    Message,
}

pub struct Source {
    /// The path is relative to the home.
    pub path: Utf8PathBuf,
    pub kind: Kind,
    /// Where a Markdown file really lies, if a link of the owner's is on the way to it.
    pub real: Option<Utf8PathBuf>,
    pub stamp: Option<Stamp>,
}

/// A number that changes whenever a file does, or the list of names in a folder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stamp(pub i64);

/// A file or a folder that had to be left out.
pub struct Problem {
    /// The path is relative to the home.
    pub path: Utf8PathBuf,
    pub cause: String,
}

impl Stamp {
    /// Folds the inode, the length and the time of change into one number. There is none while the
    /// file is too fresh to tell.
    pub fn of(file: &Metadata) -> Option<Self> {
        if clock::age_of(file.modified().ok()?) <= TOO_FRESH {
            return None;
        }
        let (inode, length, seconds, nanoseconds) = store::stamp_of(file);
        let changed = seconds
            .wrapping_mul(1_000_000_000)
            .wrapping_add(nanoseconds);
        Some(Self(
            (inode ^ length.rotate_left(32)).cast_signed() ^ changed,
        ))
    }

    /// Whether two stamps prove that nothing has changed.
    pub fn agree(now: Option<Self>, before: Option<Self>) -> bool {
        now.is_some() && now == before
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is not searched: {}", self.path, self.cause)
    }
}

impl Serialize for Problem {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
