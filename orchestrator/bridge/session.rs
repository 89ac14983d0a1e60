//! One connection's work: rounds in which all that waits is taken in, and all that must leave is
//! sent.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use async_nats::jetstream::consumer::PullConsumer;

use super::parcel::Address;
use super::receive;
use super::server::Server;
use super::ship::Shipper;
use crate::budget::Budget;
use crate::clock;
use crate::config::Bridge;
use crate::mailbox::Pending;
use crate::name::Name;
use crate::problem::Misuse;
use crate::team::Team;

/// How often the claims and the other hosts are looked at.
const REVIEW: Duration = Duration::from_mins(1);
/// A host that has left a parcel for so long is taken to be down.
const NEGLECT: Duration = Duration::from_hours(1);

pub struct Session<'a> {
    pub server: Server,
    say: &'a dyn Fn(&str),
    view: Option<View>,
}

/// What is kept from round to round. It is made anew every so often, so that nothing in it goes
/// stale or grows.
struct View {
    team: Arc<Team>,
    until: Instant,
    consumers: Vec<Result<PullConsumer, Misuse>>,
    neglect: Option<String>,
    budget: Budget,
    staying: HashSet<Pending>,
}

/// Trouble one way never stops the other.
pub struct Round {
    pub received: Result<()>,
    pub sent: Result<()>,
    /// Why parcels that have left lie on the server.
    pub neglect: Option<String>,
}

impl Round {
    pub fn failed(error: anyhow::Error) -> Self {
        Self {
            received: Err(error),
            sent: Ok(()),
            neglect: None,
        }
    }
}

impl<'a> Session<'a> {
    pub async fn open(team: &Team, bridge: &Bridge, say: &'a dyn Fn(&str)) -> Result<Self> {
        Ok(Self {
            server: Server::connect(bridge, &team.settings.keys).await?,
            say,
            view: None,
        })
    }

    /// An error means that the connection is of no more use.
    pub async fn round(&mut self, team: &Arc<Team>) -> Result<Round> {
        let lost = self.server.lost();
        tokio::select! { round = self.exchange(team) => round, cause = lost => Err(cause) }
    }

    async fn exchange(&mut self, team: &Arc<Team>) -> Result<Round> {
        let fresh = self
            .view
            .take()
            .filter(|view| Arc::ptr_eq(&view.team, team) && clock::instant() < view.until);
        let mut view = match fresh {
            Some(view) => view,
            None => self.review(team).await?,
        };
        let mut received = Ok(());
        for consumer in &view.consumers {
            received = received.and(match consumer {
                Ok(consumer) => self.drain(team, consumer).await?,
                Err(Misuse(conflict)) => Err(Misuse(conflict.clone()).into()),
            });
        }
        let shipper = Shipper {
            team,
            server: &self.server,
            budget: &view.budget,
            say: self.say,
        };
        let sent = [
            shipper.make_good_a_loss(),
            shipper.send_broadcasts().await,
            shipper.send_threads().await,
            shipper.send_letters(&mut view.staying).await,
            shipper.send_decisions().await,
        ];
        let round = Round {
            received,
            sent: sent.into_iter().collect(),
            neglect: view.neglect.clone(),
        };
        self.view = Some(view).filter(|_| round.sent.is_ok());
        Ok(round)
    }

    /// The outer error is the server's, and the inner one this machine's.
    async fn drain(&self, team: &Team, consumer: &PullConsumer) -> Result<Result<()>> {
        while let Some(message) = self.server.next(consumer).await? {
            match receive::unpack(team, &self.server.bridge.host, &message.payload) {
                Ok(line) => line.iter().for_each(|line| (self.say)(line)),
                Err(error) => return self.server.give_back(&message).await.map(|()| Err(error)),
            }
            self.server.acknowledge(&message).await?;
        }
        Ok(Ok(()))
    }

    async fn review(&self, team: &Arc<Team>) -> Result<View> {
        let bridge = &self.server.bridge;
        // The host's own comes first, so that a broadcast is there before a letter that was sent
        // after it.
        let hosts = [&bridge.host]
            .into_iter()
            .chain(bridge.other_hosts())
            .map(|host| (Address::Host(host.clone()), host));
        let inboxes = team
            .agents
            .iter()
            .map(|agent| agent.name.clone())
            .chain([Name::owner()]);
        let inboxes = inboxes.map(|name| (Address::Inbox(name.clone()), bridge.host_of(&name)));
        let (own, others): (Vec<_>, Vec<_>) = hosts
            .chain(inboxes)
            .partition(|(_, host)| **host == bridge.host);
        let mut neglect = None;
        for (address, host) in others {
            let Some(age) = self
                .server
                .backlog(&address)
                .await
                .filter(|age| *age > REVIEW)
            else {
                continue;
            };
            if age > NEGLECT {
                neglect = Some(format!(
                    "`{host}` has left what waits for {address} for over an hour. Start it"
                ));
            } else if !self.server.is_claimed(&address).await {
                neglect = Some(format!(
                    "no host takes what waits for {address}. Start `{host}`, with the same \
                     [bridge.hosts]"
                ));
            }
        }
        Ok(View {
            team: Arc::clone(team),
            until: clock::instant() + REVIEW,
            consumers: self
                .server
                .claim(
                    &own.into_iter()
                        .map(|(address, _)| address)
                        .collect::<Vec<_>>(),
                )
                .await?,
            neglect,
            budget: Budget::new(&team.home, &team.settings),
            staying: HashSet::new(),
        })
    }
}
