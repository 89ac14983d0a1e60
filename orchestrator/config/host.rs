//! One of `hosts`: a private address that an agent's `web_fetch` may reach, or a name that the page
//! answers to.

use std::fmt;
use std::net::{IpAddr, SocketAddr};

use reqwest::Url;
use serde::Deserialize;

/// A name or an address, on one port or on all.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Host {
    name: String,
    port: Option<u16>,
}

impl Host {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it covers a connection to this address, made for a URL with this host.
    pub fn covers(&self, host: &str, address: SocketAddr) -> bool {
        let is_address = self
            .name
            .trim_matches(['[', ']'])
            .parse::<IpAddr>()
            .is_ok_and(|ip| ip == address.ip().to_canonical());
        (is_address || self.name == host.trim_end_matches('.'))
            && self.port.is_none_or(|port| port == address.port())
    }
}

impl TryFrom<String> for Host {
    type Error = &'static str;

    fn try_from(typed: String) -> Result<Self, Self::Error> {
        let typed = typed.trim();
        let url = match typed.parse::<std::net::Ipv6Addr>() {
            Ok(address) => format!("tcp://[{address}]"),
            Err(_) if typed.contains("://") => typed.to_owned(),
            // A scheme with no port of its own, so that `:80` is kept.
            Err(_) => format!("tcp://{typed}"),
        };
        let url = Url::parse(&url)
            .ok()
            .filter(|url| url.path().len() <= 1 && !typed.contains('*'));
        let host = url.and_then(|url| {
            Some(Self {
                name: url.host_str()?.trim_end_matches('.').to_lowercase(),
                port: url.port_or_known_default(),
            })
        });
        host.ok_or("write one name or address, with or without a port, like \"nas.lan:5000\"")
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}",
            self.name,
            self.port.map(|port| format!(":{port}")).unwrap_or_default()
        )
    }
}
