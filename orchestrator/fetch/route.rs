//! How a request gets to its host: straight to addresses that have been judged, or through the
//! owner's proxy.

use std::net::SocketAddr;

use anyhow::{Context, Result, bail};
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
            .context("the address has no host")?;
        let looked_up = tokio::net::lookup_host((host.trim_matches(['[', ']']), port)).await;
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
            Some(_) => bail!(
                "{host}:{port} is a private address, which needs a `hosts` grant from the owner. `ask_access` can ask for it"
            ),
        }
    }
}
