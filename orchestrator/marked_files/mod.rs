//! Which files have the outside mark. A file can't carry a mark of its own through editors, git and
//! backups, so one list in `state/` has them all. These types are a stored format.

#[cfg_attr(not(target_os = "linux"), path = "opens_elsewhere.rs")]
mod opens;
mod watch;
mod writing;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

pub use watch::Watch;
pub use writing::finish_writing;

use crate::clock::{self, Time};
use crate::home::{Home, NOTES, OUTSIDE_NOTES};
use crate::id::Id;
use crate::outside::Mark;
use crate::store::{self, Lock, V1};
use crate::team::Team;
use writing::Writing;

/// A file is marked before it is published, so one that is missing stays listed for this long.
const TIME_TO_APPEAR: Duration = Duration::from_hours(24);

/// A longer name, or one with spaces, could be a sentence.
const LONGEST_PLAIN_NAME: usize = 48;

/// The marks as they stand now.
pub struct MarkedFiles<'a> {
    home: &'a Home,
    list: List,
}

#[derive(Default, Serialize, Deserialize)]
struct List {
    v: V1,
    /// By real path, from the home if it lies there. A folder stands for all that is in it.
    files: BTreeMap<Utf8PathBuf, Listed>,
    /// The folders of which only the name may be outside text.
    names: BTreeMap<Utf8PathBuf, Listed>,
    /// The marked commands that are running, by their runs.
    writing: BTreeMap<Id, Writing>,
}

#[derive(Serialize, Deserialize)]
struct Listed {
    at: Time,
    #[serde(flatten)]
    mark: Mark,
}

impl<'a> MarkedFiles<'a> {
    pub fn read(team: &'a Team) -> Result<Self> {
        let home = &team.home;
        let mut list = List::read(home)?;
        for agent in &team.agents {
            if let Ok(notes) = agent.memory_file(OUTSIDE_NOTES).canonicalize_utf8() {
                list.add(
                    home,
                    &notes,
                    Mark::new("a note that was made after outside text"),
                );
            }
        }
        Ok(Self { home, list })
    }

    /// The mark of the file at a real path, if it has one.
    pub fn mark_of(&self, path: &Utf8Path) -> Option<Mark> {
        let mut places = self.home.relative(path).ancestors();
        if let Some(listed) = places.find_map(|place| self.list.files.get(place)) {
            return Some(listed.mark.clone());
        }
        let mut running = self.list.writing.values();
        running.find_map(|writing| writing.mark_of(self.home, path))
    }

    /// The mark of the name at the end of a real path, if that is long enough to say something.
    pub fn mark_of_name(&self, path: &Utf8Path) -> Option<Mark> {
        if !is_wordy(path) {
            return None;
        }
        let own = self.home.relative(path);
        let mut listed = self.list.names.iter().chain(&self.list.files);
        let inside = listed.find(|(other, _)| other.starts_with(own));
        inside
            .map(|(_, listed)| listed.mark.clone())
            .or_else(|| self.mark_of(path))
    }

    /// The real paths that are listed, whether or not they still exist.
    fn paths(&self) -> impl Iterator<Item = Utf8PathBuf> {
        self.list
            .files
            .keys()
            .map(|path| self.home.root().join(path))
    }
}

/// Marks the file or the folder at a real path. Call it before the content is there.
pub fn mark(home: &Home, path: &Utf8Path, mark: Mark) -> Result<()> {
    List::change(home, |list| list.add(home, path, mark))
}

/// Takes the mark off files that an unmarked run has replaced. Their paths are as a journal has
/// them.
pub fn clear(home: &Home, paths: &[Utf8PathBuf]) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    let listed = List::read(home)?.files;
    if !paths.iter().any(|path| listed.contains_key(path)) {
        return Ok(());
    }
    List::change(home, |list| {
        list.files.retain(|path, _| !paths.contains(path))
    })
}

impl List {
    fn read(home: &Home) -> Result<Self> {
        let list = store::load(&home.marked_files());
        let list = list.context("without the list of marked files, they all count as your own")?;
        Ok(list.unwrap_or_default())
    }

    fn change(home: &Home, change: impl FnOnce(&mut Self)) -> Result<()> {
        let _lock = Lock::wait(&home.lock("outside"))?;
        let mut list = Self::read(home)?;
        for paths in [&mut list.files, &mut list.names] {
            paths.retain(|path, listed| {
                // One that can't be looked at has not gone.
                clock::since(listed.at) < TIME_TO_APPEAR
                    || home.root().join(path).try_exists().unwrap_or(true)
            });
        }
        change(&mut list);
        store::replace(&home.marked_files(), store::json(&list)?)
    }

    fn add_name(&mut self, home: &Home, path: &Utf8Path, mark: Mark) {
        let at = clock::now();
        self.names
            .insert(home.relative(path).into(), Listed { at, mark });
    }

    fn add(&mut self, home: &Home, path: &Utf8Path, mark: Mark) {
        let at = clock::now();
        self.files
            .insert(home.relative(path).into(), Listed { at, mark });
    }
}

/// Whether the name at the end of a path could say something to a model.
fn is_wordy(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    name.len() > LONGEST_PLAIN_NAME || name.contains(char::is_whitespace)
}

/// Such a folder appears with an agent's first marked note.
fn is_notes_folder(path: &Utf8Path) -> bool {
    path.ends_with(Utf8Path::new(NOTES).join(OUTSIDE_NOTES))
}
