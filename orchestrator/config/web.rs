//! `[web]`: the page and the API that `serve` offers.

use std::net::{Ipv4Addr, SocketAddr};

use serde::Deserialize;
use toml::Spanned;

use super::Host;
use super::flaw::{Flaw, variable_name};

const USUAL_PORT: u16 = 8470;

#[derive(Clone, Debug)]
pub struct Web {
    pub enabled: bool,
    pub listen: SocketAddr,
    /// The names that it answers to, besides `localhost` and bare addresses.
    pub hosts: Vec<Host>,
    /// With none, the token is made up and kept in a file.
    pub token_env: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct WebKeys {
    enabled: bool,
    listen: Option<Spanned<toml::Value>>,
    hosts: Vec<Host>,
    token_env: Option<Spanned<String>>,
}

impl WebKeys {
    pub(super) fn resolve(&self) -> Result<Web, Flaw> {
        Ok(Web {
            enabled: self.enabled,
            listen: self
                .listen
                .as_ref()
                .map_or(Ok(loopback(USUAL_PORT)), address)?,
            hosts: self.hosts.clone(),
            token_env: self.token_env.as_ref().map(variable_name).transpose()?,
        })
    }
}

/// A port alone means loopback.
fn address(typed: &Spanned<toml::Value>) -> Result<SocketAddr, Flaw> {
    let text = typed.get_ref().as_str().map_or_else(
        || typed.get_ref().to_string(),
        |text| text.trim().to_lowercase(),
    );
    let port = text.strip_prefix("localhost:").unwrap_or(&text).parse();
    port.map(loopback).or_else(|_| text.parse()).map_err(|_| {
        Flaw(
            typed.span(),
            format!(
                "`listen` takes an address and a port, like \"{}\"",
                loopback(USUAL_PORT)
            ),
        )
    })
}

fn loopback(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}
