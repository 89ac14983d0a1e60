//! Text that must be added to a file exactly once: record it durably, then add it. The text is its
//! own proof.

use std::os::unix::fs::FileExt;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::{disk, sync_name};
use crate::text;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Appended {
    /// From the home.
    pub target: Utf8PathBuf,
    /// Whole lines, which should hold a time or an id.
    pub text: String,
    /// Whether it must be on disk before the run goes on. If not, it is worth no sync, and no
    /// failure.
    pub is_vital: bool,
}

impl Appended {
    /// `may_be_there` is for a step that is being taken up again.
    pub fn apply(&self, root: &Utf8Path, may_be_there: bool) -> Result<()> {
        match self.add(&root.join(&self.target), may_be_there) {
            Err(error) if !self.is_vital => {
                tracing::warn!("{error:#}");
                Ok(())
            }
            added => added,
        }
    }

    /// What the file will then hold.
    pub fn result(&self, root: &Utf8Path) -> Vec<u8> {
        let mut bytes = text::read_bytes(root.join(&self.target)).unwrap_or_default();
        bytes.extend(self.encoded(&bytes, &bytes));
        bytes
    }

    fn add(&self, path: &Utf8Path, may_be_there: bool) -> Result<()> {
        let file = disk::open_log(path)?;
        if !(may_be_there && text::read_lossy(path)?.contains(&self.text)) {
            let mut start = [0; 2];
            let mut end = [0; 2];
            let length = file.read_at(&mut start, 0)?;
            file.read_at(&mut end, file.metadata()?.len().saturating_sub(2))?;
            disk::write(&file, path, &self.encoded(&start[..length], &end[..length]))?;
        }
        if self.is_vital {
            disk::sync(&file, path).and_then(|()| sync_name(path))
        } else {
            Ok(())
        }
    }

    /// On a line of its own, and in the encoding of a file that starts and ends so.
    fn encoded(&self, start: &[u8], end: &[u8]) -> Vec<u8> {
        let encode = |text: &str| match start {
            [0xff, 0xfe, ..] => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            [0xfe, 0xff, ..] => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => text.as_bytes().to_vec(),
        };
        encode(&format!(
            "{}{}",
            if end.is_empty() || end.ends_with(&encode("\n")) {
                ""
            } else {
                "\n"
            },
            self.text
        ))
    }
}
