//! Going through all that belongs in a backup, while the home is changing.
//!
//! Each name is opened in a folder that is open already. So a command that swaps a folder for a
//! link can't get a file from outside the home into the backup.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use rustix::fs::{self, AtFlags, Dir, FileType, Mode, OFlags, Stat};

use super::archive::{Entry, MANIFEST};
use crate::config::Secrets;
use crate::content::Blob;
use crate::home::{Home, KEYS};
use crate::store::LOST_AND_FOUND;
use crate::team::Team;
use crate::text;

/// No file that holds a private key is larger, even with its certificates.
const LARGEST_KEY_FILE: i64 = 64 << 10;

/// A larger content that is kept for `undo` is not searched for keys.
const LARGEST_FILE_OF_KEYS: i64 = 1 << 20;

pub struct Walk<'a> {
    home: &'a Home,
    /// These paths are from the home.
    state: PathBuf,
    inboxes: PathBuf,
    agents: PathBuf,
    web_token: PathBuf,
    caches: [PathBuf; 2],
    /// These are known by their inodes, since a link can give them a second name.
    secrets: Vec<Stat>,
    own_files: Vec<Stat>,
    /// Wrong settings don't say where the bridge's key is, so it has to be known by its content.
    must_look_for_keys: bool,
    keys: &'a Secrets,
    /// Whether each content that is kept for `undo` holds a key. None of those ever changes.
    kept_contents: RefCell<HashMap<PathBuf, bool>>,
}

/// What it means for a backup if a file changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It says what has been done, and must agree with all the other records.
    Record,
    /// It lies in an inbox. It is a record, except that a new one disagrees with nothing.
    Letter,
    /// A long command or the owner may change it at any time.
    Other,
}

pub enum Sight<'a> {
    Found(Found<'a>),
    Secret,
    Gone,
    Unreadable(io::Error),
}

pub struct Found<'a> {
    path: &'a Path,
    stat: Stat,
    place: Place<'a>,
}

enum Place<'a> {
    /// It is this folder.
    Open(&'a File),
    /// It is a file or a link in this folder.
    In(&'a File),
}

/// Hears of each thing, by its path from the home.
type Visit<'a> = &'a mut dyn FnMut(&Path, Sight<'_>) -> Result<()>;

impl<'a> Walk<'a> {
    /// `own_files` are the backup's, which may lie in the home.
    pub fn new(team: &'a Team, own_files: &[&Utf8Path]) -> Self {
        let home = &team.home;
        let relative = |path: Utf8PathBuf| PathBuf::from(home.relative(&path));
        let stat = |path: &Utf8Path| fs::stat(path.as_std_path()).ok();
        let mut secrets = vec![home.keys(), home.web_token()];
        if let Some(bridge) = &team.settings.bridge
            && let Some([_certificate, key]) = &bridge.identity
        {
            secrets.push(key.clone());
        }
        Self {
            home,
            state: relative(home.state()),
            inboxes: relative(home.inboxes()),
            agents: relative(home.agents()),
            web_token: relative(home.web_token()),
            caches: [home.cache(), home.locks()].map(relative),
            secrets: secrets.iter().filter_map(|path| stat(path)).collect(),
            own_files: own_files.iter().filter_map(|path| stat(path)).collect(),
            must_look_for_keys: team.lacks_settings,
            keys: &team.settings.secrets,
            kept_contents: RefCell::default(),
        }
    }

    /// A run journals a step before the step takes effect. So `state/` comes last: whatever effect
    /// has been seen by then, its journal is seen too.
    pub fn everything(&self, visit: Visit<'_>) -> Result<()> {
        self.outside_the_records(visit)?;
        for path in [&self.inboxes, &self.state] {
            match File::open(self.home.root().as_std_path().join(path)) {
                Ok(folder) => self.enter(path, &folder, visit)?,
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => visit(path, Sight::Unreadable(error))?,
            }
        }
        Ok(())
    }

    pub fn outside_the_records(&self, visit: Visit<'_>) -> Result<()> {
        self.enter(Path::new(""), &File::open(self.home.root())?, visit)
    }

    pub fn role(&self, path: &Path) -> Role {
        if is_draft(path) || path.starts_with(&self.state) {
            return Role::Record;
        }
        match path.strip_prefix(&self.inboxes) {
            Ok(rest) if rest.iter().count() == 2 => Role::Letter,
            Ok(_) => Role::Record,
            Err(_) => Role::Other,
        }
    }

    fn enter(&self, path: &Path, folder: &File, visit: Visit<'_>) -> Result<()> {
        let opened = fs::fstat(folder).and_then(|stat| Ok((stat, Dir::read_from(folder)?)));
        let (stat, names) = match opened {
            Ok(opened) => opened,
            Err(error) => return visit(path, Sight::failure(error)),
        };
        let place = Place::Open(folder);
        visit(path, Sight::Found(Found { path, stat, place }))?;
        for listed in names {
            let listed = match listed {
                Ok(listed) => listed,
                Err(error) => return visit(path, Sight::failure(error)),
            };
            let name = OsStr::from_bytes(listed.file_name().to_bytes());
            if name != "." && name != ".." {
                self.look_at(&path.join(name), folder, name, visit)?;
            }
        }
        Ok(())
    }

    fn look_at(&self, path: &Path, folder: &File, name: &OsStr, visit: Visit<'_>) -> Result<()> {
        if self.is_passed_over(path, name) {
            return Ok(());
        }
        let mut stat = match fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(stat) => stat,
            Err(error) => return visit(path, Sight::failure(error)),
        };
        let mut flags = OFlags::DIRECTORY | OFlags::CLOEXEC | OFlags::NOFOLLOW;
        if type_of(&stat) == FileType::Symlink
            && self.may_live_elsewhere(path)
            && let Ok(target) = fs::statat(folder, name, AtFlags::empty())
            && type_of(&target) == FileType::Directory
        {
            stat = target;
            flags.remove(OFlags::NOFOLLOW);
        }
        match type_of(&stat) {
            FileType::Directory => match fs::openat(folder, name, flags, Mode::empty()) {
                Ok(inner) => self.enter(path, &inner.into(), visit),
                Err(error) => visit(path, Sight::failure(error)),
            },
            _ if is_among(&self.own_files, &stat) => Ok(()),
            _ if self.is_secret(path, &stat) => visit(path, Sight::Secret),
            FileType::RegularFile | FileType::Symlink => {
                let place = Place::In(folder);
                let found = Found { path, stat, place };
                if self.may_be_bridge_key(&found) || self.is_kept_file_of_keys(&found) {
                    return visit(path, Sight::Secret);
                }
                visit(path, Sight::Found(found))
            }
            // A socket, a pipe or a device has no content.
            _ => Ok(()),
        }
    }

    fn is_passed_over(&self, path: &Path, name: &OsStr) -> bool {
        let comes_later = path == self.state || path == self.inboxes;
        let is_cache = self.caches.iter().any(|cache| cache == path);
        let may_be_at_top_of_disk = || {
            path.parent()
                .is_some_and(|above| self.may_live_elsewhere(above))
        };
        comes_later
            || is_cache
            || path == Path::new(MANIFEST)
            || (name == LOST_AND_FOUND && may_be_at_top_of_disk())
    }

    /// Whether this is a folder that makes up the team, which the owner may have put on another
    /// disk. A link to it is followed, or the restored home would share it with the old one.
    fn may_live_elsewhere(&self, path: &Path) -> bool {
        [&self.state, &self.inboxes, &self.agents]
            .iter()
            .any(|folder| folder.starts_with(path) || path.parent() == Some(folder))
    }

    fn may_be_bridge_key(&self, found: &Found<'_>) -> bool {
        self.must_look_for_keys
            && self.role(found.path) == Role::Other
            && !found.path.starts_with(&self.agents)
            && found.holds_a_private_key()
    }

    /// What `undo` keeps may be a granted folder's own file of keys.
    fn is_kept_file_of_keys(&self, found: &Found<'_>) -> bool {
        let name = found.path.file_name().and_then(|name| name.to_str());
        let is_kept = name
            .and_then(Blob::named)
            .is_some_and(|it| it.is_for_undo());
        if !is_kept || found.stat.st_size > LARGEST_FILE_OF_KEYS {
            return false;
        }
        let mut known = self.kept_contents.borrow_mut();
        *known.entry(found.path.into()).or_insert_with(|| {
            let path = self.home.root().as_std_path().join(found.path);
            text::read_lossy(path).is_ok_and(|text| self.keys.mask(&text) != text)
        })
    }

    /// An editor's or a sync tool's copy of a secret is one too.
    fn is_secret(&self, path: &Path, stat: &Stat) -> bool {
        let name_of = |path: &Path| {
            let name = path.file_name().unwrap_or_default();
            name.to_string_lossy().to_lowercase()
        };
        if path.parent() == Some(Path::new("")) {
            let name = name_of(path);
            if name.contains(KEYS) || name.ends_with(".env") {
                return true;
            }
        }
        let is_beside_token = path.parent() == self.web_token.parent();
        (is_beside_token && name_of(path).contains(&name_of(&self.web_token)))
            || is_among(&self.secrets, stat)
    }
}

impl Sight<'_> {
    pub fn failure(error: impl Into<io::Error>) -> Self {
        match error.into() {
            error if error.kind() == ErrorKind::NotFound => Self::Gone,
            error => Self::Unreadable(error),
        }
    }
}

impl Found<'_> {
    /// A number that differs for every path, and after any change to what is kept of it.
    pub fn version(&self) -> u64 {
        let stat = &self.stat;
        let mut hasher = DefaultHasher::new();
        (self.path.as_os_str(), stat.st_mode).hash(&mut hasher);
        if let Place::In(_) = self.place {
            (stat.st_ino, stat.st_size, stat.st_ctime, stat.st_ctime_nsec).hash(&mut hasher);
        }
        hasher.finish()
    }

    pub fn is_larger_than(&self, bytes: i64) -> bool {
        type_of(&self.stat) == FileType::RegularFile && self.stat.st_size > bytes
    }

    pub fn link_target(&self) -> Option<io::Result<PathBuf>> {
        let Place::In(folder) = self.place else {
            return None;
        };
        (type_of(&self.stat) == FileType::Symlink).then(|| {
            let target = fs::readlinkat(folder, self.name(), Vec::new())?;
            Ok(OsString::from_vec(target.into_bytes()).into())
        })
    }

    /// Its entry in an archive, and its content.
    pub fn open(&self) -> io::Result<(Entry, Box<dyn Read>)> {
        if let Some(target) = self.link_target() {
            return Ok((Entry::link(self.path, target?), Box::new(io::empty())));
        }
        match self.place {
            Place::Open(folder) => {
                let entry = Entry::of(self.path, &folder.metadata()?)?;
                Ok((entry, Box::new(io::empty())))
            }
            Place::In(folder) => {
                let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
                let file = File::from(fs::openat(folder, self.name(), flags, Mode::empty())?);
                let opened = file.metadata()?;
                if !opened.is_file() {
                    // Something else has taken its name.
                    return Err(ErrorKind::NotFound.into());
                }
                Ok((Entry::of(self.path, &opened)?, Box::new(file)))
            }
        }
    }

    fn holds_a_private_key(&self) -> bool {
        if self.is_larger_than(LARGEST_KEY_FILE) {
            return false;
        }
        let mut text = String::new();
        let is_text = self
            .open()
            .is_ok_and(|(_, mut content)| content.read_to_string(&mut text).is_ok());
        is_text
            && text
                .lines()
                .any(|line| line.starts_with("-----BEGIN") && line.contains("PRIVATE KEY"))
    }

    fn name(&self) -> &OsStr {
        self.path.file_name().unwrap_or_default()
    }
}

/// Whether this is a file that a step has staged, and will rename into place.
pub fn is_draft(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_bytes();
    name.starts_with(b".") && name.ends_with(b".staged")
}

fn type_of(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}

fn is_among(files: &[Stat], file: &Stat) -> bool {
    let is_same = |other: &Stat| (other.st_dev, other.st_ino) == (file.st_dev, file.st_ino);
    files.iter().any(is_same)
}
