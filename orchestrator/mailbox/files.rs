//! The files that hold letters, and what their names say.

use std::borrow::Cow;
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use camino::Utf8PathBuf;

use super::letter::Kind;
use crate::id::Id;
use crate::store::Leftover;
use crate::text;

/// The longest name, in bytes, that leaves room for ids in front of it.
const LONGEST_NAME: usize = 190;

/// A file that lies in an inbox. Its name need not be UTF-8.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pending {
    pub path: PathBuf,
    pub modified: SystemTime,
    size: u64,
    /// This tells a file from a copy of it that has the same name, time and size.
    inode: u64,
}

/// A letter that has left the inbox. Its file is named `<id>.<the name it came with>`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Filed {
    pub id: Id,
    pub path: Utf8PathBuf,
}

impl Pending {
    /// Gives `None` for a file that has gone, is hidden, or is a [`Leftover`].
    pub(super) fn new(path: PathBuf, metadata: io::Result<Metadata>) -> io::Result<Option<Self>> {
        let name = name_of(&path);
        if name.starts_with('.') || Leftover::named(&name).is_some() {
            return Ok(None);
        }
        match metadata {
            Ok(file) => Ok(Some(Self {
                path,
                modified: file.modified()?,
                size: file.len(),
                inode: file.ino(),
            })),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Like [`Self::new`], except that a file that can't be looked at gives `None` too.
    pub(super) fn at(path: PathBuf) -> Option<Self> {
        let metadata = path.symlink_metadata();
        Self::new(path, metadata).ok().flatten()
    }

    /// The id in its name, if the runtime delivered it.
    pub fn id(&self) -> Option<Id> {
        id_in(&self.name())
    }

    /// Whether the file is still there, as it was when it was listed.
    pub fn is_unchanged(&self) -> bool {
        Self::at(self.path.clone()).as_ref() == Some(self)
    }

    pub fn name(&self) -> String {
        name_of(&self.path).into_owned()
    }

    /// Whether its name is of the form that the runtime gives to a letter of this kind.
    pub fn is_named_as(&self, kind: Kind) -> bool {
        name_of(&self.path).contains(&format!(".{kind}-from-"))
    }
}

impl Filed {
    /// This is false for a reply that was archived straight from the inbox, whose id is then the
    /// one that it came with.
    pub fn was_claimed(&self) -> bool {
        let is_named_as = |kind: Kind| {
            let name = self.name().trim_start_matches("reminder.");
            name.starts_with(&format!("{kind}-from-"))
        };
        !is_named_as(Kind::Result) && !is_named_as(Kind::Notice)
    }

    /// The name that the file came with.
    pub fn name(&self) -> &str {
        self.path
            .file_name()
            .and_then(|name| name.get(Id::LENGTH + 1..))
            .unwrap_or_default()
    }
}

pub(super) fn sort_oldest_first(files: &mut [Pending]) {
    files.sort_by(|a, b| (a.modified, &a.path).cmp(&(b.modified, &b.path)));
}

/// The id at the start of a file's name.
pub(super) fn id_in(file_name: &str) -> Option<Id> {
    let (id, _) = file_name.split_once('.')?;
    id.parse().ok()
}

pub(super) fn name_of(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// A file's name, with its middle cut out if there would be no room for an id in front.
pub(super) fn short_name(path: &Path) -> String {
    let name = name_of(path);
    if name.len() <= LONGEST_NAME {
        return name.into_owned();
    }
    let start = text::head(&name, 140);
    let end = text::tail(&name, 16);
    format!("{start}…{end}")
}
