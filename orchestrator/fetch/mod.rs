//! HTTP on an agent's behalf, with limits on size, time and where it may connect.

pub mod address;
mod html;

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use encoding_rs::{Encoding, UTF_8};
use reqwest::header::{CONTENT_TYPE, HeaderMap, LOCATION};
use reqwest::{Client, Method, Response, StatusCode, Url};

use crate::config::Host;
use crate::text;

const LARGEST: usize = 2 << 20;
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

pub struct Page {
    pub url: Url,
    pub status: StatusCode,
    pub text: String,
}

impl Request {
    pub async fn send(self) -> Result<Page> {
        let limit = humantime::format_duration(self.limit);
        tokio::time::timeout(self.limit, self.follow())
            .await
            .map_err(|_| anyhow!("no whole answer came within {limit}"))?
    }

    async fn follow(mut self) -> Result<Page> {
        for _ in 0..=MOST_REDIRECTS {
            let request = self
                .client()
                .await?
                .request(self.method.clone(), self.url.clone())
                .headers(self.headers.clone());
            let response = match &self.body {
                Some(body) => request.body(body.clone()),
                None => request,
            };
            let response = response.send().await.map_err(reqwest::Error::without_url)?;
            let location = response
                .headers()
                .get(LOCATION)
                .filter(|_| response.status().is_redirection());
            let Some(location) = location else {
                return read(response).await;
            };
            self.url = self
                .url
                .join(&String::from_utf8_lossy(location.as_bytes()))
                .context("it redirects to no valid address")?;
            // The owner approved one request, and not another.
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
        let client = crate::http::client_for(url.as_str()).no_proxy();
        let (host, port) = url
            .host_str()
            .zip(url.port_or_known_default())
            .context("the address has no host")?;
        Ok(match &self.reach {
            Reach::Below(base) if address::is_below(url, base) => client.build()?,
            Reach::Below(_) => {
                bail!("it leads out of the service, to {url}, which was not followed")
            }
            Reach::Public(grants) => {
                let found = tokio::net::lookup_host((host.trim_matches(['[', ']']), port)).await;
                let found = found.with_context(|| format!("can't find {host}"))?;
                let allowed: Vec<SocketAddr> = found
                    .filter(|found| address::is_allowed(host, *found, grants))
                    .collect();
                ensure!(
                    !allowed.is_empty(),
                    "{host}:{port} is a private address, which needs a `hosts` grant from the \
                     owner"
                );
                client.resolve_to_addrs(host, &allowed).build()?
            }
        })
    }
}

/// A file that the owner's settings name, of any size.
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

async fn read(mut response: Response) -> Result<Page> {
    let url = response.url().clone();
    let status = response.status();
    let kind = response
        .headers()
        .get(CONTENT_TYPE)
        .map(|kind| String::from_utf8_lossy(kind.as_bytes()).to_lowercase());
    let kind = kind.unwrap_or_default();
    let is_text = kind.is_empty()
        || ["text/", "json", "xml", "yaml", "javascript"]
            .iter()
            .any(|word| kind.contains(word));
    ensure!(
        is_text,
        "it answered {status} with {}, which is not text",
        text::gist(&kind, 60)
    );
    let mut body = Vec::new();
    while body.len() <= LARGEST
        && let Some(piece) = response
            .chunk()
            .await
            .map_err(reqwest::Error::without_url)?
    {
        body.extend(piece);
    }
    let is_cut = body.len() > LARGEST;
    body.truncate(LARGEST);
    let start = String::from_utf8_lossy(&body[..body.len().min(2_048)]).to_lowercase();
    let is_html = kind.contains("html") || (kind.is_empty() && start.contains("<html"));
    let encoding = charset(&kind).or_else(|| {
        charset(&start)
            .filter(|_| is_html)
            .map(Encoding::output_encoding)
    });
    let decoded = encoding
        .unwrap_or(UTF_8)
        .decode(&body)
        .0
        .replace('\0', "\u{fffd}");
    let whole = if is_cut {
        text::without_last_word(&decoded)
    } else {
        &decoded
    };
    let text = if is_html {
        html::readable(whole, &url)
    } else {
        whole.to_owned()
    };
    Ok(Page {
        url,
        status,
        text: if is_cut {
            text + "\n[Only the first 2 MiB were read.]"
        } else {
            text
        },
    })
}

fn charset(text: &str) -> Option<&'static Encoding> {
    let label = text
        .split_once("charset=")?
        .1
        .trim_start_matches(['"', '\'']);
    Encoding::for_label(
        label
            .split(['"', '\'', ';', ' ', '>', '/'])
            .next()?
            .as_bytes(),
    )
}
