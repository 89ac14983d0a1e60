//! `[mail.NAME]` and `[calendars.NAME]`: the owner's accounts, which skills can read and nothing can change.

use std::fmt;

use reqwest::Url;
use serde::Deserialize;
use toml::Spanned;

use super::Keys;
use super::checks::{known_agents, variable_name};
use super::error::ConfigError;
use super::login::Login;
use super::secrets::Secrets;
use super::values::Count;
use crate::name::Name;
use crate::tls::Fingerprint;

const USUAL_DAYS: u32 = 7;
const MOST_DAYS: u32 = 90;
/// A part of a private address is masked by itself from this length.
const SHORTEST_SECRET_PART: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AccountKind {
    Mail,
    #[serde(alias = "calendar")]
    Calendars,
}

#[derive(Clone, Debug)]
pub struct Account {
    pub kind: AccountKind,
    pub name: Name,
    address: Address,
    pub login: Option<Login>,
    pub certificate: Option<Fingerprint>,
    /// How far back mail is read, and how far ahead a calendar.
    pub days: u32,
    pub agents: Vec<Name>,
}

#[derive(Clone, Debug)]
enum Address {
    Open(Url),
    /// A calendar's private address is its password, so it is in this variable.
    Private(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AccountSection {
    url: Option<Spanned<String>>,
    url_env: Option<Spanned<String>>,
    user: Option<Spanned<String>>,
    password_env: Option<Spanned<String>>,
    certificate: Option<Fingerprint>,
    days: Option<Spanned<Count<1>>>,
    #[serde(default)]
    agents: Vec<Spanned<Name>>,
}

impl AccountSection {
    pub fn resolve(
        &self,
        kind: AccountKind,
        name: &Spanned<Name>,
        agents: &[&Name],
    ) -> Result<Account, ConfigError> {
        let address = match (&self.url, &self.url_env) {
            (Some(typed), None) => Address::Open(
                kind.url(typed.get_ref())
                    .map_err(|cause| ConfigError::new(typed.span(), cause))?,
            ),
            (None, Some(variable)) => Address::Private(variable_name(variable)?),
            _ => {
                return Err(ConfigError::new(
                    name.span(),
                    "set `url`, or `url_env` for an address that is a secret",
                ));
            }
        };
        let login = Login::with_password(self.user.as_ref(), self.password_env.as_ref())?;
        if kind == AccountKind::Mail && login.is_none() {
            return Err(ConfigError::new(
                name.span(),
                "mail needs a `user` and a `password_env`",
            ));
        }
        let days = self.days()?;
        Ok(Account {
            kind,
            name: name.get_ref().clone(),
            address,
            login,
            certificate: self.certificate.clone(),
            days,
            agents: known_agents(&self.agents, agents)?,
        })
    }

    fn days(&self) -> Result<u32, ConfigError> {
        let Some(typed) = &self.days else {
            return Ok(USUAL_DAYS);
        };
        let Count(days) = *typed.get_ref();
        if days > MOST_DAYS {
            let cause = format!("`days` is at most {MOST_DAYS}");
            return Err(ConfigError::new(typed.span(), cause));
        }
        Ok(days)
    }
}

impl Account {
    pub fn url(&self, keys: &Keys) -> Result<Url, String> {
        match &self.address {
            Address::Open(url) => Ok(url.clone()),
            Address::Private(variable) => {
                let typed = keys.value(variable)?;
                self.kind
                    .url(typed.reveal())
                    .map_err(|cause| format!("in {variable}, {cause}"))
            }
        }
    }

    pub fn has_private_address(&self) -> bool {
        matches!(self.address, Address::Private(_))
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = &String> {
        let address = match &self.address {
            Address::Open(_) => None,
            Address::Private(variable) => Some(variable),
        };
        self.login
            .iter()
            .map(|login| &login.variable)
            .chain(address)
    }

    /// Adds its login and its private address to the secrets. The address may come back in another
    /// form, as after a redirect, so its long parts are masked one by one.
    pub(super) fn mask_in(&self, secrets: &mut Secrets, keys: &Keys) {
        if let Some(login) = &self.login {
            login.mask_in(secrets, keys);
        }
        if let Address::Private(variable) = &self.address
            && let Ok(url) = self.url(keys)
        {
            let rest = format!("{}?{}", url.path(), url.query().unwrap_or_default());
            for part in rest
                .split(['/', '?', '&', '='])
                .filter(|part| !part.contains(['@', '%']))
            {
                secrets.add(variable, part, SHORTEST_SECRET_PART);
            }
        }
    }
}

impl AccountKind {
    /// No error repeats what was typed, which may be a secret.
    fn url(self, typed: &str) -> Result<Url, &'static str> {
        let typed = typed.trim();
        let (address, schemes, advice) = match self {
            Self::Mail => (
                if typed.contains("://") {
                    typed.into()
                } else {
                    format!("imaps://{typed}")
                },
                ["imaps", "imap"],
                "write the server's address like \"imaps://imap.example.org\", with no user or \
                 password in it",
            ),
            Self::Calendars => (
                typed
                    .replacen("webcal://", "https://", 1)
                    .replacen("webcals://", "https://", 1),
                ["https", "http"],
                "write an address that starts with https://, http:// or webcal://, with no user or \
                 password in it",
            ),
        };
        let is_fit = |url: &Url| {
            schemes.contains(&url.scheme())
                && url.has_host()
                && url.username().is_empty()
                && url.password().is_none()
        };
        Url::parse(&address).ok().filter(is_fit).ok_or(advice)
    }
}

/// Gives the name of its tables in the settings.
impl fmt::Display for AccountKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Mail => "mail",
            Self::Calendars => "calendars",
        })
    }
}
