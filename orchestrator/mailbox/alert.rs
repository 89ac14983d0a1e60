//! Notices from the runtime to the owner: one for each subject, whatever crashes and however many
//! processes see it.

use std::collections::BTreeMap;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::letter::{Kind, Letter};
use super::once;
use crate::home::Home;
use crate::id::{Digest, Id};
use crate::name::Name;
use crate::outside::Mark;
use crate::store::{self, Lock};

/// Tells the owner, unless they have been told of this subject. Returns where a new notice lies.
pub fn once(
    home: &Home,
    subject: &str,
    thread: Option<Id>,
    body: &str,
) -> Result<Option<Utf8PathBuf>> {
    let receipt = receipt_path(home, subject);
    tell(home, &receipt, subject, thread, notice(body))
}

/// Like [`once`], for a text that may quote outside text.
pub fn once_with_mark(home: &Home, subject: &str, body: &str, mark: Option<&Mark>) -> Result<()> {
    let receipt = receipt_path(home, subject);
    tell(home, &receipt, subject, None, notice(body).marked(mark))?;
    Ok(())
}

pub fn is_told(home: &Home, subject: &str) -> bool {
    receipt_path(home, subject).exists()
}

/// Ends a subject, so that the owner is told again if it comes back.
pub fn clear(home: &Home, subject: &str) -> Result<()> {
    forget(home, &receipt_path(home, subject))
}

/// Tells the owner once of each of a topic's subjects, and ends those that are no longer among
/// them. A subject that has no body yet is neither told nor ended.
pub fn keep_up(home: &Home, topic: &str, bodies: &BTreeMap<String, Option<String>>) -> Result<()> {
    let folder = home.alerts().join(topic);
    let mut ended = store::list(&folder)?;
    for (subject, body) in bodies {
        let receipt = folder.join(format!("{}.json", Digest::of(subject).id()));
        ended.retain(|path| *path != receipt);
        if let Some(body) = body {
            tell(home, &receipt, subject, None, notice(body))?;
        }
    }
    for receipt in ended {
        forget(home, &receipt)?;
    }
    Ok(())
}

fn notice(body: &str) -> Letter {
    Letter::bare(Kind::Notice, Name::runtime(), Name::owner(), body.into())
}

fn tell(
    home: &Home,
    receipt: &Utf8Path,
    subject: &str,
    thread: Option<Id>,
    notice: Letter,
) -> Result<Option<Utf8PathBuf>> {
    let id = Id::fresh();
    let mut letter = notice.stamped(id);
    letter.thread = thread.or(letter.thread);
    let _lock = Lock::wait_for_folder(&home.alerts())?;
    once::deliver(home, receipt, subject, id, &letter)
}

fn forget(home: &Home, receipt: &Utf8Path) -> Result<()> {
    if !receipt.exists() {
        return Ok(());
    }
    let _lock = Lock::wait_for_folder(&home.alerts())?;
    if once::finish(home, receipt)? {
        store::remove(receipt)?;
        store::sync_name(receipt)?;
    }
    Ok(())
}

fn receipt_path(home: &Home, subject: &str) -> Utf8PathBuf {
    home.alert(Digest::of(subject).id())
}
