//! What is needed to send any kind of parcel.

use anyhow::{Context, Result};

use super::outbox::{Outbox, Outgoing};
use super::parcel::{Content, Destination, Envelope, Parcel};
use super::server::Server;
use crate::budget::Budget;
use crate::clock;
use crate::id::Id;
use crate::journal::History;
use crate::mailbox::{Share, Tally, Thread};
use crate::store::V1;
use crate::team::Team;

/// The sending half of a round. `letters`, `updates` and `recovery` add a method for each thing
/// that leaves.
pub struct Sender<'a> {
    pub team: &'a Team,
    pub server: &'a Server,
    pub budget: &'a Budget,
    pub say: &'a dyn Fn(&str),
}

impl Sender<'_> {
    pub fn outbox(&self) -> Outbox<'_> {
        Outbox(&self.team.home)
    }

    /// Sends a parcel, and keeps it until its host has acknowledged it. It replaces any
    /// unacknowledged parcel with this id.
    pub async fn post(&self, id: Id, to: Destination, content: Content) -> Result<()> {
        self.post_as(id, None, to, content).await
    }

    /// Like [`Self::post`], for a letter that may have another id on this host.
    pub async fn post_as(
        &self,
        id: Id,
        local_id: Option<Id>,
        to: Destination,
        content: Content,
    ) -> Result<()> {
        let parcel = Outgoing {
            v: V1,
            id,
            host: to.host(&self.server.bridge).clone(),
            to,
            since: clock::now(),
            local_id,
            content,
        };
        self.outbox().add(&parcel)?;
        self.send(&parcel.to, Some(id), parcel.content).await
    }

    /// Hands a parcel to the server, and keeps nothing.
    pub async fn send(&self, to: &Destination, id: Option<Id>, mut content: Content) -> Result<()> {
        if let Content::Letter(envelope) = &mut content {
            self.send_files(to, envelope).await?;
        }
        self.server.send(to, &self.parcel(id, content)).await
    }

    /// Returns how many bytes an envelope takes on the wire.
    pub fn size(&self, envelope: &Envelope) -> Result<usize> {
        let mut envelope = envelope.clone();
        let files = envelope.letter.attachments.iter();
        envelope.sent_ahead = files.map(|file| file.blob.clone()).collect();
        let parcel = self.parcel(Some(envelope.id), Content::Letter(envelope.into()));
        Ok(serde_json::to_vec(&parcel)?.len())
    }

    /// Returns all that this host knows of a thread, including its own share of the spend.
    pub fn tally(&self, id: Id) -> Result<Tally> {
        let home = &self.team.home;
        let host = &self.server.bridge.host;
        let thread = Thread::read(home, id)?;
        let first = History::read(home, id)
            .ok()
            .flatten()
            .map(|history| history.state);
        let own = Tally {
            origin: host.clone(),
            began: first
                .as_ref()
                .map_or_else(clock::now, |first| first.started_at),
            routine: first.and_then(|first| first.start.purpose.routine()),
            shares: [].into(),
            extensions: thread.extensions,
            cancelled: thread.cancelled,
            steers: thread.steers.clone(),
        };
        let mut tally = Thread::merge_tally(home, id, own, host)?
            .tally
            .context("the tally was not kept")?;
        let share = Share {
            spent_usd: self.budget.spent_on(id, tally.began)?,
            letters: thread.letters().count(),
        };
        tally.shares.insert(host.clone(), share);
        Ok(tally)
    }

    pub(super) fn parcel(&self, id: Option<Id>, content: Content) -> Parcel {
        Parcel {
            v: content.version(),
            id,
            from: self.server.bridge.host.clone(),
            content,
        }
    }
}
