//! `[mcp.NAME]`: an MCP server whose tools some agents get.

use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::Url;
use serde::Deserialize;
use toml::Spanned;

use super::checks::{check_tool_name, http_url, known_agents, variable_name, variable_names};
use super::error::ConfigError;
use super::values::PositiveDuration;
use crate::name::Name;

/// A server's name goes in front of its tools' names, and must leave half of the room to them.
const LONGEST_NAME: usize = 24;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct McpServer {
    pub name: Name,
    pub transport: Transport,
    /// The time allowed for starting the server, and for each call.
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
pub(super) struct McpSection {
    run: Vec<String>,
    env: Vec<Spanned<String>>,
    url: Option<Spanned<String>>,
    token_env: Option<Spanned<String>>,
    timeout: Option<PositiveDuration>,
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
    sections: &BTreeMap<Spanned<Name>, McpSection>,
    agents: &[&Name],
) -> Result<Vec<McpServer>, ConfigError> {
    let mut servers = Vec::<McpServer>::new();
    for (name, section) in sections {
        let server = section.resolve(name, agents)?;
        let prefix = server.prefix();
        if let Some(other) = servers
            .iter()
            .find(|other| prefix.starts_with(&other.prefix()))
        {
            let cause = format!(
                "its tools could not be told from those of `{}`; rename one",
                other.name
            );
            return Err(ConfigError::new(name.span(), cause));
        }
        servers.push(server);
    }
    Ok(servers)
}

impl McpSection {
    fn resolve(&self, name: &Spanned<Name>, agents: &[&Name]) -> Result<McpServer, ConfigError> {
        check_tool_name(name.get_ref().as_str(), name.span())?;
        if name.get_ref().as_str().len() > LONGEST_NAME {
            let cause = format!("a server's name has at most {LONGEST_NAME} characters");
            return Err(ConfigError::new(name.span(), cause));
        }
        Ok(McpServer {
            name: name.get_ref().clone(),
            transport: self.transport(name)?,
            timeout: self.timeout.map_or(Duration::from_mins(1), |time| time.0),
            agents: known_agents(&self.agents, agents)?,
        })
    }

    fn transport(&self, name: &Spanned<Name>) -> Result<Transport, ConfigError> {
        match &self.url {
            None if !self.run.is_empty() && self.token_env.is_none() => Ok(Transport::Stdio {
                run: self.run.clone(),
                env: variable_names(&self.env)?,
            }),
            Some(typed) if self.run.is_empty() && self.env.is_empty() => {
                let Some(url) = http_url(typed.get_ref()) else {
                    let cause = "`url` must start with http:// or https://";
                    return Err(ConfigError::new(typed.span(), cause));
                };
                let token_env = self.token_env.as_ref().map(variable_name).transpose()?;
                Ok(Transport::Http { url, token_env })
            }
            _ => {
                let cause = "set either `run`, with any `env`, or `url`, with any `token_env`";
                Err(ConfigError::new(name.span(), cause))
            }
        }
    }
}
