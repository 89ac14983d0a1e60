//! The NATS server: one work-queue stream for the team, and a durable consumer for each address.

use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail};
use async_nats::jetstream::consumer::{AckPolicy, PullConsumer, pull};
use async_nats::jetstream::stream::{self, RetentionPolicy, Stream};
use async_nats::jetstream::{self, AckKind, Context, Message};
use async_nats::{Client, ConnectErrorKind, ConnectOptions, Request, Subscriber};
use futures_util::{StreamExt, TryStreamExt};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::parcel::{self, Address, Parcel};
use crate::clock::{self, Time};
use crate::config::{Bridge, Keys};
use crate::home::KEYS;
use crate::name::Name;
use crate::problem::Misuse;

const PATIENCE: Duration = Duration::from_secs(10);
/// The server may still count our own last connection, which never answers.
const TWIN_ANSWERS: Duration = Duration::from_secs(1);

pub struct Server {
    pub bridge: Bridge,
    client: Client,
    context: Context,
    stream: Stream,
    bell: Subscriber,
    /// It tells a second process with this host's name that there is one already.
    _sentry: JoinSet<()>,
}

impl Server {
    pub async fn connect(bridge: &Bridge, keys: &Keys) -> Result<Self> {
        let url = &bridge.url;
        let team = parcel::token(&bridge.team);
        let client = options(bridge, keys)?.connect(url).await.map_err(|cause| {
            let refusal = |remedy| {
                anyhow!(Misuse(format!(
                    "{url}: {cause}; check {remedy} under [bridge]"
                )))
            };
            match cause.kind() {
                ConnectErrorKind::AuthorizationViolation | ConnectErrorKind::Authentication => {
                    refusal("the credentials")
                }
                ConnectErrorKind::Tls | ConnectErrorKind::Configuration => {
                    refusal("`url`, `ca`, `cert` and `key`")
                }
                _ => anyhow!("can't reach {url}: {cause}"),
            }
        })?;
        let mut context = jetstream::new(client.clone());
        context.set_timeout(PATIENCE);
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
        let _sentry = post_sentry(&client, bridge).await?;
        let bell = client.subscribe(format!("{team}.bell")).await?;
        Ok(Self {
            bridge: bridge.clone(),
            client,
            context,
            stream,
            bell,
            _sentry,
        })
    }

    /// Takes these addresses for this host, and gives up any other. One that another host has is an
    /// error of its own.
    pub async fn claim(&self, wanted: &[Address]) -> Result<Vec<Result<PullConsumer, Misuse>>> {
        let host = self.bridge.host.to_string();
        let last = self.stream.get_info().await?.state.last_sequence;
        for old in self.stream.consumers().try_collect::<Vec<_>>().await? {
            let is_wanted = wanted.iter().any(|address| address.token() == old.name);
            // A crash on either side can leave a consumer stalled, or ahead of its stream. A new
            // one starts from what is left, since the stream keeps whatever was never
            // acknowledged.
            let is_sound =
                old.delivered.stream_sequence <= last && self.oldest(&old.name).await.is_none();
            let holder = old.config.description.unwrap_or_default();
            if (holder == host && !(is_wanted && is_sound))
                || (is_wanted && self.has_gone(&holder).await)
            {
                self.stream.delete_consumer(&old.name).await?;
            }
        }
        let mut consumers = Vec::new();
        for address in wanted {
            let name = address.token();
            let config = pull::Config {
                durable_name: Some(name.clone()),
                description: Some(host.clone()),
                filter_subject: self.subject(&name),
                ack_policy: AckPolicy::Explicit,
                ack_wait: PATIENCE,
                // So that parcels stay in order.
                max_ack_pending: 1,
                ..pull::Config::default()
            };
            let consumer: PullConsumer = self.stream.get_or_create_consumer(&name, config).await?;
            consumers.push(
                match consumer
                    .cached_info()
                    .config
                    .description
                    .clone()
                    .unwrap_or_default()
                {
                    holder if holder == host => Ok(consumer),
                    holder => Err(Misuse(format!(
                        "both `{holder}` and `{host}` claim {address}. Give every host the same \
                         [bridge.hosts], and let `{holder}` run once; if it is gone for good, \
                         take it out of that list"
                    ))),
                },
            );
        }
        Ok(consumers)
    }

    /// Whether a host was renamed or dropped, and so can never give up its claims.
    async fn has_gone(&self, host: &str) -> bool {
        let Ok(host) = host.parse::<Name>() else {
            return false;
        };
        let is_known =
            host == self.bridge.host || self.bridge.other_hosts().any(|other| *other == host);
        !is_known && !answers(&self.client, post_of(&self.bridge, &host)).await
    }

    /// The next parcel for a consumer. It comes again unless it is acknowledged.
    pub async fn next(&self, consumer: &PullConsumer) -> Result<Option<Message>> {
        self.in_time(async {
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
        self.in_time(message.double_ack()).await
    }

    pub async fn give_back(&self, message: &Message) -> Result<()> {
        self.in_time(message.ack_with(AckKind::Nak(None))).await
    }

    pub fn created(&self) -> i128 {
        self.stream.cached_info().created.unix_timestamp_nanos()
    }

    pub async fn is_claimed(&self, address: &Address) -> bool {
        self.stream.consumer_info(address.token()).await.is_ok()
    }

    pub fn largest(&self) -> usize {
        self.client.max_payload()
    }

    /// Returns once the server has stored it.
    pub async fn send(&self, to: &Address, parcel: &Parcel) -> Result<()> {
        let stored = self
            .context
            .publish(
                self.subject(&to.token()),
                serde_json::to_vec(parcel)?.into(),
            )
            .await?
            .await;
        stored.with_context(|| format!("{} did not take a parcel for {to}", self.bridge.url))?;
        Ok(self
            .client
            .publish(format!("{}.bell", self.name()), "".into())
            .await?)
    }

    /// Returns when another host has sent something.
    pub async fn rung(&mut self) {
        (&mut self.bell).ready_chunks(1_000).next().await;
    }

    /// For how long a parcel has waited at this address.
    pub async fn backlog(&self, address: &Address) -> Option<Duration> {
        self.oldest(&address.token()).await.map(clock::since)
    }

    async fn oldest(&self, token: &str) -> Option<Time> {
        let first = self
            .stream
            .get_first_raw_message_by_subject(self.subject(token), 0)
            .await
            .ok()?;
        Time::from_timestamp(first.time.unix_timestamp(), 0)
    }

    async fn in_time<T>(
        &self,
        work: impl Future<Output = Result<T, async_nats::Error>>,
    ) -> Result<T> {
        let done = timeout(PATIENCE, work)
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
                tokio::time::sleep(super::GLANCE).await;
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

fn post_of(bridge: &Bridge, host: &Name) -> String {
    format!("{}.is.{}", parcel::token(&bridge.team), parcel::token(host))
}

async fn answers(client: &Client, post: String) -> bool {
    client
        .send_request(post, Request::new().timeout(Some(TWIN_ANSWERS)))
        .await
        .is_ok()
}

async fn post_sentry(client: &Client, bridge: &Bridge) -> Result<JoinSet<()>> {
    let subject = post_of(bridge, &bridge.host);
    if answers(client, subject.clone()).await {
        bail!(Misuse(format!(
            "another home is connected as `{}`; give each its own `host` under [bridge]",
            bridge.host
        )));
    }
    let mut challenges = client.subscribe(subject).await?;
    let client = client.clone();
    let mut sentry = JoinSet::new();
    sentry.spawn(async move {
        while let Some(back) = challenges
            .next()
            .await
            .and_then(|challenge| challenge.reply)
        {
            let _lost = client.publish(back, "".into()).await;
        }
    });
    Ok(sentry)
}
