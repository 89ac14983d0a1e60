//! Append-only files of JSON Lines.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::marker::PhantomData;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::disk::{self, is_named, sync_name};
use super::version::refuse_newer;
use super::{files, spare};
use crate::clock::{self, Time};

/// How far from a log's end its last line is looked for, before the whole log is read.
const TAIL_BYTES: u64 = 4 << 10;

/// What a log holds, one to a line.
pub trait LogEntry: Serialize + DeserializeOwned {
    /// The latest version that this release reads. One newer line makes the whole log unreadable.
    const LATEST: u64 = 1;

    /// The oldest version whose readers understand this entry.
    fn version(&self) -> u64 {
        1
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Line<T> {
    v: u64,
    pub at: Time,
    #[serde(flatten)]
    pub entry: T,
}

/// A log open for appending. Whoever appends must hold a lock that keeps other writers out, and be
/// caught up.
pub struct Log<T> {
    handle: Arc<Handle>,
    cursor: Cursor,
    entries: PhantomData<T>,
}

struct Handle {
    file: File,
    path: Utf8PathBuf,
    /// Whether this process has made sure that the file's name is durable.
    is_name_synced: AtomicBool,
}

/// The end of the last whole line.
#[derive(Default)]
struct Cursor {
    bytes: u64,
    lines: usize,
}

impl<T: LogEntry> Log<T> {
    /// A log that something has put back in time first gets its lost lines again.
    pub fn open(path: &Utf8Path) -> Result<Self> {
        spare::restore(path)?;
        let handle = Handle {
            file: disk::open_log(path)?,
            path: path.into(),
            is_name_synced: AtomicBool::new(false),
        };
        Ok(Self {
            handle: Arc::new(handle),
            cursor: Cursor::default(),
            entries: PhantomData,
        })
    }

    /// Whether there is such a log. This is an error if that can't be told.
    pub fn exists(path: &Utf8Path) -> Result<bool> {
        Ok(spare::fullest(path).try_exists()?)
    }

    /// Reads a log that someone else may be writing. A missing one is empty, and a damaged line is
    /// an `Err`.
    pub fn read(path: &Utf8Path) -> Result<Vec<Result<Line<T>>>> {
        Self::read_end(path, u64::MAX)
    }

    /// Like [`Log::read`], for about so many bytes at the end. A log of any length then costs the
    /// same.
    pub fn read_end(path: &Utf8Path, bytes: u64) -> Result<Vec<Result<Line<T>>>> {
        let file = match File::open(spare::fullest(path)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            opened => opened.with_context(|| format!("can't read {path}"))?,
        };
        let mut cursor =
            Cursor::near_end(&file, bytes).with_context(|| format!("can't read {path}"))?;
        let mut lines = Vec::new();
        cursor.advance(&file, path, |line| lines.push(line))?;
        Ok(lines)
    }

    /// The value of a log in which only the last line counts. A damaged line is the inner `Err`.
    pub fn latest(path: &Utf8Path) -> Result<Option<Result<T>>> {
        let last = Self::read_end(path, TAIL_BYTES)?.pop();
        Ok(last.map(|line| Ok(line?.entry)))
    }

    /// Gives such a log a new value, durably, and returns it. The caller keeps other writers out.
    pub fn set_latest(path: &Utf8Path, value: T) -> Result<T> {
        let mut log = Self::open_near_end(path, TAIL_BYTES)?;
        log.catch_up()?;
        let line = log.append(value)?;
        log.sync()?;
        Ok(line.entry)
    }

    /// Opens a log so that catching up reads only about so many bytes at its end.
    pub fn open_near_end(path: &Utf8Path, bytes: u64) -> Result<Self> {
        let log = Self::open(path)?;
        let cursor = Cursor::near_end(&log.handle.file, bytes)
            .with_context(|| format!("can't read {path}"))?;
        Ok(Self { cursor, ..log })
    }

    /// Reads what was added since the last look, and cuts off what a crash left half written.
    pub fn catch_up(&mut self) -> Result<Vec<Result<Line<T>>>> {
        let mut lines = Vec::new();
        self.catch_up_with(|line| lines.push(line))?;
        Ok(lines)
    }

    /// Like [`Log::catch_up`], for a log too long to hold in memory.
    pub fn catch_up_with(&mut self, take: impl FnMut(Result<Line<T>>)) -> Result<()> {
        let Handle { file, path, .. } = &*self.handle;
        let length = file
            .metadata()
            .with_context(|| format!("can't read {path}"))?
            .len();
        if length == self.cursor.bytes {
            return Ok(());
        }
        self.cursor.advance(file, path, take)?;
        if length > self.cursor.bytes {
            // The spare may have the lines that are cut off, which must not come back later.
            spare::forget(path)?;
            disk::truncate(file, path, self.cursor.bytes)?;
        }
        Ok(())
    }

    /// Adds a line that survives a crash. It survives a power cut after [`Log::sync`].
    pub fn append(&mut self, entry: T) -> Result<Line<T>> {
        if self.is_stale() {
            self.put_back()?;
        }
        let Handle { file, path, .. } = &*self.handle;
        let line = Line {
            v: entry.version(),
            at: clock::now(),
            entry,
        };
        let text = serde_json::to_string(&line)? + "\n";
        let before = file
            .metadata()
            .with_context(|| format!("can't read {path}"))?;
        if let Err(error) = disk::write(file, path, text.as_bytes()) {
            // Part of a line would spoil the next. If this fails too, the next `catch_up` cuts it
            // off.
            let _ = disk::truncate(file, path, self.cursor.bytes);
            return Err(error);
        }
        spare::follow(path, &before, text.as_bytes());
        self.cursor.pass_line(text.len());
        Ok(line)
    }

    /// Whether the file was deleted, replaced or cut short since it was last read, as an editor or
    /// git may do.
    pub fn is_stale(&self) -> bool {
        let Handle { file, path, .. } = &*self.handle;
        let is_whole = file
            .metadata()
            .is_ok_and(|file| file.len() >= self.cursor.bytes);
        !is_whole || !is_named(file, path)
    }

    /// Writes the log anew under its name, from the open file. If that has been cut short itself,
    /// only the spare is left.
    fn put_back(&mut self) -> Result<()> {
        let Handle { file, path, .. } = &*self.handle;
        let mut content = vec![0; usize::try_from(self.cursor.bytes)?];
        file.read_exact_at(&mut content, 0)
            .or_else(|_| File::open(spare::fullest(path))?.read_exact(&mut content))
            .with_context(|| format!("{path} was cut short while it was in use"))?;
        files::replace(path, content)?;
        self.handle = Self::open(path)?.handle;
        Ok(())
    }

    pub fn sync(&self) -> Result<()> {
        self.sync_later()()
    }

    /// A sync to do once the lock is released, so that writers share the wait for the disk.
    pub fn sync_later(&self) -> impl FnOnce() -> Result<()> + use<T> {
        let handle = Arc::clone(&self.handle);
        move || {
            disk::sync(&handle.file, &handle.path)?;
            if !handle.is_name_synced.load(Ordering::Acquire) {
                sync_name(&handle.path)?;
                handle.is_name_synced.store(true, Ordering::Release);
            }
            Ok(())
        }
    }
}

impl Cursor {
    /// The start of a line in the last so many bytes or, if no whole line is there, of the file.
    /// Lines count from it.
    fn near_end(mut file: &File, bytes: u64) -> io::Result<Self> {
        let from = file.metadata()?.len().saturating_sub(bytes);
        if from == 0 {
            return Ok(Self::default());
        }
        let mut tail = Vec::new();
        file.seek(SeekFrom::Start(from))?;
        file.read_to_end(&mut tail)?;
        // Nothing after a zero counts, as in `advance`.
        let mut line_ends = (from + 1..)
            .zip(tail)
            .take_while(|(_, byte)| *byte != 0)
            .filter(|(_, byte)| *byte == b'\n');
        let first_end = line_ends.next();
        let has_whole_line = line_ends.next().is_some();
        match first_end {
            Some((bytes, _)) if has_whole_line => Ok(Self { bytes, lines: 0 }),
            _ => Ok(Self::default()),
        }
    }

    /// Moves to the end of the last whole line, and gives each line on the way to `take`.
    fn advance<T: LogEntry>(
        &mut self,
        file: &File,
        path: &Utf8Path,
        mut take: impl FnMut(Result<Line<T>>),
    ) -> Result<()> {
        let unreadable = || format!("can't read {path}");
        let mut reader = BufReader::new(file);
        reader
            .seek(SeekFrom::Start(self.bytes))
            .with_context(unreadable)?;
        let mut text = Vec::new();
        loop {
            text.clear();
            reader
                .read_until(b'\n', &mut text)
                .with_context(unreadable)?;
            // A power cut can leave zeros where unsynced lines were, and nothing after them was
            // synced either.
            if !text.ends_with(b"\n") || text.contains(&0) {
                return Ok(());
            }
            let decoded = serde_json::from_slice::<Line<T>>(&text);
            let place = format_args!("line {} of {path}", self.lines + 1);
            if !decoded.as_ref().is_ok_and(|line| line.v <= T::LATEST) {
                refuse_newer(&text, T::LATEST, place)?;
            }
            if !text.trim_ascii().is_empty() {
                take(decoded.with_context(|| format!("can't read {place}")));
            }
            self.pass_line(text.len());
        }
    }

    fn pass_line(&mut self, length: usize) {
        self.bytes += length as u64;
        self.lines += 1;
    }
}
