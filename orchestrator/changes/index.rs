//! A cache of one place as it was last seen, with a copy of each file.
//!
//! A command doesn't say what it will change, so the copies must be there before it runs. Only
//! those that it does change go on to the blob store.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use rusqlite::{Connection, OptionalExtension, params};

use super::listing::{self, Entry, IGNORED, Stamp};
use super::sighting::Sighting;
use super::version::{self, LARGEST_KEPT};
use super::{Change, Version};
use crate::clock;
use crate::content::Blob;
use crate::id::{Digest, Id};
use crate::marked_files::MarkedFiles;
use crate::sandbox::Reserve;
use crate::store::{self, Lock};
use crate::team::Team;

/// Any change to the tables or to the stamps needs a new version. A cache of another is made
/// afresh.
const VERSION: i32 = 2;

/// `watchers` has the runs whose commands are at work, and `earlier` what each has seen change.
/// `blind_spots` has what each has seen happen to entries that have no copy, or will have none.
const TABLES: &str = "
    PRAGMA auto_vacuum = FULL;
    BEGIN;
    CREATE TABLE stamps (name TEXT PRIMARY KEY, stamp INTEGER) WITHOUT ROWID;
    CREATE TABLE versions (name TEXT PRIMARY KEY, version TEXT, content BLOB);
    CREATE TABLE watchers (run TEXT PRIMARY KEY, began INTEGER);
    CREATE TABLE blind_spots (run TEXT, name TEXT, has_gone INTEGER, PRIMARY KEY (run, name));
    CREATE TABLE earlier (run TEXT, name TEXT, change TEXT, PRIMARY KEY (run, name));";

/// The most bytes of copies for one place. The smallest files get them first.
const ROOM: u64 = 512 << 20;

/// The new contents are only for showing a diff, so those of one command are kept up to this many.
const MOST_NEW_CONTENTS: usize = 200;

pub struct Index<'a> {
    team: &'a Team,
    place: &'a Utf8Path,
    db: Connection,
    _lock: Lock,
}

/// What differs between the index and the place.
struct Differences {
    changed: Vec<Entry>,
    gone: Vec<String>,
    /// The files that are covered only for as long as the watch lasts.
    now_ignored: Vec<String>,
    /// What was ignored at the last look. Whatever appears there may have been there all along.
    ignored_before: HashSet<String>,
}

/// What has happened to an entry that `undo` can't follow.
#[derive(Clone, Copy, PartialEq, Eq)]
enum BlindSpot {
    /// It was ignored, and has been deleted or moved.
    Gone,
    /// It was covered, and from now on is ignored.
    NowIgnored,
}

impl<'a> Index<'a> {
    pub fn open(team: &'a Team, place: &'a Utf8Path) -> Result<Self> {
        let home = &team.home;
        let id = Digest::of(home.relative(place).as_str()).id();
        let lock = Lock::wait(&home.lock(&format!("copies.{id}")))?;
        let path = home.copies_of(id);
        let db = connect(&path).or_else(|_| {
            store::remove(&path)?;
            connect(&path)
        })?;
        Ok(Self {
            team,
            place,
            db,
            _lock: lock,
        })
    }

    /// From now on, whatever changes in the place is put down to this run.
    pub fn watch(&self, run: Id) -> Result<()> {
        let transaction = self.db.unchecked_transaction()?;
        self.forget_watcher(run)?;
        self.catch_up()?;
        self.db.execute(
            "INSERT INTO watchers VALUES (?, ?)",
            params![run.to_string(), clock::real_seconds()],
        )?;
        Ok(transaction.commit()?)
    }

    /// All that has changed since [`Self::watch`], or `None` if the run is not watching.
    pub fn changes_for(&self, run: Id) -> Result<Option<Sighting>> {
        let began = self.db.query_row(
            "SELECT began FROM watchers WHERE run = ?",
            [run.to_string()],
            |row| row.get(0),
        );
        let Some(began) = began.optional()? else {
            return Ok(None);
        };
        let transaction = self.db.unchecked_transaction()?;
        self.catch_up()?;
        transaction.commit()?;

        let mut select = self
            .db
            .prepare("SELECT name, change FROM earlier WHERE run = ? ORDER BY name")?;
        let rows = select.query_map([run.to_string()], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let mut changes = Vec::new();
        for row in rows {
            let (name, change): (String, String) = row?;
            let mut change: Change = serde_json::from_str(&change)?;
            change.after = self.version(&name)?;
            if change.after != change.before {
                if changes.len() < MOST_NEW_CONTENTS {
                    self.keep_copy(&name)?;
                }
                changes.push(change);
            }
        }
        Ok(Some(Sighting {
            changes,
            began,
            ignored_and_gone: self.blind_spots(run, BlindSpot::Gone)?,
            now_ignored: self.blind_spots(run, BlindSpot::NowIgnored)?,
        }))
    }

    fn blind_spots(&self, run: Id, kind: BlindSpot) -> Result<Vec<Utf8PathBuf>> {
        let has_gone = kind == BlindSpot::Gone;
        let mut select = self
            .db
            .prepare("SELECT name FROM blind_spots WHERE run = ? AND has_gone = ? ORDER BY name")?;
        let names = select.query_map(params![run.to_string(), has_gone], |row| row.get(0))?;
        let paths = names.map(|name| {
            let name: String = name?;
            let path = listing::path_of(self.place, &name);
            Ok(self.team.home.relative(&path).into())
        });
        paths.collect()
    }

    fn note_blind_spot(&self, name: &str, kind: BlindSpot) -> Result<()> {
        let has_gone = kind == BlindSpot::Gone;
        self.db
            .prepare_cached("INSERT OR IGNORE INTO blind_spots SELECT run, ?, ? FROM watchers")?
            .execute(params![name, has_gone])?;
        Ok(())
    }

    pub fn unwatch(&self, run: Id) -> Result<()> {
        let transaction = self.db.unchecked_transaction()?;
        self.forget_watcher(run)?;
        Ok(transaction.commit()?)
    }

    fn forget_watcher(&self, run: Id) -> Result<()> {
        for table in ["watchers", "earlier", "blind_spots"] {
            let sql = format!("DELETE FROM {table} WHERE run = ?");
            self.db.execute(&sql, [run.to_string()])?;
        }
        Ok(())
    }

    /// Brings the index up to date, and keeps for the watchers whatever that replaces.
    fn catch_up(&self) -> Result<()> {
        let is_watched = self.db.prepare("SELECT 1 FROM watchers")?.exists([])?;
        let Differences {
            mut changed,
            gone,
            now_ignored,
            ignored_before,
        } = self.differences(is_watched)?;
        if changed.is_empty() && gone.is_empty() {
            return Ok(());
        }

        let marked = MarkedFiles::read(self.team)?;
        let is_put_down_to_watchers = |name: &str| {
            let mut above = Utf8Path::new(name).ancestors();
            is_watched && !above.any(|folder| ignored_before.contains(folder.as_str()))
        };
        for name in now_ignored {
            self.note_blind_spot(&name, BlindSpot::NowIgnored)?;
        }
        for name in gone {
            if is_put_down_to_watchers(&name) {
                self.keep_for_watchers(&name, None, &marked)?;
            } else if listing::is_loss_worth_telling(&name)
                && Entry::at(self.place, &name).is_none()
            {
                self.note_blind_spot(&name, BlindSpot::Gone)?;
            }
            for table in ["stamps", "versions"] {
                let sql = format!("DELETE FROM {table} WHERE name = ?");
                self.db.prepare_cached(&sql)?.execute([&name])?;
            }
        }
        changed.sort_by_key(|entry| entry.size);
        let mut room = self.room()?;
        for entry in changed {
            let (version, content) = self.look_at(&entry, &mut room)?;
            if is_put_down_to_watchers(&entry.name) {
                self.keep_for_watchers(&entry.name, version.as_ref(), &marked)?;
            }
            self.put(&entry, version, content)?;
        }
        Ok(())
    }

    /// While a command is watched, what was covered stays so. Otherwise it could hide its changes
    /// by writing a `.gitignore`.
    fn differences(&self, is_watched: bool) -> Result<Differences> {
        let mut known: HashMap<String, Option<Stamp>> = self
            .db
            .prepare("SELECT name, stamp FROM stamps")?
            .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
            .collect::<Result<_, _>>()?;
        let ignored = known.iter().filter(|(_, stamp)| **stamp == Some(IGNORED));
        let ignored_before: HashSet<_> = ignored.map(|(name, _)| name.clone()).collect();
        let stays_covered = |name: &str| is_watched && !ignored_before.contains(name);

        let mut changed = Vec::new();
        for entry in listing::of(self.place)? {
            let name = &entry.name;
            if entry.stamp == Some(IGNORED) && stays_covered(name) && known.contains_key(name) {
                continue;
            }
            let old_stamp = known.remove(name).flatten();
            if old_stamp.is_none() || old_stamp != entry.stamp {
                changed.push(entry);
            }
        }
        let mut gone = Vec::new();
        let mut now_ignored = Vec::new();
        for name in known.into_keys() {
            match Entry::at(self.place, &name).filter(|_| stays_covered(&name)) {
                Some(entry) => {
                    now_ignored.push(name);
                    changed.push(entry);
                }
                None => gone.push(name),
            }
        }
        Ok(Differences {
            changed,
            gone,
            now_ignored,
            ignored_before,
        })
    }

    /// An entry's version, and its content if there is `room` for that. A file that has a copy
    /// keeps one.
    fn look_at(&self, entry: &Entry, room: &mut u64) -> Result<(Option<Version>, Option<Vec<u8>>)> {
        if entry.stamp == Some(IGNORED) {
            return Ok((None, None));
        }
        let path = listing::path_of(self.place, &entry.name);
        let has_copy = matches!(self.version(&entry.name)?, Some(Version::File { .. }));
        if entry.size > LARGEST_KEPT || (entry.size > *room && !has_copy) {
            let found = version::metadata(&path);
            let version = found.and_then(|found| Version::without_content(&path, &found));
            return Ok((version, None));
        }
        *room = room.saturating_sub(entry.size);
        let (version, content) = Version::read(&path).unzip();
        Ok((version, content.flatten()))
    }

    /// The copies leave most of the disk's free space alone, since the command may need it.
    fn room(&self) -> Result<u64> {
        let size_of_file = "SELECT (page_count - freelist_count) * page_size \
                            FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        let used: i64 = self.db.query_row(size_of_file, [], |row| row.get(0))?;
        let disk = Reserve::of(self.team).home_disk();
        let spare = disk.and_then(|disk| Some(disk.free()?.bytes().saturating_sub(disk.kept)));
        Ok(ROOM
            .saturating_sub(used.unsigned_abs())
            .min(spare.unwrap_or(u64::MAX) / 8))
    }

    fn keep_for_watchers(
        &self,
        name: &str,
        new: Option<&Version>,
        marked: &MarkedFiles<'_>,
    ) -> Result<()> {
        let before = self.version(name)?;
        if before.as_ref() == new {
            return Ok(());
        }
        self.keep_copy(name)?;
        let path = listing::path_of(self.place, name);
        let change = Change {
            path: self.team.home.relative(&path).into(),
            outside: before.as_ref().and_then(|_| marked.mark_of(&path)),
            before,
            after: None,
        };
        self.db
            .prepare_cached("INSERT OR IGNORE INTO earlier SELECT run, ?, ? FROM watchers")?
            .execute([name, &serde_json::to_string(&change)?])?;
        Ok(())
    }

    /// Puts a file's copy in the blob store, if it has one.
    fn keep_copy(&self, name: &str) -> Result<()> {
        let copy: Option<Option<Vec<u8>>> = self
            .db
            .prepare_cached("SELECT content FROM versions WHERE name = ?")?
            .query_row([name], |row| row.get(0))
            .optional()?;
        if let Some(content) = copy.flatten() {
            Blob::keep_for_undo(&self.team.home, &content)?;
        }
        Ok(())
    }

    fn version(&self, name: &str) -> Result<Option<Version>> {
        let json: Option<String> = self
            .db
            .prepare_cached("SELECT version FROM versions WHERE name = ?")?
            .query_row([name], |row| row.get(0))
            .optional()?;
        Ok(serde_json::from_str(json.as_deref().unwrap_or("null"))?)
    }

    fn put(&self, entry: &Entry, version: Option<Version>, content: Option<Vec<u8>>) -> Result<()> {
        self.db
            .prepare_cached("INSERT OR REPLACE INTO stamps VALUES (?, ?)")?
            .execute(params![entry.name, entry.stamp])?;
        self.db
            .prepare_cached("INSERT OR REPLACE INTO versions VALUES (?, ?, ?)")?
            .execute(params![
                entry.name,
                serde_json::to_string(&version)?,
                content
            ])?;
        Ok(())
    }
}

/// The file is private, since a grant's files may be.
fn connect(path: &Utf8Path) -> Result<Connection> {
    if !path.exists() {
        store::create_private(path, "")?;
    }
    let db = Connection::open(path)?;
    if db.pragma_query_value(None, "user_version", |row| row.get::<_, i32>(0))? != VERSION {
        // Where the tables exist already this fails, like damage, and for the same remedy.
        db.execute_batch(&format!(
            "{TABLES} PRAGMA user_version = {VERSION}; COMMIT;"
        ))?;
    }
    Ok(db)
}
