//! The NATS server: one work-queue stream for the team, and a durable consumer per destination.

use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail};
use async_nats::jetstream::consumer::{AckPolicy, PullConsumer, pull};
use async_nats::jetstream::context::CreateStreamErrorKind;
use async_nats::jetstream::stream::{self, DiscardPolicy, RetentionPolicy, Stream};
use async_nats::jetstream::{self, AckKind, Context, ErrorCode, Message};
use async_nats::{Client, Subscriber};
use futures_util::{StreamExt, TryStreamExt};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::connection::{self, Faults};
use super::parcel::{self, Destination, Parcel};
use super::presence;
use crate::config::{Bridge, Keys};
use crate::name::Name;
use crate::problem::Misuse;

const TIMEOUT: Duration = Duration::from_secs(10);
/// The sizes that are tried, in turn, in an account that demands one for each stream.
const STREAM_SIZES: [i64; 5] = [256 << 20, 64 << 20, 16 << 20, 4 << 20, 1 << 20];

pub struct Server {
    pub bridge: Bridge,
    pub faults: Faults,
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
        let (client, faults) = connection::open(bridge, keys).await?;
        faults
            .clone()
            .guard(Self::set_up(bridge, client, faults))
            .await
    }

    async fn set_up(bridge: &Bridge, client: Client, faults: Faults) -> Result<Self> {
        let team = parcel::token(&bridge.team);
        let mut context = jetstream::new(client.clone());
        context.set_timeout(TIMEOUT);
        let stream = open_stream(&context, &bridge.url, &team).await?;
        let _presence = presence::answer(&client, bridge).await?;
        let bell = client.subscribe(bell_subject(bridge)).await?;
        Ok(Self {
            bridge: bridge.clone(),
            faults,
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
                !is_wanted || is_ahead || self.has_parcels_at(&old.name).await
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
        !self.bridge.has_host(&host)
            && !presence::is_connected(&self.client, &self.bridge, &host).await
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
            .publish(bell_subject(&self.bridge), "".into())
            .await?;
        Ok(())
    }

    /// Returns when another host has sent something.
    pub async fn parcel_announced(&mut self) {
        (&mut self.bell).ready_chunks(1_000).next().await;
    }

    /// Returns whether any parcel waits on the server for a destination.
    pub async fn has_parcels(&self, destination: &Destination) -> bool {
        self.has_parcels_at(&destination.token()).await
    }

    async fn has_parcels_at(&self, token: &str) -> bool {
        self.stream
            .get_first_raw_message_by_subject(self.subject(token), 0)
            .await
            .is_ok()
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

    fn subject(&self, token: &str) -> String {
        format!("{}.to.{token}", parcel::token(&self.bridge.team))
    }
}

fn bell_subject(bridge: &Bridge) -> String {
    format!("{}.bell", parcel::token(&bridge.team))
}

/// Finds or makes the team's stream. It has a size only if the account demands one.
async fn open_stream(context: &Context, url: &str, team: &str) -> Result<Stream> {
    let mut config = stream::Config {
        name: team.into(),
        subjects: vec![format!("{team}.to.*")],
        retention: RetentionPolicy::WorkQueue,
        // A full stream refuses a new parcel, and drops no old one.
        discard: DiscardPolicy::New,
        ..stream::Config::default()
    };
    let mut sizes = STREAM_SIZES.into_iter();
    loop {
        let error = match context.get_or_create_stream(config.clone()).await {
            Ok(stream) => return Ok(stream),
            Err(error) => error,
        };
        let refusal = match error.kind() {
            CreateStreamErrorKind::JetStream(refusal) => refusal,
            CreateStreamErrorKind::JetStreamUnavailable => {
                bail!("{url} gives no stream; is JetStream on (`nats-server -js`)?")
            }
            _ => bail!("{url} gives no stream: {error}"),
        };
        let needs_size =
            config.max_bytes > 0 || refusal.error_code() == ErrorCode::STREAM_MAX_BYTES_REQUIRED;
        match sizes.next() {
            Some(size) if needs_size => config.max_bytes = size,
            _ => bail!(
                "{url} refuses the stream `{team}`: {refusal}. In the server's settings, give \
                 this user's account JetStream, and room for a stream"
            ),
        }
    }
}
