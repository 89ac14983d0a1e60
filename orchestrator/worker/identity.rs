//! Telling a new letter from one that has been run before.

use anyhow::Result;

use crate::home::Home;
use crate::id::Id;
use crate::journal::History;
use crate::mailbox::Letter;

pub enum Identity {
    /// Its run will have this id.
    New(Id),
    DuplicateOf(Id),
}

impl Identity {
    /// A letter without an id of its own is always new, and gets the `spare` one. An edited copy of
    /// a letter that has been run gets an id that follows from its content.
    pub fn of(home: &Home, letter: &Letter, spare: Id) -> Result<Self> {
        let mut id = spare;
        for identity in letter.identities() {
            id = identity;
            let Some(History { state, .. }) = History::read(home, identity)? else {
                break;
            };
            if state
                .start
                .letter()
                .is_some_and(|earlier| earlier.fingerprint() == letter.fingerprint())
            {
                return Ok(Self::DuplicateOf(identity));
            }
        }
        Ok(Self::New(id))
    }

    pub fn id(self) -> Id {
        let (Self::New(id) | Self::DuplicateOf(id)) = self;
        id
    }
}
