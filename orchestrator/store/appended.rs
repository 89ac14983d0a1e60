//! Text that must be added to a file exactly once: record it durably, then add it. The text is its
//! own proof.

use std::fs::File;
use std::os::unix::fs::FileExt;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::disk::{self, sync_name};
use crate::text;

/// So many bytes at each end of a file show its encoding and its line ends. The number is even, so
/// that it cuts no unit of UTF-16 in two.
const SAMPLE: usize = 16 << 10;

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
        let end = &bytes[bytes.len().saturating_sub(SAMPLE)..];
        bytes.extend(text::addition(&bytes, end, &self.text));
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
        let length = file.metadata()?.len();
        let start = sample(file, 0)?;
        let end = sample(file, length.saturating_sub(SAMPLE as u64))?;
        disk::write(file, path, &text::addition(&start, &end, &self.text))
    }
}

fn sample(file: &File, offset: u64) -> Result<Vec<u8>> {
    let mut bytes = vec![0; SAMPLE];
    let length = file.read_at(&mut bytes, offset)?;
    bytes.truncate(length);
    Ok(bytes)
}
