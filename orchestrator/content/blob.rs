//! Bytes that are stored under their digest, so that they never change and are kept only once.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::home::{BLOBS, Home};
use crate::id::{Digest, Id};
use crate::{clock, store};

const LONGEST_EXTENSION: usize = 8;
const NO_EXTENSION: &str = "bin";

/// The extension of the contents that are kept for `undo`.
const FOR_UNDO: &str = "undo";
/// Those contents stay out of git, since they may be of private files from outside the home.
const OUT_OF_GIT: &str = "/.gitignore\n*.undo\n";

/// It is written as its path from the home, and no other path can be read as one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Blob {
    pub id: Id,
    /// It lets the owner's own programs open the file.
    extension: String,
}

impl Blob {
    /// Stores these bytes, durably.
    pub fn store(home: &Home, bytes: &[u8], extension: &str) -> Result<Self> {
        let extension = Some(extension)
            .filter(|typed| is_extension(typed) && !typed.eq_ignore_ascii_case(FOR_UNDO));
        let blob = Self {
            id: Digest::of(bytes).id(),
            extension: extension.unwrap_or(NO_EXTENSION).to_ascii_lowercase(),
        };
        let path = blob.path(home);
        if !store::create(&path, bytes)? && !fs::read(&path).is_ok_and(|held| held == bytes) {
            store::replace(&path, bytes)?;
        }
        touch(&path);
        // The mode is only a hint to editors, so a failure to set it doesn't matter.
        let _ = fs::set_permissions(&path, Permissions::from_mode(0o444));
        Ok(blob)
    }

    /// The blob that [`Self::keep_for_undo`] makes of these bytes.
    pub fn for_undo(bytes: &[u8]) -> Self {
        Self {
            id: Digest::of(bytes).id(),
            extension: FOR_UNDO.into(),
        }
    }

    /// Stores a version of a file, durably, where only the owner can read it.
    pub fn keep_for_undo(home: &Home, bytes: &[u8]) -> Result<Self> {
        let blob = Self::for_undo(bytes);
        let path = blob.path(home);
        store::create(&home.blobs().join(".gitignore"), OUT_OF_GIT)?;
        if !path.exists()
            && let Err(error) = store::create_private(&path, bytes)
            && !path.exists()
        {
            return Err(error);
        }
        touch(&path);
        Ok(blob)
    }

    pub fn is_for_undo(&self) -> bool {
        self.extension == FOR_UNDO
    }

    pub fn read(&self, home: &Home) -> Result<Vec<u8>> {
        fs::read(self.path(home)).with_context(|| format!("can't read {self}"))
    }

    pub fn path(&self, home: &Home) -> Utf8PathBuf {
        home.root().join(self.to_string())
    }

    pub fn extension(&self) -> &str {
        &self.extension
    }

    /// The attachment whose file has this name. An old content for `undo` is none, since it may be
    /// of any granted file and has its secrets unmasked.
    pub fn read_attachment(home: &Home, file_name: &str) -> Option<Vec<u8>> {
        let blob = Self::named(file_name).filter(|blob| !blob.is_for_undo())?;
        blob.read(home).ok()
    }

    /// Reads the name that a blob's file has.
    pub fn named(file_name: &str) -> Option<Self> {
        let (id, extension) = file_name.split_once('.')?;
        is_extension(extension).then_some(Self {
            id: id.parse().ok()?,
            extension: extension.into(),
        })
    }
}

/// Dates a blob anew, since retention spares what is fresh. A failure matters little.
fn touch(path: &Utf8Path) {
    let _ = File::open(path).and_then(|file| file.set_modified(clock::now().into()));
}

fn is_extension(text: &str) -> bool {
    (1..=LONGEST_EXTENSION).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric())
}

impl std::fmt::Display for Blob {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{BLOBS}/{}.{}", self.id, self.extension)
    }
}

impl TryFrom<String> for Blob {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        let name = path
            .strip_prefix(BLOBS)
            .and_then(|rest| rest.strip_prefix('/'));
        name.and_then(Self::named)
            .ok_or(format!("{path} is not in {BLOBS}/"))
    }
}

impl From<Blob> for String {
    fn from(blob: Blob) -> Self {
        blob.to_string()
    }
}
