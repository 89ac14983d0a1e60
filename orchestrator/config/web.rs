//! `[web]`: the page and the API that `serve` offers.

use std::net::{Ipv4Addr, SocketAddr};

use reqwest::Url;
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
    /// The address by which the owner reaches it through a proxy, without a slash at its end.
    pub url: Option<String>,
    /// The path of that address, such as `/team`. Every link starts with it, and it is usually empty.
    pub root: String,
    /// The variable that holds the page's token. Without one, a token is made up and kept in a file.
    pub token_env: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct WebSection {
    enabled: bool,
    listen: Option<Spanned<toml::Value>>,
    hosts: Vec<Host>,
    url: Option<Spanned<String>>,
    token_env: Option<Spanned<String>>,
}

impl WebSection {
    pub(super) fn resolve(&self) -> Result<Web, ConfigError> {
        let listen = match &self.listen {
            Some(typed) => listen_address(typed)?,
            None => loopback(DEFAULT_PORT),
        };
        let url = self.url.as_ref().map(public_address).transpose()?;
        let mut hosts = self.hosts.clone();
        hosts.extend(url.as_ref().map(Host::of));
        let bare = |text: &str| text.trim_end_matches('/').to_owned();
        Ok(Web {
            enabled: self.enabled,
            listen,
            hosts,
            root: url.as_ref().map_or(String::new(), |url| bare(url.path())),
            url: url.map(|url| bare(url.as_str())),
            token_env: self.token_env.as_ref().map(variable_name).transpose()?,
        })
    }
}

/// Its path goes into a cookie and in front of every link, so it may hold only plain characters.
fn public_address(typed: &Spanned<String>) -> Result<Url, ConfigError> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/-_.~".contains(c);
    let url = Url::parse(typed.get_ref().trim()).ok().filter(|url| {
        matches!(url.scheme(), "http" | "https")
            && url.as_str() == url.origin().ascii_serialization() + url.path()
            && url.path().chars().all(is_plain)
            && !url.path().contains("//")
    });
    url.ok_or_else(|| {
        let cause = "`url` takes the page's address at your proxy, like \
                     \"https://lab.example/team\". Its path can have letters, digits and hyphens";
        ConfigError::new(typed.span(), cause)
    })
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
