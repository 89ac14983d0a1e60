//! The files that an agent may search, and the pieces that they are cut into.

use std::time::Duration;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use crate::home::{self, MEMORY, NOTES};
use crate::id::Digest;
use crate::team::Team;
use crate::{clock, store, text};

/// The owner of what every agent may search.
const SHARED: &str = "";
const DEEPEST: usize = 4;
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
    let mut add = |path: &Utf8Path, owner| gather(team, path, owner, DEEPEST, &mut sources);
    add(&team.home.mistakes(), SHARED)?;
    for agent in team.agents.iter().filter(|agent| only.is_none_or(|name| agent.name.as_str() == name)) {
        add(&agent.file(MEMORY), agent.name.as_str())?;
        add(&agent.file(NOTES), agent.name.as_str())?;
    }
    Ok(sources)
}

fn gather<'a>(team: &Team, path: &Utf8Path, owner: &'a str, depth: usize, sources: &mut Vec<Source<'a>>) -> Result<()> {
    match path.metadata() {
        Ok(folder) if folder.is_dir() && depth > 0 => {
            for entry in store::entries(path)? {
                Utf8PathBuf::try_from(entry.path())
                    .map_or(Ok(()), |inner| gather(team, &inner, owner, depth - 1, sources))?;
            }
        }
        Ok(file) if file.is_file() && home::is_markdown(path) => {
            let (inode, length, seconds, nanoseconds) = store::stamp_of(&file);
            let stamp =
                (inode ^ length.rotate_left(32)) as i64 ^ seconds.wrapping_mul(1_000_000_000).wrapping_add(nanoseconds);
            let is_settled = file.modified().is_ok_and(|time| clock::age_of(time) > TOO_FRESH);
            sources.push(Source {
                path: team.home.relative(path).to_owned(),
                owner,
                stamp: is_settled.then_some(stamp),
            });
        }
        _ => {}
    }
    Ok(())
}

/// The end of a file is not enough, since a hit gives its lines' numbers.
pub fn read(path: &Utf8Path) -> Result<String> {
    text::read_bytes(path).and_then(|bytes| text::decode(&bytes).or_else(|_| text::read_lossy(path)))
}

pub fn pieces(text: &str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for (line, mut rest) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        while !rest.is_empty() {
            let most = text::head(rest, LONGEST_PIECE);
            let end = most.rfind(' ').filter(|_| most.len() < rest.len()).map_or(most.len(), |space| space + 1);
            pieces.push(Piece { line, text: rest[..end].to_owned() });
            rest = &rest[end..];
        }
    }
    pieces
}

/// Pieces that follow one another, as the file has them.
pub fn joined(pieces: &[Piece]) -> String {
    let before =
        std::iter::once(pieces.first().map_or(0, |first| first.line)).chain(pieces.iter().map(|piece| piece.line));
    pieces
        .iter()
        .zip(before)
        .map(|(piece, before)| "\n".repeat(piece.line.saturating_sub(before) as usize) + &piece.text)
        .collect()
}

/// Under which a text's vector is cached.
pub fn key(text: &str) -> i64 {
    Digest::of(text).number()
}
