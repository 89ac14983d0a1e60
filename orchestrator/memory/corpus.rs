//! The files that an agent may search, and the pieces that they are cut into.

use std::fs::Metadata;
use std::io;
use std::time::Duration;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use crate::home::{self, MEMORY, NOTES};
use crate::id::Digest;
use crate::team::Team;
use crate::{clock, store, text};

/// The owner of what every agent may search.
const SHARED: &str = "";
/// More bytes than a torn line would spoil.
const MOST_UNREADABLE: usize = 8;
/// A longer line is cut into several pieces.
const LONGEST_PIECE: usize = 1_000;
/// A file could change again within one tick of the file system's clock, and keep its stamp.
const TOO_FRESH: Duration = Duration::from_millis(20);

pub struct Source<'a> {
    /// From the home.
    pub path: Utf8PathBuf,
    pub owner: &'a str,
    /// None if it can't be trusted.
    pub stamp: Option<i64>,
}

/// A line with something on it, or a part of one.
#[derive(Clone)]
pub struct Piece {
    pub line: u32,
    pub text: String,
}

/// One agent's or everyone's, and the shared ones.
pub fn sources<'a>(team: &'a Team, only: Option<&str>) -> Result<Vec<Source<'a>>> {
    let mut sources = Vec::new();
    let agents = team
        .agents
        .iter()
        .filter(|agent| only.is_none_or(|name| agent.name.as_str() == name));
    let places = agents
        .flat_map(|agent| [MEMORY, NOTES].map(|part| (agent.file(part), agent.name.as_str())));
    for (place, owner) in places.chain([(team.home.mistakes(), SHARED)]) {
        let mut add = |path, stamp| sources.push(Source { path, owner, stamp });
        gather(
            team.home.root(),
            team.home.relative(&place).to_owned(),
            place.metadata(),
            &mut add,
        )?;
    }
    Ok(sources)
}

/// A link inside a folder is not followed, since it may lead out of the agent's bounds.
fn gather(
    root: &Utf8Path,
    path: Utf8PathBuf,
    metadata: io::Result<Metadata>,
    add: &mut impl FnMut(Utf8PathBuf, Option<i64>),
) -> Result<()> {
    match metadata {
        Ok(folder) if folder.is_dir() => {
            for entry in store::entries(&root.join(&path))? {
                if let Some(name) = entry.file_name().to_str() {
                    gather(root, path.join(name), entry.metadata(), add)?;
                }
            }
        }
        Ok(file) if file.is_file() && home::is_markdown(&path) => {
            let (inode, length, seconds, nanoseconds) = store::stamp_of(&file);
            let stamp = (inode ^ length.rotate_left(32)) as i64
                ^ seconds
                    .wrapping_mul(1_000_000_000)
                    .wrapping_add(nanoseconds);
            add(
                path,
                file.modified()
                    .is_ok_and(|time| clock::age_of(time) > TOO_FRESH)
                    .then_some(stamp),
            );
        }
        _ => {}
    }
    Ok(())
}

/// The end of a file is not enough, since a hit gives its lines' numbers.
pub fn read(path: &Utf8Path) -> Result<String> {
    text::decode(&text::read_bytes(path)?).or_else(|cause| {
        let text = text::read_lossy(path)?;
        if text.matches('\u{fffd}').count() > MOST_UNREADABLE {
            Err(cause.into())
        } else {
            Ok(text)
        }
    })
}

pub fn pieces(text: &str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for (line, mut rest) in (1..)
        .zip(text.lines())
        .filter(|(_, line)| !line.trim().is_empty())
    {
        while !rest.is_empty() {
            let most = text::head(rest, LONGEST_PIECE);
            let end = most
                .rfind(' ')
                .filter(|_| most.len() < rest.len())
                .map_or(most.len(), |space| space + 1);
            pieces.push(Piece {
                line,
                text: rest[..end].to_owned(),
            });
            rest = &rest[end..];
        }
    }
    pieces
}

/// Pieces that follow one another, as the file has them.
pub fn joined(pieces: &[Piece]) -> String {
    let before = std::iter::once(pieces.first().map_or(0, |first| first.line))
        .chain(pieces.iter().map(|piece| piece.line));
    pieces
        .iter()
        .zip(before)
        .map(|(piece, before)| {
            "\n".repeat(piece.line.saturating_sub(before) as usize) + &piece.text
        })
        .collect()
}

/// Under which a text's vector is cached.
pub fn key(text: &str) -> i64 {
    Digest::of(text).number()
}
