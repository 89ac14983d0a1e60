//! Delivering a letter exactly once with no run to journal it. A receipt stands in for the journal.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::delivery::delivery_path;
use super::letter::Letter;
use crate::home::Home;
use crate::id::{Digest, Id};
use crate::store::{self, Staged, V1};

#[derive(Serialize, Deserialize)]
struct Receipt {
    v: V1,
    /// This is only for a person who reads the file.
    subject: String,
    letter: Staged,
}

/// Delivers unless the receipt is there, and returns where a new letter lies. Only one caller at a
/// time may use a receipt.
pub fn deliver(
    home: &Home,
    receipt: &Utf8Path,
    subject: &str,
    id: Id,
    letter: &Letter,
) -> Result<Option<Utf8PathBuf>> {
    if finish(home, receipt)? {
        return Ok(None);
    }
    let mut target = delivery_path(home, id, letter);
    // Another letter with this id may lie there unread.
    if target.exists() {
        target = delivery_path(home, Id::fresh(), letter);
    }
    let draft_id = Digest::of(subject).id();
    let record = Receipt {
        v: V1,
        subject: subject.into(),
        letter: Staged::write(home.root(), &target, draft_id, store::json(letter)?)?,
    };
    store::create(receipt, store::json(&record)?)?;
    record.letter.publish(home.root())?;
    Ok(Some(record.letter.target))
}

/// Finishes the delivery that a crash may have cut off. Returns whether there is a receipt.
pub fn finish(home: &Home, receipt: &Utf8Path) -> Result<bool> {
    let Some(Receipt { letter, .. }) = store::load(receipt)? else {
        return Ok(false);
    };
    store::sync_name(receipt)?;
    letter.publish(home.root())?;
    Ok(true)
}
