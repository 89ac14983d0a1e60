//! `[web]`: the page and the API that `serve` offers.

use std::net::{Ipv4Addr, SocketAddr};

use serde::Deserialize;
use toml::Spanned;

use super::Host;
use super::checks::variable_name;
use super::error::ConfigError;

const DEFAULT_PORT: u16 = 8470;

#[derive(Clone, Debug)]
pub struct Web {
    pub enabled: bool,
    pub listen: SocketAddr,
    /// The names that the page answers to, besides `localhost` and bare addresses.
    pub hosts: Vec<Host>,
    /// The variable that holds the page's token. Without one, a token is made up and kept in a file.
    pub token_env: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct WebSection {
    enabled: bool,
    listen: Option<Spanned<toml::Value>>,
    hosts: Vec<Host>,
    token_env: Option<Spanned<String>>,
}

impl WebSection {
    pub(super) fn resolve(&self) -> Result<Web, ConfigError> {
        let listen = match &self.listen {
            Some(typed) => listen_address(typed)?,
            None => loopback(DEFAULT_PORT),
        };
        Ok(Web {
            enabled: self.enabled,
            listen,
            hosts: self.hosts.clone(),
            token_env: self.token_env.as_ref().map(variable_name).transpose()?,
        })
    }
}

/// A port alone means loopback.
fn listen_address(typed: &Spanned<toml::Value>) -> Result<SocketAddr, ConfigError> {
    let text = match typed.get_ref() {
        toml::Value::String(text) => text.trim().to_lowercase(),
        other => other.to_string(),
    };
    if let Ok(port) = text.strip_prefix("localhost:").unwrap_or(&text).parse() {
        return Ok(loopback(port));
    }
    text.parse().map_err(|_| {
        let example = loopback(DEFAULT_PORT);
        let cause = format!("`listen` takes an address and a port, like \"{example}\"");
        ConfigError::new(typed.span(), cause)
    })
}

fn loopback(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}
