//! Hearing from the kernel whether anything opens or moves a marked file. It doesn't say who did, so
//! another process can make a command seem to have.

use std::collections::BTreeMap;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;

use camino::{Utf8Path, Utf8PathBuf};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags};
use rustix::io::{Errno, Result};
use walkdir::WalkDir;

use super::MarkedFiles;
use crate::outside::Mark;

/// If the kernel can't watch them all, any of them may have been opened.
pub struct Opens(Result<Watched>);

struct Watched {
    events: OwnedFd,
    folders: BTreeMap<i32, Utf8PathBuf>,
}

impl Opens {
    pub fn watch(paths: &[Utf8PathBuf]) -> Self {
        Self(Watched::all(paths))
    }

    pub fn first_mark(&self, marked: &MarkedFiles<'_>) -> Option<Mark> {
        let found = self
            .0
            .as_ref()
            .ok()
            .and_then(|watched| watched.first_mark(marked).ok());
        found.unwrap_or_else(|| Some(Mark::new("a command that may have opened a marked file")))
    }
}

impl Watched {
    fn all(paths: &[Utf8PathBuf]) -> Result<Self> {
        let mut watched = Self {
            events: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?,
            folders: BTreeMap::new(),
        };
        let mut wanted = BTreeMap::<Utf8PathBuf, WatchFlags>::new();
        let mut want =
            |folder: &Utf8Path, flags| *wanted.entry(folder.into()).or_insert(flags) |= flags;
        for path in paths {
            for above in path.ancestors().skip(1) {
                want(above, WatchFlags::MOVED_FROM);
            }
            let inside = WalkDir::new(path)
                .into_iter()
                .flatten()
                .filter(|it| it.file_type().is_dir());
            let inside = inside.filter_map(|it| Utf8PathBuf::try_from(it.into_path()).ok());
            for folder in inside.chain(path.parent().map(Into::into)) {
                want(&folder, WatchFlags::OPEN | WatchFlags::MOVED_FROM);
            }
        }
        for (folder, flags) in wanted {
            match inotify::add_watch(&watched.events, folder.as_str(), flags) {
                Ok(number) => drop(watched.folders.insert(number, folder)),
                // No command can open anything there either.
                Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS) => {}
                Err(errno) => return Err(errno),
            }
        }
        Ok(watched)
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
            let name = event.file_name().and_then(|name| name.to_str().ok());
            let Some((folder, name)) = self.folders.get(&event.wd()).zip(name) else {
                continue;
            };
            let path = folder.join(name);
            let touched = match (
                what.contains(ReadFlags::ISDIR),
                what.contains(ReadFlags::MOVED_FROM),
            ) {
                (false, _) => Some(path),
                (true, true) => marked
                    .paths()
                    .find(|it| it.starts_with(&path))
                    .or(Some(path)),
                // Listing a folder reads no file.
                (true, false) => None,
            };
            if let Some(mark) = touched.and_then(|path| marked.mark_of(&path)) {
                return Ok(Some(Mark::new(mark.source)));
            }
        }
    }
}
