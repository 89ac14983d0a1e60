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

/// How often the claims are looked at.
const SNAPSHOT_LIFE: Duration = Duration::from_mins(1);
/// How often the outbox is checked for what has been lost. The time doubles for as long as each
/// check finds something, as it does when a host takes parcels and acknowledges none.
const CHECK_INTERVAL: Duration = Duration::from_secs(10);
const LONGEST_CHECK_INTERVAL: Duration = Duration::from_mins(5);

pub struct Session<'a> {
    pub server: Server,
    say: &'a dyn Fn(&str),
    snapshot: Option<Snapshot>,
    check: Check,
}

/// When the outbox is next checked, and what the last check found.
struct Check {
    due: Instant,
    interval: Duration,
    stalled: Option<String>,
}

/// What is kept from round to round. It is made anew every so often, so that nothing in it goes
/// stale or grows.
struct Snapshot {
    team: Arc<Team>,
    until: Instant,
    consumers: Vec<Result<PullConsumer, Misuse>>,
    budget: Budget,
    local_letters: HashSet<Pending>,
}

/// How a round went. Trouble in one direction never stops the other.
pub struct Round {
    pub received: Result<()>,
    pub sent: Result<()>,
    /// Why parcels that have left go unacknowledged.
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
            check: Check {
                due: clock::instant(),
                interval: CHECK_INTERVAL,
                stalled: None,
            },
        })
    }

    /// Runs one round. An error means that the connection is of no more use.
    pub async fn round(&mut self, team: &Arc<Team>) -> Result<Round> {
        self.server.faults.clone().guard(self.exchange(team)).await
    }

    async fn exchange(&mut self, team: &Arc<Team>) -> Result<Round> {
        let fresh = self.snapshot.take().filter(|snapshot| {
            Arc::ptr_eq(&snapshot.team, team) && clock::instant() < snapshot.until
        });
        let mut snapshot = match fresh {
            Some(snapshot) => snapshot,
            None => self.take_snapshot(team).await?,
        };
        let sender = Sender {
            team,
            server: &self.server,
            budget: &snapshot.budget,
            say: self.say,
        };
        let is_check_due = clock::instant() >= self.check.due;
        let mut lost = Vec::new();
        if is_check_due {
            lost = sender.off_server().await;
        }
        let received = drain_all(&sender, &snapshot.consumers).await?;
        lost.retain(|id| sender.outbox().is_unacknowledged(*id));
        let mut sent = vec![
            sender.send_again(&lost).await,
            sender.send_broadcasts().await,
            sender.send_threads().await,
            sender.send_letters(&mut snapshot.local_letters).await,
            sender.send_decisions().await,
        ];
        if is_check_due {
            sent.push(sender.inquire().await);
            match sender.why_stalled().await {
                Ok(why) => self.check.stalled = why,
                Err(error) => sent.push(Err(error)),
            }
        }
        let round = Round {
            received,
            sent: sent.into_iter().collect(),
            stalled: self.check.stalled.clone(),
        };
        // A check that fails stays due, so that its trouble is not taken to have passed.
        if is_check_due && round.sent.is_ok() {
            self.check.put_off(!lost.is_empty());
        }
        // After a failure to send, the next round starts from a new snapshot.
        if round.sent.is_ok() {
            self.snapshot = Some(snapshot);
        }
        Ok(round)
    }

    async fn take_snapshot(&self, team: &Arc<Team>) -> Result<Snapshot> {
        let own = own_destinations(team, &self.server.bridge);
        Ok(Snapshot {
            team: Arc::clone(team),
            until: clock::instant() + SNAPSHOT_LIFE,
            consumers: self.server.claim(&own).await?,
            budget: Budget::new(&team.home, &team.settings),
            local_letters: HashSet::new(),
        })
    }
}

impl Check {
    /// Sets when the next check is due.
    fn put_off(&mut self, has_found_losses: bool) {
        if !has_found_losses {
            self.interval = CHECK_INTERVAL;
        }
        self.due = clock::instant() + self.interval;
        self.interval = LONGEST_CHECK_INTERVAL.min(self.interval * 2);
    }
}

/// Takes in every parcel that waits for this host. The outer error is the server's, and the inner
/// one is this host's.
async fn drain_all(
    sender: &Sender<'_>,
    consumers: &[Result<PullConsumer, Misuse>],
) -> Result<Result<()>> {
    let mut outcome = Ok(());
    for consumer in consumers {
        let drained = match consumer {
            Ok(consumer) => drain(sender, consumer).await?,
            Err(Misuse(conflict)) => Err(Misuse(conflict.clone()).into()),
        };
        outcome = outcome.and(drained);
    }
    Ok(outcome)
}

/// Like [`drain_all`], for one consumer.
async fn drain(sender: &Sender<'_>, consumer: &PullConsumer) -> Result<Result<()>> {
    let server = sender.server;
    let mut outcome = Ok(());
    while let Some(message) = server.next(consumer).await? {
        let unpacked = match receive::unpack(sender.team, &server.bridge, &message.payload) {
            Ok(unpacked) => unpacked,
            Err(error) => {
                server.give_back(&message).await?;
                return Ok(Err(error));
            }
        };
        if let Some(line) = unpacked.news {
            (sender.say)(&line);
        }
        // The parcel leaves the server even if nothing can be sent, or a full stream would stay
        // full. Its sender then sends it again, and gets its acknowledgement.
        if let Some((host, acknowledgement)) = unpacked.acknowledgement {
            let to = Destination::Host(host);
            outcome = outcome.and(sender.send(&to, None, acknowledgement).await);
        }
        server.acknowledge(&message).await?;
        outcome = outcome.and(sender.send_again(&unpacked.reopened).await);
    }
    Ok(outcome)
}

/// The destinations whose parcels this host takes. The host's own comes first, so that a broadcast
/// arrives before a letter that was sent after it.
fn own_destinations(team: &Team, bridge: &Bridge) -> Vec<Destination> {
    let agents = team.agents.iter().map(|agent| agent.name.clone());
    let inboxes = agents.chain([Name::owner()]).map(Destination::Inbox);
    let mut own = vec![Destination::Host(bridge.host.clone())];
    own.extend(inboxes.filter(|inbox| *inbox.host(bridge) == bridge.host));
    own
}
