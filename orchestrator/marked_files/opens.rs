//! Hearing from the kernel whether anything opens, moves or links a marked file. It doesn't say who
//! did, so another process can make a command seem to have.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags};
use rustix::io::{Errno, Result};
use walkdir::WalkDir;

use super::MarkedFiles;
use crate::outside::Mark;

pub struct Opens(State);

enum State {
    NothingMarked,
    Watching(Watched),
    /// The kernel can't watch them all, so any of them may have been opened.
    Failed,
}

struct Watched {
    events: OwnedFd,
    paths: BTreeMap<i32, PathBuf>,
    /// The folders whose files' opening is heard.
    folders: BTreeSet<PathBuf>,
}

impl Opens {
    pub fn watch(paths: &BTreeSet<Utf8PathBuf>) -> Self {
        if paths.is_empty() {
            return Self(State::NothingMarked);
        }
        Self(Watched::all(paths).map_or(State::Failed, State::Watching))
    }

    /// Whether the opening of this file would have been heard.
    pub fn sees(&self, path: &Utf8Path) -> bool {
        let State::Watching(watched) = &self.0 else {
            return false;
        };
        let folder = path.as_std_path().parent().filter(|_| !path.is_dir());
        folder.is_some_and(|folder| watched.folders.contains(folder))
    }

    pub fn first_mark(&self, marked: &MarkedFiles<'_>) -> Option<Mark> {
        let in_doubt = || Some(Mark::new("a command that may have opened a marked file"));
        match &self.0 {
            State::NothingMarked => None,
            State::Watching(watched) => watched.first_mark(marked).unwrap_or_else(|_| in_doubt()),
            State::Failed => in_doubt(),
        }
    }
}

impl Watched {
    fn all(marked: &BTreeSet<Utf8PathBuf>) -> Result<Self> {
        let mut watched = Self {
            events: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?,
            paths: BTreeMap::new(),
            folders: BTreeSet::new(),
        };
        let mut above = BTreeSet::new();
        for path in marked.iter().map(|path| path.as_std_path()) {
            above.extend(path.ancestors().skip(1));
            watched.folders.extend(path.parent().map(Into::into));
            if path.is_file() {
                // A new hard link shows as a change to the file's count of links.
                watched.add(path, WatchFlags::ATTRIB)?;
            }
            let inside = WalkDir::new(path).into_iter().flatten();
            watched.folders.extend(
                inside
                    .filter(|it| it.file_type().is_dir())
                    .map(|it| it.into_path()),
            );
        }
        for folder in above {
            // The folders above the home may be closed to this user, and then no command can move
            // them.
            let _ = watched.add(folder, WatchFlags::MOVED_FROM);
        }
        for folder in watched.folders.clone() {
            watched.add(&folder, WatchFlags::OPEN | WatchFlags::MOVED_FROM)?;
        }
        Ok(watched)
    }

    fn add(&mut self, path: &Path, flags: WatchFlags) -> Result<()> {
        match inotify::add_watch(&self.events, path, flags) {
            Ok(number) => drop(self.paths.insert(number, path.into())),
            Err(Errno::NOENT | Errno::NOTDIR) => {}
            Err(errno) => return Err(errno),
        }
        Ok(())
    }

    fn first_mark(&self, marked: &MarkedFiles<'_>) -> Result<Option<Mark>> {
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let mut reader = Reader::new(&self.events, &mut buffer);
        loop {
            let event = match reader.next() {
                Err(Errno::AGAIN) => return Ok(None),
                event => event?,
            };
            let what = event.events();
            if what.contains(ReadFlags::QUEUE_OVERFLOW) {
                return Err(Errno::OVERFLOW);
            }
            let Some(mut path) = self.paths.get(&event.wd()).cloned() else {
                continue;
            };
            if let Some(name) = event.file_name() {
                path.push(OsStr::from_bytes(name.to_bytes()));
            }
            let path = Utf8PathBuf::from(path.to_string_lossy().as_ref());
            let touched = if what.contains(ReadFlags::MOVED_FROM) {
                marked
                    .paths()
                    .find(|it| it.starts_with(&path))
                    .or(Some(path))
            } else if what.contains(ReadFlags::ATTRIB) {
                // Deleting a file changes its count of links too.
                Some(path).filter(|path| path.exists())
            } else {
                // Listing a folder reads no file.
                Some(path).filter(|_| what == ReadFlags::OPEN)
            };
            if let Some(mark) = touched.and_then(|path| marked.mark_of(&path)) {
                return Ok(Some(Mark::new(mark.source)));
            }
        }
    }
}
