//! One connection to an MCP server, through rmcp.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Result, anyhow};
use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, PaginatedRequestParams, Tool};
use serde_json::{Map, Value};

use super::Reply;
use super::connect::{self, Service};
use super::waiting::within;
use crate::config::McpServer;
use crate::stop::Stop;
use crate::team::Team;

const MOST_PAGES: usize = 100;

pub struct Session {
    service: Service,
    timeout: Duration,
}

impl Session {
    pub fn open(team: &Team, server: &McpServer, stop: &Stop) -> Result<Self> {
        Ok(Self {
            service: connect::to(team, server, stop)?,
            timeout: server.timeout,
        })
    }

    pub fn is_open(&self) -> bool {
        !self.service.is_transport_closed()
    }

    pub fn tools(&self, stop: &Stop) -> Result<Vec<Tool>> {
        within(self.timeout, stop, self.all_pages())
    }

    /// A page that fails, or that leads back to an earlier one, ends the list and doesn't lose it.
    async fn all_pages(&self) -> Result<Vec<Tool>> {
        let mut tools = Vec::new();
        let mut cursor = None;
        let mut seen = HashSet::new();
        while seen.len() < MOST_PAGES && seen.insert(cursor.clone()) {
            let request = PaginatedRequestParams::default().with_cursor(cursor);
            let page = match self.service.list_tools(Some(request)).await {
                Ok(page) => page,
                Err(ServiceError::McpError(error)) if !tools.is_empty() => {
                    tracing::warn!(
                        "an MCP server's list of tools ends early: {}",
                        error.message
                    );
                    break;
                }
                Err(error) => return Err(in_words(error)),
            };
            tools.extend(page.tools);
            // The last page has no cursor, like the request for the first.
            cursor = page.next_cursor;
        }
        Ok(tools)
    }

    /// An error means that the connection failed. Any other failure is a reply, and the server is
    /// kept, with whatever it holds for other calls.
    pub fn call(&self, tool: &str, arguments: Map<String, Value>, stop: &Stop) -> Result<Reply> {
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        within(self.timeout, stop, async {
            match self.service.call_tool(request).await {
                Ok(result) => {
                    // `SentRequest` has put the whole result in this one text.
                    let unread = result.content.first().and_then(|block| block.as_text());
                    Ok(Reply::of(unread.map_or("", |unread| &unread.text)))
                }
                Err(error @ (ServiceError::TransportClosed | ServiceError::TransportSend(_))) => {
                    Err(in_words(error))
                }
                Err(error) => Ok(Reply::error(in_words(error).to_string())),
            }
        })
    }
}

fn in_words(error: ServiceError) -> anyhow::Error {
    match error {
        ServiceError::McpError(error) => anyhow!("{}", error.message),
        ServiceError::TransportClosed => anyhow!("the server has gone"),
        ServiceError::InputRequiredRoundsExceeded { .. } => {
            anyhow!("the server keeps asking for more input, and none can be given here")
        }
        other => other.into(),
    }
}
