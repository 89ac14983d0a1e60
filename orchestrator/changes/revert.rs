//! Putting files back. Nothing is replaced or removed unless it has been kept, so that this can be
//! undone in turn.

use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;

use super::{Change, FileHistory, Version};
use crate::marked_files::{self, MarkedFiles};
use crate::outside::Mark;
use crate::store;
use crate::team::Team;

/// All that would be done to put some files back.
#[derive(Default)]
pub struct Reversal {
    /// Record these durably before calling [`Self::apply`].
    pub changes: Vec<Change>,
    /// For each of them, the mark of the content that comes back.
    marks: Vec<Option<Mark>>,
    pub spared: Vec<Spared>,
}

/// A file that stays as it is.
#[derive(Serialize)]
pub struct Spared {
    pub path: Utf8PathBuf,
    pub why: String,
}

const CHANGED_SINCE: &str = "it has changed since";

impl Reversal {
    /// A file that is back already needs no change, so a reversal that was cut off can be made
    /// again.
    pub fn plan(team: &Team, files: &[FileHistory]) -> Result<Self> {
        let home = &team.home;
        let marked = MarkedFiles::read(team)?;
        let mut reversal = Self::default();
        for file in files {
            let change = &file.latest;
            let path = home.root().join(&change.path);
            if Version::is_at(change.before.as_ref(), &path) {
                continue;
            }
            if !Version::is_at(change.after.as_ref(), &path) {
                if file.kind().is_some() {
                    reversal.spare(&change.path, CHANGED_SINCE.into());
                }
                continue;
            }
            if let Some(Err(why)) = change.before.as_ref().map(|old| old.content(home)) {
                reversal.spare(&change.path, format!("its old content {why}"));
                continue;
            }
            let now = Version::keep_from(home, &path)?;
            if matches!(now, Some(Version::Unkept { .. })) {
                let why = "it is too large to keep, so undoing it could not be undone";
                reversal.spare(&change.path, why.into());
                continue;
            }
            reversal.marks.push(change.outside.clone());
            reversal.changes.push(Change {
                path: change.path.clone(),
                before: now,
                after: change.before.clone(),
                outside: marked.mark_of(&path),
            });
        }
        Ok(reversal)
    }

    /// A file that can't be put back is added to the spared ones, and stops no other.
    pub fn apply(&mut self, team: &Team) {
        // A folder can go only after what is in it, and must come before that.
        let mut order: Vec<_> = self.changes.iter().zip(&self.marks).collect();
        order.reverse();
        order.sort_by_key(|(change, _)| match change.after {
            None => 0,
            Some(Version::Folder) => 1,
            Some(_) => 2,
        });
        for (change, mark) in order {
            if let Err(error) = put_back(team, change, mark.as_ref()) {
                self.spared.push(Spared {
                    path: change.path.clone(),
                    why: format!("{error:#}"),
                });
            }
        }
    }

    fn spare(&mut self, path: &Utf8Path, why: String) {
        let path = path.into();
        self.spared.push(Spared { path, why });
    }
}

fn put_back(team: &Team, change: &Change, mark: Option<&Mark>) -> Result<()> {
    let home = &team.home;
    let path = home.root().join(&change.path);
    let is_as_planned = Version::is_at(change.before.as_ref(), &path);
    if !is_as_planned && !Version::is_at(change.after.as_ref(), &path) {
        bail!(CHANGED_SINCE);
    }
    if let Some(mark) = mark {
        marked_files::mark(home, &path, mark.clone())?;
    }
    if change.before == Some(Version::Folder) {
        store::remove_empty_folder_exact(&path);
    } else if matches!(change.after, None | Some(Version::Folder)) && is_as_planned {
        store::remove_exact(&path)?;
    }
    match &change.after {
        Some(Version::File { blob, mode }) => store::replace_exact(&path, &blob.read(home)?, *mode),
        Some(Version::Link(target)) => store::link_exact(&path, target),
        Some(Version::Folder) => store::make_folder_exact(&path),
        Some(Version::Unkept { .. }) | None => Ok(()),
    }
}
