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

use crate::config::{McpServer, Transport};
use crate::model::Outcome;
use crate::sandbox::{Attached, Launch};
use crate::stop::Stop;
use crate::team::Team;
use crate::text;

const MOST_PAGES: usize = 100;
/// For a server that has failed to start to finish saying why.
const LAST_WORDS: Duration = Duration::from_millis(300);

pub struct Session {
    service: RunningService<RoleClient, ClientConfig>,
    timeout: Duration,
}

impl Session {
    pub fn open(
        team: &Team,
        McpServer {
            transport, timeout, ..
        }: &McpServer,
        stop: &Stop,
    ) -> Result<Self> {
        let mut us = ClientConfig::default();
        us.client_info = Implementation::new("orchestrator", env!("CARGO_PKG_VERSION"));
        let service = match transport {
            Transport::Stdio { run, env } => {
                let launch = Launch::owners(team, run.clone(), env).map_err(anyhow::Error::msg)?;
                let Attached {
                    input,
                    output,
                    last_words,
                } = launch.attach()?;
                let service = within(*timeout, stop, async {
                    Ok(us
                        .serve((
                            pipe::Receiver::from_owned_fd(output)?,
                            pipe::Sender::from_owned_fd(input)?,
                        ))
                        .await?)
                });
                service.map_err(|error| match last_words.recv_timeout(LAST_WORDS) {
                    Ok(words) if !words.trim().is_empty() => {
                        anyhow!(
                            "it ended, saying: {}",
                            text::tail(&team.settings.secrets.mask(words.trim()), 400)
                        )
                    }
                    _ => error,
                })?
            }
            Transport::Http { url, token_env } => {
                let token = token_env
                    .as_ref()
                    .map(|name| team.settings.keys.token(name))
                    .transpose();
                let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
                config.auth_header = token
                    .map_err(anyhow::Error::msg)?
                    .map(|token| token.reveal().to_owned());
                let client = crate::http::client_for(url.as_str()).no_proxy().build()?;
                within(*timeout, stop, async {
                    Ok(us
                        .serve(StreamableHttpClientTransport::with_client(client, config))
                        .await?)
                })?
            }
        };
        Ok(Self {
            service,
            timeout: *timeout,
        })
    }

    pub fn is_open(&self) -> bool {
        !self.service.is_transport_closed()
    }

    /// As the protocol writes them.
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

    /// An error is the connection's. The server's own are outcomes.
    pub fn call(&self, tool: &str, arguments: Map<String, Value>, stop: &Stop) -> Result<Outcome> {
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        within(self.timeout, stop, async {
            match self.service.call_tool(request).await {
                Ok(result) => Ok(outcome(&serde_json::to_value(result)?)),
                Err(ServiceError::McpError(error)) => Ok(Outcome::error(error.message)),
                Err(ServiceError::TransportClosed) => Err(anyhow!("the server has gone")),
                Err(error) => Err(error.into()),
            }
        })
    }
}

fn within<T>(limit: Duration, stop: &Stop, work: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| {
        anyhow!(
            "it gave no answer within its `timeout` of {}",
            humantime::format_duration(limit)
        )
    };
    stop.wait_for(async { tokio::time::timeout(limit, work).await })?
        .map_err(late)?
        .map_err(plainly)
}

/// Without the address, whose query may hold a key, and without rmcp's names for its own types.
fn plainly(error: anyhow::Error) -> anyhow::Error {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r" for url \(\S*\)|(Send message error )?Transport \[.*?\] error: ")
            .expect("the pattern is valid")
    });
    anyhow!("{}", NOISE.replace_all(&format!("{error:#}"), ""))
}

fn outcome(result: &Value) -> Outcome {
    let shown = |block: &Value| match (
        block["text"]
            .as_str()
            .or(block["resource"]["text"].as_str()),
        block["uri"].as_str(),
    ) {
        (Some(text), _) => text.to_owned(),
        (None, Some(link)) => format!("[A link to {link}]"),
        (None, None) => format!(
            "[Left out, since it is not text: {}]",
            block["type"].as_str().unwrap_or_default()
        ),
    };
    let mut parts: Vec<_> = result["content"]
        .as_array()
        .into_iter()
        .flatten()
        .map(shown)
        .collect();
    parts.extend(
        result
            .get("structuredContent")
            .filter(|_| parts.is_empty())
            .map(Value::to_string),
    );
    Outcome {
        text: parts.join("\n"),
        is_error: result["isError"] == true,
    }
}
