//! The SQLite cache. A *passage* is one piece of a file with the piece before and the piece after,
//! since a line often makes sense only beside its neighbours.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use camino::{Utf8Path, Utf8PathBuf};
use rusqlite::{Connection, OptionalExtension, Result, Transaction, params};

use super::corpus::{self, Piece, Source};
use super::{notes, terms};

/// Any change to the tables, the pieces or the terms needs a new version. A cache of another
/// version is rebuilt.
const VERSION: i32 = 1;
const TABLES: &str = "
    CREATE TABLE files (id INTEGER PRIMARY KEY, path TEXT UNIQUE, owner TEXT, stamp INTEGER);
    CREATE TABLE pieces (id INTEGER PRIMARY KEY, line INTEGER, text TEXT, key INTEGER);
    CREATE VIRTUAL TABLE passages USING fts5(
        own, around, day, content = '', contentless_delete = 1, tokenize = 'porter unicode61 \
                      remove_diacritics 2');
    CREATE TABLE vectors (model TEXT, key INTEGER, vector BLOB, PRIMARY KEY (key, model));";
/// A passage's id is its file's id, followed by its position in the file in this many bits.
const POSITION_BITS: u32 = 22;
/// This selects the files that a search may see. `?1` is an agent's name, or null for everyone.
const IN_REACH: &str = "(SELECT id FROM files WHERE ?1 IS NULL OR owner IN (?1, ''))";
const MOST_MATCHES: u32 = 500;
/// A word that is in this many passages is common.
const COMMON_WORD: u32 = 1_000;
/// Once the rarer words match this many passages, those with only common words are not scored.
const ENOUGH_RARE_MATCHES: u32 = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PassageId(i64);

pub struct IndexedFile {
    pub id: i64,
    /// The file's [`Source::stamp`] when it was indexed.
    pub stamp: Option<i64>,
}

/// The files in the index, by their paths from the home.
pub type IndexedFiles = HashMap<String, IndexedFile>;
pub type Scores = Vec<(PassageId, f64)>;

pub struct Index<'a> {
    db: Connection,
    /// Whose files are searched, besides the shared ones. With none, everyone's.
    only: Option<&'a str>,
}

impl PassageId {
    pub fn file(self) -> i64 {
        self.0 >> POSITION_BITS
    }

    /// Returns the position in the file of the passage's first piece.
    pub fn first_position(self) -> usize {
        self.position().saturating_sub(1)
    }

    /// Returns whether two passages have a piece in common.
    pub fn overlaps(self, other: Self) -> bool {
        self.file() == other.file() && self.position().abs_diff(other.position()) <= 2
    }

    fn position(self) -> usize {
        (self.0 & ((1 << POSITION_BITS) - 1)) as usize
    }
}

impl<'a> Index<'a> {
    /// Opens the index at `path`, or makes one in memory.
    pub fn open(path: Option<&Utf8Path>, only: Option<&'a str>) -> Result<Self> {
        let db = match path {
            Some(path) => Connection::open(path)?,
            None => Connection::open_in_memory()?,
        };
        // The caller holds a lock already, so SQLite need not take its own for each statement.
        db.execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA mmap_size = 268435456;")?;
        if db.pragma_query_value(None, "user_version", |row| row.get::<_, i32>(0))? != VERSION {
            // Where the tables exist already this fails, like damage, and for the same remedy.
            db.execute_batch(&format!(
                "BEGIN; {TABLES} PRAGMA user_version = {VERSION}; COMMIT;"
            ))?;
        }
        Ok(Self { db, only })
    }

    pub fn files(&self) -> Result<IndexedFiles> {
        self.db
            .prepare("SELECT path, id, stamp FROM files WHERE ?1 IS NULL OR owner IN (?1, '')")?
            .query_map([self.only], |row| {
                let file = IndexedFile {
                    id: row.get(1)?,
                    stamp: row.get(2)?,
                };
                Ok((row.get(0)?, file))
            })?
            .collect()
    }

    /// Groups the changes that follow. They are undone unless the transaction is committed.
    pub fn transaction(&self) -> Result<Transaction<'_>> {
        self.db.unchecked_transaction()
    }

    pub fn forget_file(&self, file: i64) -> Result<()> {
        let ids = passage_ids(file);
        for table in ["passages", "pieces"] {
            self.db
                .prepare_cached(&format!("DELETE FROM {table} WHERE rowid BETWEEN ? AND ?"))?
                .execute([ids.start, ids.end - 1])?;
        }
        self.db.execute("DELETE FROM files WHERE id = ?", [file])?;
        Ok(())
    }

    pub fn add_file(&self, source: &Source<'_>, text: &str) -> Result<()> {
        let Source { path, owner, stamp } = source;
        let file = self
            .db
            .prepare_cached("INSERT INTO files VALUES (NULL, ?, ?, ?)")?
            .insert(params![path.as_str(), owner, stamp])?;
        // A note's date is indexed in words, so that "in March" finds March's notes.
        let day = notes::day_of(path).map(|day| day.format("%-d %B %Y").to_string());
        let pieces = corpus::pieces(text);
        let words: Vec<_> = pieces
            .iter()
            .map(|piece| terms::for_index(&piece.text))
            .collect();
        let mut add_piece = self
            .db
            .prepare_cached("INSERT INTO pieces VALUES (?, ?, ?, ?)")?;
        let mut add_passage = self
            .db
            .prepare_cached("INSERT INTO passages (rowid, own, around, day) VALUES (?, ?, ?, ?)")?;
        for (id, (position, piece)) in passage_ids(file).zip(pieces.iter().enumerate()) {
            let passage = position.saturating_sub(1)..(position + 2).min(pieces.len());
            let around: Vec<_> = passage
                .clone()
                .filter(|other| *other != position)
                .map(|other| words[other].as_str())
                .collect();
            let key = corpus::key(&corpus::joined(&pieces[passage]));
            add_piece.execute(params![id, piece.line, piece.text, key])?;
            add_passage.execute(params![id, words[position], around.join(" "), day])?;
        }
        Ok(())
    }

    /// Scores the passages that best match any of the words, by BM25.
    pub fn matches(&self, words: &BTreeSet<String>) -> Result<Scores> {
        if words.is_empty() {
            return Ok(Vec::new());
        }
        let sql = format!(
            "SELECT rowid, -bm25(passages, 1.0, 0.6, 1.0) AS score FROM passages
             WHERE passages MATCH ?2 AND (?1 IS NULL OR rowid >> {POSITION_BITS} IN {IN_REACH})
             AND (?3 IS NULL OR +rowid IN (SELECT rowid FROM passages WHERE passages MATCH ?3))
             ORDER BY score DESC, rowid DESC LIMIT {MOST_MATCHES}"
        );
        let required = self.required_words(words)?;
        let parameters = params![self.only, any_of(words), required.map(any_of)];
        self.db
            .prepare(&sql)?
            .query_map(parameters, |row| Ok((PassageId(row.get(0)?), row.get(1)?)))?
            .collect()
    }

    /// Returns the words of which a passage must have one to be worth scoring, or `None` if any
    /// word will do. Scoring is what takes the time, and common words match most passages.
    fn required_words<'w>(&self, words: &'w BTreeSet<String>) -> Result<Option<Vec<&'w String>>> {
        // The counts are over everyone's files, and one agent's are few enough to score them all.
        if self.only.is_some() {
            return Ok(None);
        }
        let mut count = self
            .db
            .prepare("SELECT count(*) FROM (SELECT 1 FROM passages(?) LIMIT ?)")?;
        let mut rare_words = Vec::new();
        let mut rare_matches = 0;
        for word in words {
            let matches: u32 =
                count.query_row(params![any_of([word]), COMMON_WORD], |row| row.get(0))?;
            if matches < COMMON_WORD {
                rare_words.push(word);
                rare_matches += matches;
            }
        }
        let has_common_word = rare_words.len() < words.len();
        Ok((has_common_word && rare_matches >= ENOUGH_RARE_MATCHES).then_some(rare_words))
    }

    pub fn path(&self, file: i64) -> Result<Utf8PathBuf> {
        self.db
            .prepare_cached("SELECT path FROM files WHERE id = ?")?
            .query_row([file], |row| row.get::<_, String>(0))
            .map(Into::into)
    }

    pub fn passage(&self, id: PassageId) -> Result<Vec<Piece>> {
        let first = passage_ids(id.file()).start + id.first_position() as i64;
        self.db
            .prepare_cached("SELECT line, text FROM pieces WHERE id BETWEEN ? AND ?")?
            .query_map([first, id.0 + 1], |row| {
                Ok(Piece {
                    line: row.get(0)?,
                    text: row.get(1)?,
                })
            })?
            .collect()
    }

    /// Lists one passage for each text that has no vector of this size yet.
    pub fn unembedded(&self, model: &str, size: usize) -> Result<Vec<PassageId>> {
        let sql = format!(
            "SELECT min(id) FROM pieces WHERE id >> {POSITION_BITS} IN {IN_REACH} AND NOT EXISTS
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

    pub fn add_vectors(&self, model: &str, texts: &[String], vectors: &[Vec<u8>]) -> Result<()> {
        let transaction = self.transaction()?;
        for (text, vector) in texts.iter().zip(vectors) {
            self.db.execute(
                "INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)",
                params![model, corpus::key(text), vector],
            )?;
        }
        transaction.commit()
    }

    /// Scores every passage that has a vector.
    pub fn score_vectors(&self, model: &str, score: impl Fn(&[u8]) -> f64) -> Result<Scores> {
        let sql = format!(
            "SELECT id, vector FROM pieces JOIN vectors USING (key) WHERE model = ?2 AND id >> \
             {POSITION_BITS} IN {IN_REACH}"
        );
        let row = |row: &rusqlite::Row<'_>| {
            Ok((PassageId(row.get(0)?), score(row.get_ref(1)?.as_blob()?)))
        };
        self.db
            .prepare(&sql)?
            .query_map(params![self.only, model], row)?
            .collect()
    }

    /// Drops the vectors of texts that are gone, and of past queries.
    pub fn drop_unused_vectors(&self) -> Result<()> {
        self.db.execute(
            "DELETE FROM vectors WHERE key NOT IN (SELECT key FROM pieces)",
            [],
        )?;
        Ok(())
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

fn passage_ids(file: i64) -> Range<i64> {
    (file << POSITION_BITS)..((file + 1) << POSITION_BITS)
}
