//! Delivering a letter exactly once with no run to journal it. A mark stands in for the journal.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::{Letter, place};
use crate::home::Home;
use crate::id::{Digest, Id};
use crate::store::{self, Staged, V1};

#[derive(Serialize, Deserialize)]
struct Mark {
    v: V1,
    /// For whoever reads the file.
    subject: String,
    letter: Staged,
}

/// Delivers unless the mark is there, and returns where a new letter lies. Only one caller at a
/// time may use a mark.
pub fn deliver(
    home: &Home,
    mark: &Utf8Path,
    subject: &str,
    id: Id,
    letter: &Letter,
) -> Result<Option<Utf8PathBuf>> {
    if finish(home, mark)? {
        return Ok(None);
    }
    // Another letter with this id may lie there unread.
    let target = Some(place(home, id, letter)).filter(|path| !path.exists());
    let target = target.unwrap_or_else(|| place(home, Id::fresh(), letter));
    let letter = Staged::write(
        home.root(),
        &target,
        Digest::of(subject).id(),
        store::json(letter)?,
    )?;
    store::create(
        mark,
        store::json(&Mark {
            v: V1,
            subject: subject.into(),
            letter: letter.clone(),
        })?,
    )?;
    letter.publish(home.root())?;
    Ok(Some(letter.target))
}

/// Finishes the delivery that a crash may have cut off. Returns whether there is a mark.
pub fn finish(home: &Home, mark: &Utf8Path) -> Result<bool> {
    let Some(Mark { letter, .. }) = store::load(mark)? else {
        return Ok(false);
    };
    store::sync_name(mark)?;
    letter.publish(home.root()).map(|()| true)
}
