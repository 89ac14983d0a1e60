//! `[services.NAME]`: a web API that the owner lends to some agents, with a token that they never
//! see.

use reqwest::header::HeaderName;
use reqwest::{Method, Url};
use serde::Deserialize;
use toml::Spanned;

use super::checks::{http_url, known_agents, variable_name};
use super::error::ConfigError;
use super::login::{Login, Scheme};
use crate::name::Name;
use crate::text::Subject;
use crate::tls::Fingerprint;

const WRITES: [&str; 5] = ["POST", "PUT", "PATCH", "DELETE", "*"];

#[derive(Clone, Debug)]
pub struct Service {
    pub name: Name,
    /// The address ends in a slash, and no request leads above it.
    pub url: Url,
    pub login: Option<Login>,
    pub certificate: Option<Fingerprint>,
    pub description: String,
    pub agents: Vec<Name>,
    /// Whether its replies are outside text.
    pub is_outside: bool,
    /// The writes that need no approval, each a method and a path.
    pub allow: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ServiceSection {
    url: Spanned<String>,
    token_env: Option<Spanned<String>>,
    token_header: Option<Spanned<String>>,
    token_scheme: Option<Spanned<String>>,
    user: Option<Spanned<String>>,
    password_env: Option<Spanned<String>>,
    certificate: Option<Fingerprint>,
    #[serde(default)]
    description: String,
    #[serde(default)]
    agents: Vec<Spanned<Name>>,
    outside: Option<bool>,
    #[serde(default)]
    allow: Vec<Spanned<String>>,
}

impl Service {
    /// Whether `allow` lists this write. A listed path may start at the server's root or at the
    /// service's, as an agent's may.
    pub fn allows(&self, method: &Method, url: &Url) -> bool {
        // A server that decodes these would see another path than the one that is matched.
        let lowercase = url.path().to_lowercase();
        if ["%2f", "%5c", "%25", ";"]
            .iter()
            .any(|it| lowercase.contains(it))
        {
            return false;
        }
        let from_service = url
            .path()
            .strip_prefix(self.url.path().trim_end_matches('/'));
        [Some(url.path()), from_service]
            .into_iter()
            .flatten()
            .any(|path| {
                let write = Subject::Text(format!("{method} {path}"));
                self.allow.iter().any(|pattern| write.is_like(pattern))
            })
    }
}

impl ServiceSection {
    fn login(&self) -> Result<Option<Login>, ConfigError> {
        let for_a_token = [&self.token_env, &self.token_header, &self.token_scheme];
        if let Some(login) = Login::with_password(self.user.as_ref(), self.password_env.as_ref())? {
            return match for_a_token.into_iter().flatten().next() {
                Some(extra) => Err(ConfigError::new(
                    extra.span(),
                    "set a user and a password, or a token, and not both",
                )),
                None => Ok(Some(login)),
            };
        }
        let scheme = match (&self.token_header, &self.token_scheme) {
            (None, None) => Scheme::Usual,
            (Some(header), None) => Scheme::Header(header_name(header)?),
            (None, Some(scheme)) => Scheme::Named(scheme.get_ref().trim().into()),
            (Some(_), Some(scheme)) => {
                return Err(ConfigError::new(
                    scheme.span(),
                    "set `token_header` or `token_scheme`, and not both",
                ));
            }
        };
        let variable = self.token_env.as_ref().map(variable_name).transpose()?;
        Ok(variable.map(|variable| Login { variable, scheme }))
    }

    pub fn resolve(&self, name: &Name, agents: &[&Name]) -> Result<Service, ConfigError> {
        Ok(Service {
            name: name.clone(),
            url: service_url(&self.url)?,
            login: self.login()?,
            certificate: self.certificate.clone(),
            description: self.description.trim().to_owned(),
            agents: known_agents(&self.agents, agents)?,
            is_outside: self.outside.unwrap_or(name.as_str() == "searxng"),
            allow: self
                .allow
                .iter()
                .map(allowed_write)
                .collect::<Result<_, _>>()?,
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
    let cause = "`url` must start with http:// or https://, and hold no query or password. A \
                 service takes a login as `user` and `password_env`";
    Err(ConfigError::new(typed.span(), cause))
}

fn header_name(typed: &Spanned<String>) -> Result<HeaderName, ConfigError> {
    HeaderName::try_from(typed.get_ref().trim())
        .map_err(|_| ConfigError::new(typed.span(), "write a header's name, like \"X-Api-Key\""))
}

fn allowed_write(typed: &Spanned<String>) -> Result<String, ConfigError> {
    if let [method, path] = typed.get_ref().split_whitespace().collect::<Vec<_>>()[..]
        && WRITES.contains(&method.to_uppercase().as_str())
        && path.starts_with('/')
        && !path.contains('?')
    {
        return Ok(format!("{} {path}", method.to_uppercase()));
    }
    let cause = "write POST, PUT, PATCH or DELETE and a path with no query, like \"POST \
                 /api/services/light/*\"";
    Err(ConfigError::new(typed.span(), cause))
}
