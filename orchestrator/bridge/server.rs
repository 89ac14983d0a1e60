//! The NATS server: one work-queue stream for the team, and a durable consumer per destination.

use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail};
use async_nats::jetstream::consumer::{AckPolicy, PullConsumer, pull};
use async_nats::jetstream::stream::{self, RetentionPolicy, Stream};
use async_nats::jetstream::{self, AckKind, Context, Message};
use async_nats::{Client, ConnectError, ConnectErrorKind, ConnectOptions, Subscriber};
use futures_util::{StreamExt, TryStreamExt};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::parcel::{self, Destination, Parcel};
use super::presence;
use crate::clock::{self, Time};
use crate::config::{Bridge, Keys};
use crate::home::KEYS;
use crate::name::Name;
use crate::problem::Misuse;

const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Server {
    pub bridge: Bridge,
    client: Client,
    context: Context,
    stream: Stream,
    /// A host publishes here after it has sent a parcel, so that the others need not poll.
    bell: Subscriber,
    /// This task tells a second process with this host's name that there is one already.
    _presence: JoinSet<()>,
}

impl Server {
    pub async fn connect(bridge: &Bridge, keys: &Keys) -> Result<Self> {
        let url = &bridge.url;
        let team = parcel::token(&bridge.team);
        let client = options(bridge, keys)?
            .connect(url)
            .await
            .map_err(|cause| connect_error(url, &cause))?;
        let mut context = jetstream::new(client.clone());
        context.set_timeout(TIMEOUT);
        let config = stream::Config {
            name: team.clone(),
            subjects: vec![format!("{team}.to.*")],
            retention: RetentionPolicy::WorkQueue,
            ..stream::Config::default()
        };
        let stream = context.get_or_create_stream(config).await;
        let stream = stream.with_context(|| {
            format!("{url} gives no stream; is JetStream on (`nats-server -js`)?")
        })?;
        let _presence = presence::answer(&client, bridge).await?;
        let bell = client.subscribe(format!("{team}.bell")).await?;
        Ok(Self {
            bridge: bridge.clone(),
            client,
            context,
            stream,
            bell,
            _presence,
        })
    }

    /// Takes these destinations for this host, and gives up any other. Returns a consumer for each,
    /// or the conflict if another host has it.
    pub async fn claim(&self, wanted: &[Destination]) -> Result<Vec<Result<PullConsumer, Misuse>>> {
        self.delete_stale_consumers(wanted).await?;
        let host = self.bridge.host.as_str();
        let mut consumers = Vec::new();
        for destination in wanted {
            let consumer = self.consumer(destination).await?;
            let holder = consumer
                .cached_info()
                .config
                .description
                .clone()
                .unwrap_or_default();
            if holder == host {
                consumers.push(Ok(consumer));
            } else {
                consumers.push(Err(Misuse(format!(
                    "both `{holder}` and `{host}` claim {destination}. Give every host the same \
                     [bridge.hosts], and let `{holder}` run once; if it is gone for good, take it \
                     out of that list"
                ))));
            }
        }
        Ok(consumers)
    }

    /// Finds or makes a destination's consumer. Its description names the host that has claimed it.
    async fn consumer(&self, destination: &Destination) -> Result<PullConsumer> {
        let name = destination.token();
        let config = pull::Config {
            durable_name: Some(name.clone()),
            description: Some(self.bridge.host.to_string()),
            filter_subject: self.subject(&name),
            ack_policy: AckPolicy::Explicit,
            ack_wait: TIMEOUT,
            // One parcel at a time keeps them in order.
            max_ack_pending: 1,
            ..pull::Config::default()
        };
        Ok(self.stream.get_or_create_consumer(&name, config).await?)
    }

    async fn delete_stale_consumers(&self, wanted: &[Destination]) -> Result<()> {
        let last = self.stream.get_info().await?.state.last_sequence;
        for old in self.stream.consumers().try_collect::<Vec<_>>().await? {
            let is_wanted = wanted
                .iter()
                .any(|destination| destination.token() == old.name);
            let holder = old.config.description.unwrap_or_default();
            let is_stale = if holder == self.bridge.host.as_str() {
                // A crash on either side can leave a consumer stalled, or ahead of its stream. A
                // new one starts from what is left, since the stream keeps whatever was never
                // acknowledged.
                let is_ahead = old.delivered.stream_sequence > last;
                !is_wanted || is_ahead || self.oldest_parcel(&old.name).await.is_some()
            } else {
                is_wanted && self.has_gone(&holder).await
            };
            if is_stale {
                self.stream.delete_consumer(&old.name).await?;
            }
        }
        Ok(())
    }

    /// Returns whether a host was renamed or dropped, and so can never give up its claims.
    async fn has_gone(&self, host: &str) -> bool {
        let Ok(host) = host.parse::<Name>() else {
            return false;
        };
        let is_known =
            host == self.bridge.host || self.bridge.other_hosts().any(|other| *other == host);
        !is_known && !presence::is_connected(&self.client, &self.bridge, &host).await
    }

    /// Fetches the next parcel for a consumer. It comes again unless it is acknowledged.
    pub async fn next(&self, consumer: &PullConsumer) -> Result<Option<Message>> {
        self.with_timeout(async {
            consumer
                .fetch()
                .max_messages(1)
                .messages()
                .await?
                .try_next()
                .await
        })
        .await
    }

    pub async fn acknowledge(&self, message: &Message) -> Result<()> {
        self.with_timeout(message.double_ack()).await
    }

    pub async fn give_back(&self, message: &Message) -> Result<()> {
        self.with_timeout(message.ack_with(AckKind::Nak(None)))
            .await
    }

    pub fn stream_created(&self) -> i128 {
        self.stream.cached_info().created.unix_timestamp_nanos()
    }

    pub async fn is_claimed(&self, destination: &Destination) -> bool {
        self.stream.consumer_info(destination.token()).await.is_ok()
    }

    pub fn max_payload(&self) -> usize {
        self.client.max_payload()
    }

    /// Returns once the server has stored the parcel.
    pub async fn send(&self, to: &Destination, parcel: &Parcel) -> Result<()> {
        let payload = serde_json::to_vec(parcel)?;
        let stored = self
            .context
            .publish(self.subject(&to.token()), payload.into())
            .await?;
        stored
            .await
            .with_context(|| format!("{} did not take a parcel for {to}", self.bridge.url))?;
        self.client
            .publish(format!("{}.bell", self.name()), "".into())
            .await?;
        Ok(())
    }

    /// Returns when another host has sent something.
    pub async fn parcel_announced(&mut self) {
        (&mut self.bell).ready_chunks(1_000).next().await;
    }

    /// Returns how long the oldest parcel has waited at this destination.
    pub async fn backlog(&self, destination: &Destination) -> Option<Duration> {
        self.oldest_parcel(&destination.token())
            .await
            .map(clock::since)
    }

    /// Returns when the oldest parcel for a destination's token was stored.
    async fn oldest_parcel(&self, token: &str) -> Option<Time> {
        let first = self
            .stream
            .get_first_raw_message_by_subject(self.subject(token), 0)
            .await
            .ok()?;
        Time::from_timestamp(first.time.unix_timestamp(), 0)
    }

    async fn with_timeout<T>(
        &self,
        work: impl Future<Output = Result<T, async_nats::Error>>,
    ) -> Result<T> {
        let done = timeout(TIMEOUT, work)
            .await
            .with_context(|| format!("{} doesn't answer", self.bridge.url))?;
        done.map_err(|cause| anyhow!("{}: {cause}", self.bridge.url))
    }

    fn name(&self) -> String {
        parcel::token(&self.bridge.team)
    }

    fn subject(&self, token: &str) -> String {
        format!("{}.to.{token}", self.name())
    }

    /// Returns once the connection has been lost.
    pub fn lost(&self) -> impl Future<Output = anyhow::Error> + use<> {
        let client = self.client.clone();
        let url = self.bridge.url.clone();
        async move {
            while client.connection_state() == async_nats::connection::State::Connected {
                tokio::time::sleep(super::POLL_INTERVAL).await;
            }
            anyhow!("the connection to {url} was lost")
        }
    }
}

fn options(bridge: &Bridge, keys: &Keys) -> Result<ConnectOptions> {
    // The client could reconnect by itself, but a server that comes back may have lost its stream
    // or its consumers.
    let mut options = ConnectOptions::new()
        .name(&bridge.host)
        .no_echo()
        .max_reconnects(1)
        .ignore_discovered_servers();
    if let Some(variable) = &bridge.secret_env {
        let secret = keys
            .token(variable)
            .map_err(|cause| Misuse(format!("{cause}; put it in {KEYS}")))?;
        options = match bridge.user.clone() {
            Some(user) => options.user_and_password(user, secret.reveal().into()),
            None => options.token(secret.reveal().into()),
        };
    }
    if let Some(missing) = bridge
        .ca
        .iter()
        .chain(bridge.identity.iter().flatten())
        .find(|path| !path.is_file())
    {
        bail!(Misuse(format!(
            "there is no file {missing}; mend its path under [bridge]"
        )));
    }
    if let Some(ca) = bridge.ca.clone() {
        options = options.add_root_certificates(ca.into()).require_tls(true);
    }
    if let Some([cert, key]) = bridge.identity.clone() {
        options = options
            .add_client_certificate(cert.into(), key.into())
            .require_tls(true);
    }
    Ok(options)
}

fn connect_error(url: &str, cause: &ConnectError) -> anyhow::Error {
    let suspects = match cause.kind() {
        ConnectErrorKind::AuthorizationViolation | ConnectErrorKind::Authentication => {
            "the credentials"
        }
        ConnectErrorKind::Tls | ConnectErrorKind::Configuration => "`url`, `ca`, `cert` and `key`",
        _ => return anyhow!("can't reach {url}: {cause}"),
    };
    Misuse(format!("{url}: {cause}; check {suspects} under [bridge]")).into()
}
