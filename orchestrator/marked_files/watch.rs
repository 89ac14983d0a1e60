//! Following the mark through a command, which says nothing of the files that it uses. The kernel
//! tells whether it opened a marked one, and the files' change times tell which it wrote.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::{List, MarkedFiles};
use crate::home::Home;
use crate::id::Id;
use crate::outside::Mark;
use crate::team::Team;

/// A folder in which a command has changed more files than this, such as a clone, is marked whole.
const MOST_MARKED_SINGLY: usize = 200;

/// A change time, in seconds and nanoseconds. No program can set one back.
type Changed = (i64, i64);

/// A command that is about to run, or is running.
pub struct Watch<'a> {
    marked: MarkedFiles<'a>,
    run: Id,
    writing: Writing,
    #[cfg(target_os = "linux")]
    opens: Option<super::opens::Opens>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Writing {
    places: Vec<Utf8PathBuf>,
    since: Changed,
    /// The inodes of what was marked before. Moving a folder changes the time of nothing in it.
    inodes: BTreeSet<u64>,
    mark: Option<Mark>,
}

impl<'a> Watch<'a> {
    /// `places` are the real paths that the command can write. With a `mark`, what it writes there
    /// counts as marked from the start, so that neither another run nor a crash finds it unmarked.
    pub fn begin(
        team: &'a Team,
        run: Id,
        places: Vec<Utf8PathBuf>,
        mark: Option<&Mark>,
    ) -> Result<Self> {
        let marked = MarkedFiles::read(team)?;
        let paths: Vec<_> = marked.paths().collect();
        let writing = Writing {
            // A new file tells the time by the kernel's own clock for files.
            since: changed(&tempfile::tempfile()?.metadata()?),
            inodes: paths
                .iter()
                .filter_map(|path| Some(path.metadata().ok()?.ino()))
                .collect(),
            mark: mark.map(|mark| Mark::new(&mark.source)),
            places,
        };
        if mark.is_some() {
            List::change(&team.home, |list| {
                drop(list.writing.insert(run, writing.clone()))
            })?;
        }
        Ok(Self {
            #[cfg(target_os = "linux")]
            opens: (mark.is_none() && !paths.is_empty())
                .then(|| super::opens::Opens::watch(&paths)),
            marked,
            run,
            writing,
        })
    }

    /// Marks what the command wrote, if it is marked. Returns the mark of a file that it opened.
    pub fn end(mut self) -> Result<Option<Mark>> {
        let opened = self.mark_of_opened();
        self.writing.mark = self.writing.mark.or(opened.clone());
        self.writing.finish(self.marked.home, self.run)?;
        Ok(opened)
    }

    #[cfg(target_os = "linux")]
    fn mark_of_opened(&self) -> Option<Mark> {
        self.opens.as_ref()?.first_mark(&self.marked)
    }

    /// Only Linux tells, so elsewhere any marked file may have been opened.
    #[cfg(not(target_os = "linux"))]
    fn mark_of_opened(&self) -> Option<Mark> {
        self.marked
            .paths()
            .find_map(|path| self.marked.mark_of(&path))
    }
}

/// Marks what a run's command had written when a crash cut it off.
pub fn finish_writing(home: &Home, run: Id) -> Result<()> {
    match List::read(home)?.writing.remove(&run) {
        Some(writing) => writing.finish(home, run),
        None => Ok(()),
    }
}

impl Writing {
    pub(super) fn mark_of(&self, path: &Utf8Path) -> Option<Mark> {
        let is_within = self.places.iter().any(|place| path.starts_with(place));
        let is_written = is_within && path.metadata().is_ok_and(|file| self.has_touched(&file));
        self.mark.clone().filter(|_| is_written)
    }

    fn finish(&self, home: &Home, run: Id) -> Result<()> {
        let Some(mark) = &self.mark else {
            return Ok(());
        };
        let written: Vec<_> = self
            .places
            .iter()
            .flat_map(|place| self.written_in(place))
            .collect();
        List::change(home, |list| {
            list.writing.remove(&run);
            for (path, is_changed) in written {
                // A file that has stayed as it was keeps the mark that it had, with its links.
                if is_changed || !list.files.contains_key(home.relative(&path)) {
                    list.add(home, &path, mark.clone());
                }
            }
        })
    }

    /// Each path to mark, with whether it was changed, and not only moved or left alone.
    fn written_in(&self, place: &Utf8Path) -> Vec<(Utf8PathBuf, bool)> {
        let mut by_top_folder = BTreeMap::<_, Vec<_>>::new();
        for entry in WalkDir::new(place).into_iter().flatten() {
            // No tool can open a path that is not UTF-8.
            if let Ok(file) = entry.metadata()
                && self.has_touched(&file)
                && let Ok(path) = Utf8PathBuf::try_from(entry.into_path())
            {
                let top = path
                    .strip_prefix(place)
                    .ok()
                    .and_then(|inside| inside.iter().next());
                let top = top.map_or(place.into(), |name| place.join(name));
                by_top_folder
                    .entry(top)
                    .or_default()
                    .push((path, changed(&file) >= self.since));
            }
        }
        let groups = by_top_folder.into_iter();
        let groups = groups.map(|(top, files)| {
            if files.len() > MOST_MARKED_SINGLY {
                vec![(top, true)]
            } else {
                files
            }
        });
        groups.flatten().collect()
    }

    fn has_touched(&self, file: &Metadata) -> bool {
        (!file.is_dir() && changed(file) >= self.since) || self.inodes.contains(&file.ino())
    }
}

fn changed(file: &Metadata) -> Changed {
    (file.ctime(), file.ctime_nsec())
}
