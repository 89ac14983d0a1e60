//! One connection's work: rounds in which all that waits is taken in, and all that must leave is
//! sent.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use async_nats::jetstream::consumer::PullConsumer;

use super::parcel::Destination;
use super::receive;
use super::sender::Sender;
use super::server::Server;
use crate::budget::Budget;
use crate::clock;
use crate::config::Bridge;
use crate::mailbox::Pending;
use crate::name::Name;
use crate::problem::Misuse;
use crate::team::Team;

/// How often the claims and the other hosts are looked at.
const SNAPSHOT_LIFE: Duration = Duration::from_mins(1);
/// A host that has left a parcel for so long is taken to be down.
const HOST_DOWN_AFTER: Duration = Duration::from_hours(1);

pub struct Session<'a> {
    pub server: Server,
    say: &'a dyn Fn(&str),
    snapshot: Option<Snapshot>,
}

/// What is kept from round to round. It is made anew every so often, so that nothing in it goes
/// stale or grows.
struct Snapshot {
    team: Arc<Team>,
    until: Instant,
    consumers: Vec<Result<PullConsumer, Misuse>>,
    stalled: Option<String>,
    budget: Budget,
    local_letters: HashSet<Pending>,
}

/// How a round went. Trouble in one direction never stops the other.
pub struct Round {
    pub received: Result<()>,
    pub sent: Result<()>,
    /// Why parcels that have left lie on the server.
    pub stalled: Option<String>,
}

impl Round {
    pub fn failed(error: anyhow::Error) -> Self {
        Self {
            received: Err(error),
            sent: Ok(()),
            stalled: None,
        }
    }
}

impl<'a> Session<'a> {
    pub async fn open(team: &Team, bridge: &Bridge, say: &'a dyn Fn(&str)) -> Result<Self> {
        Ok(Self {
            server: Server::connect(bridge, &team.settings.keys).await?,
            say,
            snapshot: None,
        })
    }

    /// Runs one round. An error means that the connection is of no more use.
    pub async fn round(&mut self, team: &Arc<Team>) -> Result<Round> {
        let lost = self.server.lost();
        tokio::select! {
            round = self.exchange(team) => round,
            cause = lost => Err(cause),
        }
    }

    async fn exchange(&mut self, team: &Arc<Team>) -> Result<Round> {
        let fresh = self.snapshot.take().filter(|snapshot| {
            Arc::ptr_eq(&snapshot.team, team) && clock::instant() < snapshot.until
        });
        let mut snapshot = match fresh {
            Some(snapshot) => snapshot,
            None => self.take_snapshot(team).await?,
        };
        let mut received = Ok(());
        for consumer in &snapshot.consumers {
            let drained = match consumer {
                Ok(consumer) => self.drain(team, consumer).await?,
                Err(Misuse(conflict)) => Err(Misuse(conflict.clone()).into()),
            };
            received = received.and(drained);
        }
        let sender = Sender {
            team,
            server: &self.server,
            budget: &snapshot.budget,
            say: self.say,
        };
        let sent = [
            sender.requeue_after_stream_loss(),
            sender.send_broadcasts().await,
            sender.send_threads().await,
            sender.send_letters(&mut snapshot.local_letters).await,
            sender.send_decisions().await,
        ];
        let round = Round {
            received,
            sent: sent.into_iter().collect(),
            stalled: snapshot.stalled.clone(),
        };
        // After a failure to send, the next round starts from a new snapshot.
        if round.sent.is_ok() {
            self.snapshot = Some(snapshot);
        }
        Ok(round)
    }

    /// Takes in every parcel that waits for a consumer. The outer error is the server's, and the
    /// inner one is this host's.
    async fn drain(&self, team: &Team, consumer: &PullConsumer) -> Result<Result<()>> {
        while let Some(message) = self.server.next(consumer).await? {
            match receive::unpack(team, &self.server.bridge.host, &message.payload) {
                Ok(Some(line)) => (self.say)(&line),
                Ok(None) => {}
                Err(error) => {
                    self.server.give_back(&message).await?;
                    return Ok(Err(error));
                }
            }
            self.server.acknowledge(&message).await?;
        }
        Ok(Ok(()))
    }

    async fn take_snapshot(&self, team: &Arc<Team>) -> Result<Snapshot> {
        let bridge = &self.server.bridge;
        let mut own = Vec::new();
        let mut stalled = None;
        for (destination, host) in destinations(team, bridge) {
            if *host == bridge.host {
                own.push(destination);
            } else if let Some(cause) = self.why_stalled(&destination, host).await {
                stalled = Some(cause);
            }
        }
        Ok(Snapshot {
            team: Arc::clone(team),
            until: clock::instant() + SNAPSHOT_LIFE,
            consumers: self.server.claim(&own).await?,
            stalled,
            budget: Budget::new(&team.home, &team.settings),
            local_letters: HashSet::new(),
        })
    }

    /// Says why parcels for another host's destination lie on the server, if they do.
    async fn why_stalled(&self, destination: &Destination, host: &Name) -> Option<String> {
        let age = self.server.backlog(destination).await?;
        if age > HOST_DOWN_AFTER {
            Some(format!(
                "`{host}` has left what waits for {destination} for over an hour. Start it"
            ))
        } else if age > SNAPSHOT_LIFE && !self.server.is_claimed(destination).await {
            Some(format!(
                "no host takes what waits for {destination}. Start `{host}`, with the same \
                 [bridge.hosts]"
            ))
        } else {
            None
        }
    }
}

/// Lists every destination with the host that should take its parcels. The hosts' own come first,
/// so that a broadcast arrives before a letter that was sent after it.
fn destinations<'a>(team: &Team, bridge: &'a Bridge) -> Vec<(Destination, &'a Name)> {
    let mut all = vec![(Destination::Host(bridge.host.clone()), &bridge.host)];
    for host in bridge.other_hosts() {
        all.push((Destination::Host(host.clone()), host));
    }
    let agents = team.agents.iter().map(|agent| agent.name.clone());
    for name in agents.chain([Name::owner()]) {
        let host = bridge.host_of(&name);
        all.push((Destination::Inbox(name), host));
    }
    all
}
