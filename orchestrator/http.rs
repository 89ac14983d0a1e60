//! What every HTTP client here has in common.

use std::net::IpAddr;

use hyper_util::client::proxy::matcher::Matcher;
use reqwest::redirect::Policy;
use reqwest::{ClientBuilder, Response, Url};

use crate::tls::Trust;

/// The versions of HTTP that a client offers, the best first.
pub const PROTOCOLS: [&str; 2] = ["h2", "http/1.1"];

/// The variables that choose a proxy.
const PROXY_VARIABLES: [&str; 8] = [
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "ALL_PROXY",
    "all_proxy",
    "NO_PROXY",
    "no_proxy",
];
/// The variables that name certificates to trust in place of the system's.
pub const CERTIFICATE_FILE: &str = "SSL_CERT_FILE";
pub const CERTIFICATE_FOLDERS: &str = "SSL_CERT_DIR";

/// A client for this URL. It follows no redirect, which would carry a token elsewhere.
pub fn client_for(url: &str) -> ClientBuilder {
    let mut builder = ClientBuilder::new()
        .redirect(Policy::none())
        .tls_backend_preconfigured(Trust::System.config(&PROTOCOLS))
        // A stream that is compressed may be held back until a block is full.
        .no_gzip()
        .no_brotli()
        .no_deflate()
        .user_agent(concat!("orchestrator/", env!("CARGO_PKG_VERSION")));
    if is_loopback(url) {
        builder = builder.no_proxy();
    }
    builder
}

/// The variables that choose a proxy for this process, with their values.
pub fn proxy_variables() -> impl Iterator<Item = (String, String)> {
    PROXY_VARIABLES.into_iter().filter_map(|name| {
        let value = std::env::var(name).ok().filter(|value| !value.is_empty())?;
        Some((name.to_owned(), value))
    })
}

/// The address of the proxy that a request to this URL goes through, without its password.
pub fn proxy_for(url: &str) -> Option<String> {
    if is_loopback(url) {
        return None;
    }
    let proxy = Matcher::from_env().intercept(&url.parse().ok()?)?;
    Some(proxy.uri().to_string().trim_end_matches('/').to_owned())
}

/// Whether a URL names this machine. A proxy would take that for its own.
pub fn is_loopback(url: &str) -> bool {
    let Ok(url) = Url::parse(url) else {
        return false;
    };
    let host = url.host_str().unwrap_or_default();
    match ip_of(host) {
        Some(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        None => host.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
    }
}

/// A URL's host without the brackets that it has around an IPv6 address.
pub fn without_brackets(host: &str) -> &str {
    host.trim_matches(['[', ']'])
}

/// The address that a URL's host spells out. Returns `None` for a name.
pub fn ip_of(host: &str) -> Option<IpAddr> {
    without_brackets(host).parse().ok()
}

/// Adds to `body` until the response ends, or `body` is larger than `most`. An error has no URL,
/// since that may hold a key.
pub async fn read_up_to(
    most: usize,
    response: &mut Response,
    body: &mut Vec<u8>,
) -> reqwest::Result<()> {
    while body.len() <= most
        && let Some(chunk) = response
            .chunk()
            .await
            .map_err(reqwest::Error::without_url)?
    {
        body.extend(chunk);
    }
    Ok(())
}

/// The innermost error, which is the one that says what went wrong.
pub fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
