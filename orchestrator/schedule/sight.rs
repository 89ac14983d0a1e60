//! What a heartbeat sees at a path, in a form that tells later whether it has changed.
//!
//! What heartbeats and upkeep write themselves must not wake them, or each other. So each such
//! write leaves a trail, and for as long as the file stays as it was written, it looks as it did
//! before.

use anyhow::Result;
use camino::Utf8Path;
use serde::{Deserialize, Serialize};

use crate::home::Home;
use crate::id::Digest;
use crate::store::{self, V1};
use crate::text;

#[derive(Serialize, Deserialize)]
struct Trail {
    v: V1,
    written: Digest,
    before: Sight,
}

/// A file as `read` shows it, and as `ls` does. One that is missing has no entry.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Sight {
    content: Digest,
    entry: Option<Digest>,
}

/// Nothing at all looks like an empty folder.
pub fn nothing() -> Digest {
    Digest::of("")
}

pub fn of(home: &Home, path: &Utf8Path) -> Digest {
    if !path.is_dir() {
        return of_file(home, path).content;
    }
    let entries = store::list(path).unwrap_or_default();
    let line = |path: &Utf8Path| {
        Some(format!(
            "{:?} {}\n",
            path.file_name()?,
            entry(home, path)?.id()
        ))
    };
    Digest::of(
        entries
            .iter()
            .filter_map(|path| line(path))
            .collect::<String>(),
    )
}

/// Call before a heartbeat or upkeep writes a file.
pub fn leave_trail(home: &Home, path: &Utf8Path, content: &[u8]) -> Result<()> {
    let trail = Trail {
        v: V1,
        written: present(content),
        before: of_file(home, path),
    };
    store::replace(&trail_of(home, path), store::json(&trail)?)
}

/// A folder counts only for what is in it, since a write makes its own folders.
fn entry(home: &Home, path: &Utf8Path) -> Option<Digest> {
    if path.is_dir() && !path.is_symlink() {
        let inside = store::list(path).unwrap_or_default();
        inside
            .iter()
            .any(|path| entry(home, path).is_some())
            .then(nothing)
    } else if trail_of(home, path).exists() {
        of_file(home, path).entry
    } else {
        size(path)
    }
}

fn of_file(home: &Home, path: &Utf8Path) -> Sight {
    let content = match text::read_bytes(path) {
        Ok(bytes) => present(&bytes),
        Err(_) if path.symlink_metadata().is_err() => nothing(),
        Err(cause) => Digest::of(cause.to_string()),
    };
    match store::load::<Trail>(&trail_of(home, path)) {
        Ok(Some(trail)) if trail.written == content => trail.before,
        // Someone else has changed it since, even if only back to what it was.
        Ok(Some(trail)) => {
            let changed = Digest::of(format!(
                "{} after {}",
                content.id(),
                trail.before.content.id()
            ));
            Sight {
                content: changed,
                entry: Some(changed),
            }
        }
        Ok(None) | Err(_) => Sight {
            content,
            entry: size(path),
        },
    }
}

fn present(content: &[u8]) -> Digest {
    Digest::of([b"file ", content].concat())
}

fn size(path: &Utf8Path) -> Option<Digest> {
    Some(Digest::of(path.symlink_metadata().ok()?.len().to_string()))
}

fn trail_of(home: &Home, path: &Utf8Path) -> camino::Utf8PathBuf {
    let real = path.canonicalize_utf8().unwrap_or_else(|_| path.to_owned());
    home.trail(Digest::of(home.relative(&real).as_str()).id())
}
