//! The files that an agent may search, and the pieces that they are cut into.

use std::fs::Metadata;
use std::time::Duration;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use crate::home::{self, Home, MEMORY, NOTES};
use crate::id::Digest;
use crate::store::Leftover;
use crate::team::Team;
use crate::{clock, store, text};

/// This stands for the owner of a file that every agent may search.
const SHARED: &str = "";
/// A torn line spoils no more characters than this. A file with more is not text.
const MOST_UNREADABLE: usize = 8;
/// A longer line is cut into several pieces.
const LONGEST_PIECE: usize = 1_000;
/// A file could change again within one tick of the file system's clock, and keep its stamp.
const TOO_FRESH: Duration = Duration::from_millis(20);

pub struct Source<'a> {
    /// The path is relative to the home.
    pub path: Utf8PathBuf,
    pub owner: &'a str,
    /// The stamp changes whenever the file does. It is `None` while the file is too fresh to tell.
    pub stamp: Option<i64>,
}

/// A line with something on it, or a part of one.
#[derive(Clone)]
pub struct Piece {
    pub line: u32,
    pub text: String,
}

/// Lists the shared files, and those of one agent or else of everyone.
pub fn sources<'a>(team: &'a Team, only: Option<&str>) -> Result<Vec<Source<'a>>> {
    let mut sources = Vec::new();
    for agent in &team.agents {
        let owner = agent.name.as_str();
        if only.is_none_or(|name| name == owner) {
            let tops = [agent.file(MEMORY), agent.file(NOTES)];
            for top in tops.iter().filter(|top| team.is_sound(top)) {
                gather(&team.home, top, owner, &mut sources)?;
            }
        }
    }
    gather(&team.home, &team.home.mistakes(), SHARED, &mut sources)?;
    Ok(sources)
}

/// Adds the Markdown files at or below `top`. A link inside a folder is not followed, since it may
/// lead out of the agent's bounds.
fn gather<'a>(
    home: &Home,
    top: &Utf8Path,
    owner: &'a str,
    sources: &mut Vec<Source<'a>>,
) -> Result<()> {
    let mut unvisited = vec![(top.to_owned(), top.metadata())];
    while let Some((path, metadata)) = unvisited.pop() {
        let Ok(metadata) = metadata else {
            continue;
        };
        if metadata.is_dir() {
            for entry in store::entries(&path)? {
                if let Some(name) = entry.file_name().to_str()
                    && Leftover::named(name).is_none()
                {
                    unvisited.push((path.join(name), entry.metadata()));
                }
            }
        } else if metadata.is_file() && home::is_markdown(&path) {
            sources.push(Source {
                path: home.relative(&path).to_owned(),
                owner,
                stamp: stamp(&metadata),
            });
        }
    }
    Ok(())
}

/// Folds a file's inode, length and time of change into one number that SQLite can hold.
fn stamp(file: &Metadata) -> Option<i64> {
    if clock::age_of(file.modified().ok()?) <= TOO_FRESH {
        return None;
    }
    let (inode, length, seconds, nanoseconds) = store::stamp_of(file);
    let changed = seconds
        .wrapping_mul(1_000_000_000)
        .wrapping_add(nanoseconds);
    Some((inode ^ length.rotate_left(32)).cast_signed() ^ changed)
}

/// Reads a whole file, since a hit gives its lines' numbers. A few bad bytes are tolerated.
pub fn read(path: &Utf8Path) -> Result<String> {
    text::decode(&text::read_bytes(path)?).or_else(|cause| {
        let text = text::read_lossy(path)?;
        if text.matches(char::REPLACEMENT_CHARACTER).count() > MOST_UNREADABLE {
            Err(cause.into())
        } else {
            Ok(text)
        }
    })
}

pub fn pieces(text: &str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for (line, mut rest) in (1..).zip(text.lines()) {
        if rest.trim().is_empty() {
            continue;
        }
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(end_of_piece(rest));
            pieces.push(Piece {
                line,
                text: piece.to_owned(),
            });
            rest = after;
        }
    }
    pieces
}

/// Returns where a line's first piece ends. A long line is cut after a space, if it has one.
fn end_of_piece(line: &str) -> usize {
    if line.len() <= LONGEST_PIECE {
        return line.len();
    }
    let fitting = text::head(line, LONGEST_PIECE);
    fitting.rfind(' ').map_or(fitting.len(), |space| space + 1)
}

/// Joins pieces that follow one another, with the line breaks that the file has between them.
pub fn joined(pieces: &[Piece]) -> String {
    let mut text = String::new();
    let mut line = pieces.first().map_or(0, |first| first.line);
    for piece in pieces {
        text += &"\n".repeat(piece.line.saturating_sub(line) as usize);
        text += &piece.text;
        line = piece.line;
    }
    text
}

/// Returns the key under which a text's vector is cached.
pub fn key(text: &str) -> i64 {
    Digest::of(text).number()
}
