//! The format of a backup: a gzipped tar of folders, files and links, with paths from the home.

use std::cell::Cell;
use std::fs::{File, Metadata};
use std::io::{self, BufReader, BufWriter, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use rustix::process::{getgid, getuid};
use tar::{Archive, Builder, EntryType, Header};

use super::Manifest;
use crate::stop::Stop;
use crate::store;

pub const MANIFEST: &str = ".orchestrator-backup.json";
/// The bits of a mode that are kept. A file never comes back able to run as another user.
const PERMISSIONS: u32 = 0o777;
/// A tar header has whole seconds, and the order of an inbox's letters needs more.
const EXACT_TIME: &str = "mtime";
/// The `tar` crate holds an entry's headers in memory, however long the archive says they are.
const LONGEST_HEADERS: u64 = 64 << 10;

pub struct Entry {
    /// The home's own is empty.
    pub path: PathBuf,
    pub kind: Kind,
    pub mode: u32,
    pub modified: SystemTime,
}

pub enum Kind {
    Folder,
    File { bytes: u64 },
    Link { target: PathBuf },
}

pub struct Writer<'a> {
    tar: Builder<BufWriter<GzEncoder<File>>>,
    stop: &'a Stop,
}

/// Content that ends with an error once the stop is asked for, however large it is.
struct Stoppable<'a, R> {
    content: R,
    stop: &'a Stop,
}

/// An unzipped archive, of which only so many more bytes may be read.
struct Rationed<'a> {
    unzipped: GzDecoder<BufReader<File>>,
    ration: &'a Cell<u64>,
}

impl Entry {
    /// The entry for a file or a folder.
    pub fn of(path: &Path, found: &Metadata) -> io::Result<Self> {
        let kind = if found.is_dir() {
            Kind::Folder
        } else {
            Kind::File { bytes: found.len() }
        };
        Ok(Self {
            path: path.into(),
            kind,
            mode: found.mode() & PERMISSIONS,
            modified: found.modified()?,
        })
    }

    pub fn link(path: &Path, target: PathBuf) -> Self {
        Self {
            path: path.into(),
            kind: Kind::Link { target },
            mode: PERMISSIONS,
            modified: SystemTime::UNIX_EPOCH,
        }
    }

    /// Refuses all that a backup never holds, such as a device or a path that leaves the home.
    fn read(stored: &mut tar::Entry<'_, impl Read>) -> Result<Self> {
        let named = stored.path()?.into_owned();
        let mut path = PathBuf::new();
        for part in named.components() {
            match part {
                Component::Normal(name) => path.push(name),
                Component::CurDir => {}
                Component::ParentDir | Component::RootDir | Component::Prefix(_) => {
                    bail!("it holds {named:?}, which would lie outside the home")
                }
            }
        }
        let kind = match (stored.header().entry_type(), stored.link_name()?) {
            (EntryType::Directory, _) => Kind::Folder,
            (EntryType::Regular, _) => Kind::File {
                bytes: stored.size(),
            },
            (EntryType::Symlink, Some(target)) => Kind::Link {
                target: target.into_owned(),
            },
            _ => bail!("it holds {named:?}, which is no folder, file or symbolic link"),
        };
        let age = match exact_time(stored) {
            Some(exact) => exact,
            None => Duration::from_secs(stored.header().mtime()?),
        };
        let modified = SystemTime::UNIX_EPOCH.checked_add(age);
        Ok(Self {
            path,
            kind,
            mode: stored.header().mode()? & PERMISSIONS,
            modified: modified.with_context(|| format!("{named:?} has an impossible time"))?,
        })
    }
}

impl<'a> Writer<'a> {
    pub fn new(file: File, level: Compression, stop: &'a Stop) -> Self {
        let tar = Builder::new(BufWriter::new(GzEncoder::new(file, level)));
        Self { tar, stop }
    }

    pub fn add_manifest(&mut self, manifest: &Manifest) -> Result<()> {
        let json = store::json(manifest)?;
        let entry = Entry {
            path: MANIFEST.into(),
            kind: Kind::File {
                bytes: json.len() as u64,
            },
            mode: 0o600,
            modified: manifest.made_at.into(),
        };
        self.add(&entry, json.as_bytes())
    }

    pub fn add(&mut self, entry: &Entry, content: impl Read) -> Result<()> {
        let added = self.append(entry, content);
        self.stop.check()?;
        added.with_context(|| format!("can't copy {}", entry.path.display()))
    }

    pub fn finish(self) -> Result<File> {
        let compressor = self.tar.into_inner()?.into_inner();
        Ok(compressor.map_err(io::Error::from)?.finish()?)
    }

    fn append(&mut self, entry: &Entry, content: impl Read) -> io::Result<()> {
        let since_epoch = entry.modified.duration_since(SystemTime::UNIX_EPOCH);
        let time = since_epoch.unwrap_or_default();
        let mut header = Header::new_gnu();
        header.set_mode(entry.mode);
        header.set_mtime(time.as_secs());
        header.set_uid(getuid().as_raw().into());
        header.set_gid(getgid().as_raw().into());
        header.set_size(0);
        let is_the_home = entry.path.as_os_str().is_empty();
        let path = if is_the_home {
            Path::new(".")
        } else {
            &entry.path
        };
        match &entry.kind {
            Kind::Folder => {
                header.set_entry_type(EntryType::Directory);
                self.tar.append_data(&mut header, path, io::empty())
            }
            Kind::Link { target } => {
                header.set_entry_type(EntryType::Symlink);
                self.tar.append_link(&mut header, path, target)
            }
            Kind::File { bytes } => {
                header.set_entry_type(EntryType::Regular);
                header.set_size(*bytes);
                let exact = format!("{}.{:09}", time.as_secs(), time.subsec_nanos());
                self.tar
                    .append_pax_extensions([(EXACT_TIME, exact.as_bytes())])?;
                // The header's size must hold, even if the file grows or shrinks meanwhile.
                let content = Stoppable {
                    content: content.chain(io::repeat(0)).take(*bytes),
                    stop: self.stop,
                };
                self.tar.append_data(&mut header, path, content)
            }
        }
    }
}

impl<R: Read> Read for Stoppable<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stop.check().map_err(io::Error::other)?;
        self.content.read(buffer)
    }
}

impl Read for Rationed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.unzipped.read(buffer)?;
        let left = self.ration.get().checked_sub(bytes as u64);
        self.ration
            .set(left.ok_or_else(|| io::Error::other("a header is too long"))?);
        Ok(bytes)
    }
}

/// Gives each entry and its content to `take`, and fails unless the whole archive is sound.
pub fn read(file: File, mut take: impl FnMut(Entry, &mut dyn Read) -> Result<()>) -> Result<()> {
    let ration = Cell::new(LONGEST_HEADERS);
    let mut archive = open(file, &ration);
    for stored in archive.entries()? {
        let mut stored = stored?;
        let entry = Entry::read(&mut stored)?;
        ration.set(u64::MAX);
        take(entry, &mut stored)?;
        io::copy(&mut stored, &mut io::sink())?;
        ration.set(LONGEST_HEADERS);
    }
    // The checksum is at the very end. A tar ends in blocks of zeros, of which one has been read.
    let rest = io::copy(&mut archive.into_inner().unzipped, &mut io::sink())?;
    ensure!(rest > 0, io::Error::from(io::ErrorKind::UnexpectedEof));
    Ok(())
}

pub fn starts_with_manifest(file: File) -> bool {
    let ration = Cell::new(LONGEST_HEADERS);
    let mut archive = open(file, &ration);
    let first = archive.entries().ok().and_then(|mut all| all.next()?.ok());
    first.is_some_and(|first| *first.path_bytes() == *MANIFEST.as_bytes())
}

fn open(file: File, ration: &Cell<u64>) -> Archive<Rationed<'_>> {
    let unzipped = GzDecoder::new(BufReader::new(file));
    Archive::new(Rationed { unzipped, ration })
}

fn exact_time(stored: &mut tar::Entry<'_, impl Read>) -> Option<Duration> {
    let mut fields = stored.pax_extensions().ok()??.flatten();
    let field = fields.find(|field| field.key() == Ok(EXACT_TIME))?;
    let (seconds, fraction) = field.value().ok()?.split_once('.')?;
    let nanoseconds = format!("{fraction:0<9.9}").parse().ok()?;
    Some(Duration::new(seconds.parse().ok()?, nanoseconds))
}
