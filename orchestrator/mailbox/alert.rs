//! Notices from the runtime to the owner: one for each subject, whatever crashes and however many processes see it.

use anyhow::Result;
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::{Kind, Letter, place};
use crate::home::Home;
use crate::id::{Digest, Id};
use crate::name::Name;
use crate::store::{self, Lock, Staged, V1};

#[derive(Serialize, Deserialize)]
struct Mark {
    v: V1,
    subject: String,
    notice: Staged,
}

/// Tells the owner, unless they have been told of this subject. Returns where a new notice lies.
pub fn once(home: &Home, subject: &str, thread: Option<Id>, body: &str) -> Result<Option<Utf8PathBuf>> {
    let key = Digest::of(subject).id();
    let _alone = Lock::wait(&home.lock("alerts"))?;
    if resend(home, key)? {
        return Ok(None);
    }
    let id = Id::fresh();
    let letter = Letter::bare(Kind::Notice, Name::runtime(), Name::owner(), body.to_owned()).stamped(id);
    let letter = Letter { thread: thread.or(letter.thread), ..letter };
    let notice = Staged::write(home.root(), &place(home, id, &letter), key, store::json(&letter)?)?;
    let mark = Mark { v: V1, subject: subject.to_owned(), notice };
    store::create(&home.alert(key), store::json(&mark)?)?;
    mark.notice.publish(home.root())?;
    Ok(Some(mark.notice.target))
}

/// The subject is over, so its next occurrence is news.
pub fn clear(home: &Home, subject: &str) -> Result<()> {
    let key = Digest::of(subject).id();
    if !home.alert(key).exists() {
        return Ok(());
    }
    let _alone = Lock::wait(&home.lock("alerts"))?;
    if resend(home, key)? {
        store::remove(&home.alert(key))?;
        store::sync_name(&home.alert(key))?;
    }
    Ok(())
}

/// Finishes the delivery that a crash may have cut off. Returns whether there is a mark.
fn resend(home: &Home, key: Id) -> Result<bool> {
    let Some(mark) = store::load::<Mark>(&home.alert(key))? else { return Ok(false) };
    store::sync_name(&home.alert(key))?;
    mark.notice.publish(home.root())?;
    Ok(true)
}
