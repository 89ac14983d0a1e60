//! Finding what a command has written, by the change times of the files where it could write. These
//! types are a stored format.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::{List, is_wordy};
use crate::home::Home;
use crate::id::Id;
use crate::outside::Mark;

/// A folder in which a command has changed more files than this, such as a clone, is marked whole.
const MOST_MARKED_SINGLY: usize = 200;

/// A change time, in seconds and nanoseconds. No program can set one back.
type ChangeTime = (i64, i64);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Writing {
    /// From the home if they lie there, since it may be moved after a crash.
    places: Vec<Utf8PathBuf>,
    since: ChangeTime,
    /// The inodes of what was marked before. Moving a folder changes the time of nothing in it.
    inodes: BTreeSet<u64>,
    pub mark: Option<Mark>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Found {
    Changed,
    /// It was marked before, and may have been moved.
    Unchanged,
    /// It is a folder that may have been given its name.
    Named,
}

/// Marks what a run's command had written when a crash cut it off.
pub fn finish_writing(home: &Home, run: Id) -> Result<()> {
    match List::read(home)?.writing.remove(&run) {
        Some(writing) => writing.finish(home, run),
        None => Ok(()),
    }
}

impl Writing {
    pub fn from_now(
        home: &Home,
        places: &[Utf8PathBuf],
        marked: &[Utf8PathBuf],
        mark: Option<Mark>,
    ) -> Result<Self> {
        Ok(Self {
            places: places
                .iter()
                .map(|place| home.relative(place).into())
                .collect(),
            // A new file tells the time by the kernel's own clock for files.
            since: change_time(&tempfile::tempfile()?.metadata()?),
            inodes: marked
                .iter()
                .filter_map(|path| Some(path.metadata().ok()?.ino()))
                .collect(),
            mark,
        })
    }

    fn real_places(&self, home: &Home) -> impl Iterator<Item = Utf8PathBuf> {
        self.places.iter().map(|place| home.root().join(place))
    }

    pub fn mark_of(&self, home: &Home, path: &Utf8Path) -> Option<Mark> {
        let is_within = self.real_places(home).any(|place| path.starts_with(place));
        let is_written = is_within
            && path
                .metadata()
                .is_ok_and(|file| self.find(path, &file).is_some());
        self.mark.clone().filter(|_| is_written)
    }

    pub fn finish(&self, home: &Home, run: Id) -> Result<()> {
        let written = if self.mark.is_some() {
            self.written(home)
        } else {
            Vec::new()
        };
        List::change(home, |list| {
            list.writing.remove(&run);
            let Some(mark) = &self.mark else { return };
            for (path, found) in written {
                match found {
                    // It keeps the mark that it had, with its links.
                    Found::Unchanged if list.files.contains_key(home.relative(&path)) => {}
                    Found::Changed | Found::Unchanged => list.add(home, &path, mark.clone()),
                    Found::Named => list.add_name(home, &path, mark.clone()),
                }
            }
        })
    }

    pub fn written(&self, home: &Home) -> Vec<(Utf8PathBuf, Found)> {
        self.real_places(home)
            .flat_map(|place| self.written_in(&place))
            .collect()
    }

    fn written_in(&self, place: &Utf8Path) -> Vec<(Utf8PathBuf, Found)> {
        let mut by_top_folder = BTreeMap::<_, Vec<_>>::new();
        for entry in WalkDir::new(place) {
            // If the place itself has gone, the folder above it is not the command's to mark.
            if let Some((path, found)) = self.look_at(entry)
                && path.starts_with(place)
            {
                let top = top_folder(place, &path);
                by_top_folder.entry(top).or_default().push((path, found));
            }
        }
        let mut written = Vec::new();
        for (top, files) in by_top_folder {
            let changed = files.iter().filter(|(_, found)| *found == Found::Changed);
            if changed.count() > MOST_MARKED_SINGLY {
                written.push((top, Found::Changed));
            } else {
                written.extend(files);
            }
        }
        written
    }

    fn look_at(&self, entry: walkdir::Result<DirEntry>) -> Option<(Utf8PathBuf, Found)> {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => return self.folder_hiding(error.path()?),
        };
        match (Utf8Path::from_path(entry.path()), entry.metadata()) {
            (Some(path), Ok(file)) => Some((path.to_owned(), self.find(path, &file)?)),
            _ => self.folder_hiding(entry.path()),
        }
    }

    fn find(&self, path: &Utf8Path, file: &Metadata) -> Option<Found> {
        let is_changed = change_time(file) >= self.since;
        if is_changed && !file.is_dir() {
            Some(Found::Changed)
        } else if self.inodes.contains(&file.ino()) {
            Some(Found::Unchanged)
        } else {
            (is_changed && is_wordy(path)).then_some(Found::Named)
        }
    }

    /// What can't be looked into, or has a name that the list can't hold, is marked by the nearest
    /// folder that can be listed, if the command may have changed it.
    fn folder_hiding(&self, path: &Path) -> Option<(Utf8PathBuf, Found)> {
        let seen = path
            .ancestors()
            .find_map(|above| above.symlink_metadata().ok())?;
        let mut nameable = path.ancestors().filter_map(Utf8Path::from_path);
        let folder = nameable.find(|above| above.symlink_metadata().is_ok())?;
        (change_time(&seen) >= self.since).then(|| (folder.to_owned(), Found::Changed))
    }
}

/// The entry of `place` that a path is or lies in, or else the place itself.
fn top_folder(place: &Utf8Path, path: &Utf8Path) -> Utf8PathBuf {
    let inside = path.strip_prefix(place).ok();
    match inside.and_then(|inside| inside.iter().next()) {
        Some(name) => place.join(name),
        None => place.into(),
    }
}

fn change_time(file: &Metadata) -> ChangeTime {
    (file.ctime(), file.ctime_nsec())
}
