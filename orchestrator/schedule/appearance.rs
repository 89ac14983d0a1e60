//! What a heartbeat sees at a path, in a form that tells later whether it has changed.
//!
//! What heartbeats and upkeep write themselves must not wake them, or each other. So each such
//! write leaves a trail, and for as long as the file stays as it was written, it looks as it did
//! before.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::home::Home;
use crate::id::Digest;
use crate::store::{self, V1};
use crate::text;

#[derive(Serialize, Deserialize)]
struct Trail {
    v: V1,
    written: Digest,
    before: Appearance,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Appearance {
    /// The file as `read` shows it.
    content: Digest,
    /// The file as `ls` shows it. One that is missing has no entry.
    entry: Option<Digest>,
}

/// The appearance of a missing file, which is also that of an empty folder.
pub fn nothing() -> Digest {
    Digest::of("")
}

/// The appearance of a file's content, or of a folder's listing.
pub fn of(home: &Home, path: &Utf8Path) -> Digest {
    if !path.is_dir() {
        return of_file(home, path).content;
    }
    let mut listing = String::new();
    for child in store::list_with_leftovers(path).unwrap_or_default() {
        if let Some(name) = child.file_name()
            && let Some(entry) = listed(home, &child)
        {
            listing += &format!("{name:?} {}\n", entry.id());
        }
    }
    Digest::of(listing)
}

/// Records how a file looks, before a heartbeat or upkeep writes this content to it.
pub fn leave_trail(home: &Home, path: &Utf8Path, content: &[u8]) -> Result<()> {
    // A trail that a later release wrote must not be replaced.
    store::load_if_sound::<Trail>(&trail_path(home, path))?;
    let trail = Trail {
        v: V1,
        written: digest_of_content(content),
        before: of_file(home, path),
    };
    store::replace(&trail_path(home, path), store::json(&trail)?)
}

/// How a path appears in its folder's listing. A folder appears only if something in it does, since
/// a write makes its own folders.
fn listed(home: &Home, path: &Utf8Path) -> Option<Digest> {
    if path.is_dir() && !path.is_symlink() {
        for child in store::list_with_leftovers(path).unwrap_or_default() {
            if listed(home, &child).is_some() {
                return Some(nothing());
            }
        }
        None
    } else if trail_path(home, path).exists() {
        of_file(home, path).entry
    } else {
        digest_of_size(path)
    }
}

fn of_file(home: &Home, path: &Utf8Path) -> Appearance {
    let content = match text::read_bytes(path) {
        Ok(bytes) => digest_of_content(&bytes),
        Err(_) if path.symlink_metadata().is_err() => nothing(),
        Err(cause) => Digest::of(cause.to_string()),
    };
    let Ok(Some(trail)) = store::load::<Trail>(&trail_path(home, path)) else {
        let entry = digest_of_size(path);
        return Appearance { content, entry };
    };
    if trail.written == content {
        return trail.before;
    }
    // Someone else has changed the file since, even if only back to what it was.
    let before = trail.before.content;
    let changed = Digest::of(format!("{} after {}", content.id(), before.id()));
    Appearance {
        content: changed,
        entry: Some(changed),
    }
}

/// The prefix tells an empty file from a missing one.
fn digest_of_content(content: &[u8]) -> Digest {
    Digest::of([b"file ", content].concat())
}

fn digest_of_size(path: &Utf8Path) -> Option<Digest> {
    let size = path.symlink_metadata().ok()?.len();
    Some(Digest::of(size.to_string()))
}

fn trail_path(home: &Home, path: &Utf8Path) -> Utf8PathBuf {
    let real = path.canonicalize_utf8().unwrap_or_else(|_| path.to_owned());
    home.trail(Digest::of(home.relative(&real).as_str()).id())
}
