//! One connection to an MCP server, through rmcp.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Result, anyhow};
use regex_lite::Regex;
use rmcp::model::{CallToolRequestParams, ClientConfig, Implementation};
use rmcp::service::{RoleClient, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{ServiceError, ServiceExt};
use serde_json::{Map, Value};
use tokio::net::unix::pipe;

use super::Reply;
use crate::config::{McpServer, Transport};
use crate::http;
use crate::sandbox::{Attached, Launch};
use crate::stop::{Stop, Stopped};
use crate::team::Team;
use crate::text;

const MOST_PAGES: usize = 100;
/// How long a server that has failed to start gets to finish saying why.
const ERROR_OUTPUT_WAIT: Duration = Duration::from_millis(300);

type Service = RunningService<RoleClient, ClientConfig>;

pub struct Session {
    service: Service,
    timeout: Duration,
}

impl Session {
    pub fn open(team: &Team, server: &McpServer, stop: &Stop) -> Result<Self> {
        let timeout = server.timeout;
        let service = match &server.transport {
            Transport::Stdio { run, env } => {
                let launch = Launch::owners(team, run.clone(), env).map_err(anyhow::Error::msg)?;
                connect_to_program(team, launch, timeout, stop)?
            }
            Transport::Http { url, token_env } => {
                let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
                if let Some(name) = token_env {
                    let token = team.settings.keys.token(name).map_err(anyhow::Error::msg)?;
                    config.auth_header = Some(token.reveal().to_owned());
                }
                let http = http::client_for(url.as_str()).no_proxy().build()?;
                within(timeout, stop, async {
                    let transport = StreamableHttpClientTransport::with_client(http, config);
                    Ok(client().serve(transport).await?)
                })?
            }
        };
        Ok(Self { service, timeout })
    }

    pub fn is_open(&self) -> bool {
        !self.service.is_transport_closed()
    }

    /// The server's tools, in the protocol's own JSON.
    pub fn tools(&self, stop: &Stop) -> Result<Vec<Value>> {
        let all = within(self.timeout, stop, async {
            Ok(self
                .service
                .list_all_tools_with_max_pages(MOST_PAGES)
                .await?)
        })?;
        Ok(all
            .items
            .iter()
            .map(serde_json::to_value)
            .collect::<Result<_, _>>()?)
    }

    /// An error means that the connection failed. An error that the server reports is a reply.
    pub fn call(&self, tool: &str, arguments: Map<String, Value>, stop: &Stop) -> Result<Reply> {
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        within(self.timeout, stop, async {
            match self.service.call_tool(request).await {
                Ok(result) => Ok(Reply::of(&serde_json::to_value(result)?)),
                Err(ServiceError::McpError(error)) => Ok(Reply::error(error.message)),
                Err(ServiceError::TransportClosed) => Err(anyhow!("the server has gone")),
                Err(error) => Err(error.into()),
            }
        })
    }
}

fn client() -> ClientConfig {
    let mut client = ClientConfig::default();
    client.client_info = Implementation::new("orchestrator", env!("CARGO_PKG_VERSION"));
    client
}

/// Starts a server, and connects through its standard input and output.
fn connect_to_program(
    team: &Team,
    launch: Launch,
    timeout: Duration,
    stop: &Stop,
) -> Result<Service> {
    let Attached {
        input,
        output,
        error_output,
    } = launch.attach()?;
    let connected = within(timeout, stop, async {
        let receiver = pipe::Receiver::from_owned_fd(output)?;
        let sender = pipe::Sender::from_owned_fd(input)?;
        Ok(client().serve((receiver, sender)).await?)
    });
    let error = match connected {
        Err(error) if !error.is::<Stopped>() => error,
        connected_or_stopped => return connected_or_stopped,
    };
    // What the program said as it ended explains more than a closed pipe does.
    let said = error_output
        .recv_timeout(ERROR_OUTPUT_WAIT)
        .unwrap_or_default();
    if said.trim().is_empty() {
        return Err(error);
    }
    let said = team.settings.secrets.mask(said.trim());
    Err(anyhow!("it ended, saying: {}", text::tail(&said, 400)))
}

/// Waits for some work with the server, until its time is up or a stop is asked for.
fn within<T>(limit: Duration, stop: &Stop, work: impl Future<Output = Result<T>>) -> Result<T> {
    match stop.wait_for(async { tokio::time::timeout(limit, work).await })? {
        Ok(result) => result.map_err(without_noise),
        Err(_) => Err(anyhow!(
            "it gave no answer within its `timeout` of {}",
            humantime::format_duration(limit)
        )),
    }
}

/// Strips an error of the address, whose query may hold a key, and of rmcp's names for its types.
fn without_noise(error: anyhow::Error) -> anyhow::Error {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r" for url \(\S*\)|(Send message error )?Transport \[.*?\] error: ")
            .expect("the pattern is valid")
    });
    anyhow!("{}", NOISE.replace_all(&format!("{error:#}"), ""))
}
