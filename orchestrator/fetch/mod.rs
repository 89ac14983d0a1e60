//! HTTP on an agent's behalf, with limits on size, time and where it may connect.

pub mod address;
mod html;
mod page;

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::header::{HeaderMap, LOCATION};
use reqwest::{Client, Method, Url};

pub use page::Page;

use crate::config::Host;
use crate::http;

const MOST_REDIRECTS: usize = 5;

pub struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Option<String>,
    pub reach: Reach,
    pub limit: Duration,
}

/// Where a request, and each redirect, may lead.
pub enum Reach {
    /// Any public address, and the private ones granted.
    Public(Vec<Host>),
    /// Only below this URL, wherever that is.
    Below(Url),
}

impl Request {
    pub async fn send(self) -> Result<Page> {
        let limit = humantime::format_duration(self.limit);
        tokio::time::timeout(self.limit, self.follow_redirects())
            .await
            .map_err(|_| anyhow!("no whole answer came within {limit}"))?
    }

    async fn follow_redirects(mut self) -> Result<Page> {
        for _ in 0..=MOST_REDIRECTS {
            let mut request = self
                .client()
                .await?
                .request(self.method.clone(), self.url.clone())
                .headers(self.headers.clone());
            if let Some(body) = &self.body {
                request = request.body(body.clone());
            }
            let response = request.send().await.map_err(reqwest::Error::without_url)?;
            let location = response
                .headers()
                .get(LOCATION)
                .filter(|_| response.status().is_redirection());
            let Some(location) = location else {
                return Page::read(response).await;
            };
            self.url = self
                .url
                .join(&String::from_utf8_lossy(location.as_bytes()))
                .context("it redirects to no valid address")?;
            // Any other method was approved by the owner, and only for the first address.
            ensure!(
                self.method == Method::GET,
                "it answered {}, redirecting to {}, which was not followed",
                response.status(),
                self.url
            );
        }
        bail!("it redirects more than {MOST_REDIRECTS} times")
    }

    /// A client that can connect only to addresses that have been judged. A proxy would hide the
    /// real one, so it has none.
    async fn client(&self) -> Result<Client> {
        let url = &self.url;
        ensure!(
            matches!(url.scheme(), "http" | "https"),
            "only http and https are fetched, and not {url}"
        );
        let client = http::client_for(url.as_str()).no_proxy();
        let host = url.host_str().context("the address has no host")?;
        let port = url
            .port_or_known_default()
            .context("the address has no host")?;
        match &self.reach {
            Reach::Below(base) => {
                ensure!(
                    address::is_below(url, base),
                    "it leads out of the service, to {url}, which was not followed"
                );
                Ok(client.build()?)
            }
            Reach::Public(grants) => {
                let allowed = allowed_addresses(host, port, grants).await?;
                Ok(client.resolve_to_addrs(host, &allowed).build()?)
            }
        }
    }
}

async fn allowed_addresses(host: &str, port: u16, grants: &[Host]) -> Result<Vec<SocketAddr>> {
    let found = tokio::net::lookup_host((host.trim_matches(['[', ']']), port))
        .await
        .with_context(|| format!("can't find {host}"))?;
    let allowed: Vec<_> = found
        .filter(|found| address::is_allowed(host, *found, grants))
        .collect();
    ensure!(
        !allowed.is_empty(),
        "{host}:{port} is a private address, which needs a `hosts` grant from the owner"
    );
    Ok(allowed)
}

/// Downloads a file that the owner's settings name, of any size.
#[cfg(feature = "local-embedder")]
pub async fn download(url: &str) -> Result<Vec<u8>> {
    let client = Client::builder()
        .connect_timeout(Duration::from_secs(10))
        .read_timeout(Duration::from_mins(2))
        .build()?;
    Ok(client
        .get(url)
        .send()
        .await?
        .error_for_status()?
        .bytes()
        .await?
        .into())
}
