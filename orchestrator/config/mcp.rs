//! `[mcp.NAME]`: an MCP server whose tools some agents get.

use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::Url;
use serde::Deserialize;
use toml::Spanned;

use super::flaw::{Flaw, variable_name};
use super::reach::{lent_to, plain};
use super::values::Span;
use crate::name::Name;

/// It leaves half of a tool's name to the tool.
const LONGEST_NAME: usize = 24;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct McpServer {
    pub name: Name,
    pub transport: Transport,
    /// For starting it, and for each call.
    pub timeout: Duration,
    pub agents: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Transport {
    Stdio { run: Vec<String>, env: Vec<String> },
    Http { url: Url, token_env: Option<String> },
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct McpKeys {
    run: Vec<String>,
    env: Vec<Spanned<String>>,
    url: Option<Spanned<String>>,
    token_env: Option<Spanned<String>>,
    timeout: Option<Span>,
    agents: Vec<Spanned<Name>>,
}

impl McpServer {
    /// How its tools' names start.
    pub fn prefix(&self) -> String {
        format!("mcp_{}_", self.name)
    }

    pub fn variables(&self) -> &[String] {
        match &self.transport {
            Transport::Stdio { env, .. } => env,
            Transport::Http { token_env, .. } => token_env.as_slice(),
        }
    }
}

pub(super) fn resolve(
    all: &BTreeMap<Spanned<Name>, McpKeys>,
    agents: &[&Name],
) -> Result<Vec<McpServer>, Flaw> {
    let mut servers = Vec::<McpServer>::new();
    for (name, keys) in all {
        let flaw = |cause: String| Err(Flaw(name.span(), cause));
        if plain(name.get_ref().as_str(), name.span())?.len() > LONGEST_NAME {
            return flaw(format!(
                "a server's name has at most {LONGEST_NAME} characters"
            ));
        }
        let transport = match (&keys.url, keys.run.is_empty()) {
            (None, false) if keys.token_env.is_none() => Transport::Stdio {
                run: keys.run.clone(),
                env: keys
                    .env
                    .iter()
                    .map(variable_name)
                    .collect::<Result<_, _>>()?,
            },
            (Some(url), true) if keys.env.is_empty() => Transport::Http {
                url: Url::parse(url.get_ref().trim())
                    .ok()
                    .filter(|url| matches!(url.scheme(), "http" | "https"))
                    .ok_or_else(|| {
                        Flaw(
                            url.span(),
                            "`url` must start with http:// or https://".into(),
                        )
                    })?,
                token_env: keys.token_env.as_ref().map(variable_name).transpose()?,
            },
            _ => {
                return flaw(
                    "set either `run`, with any `env`, or `url`, with any `token_env`".into(),
                );
            }
        };
        let timeout = keys.timeout.map_or(Duration::from_mins(1), |span| span.0);
        let server = McpServer {
            name: name.get_ref().clone(),
            transport,
            timeout,
            agents: lent_to(&keys.agents, agents)?,
        };
        if let Some(other) = servers
            .iter()
            .find(|other| server.prefix().starts_with(&other.prefix()))
        {
            return flaw(format!(
                "its tools could not be told from those of `{}`; rename one",
                other.name
            ));
        }
        servers.push(server);
    }
    Ok(servers)
}
