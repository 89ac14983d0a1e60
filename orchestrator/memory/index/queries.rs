//! What a search asks of the index.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
use chrono::{Datelike, NaiveDate};
use rusqlite::{Result, Row, params};

use super::{Index, Json, POSITION_BITS, PassageId, Scores, passage_ids};
use crate::memory::corpus::Reach;
use crate::memory::dates::DateRange;
use crate::memory::document::Date;
use crate::memory::pieces::Piece;
use crate::memory::source::{Kind, Stamp};
use crate::outside::Mark;

pub const MOST_MATCHES: usize = 500;
/// A word that is in this many passages is common.
const COMMON_WORD: u32 = 1_000;
/// Once the rarer words match this many passages, those with only common words are not scored.
const ENOUGH_RARE_MATCHES: usize = 100;

/// The part of the index that one search may see.
pub struct Scope<'a> {
    index: &'a Index,
    /// The ids of the shelves within reach, with commas between.
    shelves: String,
    dates: DateRange,
}

/// Where a document is from.
#[derive(Clone)]
pub struct Origin {
    pub path: Utf8PathBuf,
    pub kind: Kind,
    pub agent: String,
    /// The file's stamp when it was read.
    pub stamp: Option<Stamp>,
    pub date: Date,
    pub mark: Option<Mark>,
}

impl Index {
    pub fn scope(&self, reach: Reach<'_>, dates: DateRange) -> Result<Scope<'_>> {
        let mut shelves = self.shelves()?;
        shelves.retain(|name, _| reach.covers(name));
        let ids: Vec<_> = shelves.values().map(|shelf| shelf.id.to_string()).collect();
        Ok(Scope {
            index: self,
            shelves: ids.join(","),
            dates,
        })
    }

    pub fn origin(&self, document: i64) -> Result<Origin> {
        let sql = "SELECT path, kind, agent, files.stamp, date, mark FROM origins
                   JOIN files ON files.id = file JOIN shelves ON shelves.id = shelf
                   WHERE document = ?";
        self.db.prepare_cached(sql)?.query_row([document], |row| {
            Ok(Origin {
                path: row.get::<_, String>(0)?.into(),
                kind: row.get::<_, Json<_>>(1)?.0,
                agent: row.get(2)?,
                stamp: row.get(3)?,
                date: row.get::<_, Json<_>>(4)?.0,
                mark: row.get::<_, Json<_>>(5)?.0,
            })
        })
    }

    pub fn passage(&self, id: PassageId) -> Result<Vec<Piece>> {
        let first = passage_ids(id.document()).start + id.first_position() as i64;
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

    /// Returns the text of a passage's middle piece, which is what its vector is made of.
    pub fn own_text(&self, id: PassageId) -> Result<String> {
        self.db
            .prepare_cached("SELECT text FROM pieces WHERE id = ?")?
            .query_row([id.0], |row| row.get(0))
    }
}

impl Scope<'_> {
    /// Counts the files within reach, whatever their dates.
    pub fn file_count(&self) -> Result<usize> {
        let sql = format!(
            "SELECT count(*) FROM files WHERE shelf IN ({})",
            self.shelves
        );
        let count: u32 = self.index.db.query_row(&sql, [], |row| row.get(0))?;
        Ok(count as usize)
    }

    /// Scores the passages that best match any of the words, by BM25.
    pub fn matches(&self, words: &BTreeSet<String>) -> Result<Scores> {
        if words.is_empty() {
            return Ok(Vec::new());
        }
        // Scoring is what takes the time, and common words match most passages.
        let rare_words = self.rare_words(words)?;
        if !rare_words.is_empty() && rare_words.len() < words.len() {
            let scores = self.scored(words, Some(any_of(rare_words)))?;
            if scores.len() >= ENOUGH_RARE_MATCHES {
                return Ok(scores);
            }
        }
        self.scored(words, None)
    }

    fn scored(&self, words: &BTreeSet<String>, required: Option<String>) -> Result<Scores> {
        let sql = format!(
            "SELECT rowid, -bm25(passages, 1.0, 0.6, 1.0) AS score FROM passages
             WHERE passages MATCH ?1
             AND (?2 IS NULL OR +rowid IN (SELECT rowid FROM passages WHERE passages MATCH ?2))
             AND EXISTS (SELECT 1 FROM documents
                 WHERE documents.id = passages.rowid >> {POSITION_BITS} AND {})
             ORDER BY score DESC, rowid DESC LIMIT {MOST_MATCHES}",
            self.condition()
        );
        self.index
            .db
            .prepare(&sql)?
            .query_map(params![any_of(words), required], |row| {
                Ok((PassageId(row.get(0)?), row.get(1)?))
            })?
            .collect()
    }

    fn rare_words<'w>(&self, words: &'w BTreeSet<String>) -> Result<Vec<&'w String>> {
        let sql = "SELECT count(*) FROM (SELECT 1 FROM passages(?) LIMIT ?)";
        let mut count = self.index.db.prepare(sql)?;
        let mut rare_words = Vec::new();
        for word in words {
            let matches: u32 =
                count.query_row(params![any_of([word]), COMMON_WORD], |row| row.get(0))?;
            if matches < COMMON_WORD {
                rare_words.push(word);
            }
        }
        Ok(rare_words)
    }

    /// Lists one passage for each text that has no vector of this size yet, the newest first.
    pub fn unembedded(&self, model: &str, size: usize) -> Result<Vec<PassageId>> {
        let sql = format!(
            "SELECT min(pieces.id) FROM {} AND NOT EXISTS (SELECT 1 FROM vectors
                 WHERE vectors.key = pieces.key AND model = ?1 AND length(vector) = ?2)
             GROUP BY key ORDER BY max(day) DESC, 1",
            self.pieces("")
        );
        self.index
            .db
            .prepare(&sql)?
            .query_map(params![model, size as i64], |row| row.get(0).map(PassageId))?
            .collect()
    }

    /// Scores every passage that has a vector, in the order in which they stand in their documents.
    pub fn score_vectors(&self, model: &str, score: impl Fn(&[u8]) -> f64) -> Result<Scores> {
        let sql = format!(
            "SELECT pieces.id, vector FROM {} AND model = ?1",
            self.pieces("CROSS JOIN vectors USING (key)")
        );
        let row = |row: &Row<'_>| Ok((PassageId(row.get(0)?), score(row.get_ref(1)?.as_blob()?)));
        let mut query = self.index.db.prepare(&sql)?;
        let mut scores = query.query_map([model], row)?.collect::<Result<Scores>>()?;
        scores.sort_by_key(|(id, _)| *id);
        Ok(scores)
    }

    /// Returns the SQL, from after `FROM` to the end of `WHERE`, that selects the pieces in scope.
    fn pieces(&self, join: &str) -> String {
        format!(
            "documents CROSS JOIN pieces ON pieces.id >= documents.id << {POSITION_BITS}
             AND pieces.id < (documents.id + 1) << {POSITION_BITS} {join} WHERE {}",
            self.condition()
        )
    }

    /// Returns the SQL that holds for a row of `documents` in scope. It is made of numbers alone.
    fn condition(&self) -> String {
        let DateRange { since, until } = self.dates;
        let first = since.unwrap_or(NaiveDate::MIN).num_days_from_ce();
        let last = until.unwrap_or(NaiveDate::MAX).num_days_from_ce();
        format!(
            "shelf IN ({}) AND day BETWEEN {first} AND {last}",
            self.shelves
        )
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
