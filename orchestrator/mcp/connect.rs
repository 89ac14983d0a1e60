//! Reaching a server, and agreeing with it on a revision of the protocol.

use std::time::Duration;

use anyhow::{Result, anyhow};
use rmcp::model::{ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RoleClient, RunningService,
};

use super::stdio::Pipes;
use super::streamable;
use super::waiting::within;
use crate::config::{McpServer, Transport};
use crate::sandbox::{Attached, Launch};
use crate::stop::{Stop, Stopped};
use crate::team::Team;
use crate::{http, text};

/// How long a server that has failed to start gets to finish saying why.
const ERROR_OUTPUT_WAIT: Duration = Duration::from_millis(300);
/// A server that has refused the handshake is up, so it gets only this long for the other greeting.
const DISCOVERY_WAIT: Duration = Duration::from_secs(10);

pub type Service = RunningService<RoleClient, ClientConfig>;

pub fn to(team: &Team, server: &McpServer, stop: &Stop) -> Result<Service> {
    match &server.transport {
        Transport::Stdio { run, env } => {
            let launch = Launch::owners(team, run.clone(), env).map_err(anyhow::Error::msg)?;
            to_program(team, launch, server.timeout, stop)
        }
        Transport::Http { url, token_env } => {
            let token = token_env
                .as_ref()
                .map(|name| team.settings.keys.token(name));
            let token = token.transpose().map_err(anyhow::Error::msg)?;
            let token = token.map(|token| token.reveal().to_owned());
            let transport = || streamable::transport(url, token.clone());
            within(server.timeout, stop, greet(transport))
        }
    }
}

/// Starts a server, and connects through its standard input and output.
fn to_program(team: &Team, launch: Launch, timeout: Duration, stop: &Stop) -> Result<Service> {
    let Attached {
        input,
        output,
        error_output,
    } = launch.attach()?;
    let transport = move || Ok(Pipes::to(&input, &output)?);
    let error = match within(timeout, stop, greet(transport)) {
        Err(error) if !error.is::<Stopped>() => error,
        connected_or_stopped => return connected_or_stopped,
    };
    let said = error_output
        .recv_timeout(ERROR_OUTPUT_WAIT)
        .unwrap_or_default();
    if said.trim().is_empty() {
        return Err(error);
    }
    // What the program said as it ended often explains more than its replies do.
    let said = team.settings.secrets.mask(said.trim());
    Err(anyhow!(
        "{error}; it ended, saying: {}",
        text::tail(&said, 400)
    ))
}

/// Tries the handshake of the older revisions, and then the newest revision, which has none.
///
/// In the other order, which is rmcp's `Auto`, an older server is first sent a method that it
/// doesn't know. Some ignore that, which costs ten seconds at each start, and some die of it. A
/// server that has only the newest revision refuses the handshake at once.
async fn greet<T>(transport: impl Fn() -> Result<T>) -> Result<Service>
where
    T: rmcp::transport::Transport<RoleClient> + 'static,
{
    let handshake = client().serve_with_lifecycle(transport()?, ClientLifecycleMode::Initialize);
    let refusal = match handshake.await {
        Ok(service) => return Ok(service),
        Err(refusal) => refusal,
    };
    let newest = ClientLifecycleMode::Discover {
        preferred_versions: vec![ProtocolVersion::LATEST],
    };
    let discovery = client().serve_with_lifecycle(transport()?, newest);
    match tokio::time::timeout(DISCOVERY_WAIT, discovery).await {
        Ok(Ok(service)) => Ok(service),
        Ok(Err(error @ ClientInitializeError::NoCompatibleProtocolVersion { .. })) => {
            Err(in_words(error))
        }
        Ok(Err(_)) | Err(_) => Err(in_words(refusal)),
    }
}

fn client() -> ClientConfig {
    let mut client = ClientConfig::default();
    client.client_info = Implementation::new("orchestrator", env!("CARGO_PKG_VERSION"));
    client.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
    client
}

fn in_words(error: ClientInitializeError) -> anyhow::Error {
    match error {
        ClientInitializeError::JsonRpcError(error) => anyhow!("{}", error.message),
        ClientInitializeError::ConnectionClosed(_) => anyhow!("it closed the connection"),
        ClientInitializeError::NoCompatibleProtocolVersion {
            server_supported, ..
        } => anyhow!(
            "it speaks no revision of MCP that this release does (it has {}, and our newest is \
             {}); update the older of the two",
            text::listed(&server_supported, 5),
            ProtocolVersion::LATEST
        ),
        ClientInitializeError::TransportError { error, .. } => {
            anyhow!("{}", http::root_cause(&error))
        }
        other => other.into(),
    }
}
