//! One of `hosts`: a private address that an agent's `web_fetch` may reach, or a name that the page
//! answers to.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use ipnet::IpNet;
use reqwest::Url;
use serde::Deserialize;

/// A name or an address, on one port or on all, or a range like `192.168.1.0/24`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Host {
    name: String,
    port: Option<u16>,
}

impl Host {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn port(&self) -> Option<u16> {
        self.port
    }

    /// Whether this entry allows a connection to `address`, made for a URL whose host is `host`.
    pub fn covers(&self, host: &str, address: SocketAddr) -> bool {
        let own_ip = self.name.trim_matches(['[', ']']).parse::<IpAddr>();
        let ip = address.ip().to_canonical();
        let is_in_range = self
            .name
            .parse::<IpNet>()
            .is_ok_and(|range| range.contains(&ip));
        let is_same_address = own_ip == Ok(ip) || is_in_range;
        let is_same_name = self.name == host.trim_end_matches('.');
        (is_same_address || is_same_name) && self.has_port(address.port())
    }

    pub(super) fn has_port(&self, port: u16) -> bool {
        self.port.is_none_or(|own| own == port)
    }

    fn parse(typed: &str) -> Option<Self> {
        if typed.parse::<IpNet>().is_ok() {
            let name = typed.into();
            return Some(Self { name, port: None });
        }
        // The scheme `tcp` has no default port, so the parser keeps a `:80`.
        let url = if let Ok(address) = typed.parse::<Ipv6Addr>() {
            format!("tcp://[{address}]")
        } else if typed.contains("://") {
            typed.to_owned()
        } else {
            format!("tcp://{typed}")
        };
        let url = Url::parse(&url).ok()?;
        if url.path().len() > 1 || typed.contains('*') {
            return None;
        }
        url.has_host().then(|| Self::of(&url))
    }

    pub fn of(url: &Url) -> Self {
        let name = url.host_str().unwrap_or_default();
        Self {
            name: name.trim_end_matches('.').to_lowercase(),
            port: url.port_or_known_default(),
        }
    }
}

impl TryFrom<String> for Host {
    type Error = &'static str;

    fn try_from(typed: String) -> Result<Self, Self::Error> {
        Self::parse(typed.trim()).ok_or(
            "write one name or address, with or without a port, like \"nas.lan:5000\", or a range \
             like \"10.0.0.0/24\"",
        )
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            Some(port) => write!(f, "{}:{port}", self.name),
            None => f.write_str(&self.name),
        }
    }
}
