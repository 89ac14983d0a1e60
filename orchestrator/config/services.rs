//! `[services.NAME]`: a web API that the owner lends to some agents, with a token that they never
//! see.

use reqwest::Url;
use reqwest::header::HeaderName;
use serde::Deserialize;
use toml::Spanned;

use super::checks::{http_url, known_agents, variable_name};
use super::error::ConfigError;
use crate::name::Name;

#[derive(Clone, Debug)]
pub struct Service {
    pub name: Name,
    /// The address ends in a slash, and no request leads above it.
    pub url: Url,
    pub token_env: Option<String>,
    /// The header that carries the bare token. Without one, it goes as a bearer token.
    pub token_header: Option<HeaderName>,
    pub description: String,
    pub agents: Vec<Name>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ServiceSection {
    url: Spanned<String>,
    token_env: Option<Spanned<String>>,
    token_header: Option<Spanned<String>>,
    #[serde(default)]
    description: String,
    #[serde(default)]
    agents: Vec<Spanned<Name>>,
}

impl ServiceSection {
    pub fn resolve(&self, name: &Name, agents: &[&Name]) -> Result<Service, ConfigError> {
        Ok(Service {
            name: name.clone(),
            url: service_url(&self.url)?,
            token_env: self.token_env.as_ref().map(variable_name).transpose()?,
            token_header: self.token_header.as_ref().map(header_name).transpose()?,
            description: self.description.trim().to_owned(),
            agents: known_agents(&self.agents, agents)?,
        })
    }
}

pub(super) fn service_url(typed: &Spanned<String>) -> Result<Url, ConfigError> {
    let with_slash = format!("{}/", typed.get_ref().trim().trim_end_matches('/'));
    if let Some(url) = http_url(&with_slash)
        && url.query().is_none()
        && url.fragment().is_none()
        && url.password().is_none()
    {
        return Ok(url);
    }
    let cause = "`url` must start with http:// or https://, and hold no query or password";
    Err(ConfigError::new(typed.span(), cause))
}

fn header_name(typed: &Spanned<String>) -> Result<HeaderName, ConfigError> {
    HeaderName::try_from(typed.get_ref().trim())
        .map_err(|_| ConfigError::new(typed.span(), "write a header's name, like \"X-Api-Key\""))
}
