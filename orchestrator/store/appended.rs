//! Text that must be added to a file exactly once: record it durably, then add it. The text is its
//! own proof.

use std::fs::File;
use std::os::unix::fs::FileExt;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::disk::{self, sync_name};
use crate::text;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Appended {
    /// The file's path from the home.
    pub target: Utf8PathBuf,
    /// Whole lines, which should hold a time or an id.
    pub text: String,
    /// Whether it must be on disk before the run goes on. If not, it is worth no sync, and no
    /// failure.
    pub is_vital: bool,
}

impl Appended {
    pub fn append(&self, root: &Utf8Path) -> Result<()> {
        self.append_unless(root, |_| Ok(false))
    }

    /// Like [`Self::append`], for a step that is taken up again and may have got this far before.
    pub fn append_if_missing(&self, root: &Utf8Path) -> Result<()> {
        self.append_unless(
            root,
            |path| Ok(text::read_lossy(path)?.contains(&self.text)),
        )
    }

    /// What the file will hold once the text is added.
    pub fn result(&self, root: &Utf8Path) -> Vec<u8> {
        let mut bytes = text::read_bytes(root.join(&self.target)).unwrap_or_default();
        bytes.extend(self.encoded(&bytes, &bytes));
        bytes
    }

    fn append_unless(
        &self,
        root: &Utf8Path,
        is_there: impl FnOnce(&Utf8Path) -> Result<bool>,
    ) -> Result<()> {
        let path = root.join(&self.target);
        let added = disk::open_log(&path).and_then(|file| {
            if !is_there(&path)? {
                self.write(&file, &path)?;
            }
            if self.is_vital {
                disk::sync(&file, &path)?;
                sync_name(&path)?;
            }
            Ok(())
        });
        match added {
            Err(error) if !self.is_vital => {
                tracing::warn!("{error:#}");
                Ok(())
            }
            added => added,
        }
    }

    fn write(&self, file: &File, path: &Utf8Path) -> Result<()> {
        // Two bytes at each end are enough for a byte order mark, and for a line break in UTF-16.
        let mut start = [0; 2];
        let mut end = [0; 2];
        let length = file.read_at(&mut start, 0)?;
        file.read_at(&mut end, file.metadata()?.len().saturating_sub(2))?;
        disk::write(file, path, &self.encoded(&start[..length], &end[..length]))
    }

    /// The text as it must be added to a file that starts and ends with these bytes: in that file's
    /// encoding, and on a line of its own.
    fn encoded(&self, start: &[u8], end: &[u8]) -> Vec<u8> {
        let encode = |text: &str| match start {
            [0xff, 0xfe, ..] => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            [0xfe, 0xff, ..] => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => text.as_bytes().to_vec(),
        };
        let line_break = encode("\n");
        if end.is_empty() || end.ends_with(&line_break) {
            encode(&self.text)
        } else {
            [line_break, encode(&self.text)].concat()
        }
    }
}
