//! Making good what the server or another host has lost. What is unacknowledged is sent again, and
//! a host is asked now and then whether it still has what it is to answer.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;

use super::identity;
use super::outbox::{Outgoing, Stage};
use super::parcel::{Awaited, Content, Destination};
use super::sender::Sender;
use super::state::BridgeState;
use crate::clock;
use crate::id::Id;
use crate::mailbox::Thread;
use crate::name::Name;

/// A host that has left a parcel for so long is taken to be down.
const HOST_DOWN_AFTER: Duration = Duration::from_hours(1);
/// A host claims its destinations as soon as it connects.
const UNCLAIMED_AFTER: Duration = Duration::from_mins(1);
/// An inquiry of so many items fits in a few kilobytes.
const INQUIRY_SIZE: usize = 50;

impl Sender<'_> {
    /// Returns the unacknowledged parcels that are not on the server. A host sends its
    /// acknowledgement before it takes a parcel off the server, so those that are still
    /// unacknowledged once this host has taken in its own parcels have been lost.
    pub async fn off_server(&self) -> Vec<Id> {
        let (parcels, _reported_later) = self.outbox().list(Stage::Unacknowledged);
        let destinations: BTreeSet<_> = parcels.iter().map(|parcel| &parcel.to).collect();
        let mut empty = BTreeSet::new();
        for destination in destinations {
            if !self.server.has_parcels(destination).await {
                empty.insert(destination);
            }
        }
        let gone = parcels.iter().filter(|parcel| empty.contains(&parcel.to));
        gone.map(|parcel| parcel.id).collect()
    }

    /// Sends these unacknowledged parcels again. One that fails holds up no other.
    pub async fn send_again(&self, ids: &[Id]) -> Result<()> {
        let mut outcome = Ok(());
        for id in ids {
            if let Some((Stage::Unacknowledged, parcel)) = self.outbox().find(*id)? {
                outcome = outcome.and(self.send_one_again(parcel).await);
            }
        }
        outcome
    }

    async fn send_one_again(&self, mut parcel: Outgoing) -> Result<()> {
        if let Content::Letter(envelope) = &mut parcel.content {
            // The thread may have been cancelled or extended meanwhile.
            envelope.tally = self.tally(envelope.thread)?;
            let letter = &envelope.letter;
            (self.say)(&format!("sends {} to {} again", letter.title(), letter.to));
        }
        self.send(&parcel.to, Some(parcel.id), parcel.content).await
    }

    /// Tells each host which results and decisions are awaited from it. One that has been restored
    /// from a backup then says what it lacks, and one that has answered already does so again.
    pub async fn inquire(&self) -> Result<()> {
        let home = &self.team.home;
        let outbox = self.outbox();
        let mut by_host = BTreeMap::<Name, Vec<Awaited>>::new();
        let (requests, reading) = outbox.list(Stage::Unanswered);
        for request in requests {
            match self.awaited_result(&request)? {
                Some(awaited) => by_host.entry(request.host).or_default().push(awaited),
                None => outbox.settle(request.id)?,
            }
        }
        for (approval, host) in BridgeState::read(home)?.approvals {
            if !home.decision(approval).exists() && !outbox.is_unacknowledged(approval) {
                let awaited = Awaited::Decision { approval };
                by_host.entry(host).or_default().push(awaited);
            }
        }
        for host in self.server.bridge.other_hosts() {
            let awaited = by_host.remove(host).unwrap_or_default();
            for (page, awaited) in awaited.chunks(INQUIRY_SIZE).enumerate() {
                let id = identity::named(format_args!("inquiry {page} to {host}"));
                // Inquiries don't pile up for a host that is down.
                if !outbox.is_unacknowledged(id) {
                    let to = Destination::Host(host.clone());
                    self.post(id, to, Content::Inquiry(awaited.to_vec()))
                        .await?;
                }
            }
        }
        reading
    }

    /// Returns `None` if a request has its result, or if that would not come to this host.
    fn awaited_result(&self, request: &Outgoing) -> Result<Option<Awaited>> {
        let home = &self.team.home;
        let settings = &self.team.settings;
        let Some(envelope) = request.envelope() else {
            return Ok(None);
        };
        let letter = &envelope.letter;
        let result = identity::of_result_to(envelope);
        let is_with_its_agent = self.team.agent(&letter.to).is_some()
            && settings.remote_host_of(&letter.to) == Some(&request.host);
        let comes_here =
            self.is_guest(&letter.from) || settings.remote_host_of(&letter.from).is_none();
        // A host that had deleted its receipt would ask for the request, and run it again.
        let retention = settings.retention.journals;
        let may_be_forgotten = retention.is_some_and(|kept| clock::since(request.since) > kept / 2);
        if home.receipt(result).exists() || !is_with_its_agent || !comes_here || may_be_forgotten {
            return Ok(None);
        }
        let thread = Thread::read(home, envelope.thread)?;
        let has_owner_intervened =
            thread.cancelled || thread.extensions > 0 || !thread.steers.is_empty();
        let tally = has_owner_intervened.then(|| self.tally(envelope.thread));
        Ok(Some(Awaited::Result {
            request: request.id,
            result,
            thread: envelope.thread,
            tally: tally.transpose()?,
        }))
    }

    /// Says why the oldest parcel that has gone unacknowledged for too long has done so.
    pub async fn why_stalled(&self) -> Result<Option<String>> {
        let bridge = &self.server.bridge;
        let outbox = self.outbox();
        let (parcels, reading) = outbox.list(Stage::Unacknowledged);
        let mut seen = BTreeSet::new();
        for parcel in &parcels {
            let to = &parcel.to;
            let host = to.host(bridge);
            let age = clock::since(parcel.since);
            if !bridge.has_host(host) && parcel.envelope().is_none() {
                // A host that has left the team needs no more updates.
                outbox.acknowledge(parcel.id)?;
            } else if age > UNCLAIMED_AFTER && seen.insert(to) {
                if !self.server.is_claimed(to).await {
                    let home = &self.team.home;
                    return Ok(Some(format!(
                        "no host takes what waits for {to}. Start `{host}`, with the same \
                         [bridge.hosts]; if {to} is gone for good, delete its files in {}",
                        home.relative(&home.unacknowledged_parcels())
                    )));
                }
                if age > HOST_DOWN_AFTER {
                    return Ok(Some(format!(
                        "`{host}` has left what waits for {to} for over an hour. Start it, or \
                         upgrade it if it is running"
                    )));
                }
            }
        }
        reading.map(|()| None)
    }
}
