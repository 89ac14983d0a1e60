//! How a request gets to its host: straight to addresses that have been judged, or through the
//! owner's proxy.

use std::net::SocketAddr;

use anyhow::{Context, Result, anyhow, bail};
use reqwest::Url;

use super::address;
use crate::config::Host;
use crate::http;

pub enum Route {
    Direct(Vec<SocketAddr>),
    Proxy,
}

impl Route {
    /// A proxy can often reach private addresses too. So it gets only a host that is public by this
    /// machine's lookup or, where only the proxy can look names up, by its name.
    pub async fn to(url: &Url, grants: &[Host]) -> Result<Self> {
        let host = url.host_str().context("the address has no host")?;
        let port = url
            .port_or_known_default()
            .context("the address has no port")?;
        let looked_up = tokio::net::lookup_host((http::without_brackets(host), port)).await;
        let found: Vec<_> = looked_up.into_iter().flatten().collect();
        let is_stand_in =
            |found: &SocketAddr| url.domain().is_some() && address::is_stand_in(found.ip());
        let is_public = if found.iter().all(is_stand_in) {
            address::is_public_name(host)
        } else {
            found
                .iter()
                .all(|found| address::is_allowed(host, *found, &[]))
        };
        if is_public && http::proxy_for(url.as_str()).is_some() {
            return Ok(Self::Proxy);
        }
        let mut allowed = found.clone();
        allowed.retain(|found| address::is_allowed(host, *found, grants));
        match found.first() {
            None => bail!("can't find {host}"),
            Some(_) if !allowed.is_empty() => Ok(Self::Direct(allowed)),
            Some(first) if is_stand_in(first) => bail!(
                "{host} resolves to {}, as under Clash, Surge or sing-box. The owner must set \
                 HTTPS_PROXY, or add \"198.18.0.0/15\" to `hosts`",
                first.ip()
            ),
            Some(_) => Err(needs_grant(host, port)),
        }
    }
}

/// Fails if no lookup could make the URL's host one that is allowed. Nothing is looked up, since
/// that would carry the name out.
pub fn refuse_if_surely_private(url: &Url, grants: &[Host]) -> Result<()> {
    let host = url.host_str().unwrap_or_default();
    let port = url.port_or_known_default().unwrap_or_default();
    let is_private = match http::ip_of(host) {
        Some(ip) => !address::is_allowed(host, SocketAddr::new(ip, port), grants),
        None => grants.is_empty() && !address::is_public_name(host),
    };
    if is_private {
        Err(needs_grant(host, port))
    } else {
        Ok(())
    }
}

fn needs_grant(host: &str, port: u16) -> anyhow::Error {
    anyhow!(
        "{host}:{port} is a private address, which needs a `hosts` grant from the owner. \
         `ask_access` can ask for it"
    )
}
