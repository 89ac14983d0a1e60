//! The SQLite cache. A *passage* is one piece of a file with the piece before and the piece after,
//! since a line often makes sense only beside its neighbours.

use std::collections::{BTreeSet, HashMap};

use camino::{Utf8Path, Utf8PathBuf};
use rusqlite::{Connection, OptionalExtension, Result, params};

use super::corpus::{self, Piece, Source};
use super::{notes, terms};

/// Any change to the tables, the pieces or the terms needs a new one. A cache of another is
/// rebuilt.
const VERSION: i32 = 1;
const TABLES: &str = "
    CREATE TABLE files (id INTEGER PRIMARY KEY, path TEXT UNIQUE, owner TEXT, stamp INTEGER);
    CREATE TABLE pieces (id INTEGER PRIMARY KEY, line INTEGER, text TEXT, key INTEGER);
    CREATE VIRTUAL TABLE passages USING fts5(
        own, around, day, content = '', contentless_delete = 1, tokenize = 'porter unicode61 \
                      remove_diacritics 2');
    CREATE TABLE vectors (model TEXT, key INTEGER, vector BLOB, PRIMARY KEY (key, model));";
/// A passage's id is its file's, and then its place in the file in so many bits.
const PLACE_BITS: u32 = 22;
/// `?1` is an agent's name, or null for everyone's files.
const IN_REACH: &str = "(SELECT id FROM files WHERE ?1 IS NULL OR owner IN (?1, ''))";
const MOST_MATCHES: u32 = 500;
/// A word in so many passages is common, and the other words must match so many to do without it.
const COMMON: u32 = 1_000;
const ENOUGH: u32 = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PassageId(i64);

/// Each path with its id and stamp.
pub type Files = HashMap<String, (i64, Option<i64>)>;
pub type Scores = Vec<(PassageId, f64)>;

pub struct Index<'a> {
    db: Connection,
    /// Whose files are searched, besides the shared ones. With none, everyone's.
    only: Option<&'a str>,
}

impl PassageId {
    pub fn file(self) -> i64 {
        self.0 >> PLACE_BITS
    }

    pub fn place(self) -> usize {
        (self.0 & ((1 << PLACE_BITS) - 1)) as usize
    }
}

impl<'a> Index<'a> {
    /// With no path it lives in memory.
    pub fn open(path: Option<&Utf8Path>, only: Option<&'a str>) -> Result<Self> {
        let db = path.map_or_else(Connection::open_in_memory, Connection::open)?;
        // Its user holds a lock already, so SQLite need not take its own for each statement.
        db.execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA mmap_size = 268435456;")?;
        if db.pragma_query_value(None, "user_version", |row| row.get::<_, i32>(0))? != VERSION {
            // Where the tables exist already this fails, like damage, and for the same remedy.
            db.execute_batch(&format!(
                "BEGIN; {TABLES} PRAGMA user_version = {VERSION}; COMMIT;"
            ))?;
        }
        Ok(Self { db, only })
    }

    pub fn files(&self) -> Result<Files> {
        let mut files = self
            .db
            .prepare("SELECT path, id, stamp FROM files WHERE ?1 IS NULL OR owner IN (?1, '')")?;
        files
            .query_map([self.only], |row| {
                Ok((row.get(0)?, (row.get(1)?, row.get(2)?)))
            })?
            .collect()
    }

    /// Brings it up to date, and returns whether it had to. `read` gets each file that has changed,
    /// and how many have.
    pub fn refresh(
        &self,
        mut known: Files,
        sources: &[Source<'_>],
        mut read: impl FnMut(&Utf8Path, usize) -> Option<String>,
    ) -> Result<bool> {
        let mut changed = Vec::new();
        for source in sources {
            let path = source.path.as_str();
            if known
                .get(path)
                .is_some_and(|(_, stamp)| stamp.is_some() && *stamp == source.stamp)
            {
                known.remove(path);
            } else {
                changed.push(source);
            }
        }
        let all_at_once = self.db.unchecked_transaction()?;
        let was_stale = !(known.is_empty() && changed.is_empty());
        known
            .into_values()
            .try_for_each(|(file, _)| self.forget(file))?;
        for source in &changed {
            read(&source.path, changed.len()).map_or(Ok(()), |text| self.learn(source, &text))?;
        }
        all_at_once.commit().map(|()| was_stale)
    }

    fn forget(&self, file: i64) -> Result<()> {
        for table in ["passages", "pieces"] {
            self.db
                .prepare_cached(&format!("DELETE FROM {table} WHERE rowid BETWEEN ? AND ?"))?
                .execute(ids(file))?;
        }
        self.db
            .execute("DELETE FROM files WHERE id = ?", [file])
            .map(drop)
    }

    fn learn(&self, Source { path, owner, stamp }: &Source<'_>, text: &str) -> Result<()> {
        let file = self
            .db
            .prepare_cached("INSERT INTO files VALUES (NULL, ?, ?, ?)")?
            .insert(params![path.as_str(), owner, stamp])?;
        // So that "in March" finds March's notes.
        let day = notes::day_of(path).map(|day| day.format("%-d %B %Y").to_string());
        let pieces = corpus::pieces(text);
        let words: Vec<_> = pieces
            .iter()
            .map(|piece| terms::indexed(&piece.text))
            .collect();
        let mut add_piece = self
            .db
            .prepare_cached("INSERT INTO pieces VALUES (?, ?, ?, ?)")?;
        let mut add_passage = self
            .db
            .prepare_cached("INSERT INTO passages (rowid, own, around, day) VALUES (?, ?, ?, ?)")?;
        for (id, (place, piece)) in (ids(file)[0]..).zip(pieces.iter().enumerate()) {
            let span = span(place, pieces.len());
            let around: Vec<_> = span
                .clone()
                .filter(|other| *other != place)
                .map(|other| words[other].as_str())
                .collect();
            add_piece.execute(params![
                id,
                piece.line,
                piece.text,
                corpus::key(&corpus::joined(&pieces[span]))
            ])?;
            add_passage.execute(params![id, words[place], around.join(" "), day])?;
        }
        Ok(())
    }

    /// The passages that best match any of the words, by BM25.
    pub fn matches(&self, words: &BTreeSet<String>) -> Result<Scores> {
        if words.is_empty() {
            return Ok(Vec::new());
        }
        let sql = format!(
            "SELECT rowid, -bm25(passages, 1.0, 0.6, 1.0) AS score FROM passages
             WHERE passages MATCH ?2 AND (?1 IS NULL OR rowid >> {PLACE_BITS} IN {IN_REACH})
             AND (?3 IS NULL OR +rowid IN (SELECT rowid FROM passages WHERE passages MATCH ?3))
             ORDER BY score DESC, rowid DESC LIMIT {MOST_MATCHES}"
        );
        let rarest = Some(self.rarest(words)?).filter(|rarest| rarest.len() < words.len());
        let asked = params![self.only, any_of(words), rarest.map(any_of)];
        self.db
            .prepare(&sql)?
            .query_map(asked, |row| Ok((PassageId(row.get(0)?), row.get(1)?)))?
            .collect()
    }

    /// Scoring is what takes the time. If the rarer words give enough passages, those with only
    /// commoner ones need none.
    fn rarest<'w>(&self, words: &'w BTreeSet<String>) -> Result<Vec<&'w String>> {
        // The counts are over everyone's files, and one agent's are few enough to score them all.
        if self.only.is_some() {
            return Ok(words.iter().collect());
        }
        let mut count = self
            .db
            .prepare("SELECT count(*) FROM (SELECT 1 FROM passages(?) LIMIT ?)")?;
        let counted = |word| {
            Ok((
                count.query_row(params![any_of([word]), COMMON], |row| row.get(0))?,
                word,
            ))
        };
        let mut counted: Vec<(u32, _)> = words.iter().map(counted).collect::<Result<_>>()?;
        if counted
            .iter()
            .map(|(passages, _)| *passages)
            .filter(|passages| *passages < COMMON)
            .sum::<u32>()
            >= ENOUGH
        {
            counted.retain(|(passages, _)| *passages < COMMON);
        }
        Ok(counted.into_iter().map(|(_, word)| word).collect())
    }

    pub fn path(&self, file: i64) -> Result<Utf8PathBuf> {
        self.db
            .prepare_cached("SELECT path FROM files WHERE id = ?")?
            .query_row([file], |row| row.get::<_, String>(0))
            .map(Into::into)
    }

    /// A passage's pieces, and the place of the first.
    pub fn passage(&self, id: PassageId) -> Result<(usize, Vec<Piece>)> {
        let first = id.place().saturating_sub(1);
        let mut pieces = self
            .db
            .prepare_cached("SELECT line, text FROM pieces WHERE id BETWEEN ? AND ?")?;
        let pieces = pieces.query_map([ids(id.file())[0] + first as i64, id.0 + 1], |row| {
            Ok(Piece {
                line: row.get(0)?,
                text: row.get(1)?,
            })
        })?;
        Ok((first, pieces.collect::<Result<_>>()?))
    }

    /// One passage for each text that has no vector of this size yet.
    pub fn unembedded(&self, model: &str, size: usize) -> Result<Vec<PassageId>> {
        let sql = format!(
            "SELECT min(id) FROM pieces WHERE id >> {PLACE_BITS} IN {IN_REACH} AND NOT EXISTS
             (SELECT 1 FROM vectors WHERE vectors.key = pieces.key AND model = ?2 AND \
             length(vector) = ?3) GROUP BY key"
        );
        self.db
            .prepare(&sql)?
            .query_map(params![self.only, model, size as i64], |row| {
                row.get(0).map(PassageId)
            })?
            .collect()
    }

    pub fn vector(&self, model: &str, text: &str) -> Result<Option<Vec<u8>>> {
        self.db
            .query_row(
                "SELECT vector FROM vectors WHERE key = ? AND model = ?",
                params![corpus::key(text), model],
                |row| row.get(0),
            )
            .optional()
    }

    pub fn add_vectors(&self, model: &str, texts: &[&str], vectors: &[Vec<u8>]) -> Result<()> {
        let all_at_once = self.db.unchecked_transaction()?;
        for (text, vector) in texts.iter().zip(vectors) {
            self.db.execute(
                "INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)",
                params![model, corpus::key(text), vector],
            )?;
        }
        all_at_once.commit()
    }

    /// Every passage, with what `measure` makes of its vector.
    pub fn measure(&self, model: &str, measure: impl Fn(&[u8]) -> f64) -> Result<Scores> {
        let sql = format!(
            "SELECT id, vector FROM pieces JOIN vectors USING (key) WHERE model = ?2 AND id >> \
             {PLACE_BITS} IN {IN_REACH}"
        );
        let row = |row: &rusqlite::Row<'_>| {
            Ok((PassageId(row.get(0)?), measure(row.get_ref(1)?.as_blob()?)))
        };
        self.db
            .prepare(&sql)?
            .query_map(params![self.only, model], row)?
            .collect()
    }

    /// Drops the vectors of texts that are gone, and of past queries.
    pub fn drop_unused_vectors(&self) -> Result<()> {
        self.db
            .execute(
                "DELETE FROM vectors WHERE key NOT IN (SELECT key FROM pieces)",
                [],
            )
            .map(drop)
    }
}

/// Each word is letters and digits in quotes, so no query can be FTS5 syntax.
fn any_of<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    words
        .into_iter()
        .map(|word| format!("\"{word}\""))
        .collect::<Vec<_>>()
        .join(" OR ")
}

fn ids(file: i64) -> [i64; 2] {
    [file << PLACE_BITS, ((file + 1) << PLACE_BITS) - 1]
}

fn span(place: usize, pieces: usize) -> std::ops::Range<usize> {
    place.saturating_sub(1)..(place + 2).min(pieces)
}
