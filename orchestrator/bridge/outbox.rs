//! What this host has sent. The server may lose a parcel that it has stored, so each is kept here,
//! and only the word of the host that took it counts.

use anyhow::Result;
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::parcel::{Content, Destination, Envelope};
use crate::clock::{self, Time};
use crate::home::Home;
use crate::id::Id;
use crate::mailbox::Kind;
use crate::name::Name;
use crate::store::{self, V1};

/// A parcel as its sender keeps it. This is a stored format.
#[derive(Serialize, Deserialize)]
pub struct Outgoing {
    pub v: V1,
    pub id: Id,
    pub to: Destination,
    /// The host that had this destination when the parcel was made.
    pub host: Name,
    /// When it last entered the outbox.
    pub since: Time,
    /// The id that a letter within a thread has on this host.
    pub local_id: Option<Id>,
    pub content: Content,
}

/// How far a parcel has got. Each stage is a folder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Unacknowledged,
    /// It is a request that its host has taken, and the result has yet to come.
    Unanswered,
    /// It is a letter that is kept in case its host is restored from a backup, and asks for it.
    Settled,
}

/// Only the process that holds the bridge's lock changes this.
#[derive(Clone, Copy)]
pub struct Outbox<'a>(pub &'a Home);

impl Outgoing {
    pub fn envelope(&self) -> Option<&Envelope> {
        match &self.content {
            Content::Letter(envelope) => Some(envelope),
            _ => None,
        }
    }
}

impl Outbox<'_> {
    pub fn add(self, parcel: &Outgoing) -> Result<()> {
        let path = self.path(Stage::Unacknowledged, parcel.id);
        store::replace(&path, store::json(parcel)?)
    }

    pub fn is_unacknowledged(self, id: Id) -> bool {
        self.path(Stage::Unacknowledged, id).exists()
    }

    /// Finds a parcel at any stage. A damaged record counts as none, so that it holds up nothing
    /// that comes in. [`Self::list`] reports it.
    pub fn find(self, id: Id) -> Result<Option<(Stage, Outgoing)>> {
        for stage in [Stage::Unacknowledged, Stage::Unanswered, Stage::Settled] {
            if let Some(parcel) = store::load_if_sound(&self.path(stage, id))? {
                return Ok(Some((stage, parcel)));
            }
        }
        Ok(None)
    }

    /// Returns the parcels at a stage, oldest first, and the first error in reading any other.
    pub fn list(self, stage: Stage) -> (Vec<Outgoing>, Result<()>) {
        let paths = match store::list(&self.folder(stage)) {
            Ok(paths) => paths,
            Err(error) => return (Vec::new(), Err(error)),
        };
        let mut parcels = Vec::<Outgoing>::new();
        let mut outcome = Ok(());
        for path in paths {
            match store::load::<Outgoing>(&path) {
                // A copy that a backup tool left under another name is no parcel.
                Ok(parcel) => parcels.extend(parcel.filter(|it| self.path(stage, it.id) == path)),
                Err(error) => outcome = outcome.and(Err(error)),
            }
        }
        parcels.sort_by_key(|parcel| parcel.since);
        (parcels, outcome)
    }

    /// Records that a parcel's host has it. If a power cut undoes this, it is only sent again.
    pub fn acknowledge(self, id: Id) -> Result<()> {
        let Some((Stage::Unacknowledged, parcel)) = self.find(id)? else {
            return Ok(());
        };
        match parcel.envelope().map(|envelope| envelope.letter.kind) {
            Some(Kind::Request) => self.shift(id, Stage::Unacknowledged, Stage::Unanswered),
            Some(Kind::Notice | Kind::Result) => {
                self.shift(id, Stage::Unacknowledged, Stage::Settled)
            }
            None => store::remove(&self.path(Stage::Unacknowledged, id)),
        }
    }

    /// Records that no result is awaited for a request any longer.
    pub fn settle(self, id: Id) -> Result<()> {
        self.shift(id, Stage::Unanswered, Stage::Settled)
    }

    /// Takes back a parcel's acknowledgement, so that it is sent again.
    pub fn reopen(self, stage: Stage, mut parcel: Outgoing) -> Result<Outgoing> {
        parcel.since = clock::now();
        self.add(&parcel)?;
        store::remove(&self.path(stage, parcel.id))?;
        Ok(parcel)
    }

    fn shift(self, id: Id, from: Stage, to: Stage) -> Result<()> {
        let target = self.path(to, id);
        // A crash in `reopen` leaves the parcel at two stages.
        if target.exists() {
            store::remove(&target)?;
        }
        store::move_unsynced(self.path(from, id).as_std_path(), &target)?;
        Ok(())
    }

    fn path(self, stage: Stage, id: Id) -> Utf8PathBuf {
        self.folder(stage).join(format!("{id}.json"))
    }

    fn folder(self, stage: Stage) -> Utf8PathBuf {
        match stage {
            Stage::Unacknowledged => self.0.unacknowledged_parcels(),
            Stage::Unanswered => self.0.unanswered_parcels(),
            Stage::Settled => self.0.settled_parcels(),
        }
    }
}
