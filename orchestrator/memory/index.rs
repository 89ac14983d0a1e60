//! The SQLite cache. A shelf holds files, a file holds documents, and a document is cut into
//! pieces. A *passage* is one piece with the piece before and the piece after, since a line often
//! makes sense only beside its neighbours.

mod queries;

use std::collections::HashMap;
use std::ops::Range;

use camino::Utf8Path;
use chrono::Datelike;
use chrono_tz::Tz;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, OptionalExtension, Result, ToSql, Transaction, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use queries::{MOST_MATCHES, Origin, Scope};

use super::corpus::ShelfName;
use super::document::Document;
use super::source::{Kind, Source, Stamp};
use super::{pieces, terms};

/// Any change to the tables, the pieces or the terms needs a new version. A cache of another
/// version is rebuilt.
const VERSION: i32 = 2;
/// `documents` repeats its shelf, and holds only numbers, since it is asked about every match.
/// `M*` keeps the vowel signs of scripts such as Thai and Devanagari inside their words.
const TABLES: &str = "
    CREATE TABLE zone (name TEXT);
    CREATE TABLE shelves (id INTEGER PRIMARY KEY, agent TEXT, place TEXT, is_private INTEGER,
        stamp INTEGER, UNIQUE (agent, place));
    CREATE TABLE files (id INTEGER PRIMARY KEY, shelf INTEGER, path TEXT, kind TEXT, stamp INTEGER);
    CREATE INDEX files_by_shelf ON files (shelf);
    CREATE TABLE documents (id INTEGER PRIMARY KEY, shelf INTEGER, day INTEGER);
    CREATE TABLE origins (document INTEGER PRIMARY KEY, file INTEGER, date TEXT, mark TEXT);
    CREATE INDEX origins_by_file ON origins (file);
    CREATE TABLE pieces (id INTEGER PRIMARY KEY, line INTEGER, text TEXT, key INTEGER);
    CREATE VIRTUAL TABLE passages USING fts5(
        own, around, label, content = '', contentless_delete = 1,
        tokenize = \"porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'\");
    CREATE TABLE vectors (model TEXT, key INTEGER, vector BLOB, PRIMARY KEY (key, model));";
/// A passage's id is its document's id, followed by its position in the document in this many bits.
const POSITION_BITS: u32 = 22;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PassageId(i64);

pub struct IndexedShelf {
    pub id: i64,
    pub stamp: Option<Stamp>,
}

pub struct IndexedFile {
    pub id: i64,
    pub stamp: Option<Stamp>,
}

pub type Scores = Vec<(PassageId, f64)>;

pub struct Index {
    db: Connection,
    /// The zone in which the documents' days are reckoned.
    zone: Tz,
}

/// A value that is kept in one column as JSON.
struct Json<T>(T);

impl PassageId {
    pub fn document(self) -> i64 {
        self.0 >> POSITION_BITS
    }

    /// Returns the position in the document of the passage's first piece.
    pub fn first_position(self) -> usize {
        self.position().saturating_sub(1)
    }

    /// Returns whether two passages have a piece in common.
    pub fn overlaps(self, other: Self) -> bool {
        self.document() == other.document() && self.position().abs_diff(other.position()) <= 2
    }

    pub fn position(self) -> usize {
        (self.0 & ((1 << POSITION_BITS) - 1)) as usize
    }
}

impl Index {
    /// Opens the index at `path`, or makes one in memory.
    pub fn open(path: Option<&Utf8Path>, zone: Tz) -> Result<Self> {
        let db = match path {
            Some(path) => Connection::open(path)?,
            None => Connection::open_in_memory()?,
        };
        // The caller holds a lock already, so SQLite need not take its own for each statement.
        db.execute_batch("PRAGMA locking_mode = EXCLUSIVE;")?;
        if db.pragma_query_value(None, "user_version", |row| row.get::<_, i32>(0))? != VERSION {
            // If another version's tables exist, this fails, and the caller rebuilds the index as
            // it would a damaged one.
            db.execute_batch(&format!(
                "BEGIN; {TABLES} PRAGMA user_version = {VERSION}; COMMIT;"
            ))?;
        }
        let index = Self { db, zone };
        index.follow_zone()?;
        Ok(index)
    }

    /// In another zone a message may fall on another day, so every file is to be read again. The
    /// vectors, which cost money, stay.
    fn follow_zone(&self) -> Result<()> {
        let before = self
            .db
            .query_row("SELECT name FROM zone", [], |row| row.get::<_, String>(0));
        if before.optional()?.as_deref() == Some(self.zone.name()) {
            return Ok(());
        }
        let transaction = self.transaction()?;
        self.db.execute_batch(
            "UPDATE shelves SET stamp = NULL; UPDATE files SET stamp = NULL; DELETE FROM zone;",
        )?;
        self.db
            .execute("INSERT INTO zone VALUES (?)", [self.zone.name()])?;
        transaction.commit()
    }

    /// Groups the changes that follow. They are undone unless the transaction is committed.
    pub fn transaction(&self) -> Result<Transaction<'_>> {
        self.db.unchecked_transaction()
    }

    pub fn shelves(&self) -> Result<HashMap<ShelfName, IndexedShelf>> {
        self.db
            .prepare("SELECT agent, place, is_private, id, stamp FROM shelves")?
            .query_map([], |row| {
                let name = ShelfName {
                    agent: row.get(0)?,
                    place: row.get(1)?,
                    is_private: row.get(2)?,
                };
                let shelf = IndexedShelf {
                    id: row.get(3)?,
                    stamp: row.get(4)?,
                };
                Ok((name, shelf))
            })?
            .collect()
    }

    /// Returns a shelf's files by their paths from the home.
    pub fn files_on(&self, shelf: i64) -> Result<HashMap<String, IndexedFile>> {
        self.db
            .prepare_cached("SELECT path, id, stamp FROM files WHERE shelf = ?")?
            .query_map([shelf], |row| {
                let file = IndexedFile {
                    id: row.get(1)?,
                    stamp: row.get(2)?,
                };
                Ok((row.get(0)?, file))
            })?
            .collect()
    }

    /// Adds a shelf with no files and no stamp, and returns its id.
    pub fn add_shelf(&self, name: &ShelfName) -> Result<i64> {
        self.db
            .prepare_cached("INSERT INTO shelves VALUES (NULL, ?, ?, ?, NULL)")?
            .insert(params![name.agent, name.place, name.is_private])
    }

    pub fn stamp_shelf(&self, shelf: i64, stamp: Option<Stamp>) -> Result<()> {
        self.db.execute(
            "UPDATE shelves SET stamp = ? WHERE id = ?",
            params![stamp, shelf],
        )?;
        Ok(())
    }

    pub fn forget_shelf(&self, shelf: i64) -> Result<()> {
        for file in self.files_on(shelf)?.values() {
            self.forget_file(file.id)?;
        }
        self.db
            .execute("DELETE FROM shelves WHERE id = ?", [shelf])?;
        Ok(())
    }

    pub fn forget_file(&self, file: i64) -> Result<()> {
        let documents: Vec<i64> = self
            .db
            .prepare_cached("DELETE FROM origins WHERE file = ? RETURNING document")?
            .query_map([file], |row| row.get(0))?
            .collect::<Result<_>>()?;
        for document in documents {
            let ids = passage_ids(document);
            for table in ["passages", "pieces"] {
                self.db
                    .prepare_cached(&format!("DELETE FROM {table} WHERE rowid BETWEEN ? AND ?"))?
                    .execute([ids.start, ids.end - 1])?;
            }
            self.db
                .execute("DELETE FROM documents WHERE id = ?", [document])?;
        }
        self.db.execute("DELETE FROM files WHERE id = ?", [file])?;
        Ok(())
    }

    pub fn add_file(&self, shelf: i64, source: &Source, documents: &[Document]) -> Result<()> {
        let Source {
            path, kind, stamp, ..
        } = source;
        let file = self
            .db
            .prepare_cached("INSERT INTO files VALUES (NULL, ?, ?, ?, ?)")?
            .insert(params![shelf, path.as_str(), Json(kind), stamp])?;
        for document in documents {
            let day = document.date.day(self.zone).num_days_from_ce();
            let id = self
                .db
                .prepare_cached("INSERT INTO documents VALUES (NULL, ?, ?)")?
                .insert(params![shelf, day])?;
            self.db
                .prepare_cached("INSERT INTO origins VALUES (?, ?, ?, ?)")?
                .execute(params![id, file, Json(document.date), Json(&document.mark)])?;
            self.add_passages(id, document, &self.label(source, document))?;
        }
        Ok(())
    }

    /// Returns the words that every passage of a document is found by. So "in March" finds March's
    /// notes, and "disks" finds `wiki/disks.md`.
    fn label(&self, source: &Source, document: &Document) -> String {
        let day = document.date.day_told_of(self.zone);
        let mut words = Vec::from_iter(day.map(|day| day.format("%-d %B %Y").to_string()));
        if source.kind == Kind::Work {
            words.extend(source.path.file_stem().map(terms::for_index));
        }
        words.join(" ")
    }

    fn add_passages(&self, id: i64, document: &Document, label: &str) -> Result<()> {
        let pieces = pieces::cut(&document.text, document.first_line);
        let words: Vec<_> = pieces
            .iter()
            .map(|piece| terms::for_index(&piece.text))
            .collect();
        let mut add_piece = self
            .db
            .prepare_cached("INSERT INTO pieces VALUES (?, ?, ?, ?)")?;
        let mut add_passage = self.db.prepare_cached(
            "INSERT INTO passages (rowid, own, around, label) VALUES (?, ?, ?, ?)",
        )?;
        for (id, (position, piece)) in passage_ids(id).zip(pieces.iter().enumerate()) {
            let passage = position.saturating_sub(1)..(position + 2).min(pieces.len());
            let around: Vec<_> = passage
                .filter(|other| *other != position)
                .map(|other| words[other].as_str())
                .collect();
            add_piece.execute(params![
                id,
                piece.line,
                piece.text,
                pieces::key(&piece.text)
            ])?;
            add_passage.execute(params![id, words[position], around.join(" "), label])?;
        }
        Ok(())
    }

    pub fn vector(&self, model: &str, text: &str) -> Result<Option<Vec<u8>>> {
        self.db
            .query_row(
                "SELECT vector FROM vectors WHERE key = ? AND model = ?",
                params![pieces::key(text), model],
                |row| row.get(0),
            )
            .optional()
    }

    pub fn add_vectors(&self, model: &str, texts: &[String], vectors: &[Vec<u8>]) -> Result<()> {
        let transaction = self.transaction()?;
        for (text, vector) in texts.iter().zip(vectors) {
            self.db.execute(
                "INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)",
                params![model, pieces::key(text), vector],
            )?;
        }
        transaction.commit()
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

fn passage_ids(document: i64) -> Range<i64> {
    (document << POSITION_BITS)..((document + 1) << POSITION_BITS)
}

impl ToSql for Stamp {
    fn to_sql(&self, parameter: Assign<'_>) -> Result<()> {
        self.0.to_sql(parameter)
    }
}

impl FromSql for Stamp {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_i64().map(Self)
    }
}

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, parameter: Assign<'_>) -> Result<()> {
        serde_json::to_string(&self.0)
            .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?
            .to_sql(parameter)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?)
            .map(Self)
            .map_err(FromSqlError::other)
    }
}
