//! What runs do to the files in `work/` and in write grants, and taking that back.
//!
//! A change names a file's version before and after. Journals hold the changes, and the blob store
//! holds the contents.

mod index;
mod listing;
mod net;
mod recording;
mod retention;
mod revert;
mod sighting;
mod version;

use std::fmt;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

pub use net::{FileHistory, by_file};
pub use recording::{Recorded, Recording, ToolWrites};
pub use retention::tidy;
pub use revert::{Reversal, Spared};
pub use version::{Version, fingerprint};

use crate::home::Home;
use crate::marked_files::MarkedFiles;
use crate::outside::Mark;
use crate::team::Team;

/// This type is a stored format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// The real path, from the home if it lies there.
    pub path: Utf8PathBuf,
    /// With none, nothing was there.
    pub before: Option<Version>,
    pub after: Option<Version>,
    /// The mark of the old content, which must come back with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outside: Option<Mark>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Created,
    Modified,
    Deleted,
}

impl Change {
    /// Keeps what is at a real path, which a tool is about to replace with this content. Call it
    /// before the tool makes the file's folders, since those are changes too.
    pub fn of_writing(team: &Team, path: &Utf8Path, content: &[u8]) -> Result<Vec<Self>> {
        let home = &team.home;
        let missing_folders = path.ancestors().skip(1).take_while(|above| !above.exists());
        let mut changes: Vec<_> = missing_folders
            .map(|folder| Self::creating(home, folder, Version::Folder))
            .collect();

        let before = Version::keep_from(home, path)?;
        let after = Version::keep_content(home, content, before.as_ref())?;
        let outside = MarkedFiles::read(team)?.mark_of(path);
        changes.push(Self {
            before,
            outside,
            ..Self::creating(home, path, after)
        });
        Ok(changes)
    }

    fn creating(home: &Home, path: &Utf8Path, version: Version) -> Self {
        Self {
            path: home.relative(path).into(),
            before: None,
            after: Some(version),
            outside: None,
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Created => "created",
            Self::Modified => "modified",
            Self::Deleted => "deleted",
        })
    }
}
