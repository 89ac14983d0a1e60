//! HTTP on an agent's behalf, with limits on size, time and where it may connect.

pub mod address;
mod page;
mod proxy;
mod route;
pub mod search;

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::header::{HeaderMap, LOCATION};
use reqwest::{Client, Method, Response, Url};

pub use page::{Body, CUT_SHORT, Data, Page};
pub use proxy::Proxy;
pub use route::refuse_if_surely_private;

use route::Route;

use crate::config::Host;
use crate::http;
use crate::tls::Trust;

const MOST_REDIRECTS: usize = 5;
/// The methods that change nothing.
const READS: [&str; 3] = ["GET", "PROPFIND", "REPORT"];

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
    Below(Url, Trust),
    /// The same, for a search service, which may be on the internet behind the owner's proxy.
    Search(Url),
}

/// The request was refused before anything was sent, so no word of the error is a server's.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
pub struct NotSent(anyhow::Error);

impl Request {
    pub async fn send(self) -> Result<Page> {
        within(self.limit, async {
            Page::read(self.follow_redirects().await?).await
        })
        .await
    }

    /// Like [`Self::send`], for a reply that a program reads: it is whole, and as the server wrote
    /// it.
    pub async fn send_for_data(self) -> Result<Data> {
        within(self.limit, async {
            Data::read(self.follow_redirects().await?).await
        })
        .await
    }

    async fn follow_redirects(mut self) -> Result<Response> {
        for redirects in 0..=MOST_REDIRECTS {
            let client = match self.client().await {
                Err(error) if redirects == 0 => bail!(NotSent(error)),
                client => client?,
            };
            let mut request = client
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
                return Ok(response);
            };
            self.url = self
                .url
                .join(&String::from_utf8_lossy(location.as_bytes()))
                .context("it redirects to no valid address")?;
            // Any other method was approved by the owner, and only for the first address.
            ensure!(
                READS.contains(&self.method.as_str()),
                "it answered {}, redirecting to {}, which was not followed",
                response.status(),
                self.url
            );
        }
        bail!("it redirects more than {MOST_REDIRECTS} times")
    }

    /// A client that can connect only where the request may lead.
    async fn client(&self) -> Result<Client> {
        let url = &self.url;
        ensure!(
            matches!(url.scheme(), "http" | "https"),
            "only http and https are fetched, and not {url}"
        );
        let client = http::client_for(url.as_str());
        let client = client.gzip(true).brotli(true).deflate(true);
        let route = match &self.reach {
            Reach::Below(base, _) | Reach::Search(base) if !address::is_below(url, base) => {
                bail!("it leads out of the service, to {url}, which was not followed")
            }
            Reach::Below(_, trust) => {
                let tls = trust.clone().config(&http::PROTOCOLS);
                return Ok(client.tls_backend_preconfigured(tls).no_proxy().build()?);
            }
            Reach::Search(base) => Route::to(url, &[Host::of(base)]).await?,
            Reach::Public(grants) => Route::to(url, grants).await?,
        };
        Ok(match route {
            Route::Proxy => client.build()?,
            Route::Direct(addresses) => {
                let host = url.host_str().unwrap_or_default();
                client
                    .no_proxy()
                    .resolve_to_addrs(host, &addresses)
                    .build()?
            }
        })
    }
}

/// Fails if the work takes longer than the limit.
pub async fn within<T>(limit: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
    let too_late = |_| {
        anyhow!(
            "no whole answer came within {}",
            humantime::format_duration(limit)
        )
    };
    tokio::time::timeout(limit, work).await.map_err(too_late)?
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
