//! The id under which a letter crosses the bridge. A host that is restored from a copy makes some
//! letters again, with new ids. So a parcel's id follows from what its letter is, and the other
//! host knows it again.

use std::fmt::Display;

use anyhow::Result;
use serde_json::json;

use super::outbox::Outbox;
use super::parcel::Envelope;
use crate::clock::Time;
use crate::id::{Digest, Id};
use crate::mailbox::{Kind, Letter, Pending};
use crate::name::Name;
use crate::team::Team;

pub enum Identity {
    /// The letter has the same id however often it is made.
    Lasting(Id),
    /// A run wrote the letter, and would give it another id if it were run again.
    WithinThread { parcel: Id, local: Id },
}

impl Identity {
    pub fn of(team: &Team, envelope: &Envelope) -> Result<Self> {
        let letter = &envelope.letter;
        if let Some(id) = of_result(letter) {
            return Ok(Self::Lasting(id));
        }
        let is_run_once = letter.kind == Kind::Request && team.agent(&letter.to).is_some();
        let id = match letter.stamp() {
            // The letter that announces an approval keeps that approval's id.
            Some(stamp) if letter.from == Name::runtime() && letter.to.is_owner() => stamp,
            Some(local) if letter.thread != Some(local) => {
                let parcel = within_thread(Outbox(&team.home), letter, local)?;
                return Ok(Self::WithinThread { parcel, local });
            }
            Some(_) => letter.fingerprint().id(),
            None if is_run_once => letter.fingerprint().id(),
            None => envelope.id,
        };
        Ok(Self::Lasting(id))
    }
}

/// A thread may say the same thing twice on purpose, so equal letters are counted.
fn within_thread(outbox: Outbox<'_>, letter: &Letter, local: Id) -> Result<Id> {
    let content = Letter {
        id: None,
        ..letter.clone()
    };
    let content = content.fingerprint();
    let mut count = 0;
    loop {
        let id = named(json!([letter.thread, content, count]));
        match outbox.find(id)? {
            Some((_, earlier)) if earlier.local_id != Some(local) => count += 1,
            _ => return Ok(id),
        }
    }
}

/// A result goes by the request that it answers, so a second result for one request is a duplicate.
pub fn of_result(letter: &Letter) -> Option<Id> {
    let thread = letter.thread.filter(|_| letter.kind == Kind::Result)?;
    let request = letter.in_reply_to.as_ref()?;
    Some(named(json!([thread, request, letter.to, letter.from])))
}

/// The id that a request's result will have.
pub fn of_result_to(request: &Envelope) -> Id {
    let Envelope { letter, thread, .. } = request;
    named(json!([thread, letter.id, letter.from, letter.to]))
}

/// The id for a file that someone dropped. A copy of the home keeps the file's name and the second
/// in which it was written.
pub fn of_file(host: &Name, inbox: &Name, file: &Pending, written: Time) -> Id {
    let name = json!([host, inbox, file.name(), written]);
    named(name).child(written, "dropped")
}

/// An id that the same name always gets.
pub fn named(name: impl Display) -> Id {
    Digest::of(name.to_string()).id()
}
