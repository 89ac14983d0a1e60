//! `[search]`: the service behind `web_search`.

use std::fmt;

use reqwest::Url;
use serde::Deserialize;
use toml::Spanned;

use super::checks::variable_name;
use super::error::ConfigError;
use super::services::service_url;
use super::values::Dollars;
use crate::money::Usd;

#[derive(Clone, Debug)]
pub struct Search {
    pub provider: SearchProvider,
    /// The address ends in a slash.
    pub url: Url,
    pub key_env: Option<String>,
    pub price: Usd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum SearchProvider {
    Searxng,
    Brave,
    Tavily,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SearchSection {
    provider: Spanned<SearchProvider>,
    url: Option<Spanned<String>>,
    key_env: Option<Spanned<String>>,
    usd_per_search: Option<Dollars>,
}

impl SearchSection {
    pub fn resolve(&self) -> Result<Search, ConfigError> {
        let provider = *self.provider.get_ref();
        // The prices are those of December 2026.
        let (usual_url, usual_key, usual_price) = match provider {
            SearchProvider::Searxng => (None, None, 0.0),
            SearchProvider::Brave => (
                Some("https://api.search.brave.com"),
                Some("BRAVE_API_KEY"),
                0.005,
            ),
            SearchProvider::Tavily => (
                Some("https://api.tavily.com"),
                Some("TAVILY_API_KEY"),
                0.008,
            ),
        };
        let url = match (&self.url, usual_url) {
            (Some(typed), _) => service_url(typed)?,
            (None, Some(usual)) => service_url(&Spanned::new(0..0, usual.into()))?,
            (None, None) => {
                let cause = "SearXNG needs a `url`, like \"http://searxng.lan:8080\"";
                return Err(ConfigError::new(self.provider.span(), cause));
            }
        };
        let key_env = match &self.key_env {
            Some(variable) => Some(variable_name(variable)?),
            None => usual_key.map(String::from),
        };
        Ok(Search {
            provider,
            url,
            key_env,
            price: self.usd_per_search.map_or(usual_price, |set| set.0).into(),
        })
    }
}

impl TryFrom<String> for SearchProvider {
    type Error = &'static str;

    fn try_from(typed: String) -> Result<Self, Self::Error> {
        [Self::Searxng, Self::Brave, Self::Tavily]
            .into_iter()
            .find(|provider| provider.to_string().eq_ignore_ascii_case(typed.trim()))
            .ok_or("write \"searxng\", \"brave\" or \"tavily\"")
    }
}

impl fmt::Display for SearchProvider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Searxng => "searxng",
            Self::Brave => "brave",
            Self::Tavily => "tavily",
        })
    }
}
