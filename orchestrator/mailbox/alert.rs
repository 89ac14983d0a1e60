//! Notices from the runtime to the owner: one for each subject, whatever crashes and however many
//! processes see it.

use anyhow::Result;
use camino::Utf8PathBuf;

use super::letter::{Kind, Letter};
use super::once;
use crate::home::Home;
use crate::id::{Digest, Id};
use crate::name::Name;
use crate::store::{self, Lock};

/// Tells the owner, unless they have been told of this subject. Returns where a new notice lies.
pub fn once(
    home: &Home,
    subject: &str,
    thread: Option<Id>,
    body: &str,
) -> Result<Option<Utf8PathBuf>> {
    let id = Id::fresh();
    let mut letter =
        Letter::bare(Kind::Notice, Name::runtime(), Name::owner(), body.into()).stamped(id);
    if thread.is_some() {
        letter.thread = thread;
    }
    let _lock = Lock::wait_for_folder(&home.alerts())?;
    once::deliver(home, &receipt_path(home, subject), subject, id, &letter)
}

/// Ends a subject, so that the owner is told again if it comes back.
pub fn clear(home: &Home, subject: &str) -> Result<()> {
    let receipt = receipt_path(home, subject);
    if !receipt.exists() {
        return Ok(());
    }
    let _lock = Lock::wait_for_folder(&home.alerts())?;
    if once::finish(home, &receipt)? {
        store::remove(&receipt)?;
        store::sync_name(&receipt)?;
    }
    Ok(())
}

fn receipt_path(home: &Home, subject: &str) -> Utf8PathBuf {
    home.alert(Digest::of(subject).id())
}
