//! All that is in a place now, without reading any file.

use std::fs::{self, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use ignore::gitignore::Gitignore;

use super::version;
use crate::{clock, store};

/// Looking through a place with more entries would hold up every command for seconds.
const MOST_ENTRIES: usize = 500_000;
const DEEPEST: usize = 100;

/// Programs make these folders for themselves, and can make them again.
const MACHINE_MADE: [&str; 4] = [".git", ".cargo", "node_modules", "__pycache__"];

/// A folder with one of these in it is a virtual environment or a cache.
const SIGNS_OF_A_CACHE: [&str; 2] = ["pyvenv.cfg", "CACHEDIR.TAG"];

/// A number that differs after any change to an entry.
pub type Stamp = i64;
const FOLDER: Stamp = 0;
pub const IGNORED: Stamp = 1;

pub struct Entry {
    /// The path within the place, which is empty if the place is this one file.
    pub name: String,
    pub size: u64,
    /// There is none while the entry is so fresh that it could change again and keep its stamp.
    pub stamp: Option<Stamp>,
}

struct Walk<'a> {
    place: &'a Utf8Path,
    /// The `.gitignore` files of the folders that the walk is in, the innermost last.
    rules: Vec<Gitignore>,
    entries: Vec<Entry>,
}

/// Of a folder that is ignored or can't be listed, only the folder itself is an entry.
pub fn of(place: &Utf8Path) -> Result<Vec<Entry>> {
    if !place.is_dir() {
        return Ok(Entry::at(place, "").into_iter().collect());
    }
    let mut walk = Walk {
        place,
        rules: Vec::new(),
        entries: Vec::new(),
    };
    walk.enter("", children(place).unwrap_or_default())?;
    Ok(walk.entries)
}

/// Whether the owner is told that an ignored entry has gone. Of what programs make, only git's
/// can't be made again.
pub fn is_loss_worth_telling(name: &str) -> bool {
    let own_name = name.rsplit('/').next().unwrap_or(name);
    own_name == ".git" || !is_machine_made(own_name)
}

fn is_machine_made(own_name: &str) -> bool {
    MACHINE_MADE.contains(&own_name) || own_name.ends_with(".staged")
}

pub fn path_of(place: &Utf8Path, name: &str) -> Utf8PathBuf {
    if name.is_empty() {
        place.into()
    } else {
        place.join(name)
    }
}

impl Entry {
    /// The entry with this name, whether or not it is ignored.
    pub fn at(place: &Utf8Path, name: &str) -> Option<Self> {
        let found = version::metadata(&path_of(place, name))?;
        Some(Self::new(name.into(), &found))
    }

    fn new(name: String, found: &Metadata) -> Self {
        let stamp = if found.is_dir() {
            Some(FOLDER)
        } else {
            let mut hasher = DefaultHasher::new();
            store::stamp_of(found).hash(&mut hasher);
            has_settled(found).then(|| hasher.finish().cast_signed())
        };
        Self {
            name,
            size: found.len(),
            stamp,
        }
    }

    fn ignored(name: String) -> Self {
        Self {
            name,
            size: 0,
            stamp: Some(IGNORED),
        }
    }
}

impl Walk<'_> {
    /// `prefix` is the folder's name with a slash after it, or empty for the place itself.
    fn enter(&mut self, prefix: &str, inside: Vec<(String, Metadata)>) -> Result<()> {
        let outer_rules = self.rules.len();
        let is_gitignore =
            |(name, found): &(String, Metadata)| name == ".gitignore" && found.is_file();
        if inside.iter().any(is_gitignore) {
            // Git passes over a line that is no pattern, and so do we.
            let (rules, _) = Gitignore::new(self.place.join(prefix).join(".gitignore"));
            self.rules.push(rules);
        }
        for (own_name, found) in inside {
            let name = [prefix, &own_name].concat();
            if is_machine_made(&own_name) || self.is_ignored(&name, &found) {
                self.entries.push(Entry::ignored(name));
            } else if found.is_dir() {
                self.add_folder(name, &found)?;
            } else {
                self.entries.push(Entry::new(name, &found));
            }
        }
        self.rules.truncate(outer_rules);
        ensure!(
            self.entries.len() <= MOST_ENTRIES,
            "it has over {MOST_ENTRIES} files; name some of its folders in a .gitignore there"
        );
        Ok(())
    }

    fn add_folder(&mut self, name: String, found: &Metadata) -> Result<()> {
        let is_cache = |inside: &Vec<(String, Metadata)>| {
            let mut names = inside.iter().map(|(name, _)| name.as_str());
            names.any(|name| SIGNS_OF_A_CACHE.contains(&name))
        };
        let is_too_deep = name.matches('/').count() >= DEEPEST;
        match children(&self.place.join(&name)) {
            Some(inside) if !is_cache(&inside) && !is_too_deep => {
                self.enter(&format!("{name}/"), inside)?;
                self.entries.push(Entry::new(name, found));
            }
            _ => self.entries.push(Entry::ignored(name)),
        }
        Ok(())
    }

    fn is_ignored(&self, name: &str, found: &Metadata) -> bool {
        let mut verdicts = self
            .rules
            .iter()
            .rev()
            .map(|rules| rules.matched(self.place.join(name), found.is_dir()));
        verdicts
            .find(|verdict| !verdict.is_none())
            .is_some_and(|verdict| verdict.is_ignore())
    }
}

/// A name that is not UTF-8 is left out, since no journal could hold it.
fn children(folder: &Utf8Path) -> Option<Vec<(String, Metadata)>> {
    let entries = fs::read_dir(folder).ok()?.flatten();
    let named = entries.filter_map(|entry| {
        Some((
            entry.file_name().into_string().ok()?,
            entry.metadata().ok()?,
        ))
    });
    Some(named.collect())
}

/// A file system's clock moves in steps: of a few milliseconds, or on some of two seconds.
fn has_settled(file: &Metadata) -> bool {
    let seconds = u64::try_from(file.ctime()).unwrap_or_default();
    let nanoseconds = u32::try_from(file.ctime_nsec()).unwrap_or_default();
    let step = Duration::from_millis(if nanoseconds == 0 { 2_000 } else { 20 });
    clock::age_of(SystemTime::UNIX_EPOCH + Duration::new(seconds, nanoseconds)) > step
}
