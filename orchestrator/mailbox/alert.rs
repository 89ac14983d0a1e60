//! Notices from the runtime to the owner: one for each subject, whatever crashes and however many
//! processes see it.

use anyhow::Result;
use camino::Utf8PathBuf;

use super::{Kind, Letter, once};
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
    let letter = Letter::bare(
        Kind::Notice,
        Name::runtime(),
        Name::owner(),
        body.to_owned(),
    )
    .stamped(id);
    let letter = Letter {
        thread: thread.or(letter.thread),
        ..letter
    };
    let _alone = Lock::wait_for_folder(&home.alerts())?;
    once::deliver(home, &mark(home, subject), subject, id, &letter)
}

/// The subject is over, so its next occurrence is news.
pub fn clear(home: &Home, subject: &str) -> Result<()> {
    let mark = mark(home, subject);
    if !mark.exists() {
        return Ok(());
    }
    let _alone = Lock::wait_for_folder(&home.alerts())?;
    if once::finish(home, &mark)? {
        store::remove(&mark)?;
        store::sync_name(&mark)?;
    }
    Ok(())
}

fn mark(home: &Home, subject: &str) -> Utf8PathBuf {
    home.alert(Digest::of(subject).id())
}
