//! The pieces that a text is cut into for searching.

use crate::id::Digest;
use crate::text;

/// A longer line is cut into several pieces.
const LONGEST_PIECE: usize = 1_000;

/// A line with something on it, or a part of one.
#[derive(Clone)]
pub struct Piece {
    pub line: u32,
    pub text: String,
}

/// Cuts up a text whose first line has this number.
pub fn cut(text: &str, first_line: u32) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for (line, mut rest) in (first_line..).zip(text.lines()) {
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
