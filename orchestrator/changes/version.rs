//! What is at a path at one time. This type is a stored format.

use std::fs::Metadata;
use std::io::Read;
use std::os::unix::fs::MetadataExt;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::config::Size;
use crate::content::Blob;
use crate::home::Home;
use crate::id::{Digest, Id};
use crate::store;

/// The largest file whose content is kept.
pub const LARGEST_KEPT: u64 = 16 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Version {
    File {
        blob: Blob,
        /// A tool's new file has none, since the umask decides that.
        mode: Option<u32>,
    },
    /// A file that was too large to keep or could not be read. `modified` is its time, in seconds
    /// and nanoseconds.
    Unkept {
        size: u64,
        modified: (i64, i64),
    },
    Link(Utf8PathBuf),
    Folder,
}

impl Version {
    /// What is at a real path now, with its content if that is a file small enough to keep.
    pub(super) fn read(path: &Utf8Path) -> Option<(Self, Option<Vec<u8>>)> {
        let found = metadata(path)?;
        let content = (found.is_file() && found.len() <= LARGEST_KEPT)
            .then(|| content_of(path))
            .flatten();
        let version = match &content {
            Some(content) => Self::File {
                blob: Blob::for_undo(content),
                mode: Some(found.mode() & 0o777),
            },
            None => Self::without_content(path, &found)?,
        };
        Some((version, content))
    }

    /// Like [`Self::read`], with the content put in the blob store.
    pub(super) fn keep_from(home: &Home, path: &Utf8Path) -> Result<Option<Self>> {
        let Some((version, content)) = Self::read(path) else {
            return Ok(None);
        };
        if let Some(content) = content {
            Blob::keep_for_undo(home, &content)?;
        }
        Ok(Some(version))
    }

    /// A tool's content, which takes the mode of the file that it replaces.
    pub(super) fn keep_content(home: &Home, content: &[u8], old: Option<&Self>) -> Result<Self> {
        Ok(Self::File {
            blob: Blob::keep_for_undo(home, content)?,
            mode: match old {
                Some(Self::File { mode, .. }) => *mode,
                _ => None,
            },
        })
    }

    /// A pipe, a socket or a device has no version.
    pub(super) fn without_content(path: &Utf8Path, found: &Metadata) -> Option<Self> {
        if found.is_dir() {
            Some(Self::Folder)
        } else if found.is_symlink() {
            path.read_link_utf8().ok().map(Self::Link)
        } else {
            found.is_file().then(|| Self::Unkept {
                size: found.len(),
                modified: (found.mtime(), found.mtime_nsec()),
            })
        }
    }

    /// Whether this is what is at a real path now.
    pub(super) fn is_at(version: Option<&Self>, path: &Utf8Path) -> bool {
        let now = match version {
            Some(Self::File { .. }) => Self::read(path).map(|(now, _)| now),
            _ => metadata(path).and_then(|found| Self::without_content(path, &found)),
        };
        Self::is_same(version, now.as_ref())
    }

    /// A mode that is not known matches any.
    pub(super) fn is_same(one: Option<&Self>, other: Option<&Self>) -> bool {
        match (one, other) {
            (
                Some(Self::File { blob, mode }),
                Some(Self::File {
                    blob: other_blob,
                    mode: other_mode,
                }),
            ) => blob == other_blob && (mode == other_mode || mode.and(*other_mode).is_none()),
            _ => one == other,
        }
    }

    /// For a file, the digest of its content, or of its size and time if that was not kept.
    pub fn fingerprint(&self) -> Option<Id> {
        match self {
            Self::File { blob, .. } => Some(blob.id),
            Self::Unkept {
                size,
                modified: (seconds, nanoseconds),
            } => Some(Digest::of(format!("{size} bytes at {seconds}.{nanoseconds}")).id()),
            Self::Link(_) | Self::Folder => None,
        }
    }

    /// Its bytes, or why they can't be had. A link's are its target.
    pub fn content(&self, home: &Home) -> Result<Vec<u8>, String> {
        match self {
            Self::File { blob, .. } => blob.read(home).map_err(|_| "is not kept any more".into()),
            Self::Unkept { size, .. } if *size > LARGEST_KEPT => {
                Err(format!("was too large to keep ({})", Size(*size)))
            }
            Self::Unkept { .. } => {
                Err("was not kept, since its folder is too large or it could not be read".into())
            }
            Self::Link(target) => Ok(format!("[a link to {target}]\n").into()),
            Self::Folder => Ok(Vec::new()),
        }
    }
}

/// The fingerprint of the file that is at a real path now.
pub fn fingerprint(path: &Utf8Path) -> Option<Id> {
    Version::read(path)?.0.fingerprint()
}

/// Nothing counts as being at a path that leads through a link, which a command could have made.
pub(super) fn metadata(path: &Utf8Path) -> Option<Metadata> {
    let folder = path.parent()?;
    let is_direct = folder.canonicalize_utf8().is_ok_and(|real| real == folder);
    path.symlink_metadata().ok().filter(|_| is_direct)
}

fn content_of(path: &Utf8Path) -> Option<Vec<u8>> {
    let mut content = Vec::new();
    let file = store::open_exact(path).ok()?;
    file.take(LARGEST_KEPT + 1).read_to_end(&mut content).ok()?;
    (content.len() as u64 <= LARGEST_KEPT).then_some(content)
}
