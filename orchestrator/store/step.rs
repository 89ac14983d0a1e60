//! One change to the disk, as an error names it and as the crash tests record it.

use camino::Utf8Path;
use serde::Serialize;

#[derive(Debug, Serialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Step<'a> {
    MakeFolder { path: &'a Utf8Path },
    Create { path: &'a Utf8Path },
    Write { path: &'a Utf8Path, bytes: usize },
    Truncate { path: &'a Utf8Path, length: u64 },
    Sync { path: &'a Utf8Path },
    SyncFolder { path: &'a Utf8Path },
    Rename { from: &'a str, path: &'a Utf8Path },
    Remove { path: &'a Utf8Path },
}

impl Step<'_> {
    /// What an error says if this step fails.
    pub fn failure(&self) -> String {
        match self {
            Self::MakeFolder { path } => format!("can't make the folder {path}"),
            Self::Create { path } | Self::Write { path, .. } | Self::Truncate { path, .. } => {
                format!("can't write {path}")
            }
            Self::Sync { path } | Self::SyncFolder { path } => format!("can't sync {path}"),
            Self::Rename { from, path } => format!("can't move {from} to {path}"),
            Self::Remove { path } => format!("can't remove {path}"),
        }
    }
}
