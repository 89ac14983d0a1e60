//! `[bridge]`: which agents live on which host, and the NATS server between them.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use serde::Deserialize;
use toml::Spanned;

use super::checks::{known_agent, variable_name};
use super::error::ConfigError;
use crate::home::{self, Home};
use crate::name::{self, Name};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bridge {
    pub url: String,
    /// The host that this process runs on.
    pub host: Name,
    /// The host that has the central agent, the owner's inbox, the channels and every agent that
    /// is not listed.
    pub central: Name,
    /// The name that tells this team from others on the same server.
    pub team: Name,
    pub user: Option<String>,
    /// The variable that holds the user's password or, with no user, a token.
    pub secret_env: Option<String>,
    pub ca: Option<Utf8PathBuf>,
    /// A client certificate and its key.
    pub identity: Option<[Utf8PathBuf; 2]>,
    hosts: BTreeMap<Name, Vec<Name>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BridgeSection {
    url: Spanned<String>,
    host: Option<Spanned<Name>>,
    team: Option<Name>,
    user: Option<String>,
    password_env: Option<Spanned<String>>,
    token_env: Option<Spanned<String>>,
    ca: Option<String>,
    cert: Option<String>,
    key: Option<String>,
    hosts: BTreeMap<Name, Vec<Spanned<Name>>>,
}

impl Bridge {
    /// Where an agent, a channel or the owner has their real inbox.
    pub fn host_of(&self, inbox: &Name) -> &Name {
        self.hosts
            .iter()
            .find(|(_, agents)| agents.contains(inbox))
            .map_or(&self.central, |(host, _)| host)
    }

    pub fn has_host(&self, host: &Name) -> bool {
        self.hosts.contains_key(host)
    }

    pub fn other_hosts(&self) -> impl Iterator<Item = &Name> {
        self.hosts.keys().filter(|host| **host != self.host)
    }
}

impl BridgeSection {
    pub(super) fn resolve(
        &self,
        home: &Home,
        agents: &[&Name],
        central: &Name,
    ) -> Result<Bridge, ConfigError> {
        let hosts = self.agents_by_host(agents)?;
        let Some((central_host, _)) = hosts.iter().find(|(_, agents)| agents.contains(central))
        else {
            return Err(self.error(format!(
                "list the central agent, {central}, under its host in [bridge.hosts]"
            )));
        };
        let secret_env = self.secret_env()?;
        let path = |typed: &String| home.root().join(home::expand(typed.trim()));
        let identity = match (&self.cert, &self.key) {
            (Some(cert), Some(key)) => Some([path(cert), path(key)]),
            (None, None) => None,
            _ => return Err(self.error("under [bridge], `cert` and `key` go together")),
        };
        Ok(Bridge {
            url: self.server_url()?,
            host: self.this_host()?,
            central: central_host.clone(),
            team: self.team.clone().unwrap_or_else(Name::runtime),
            user: self.user.clone(),
            secret_env,
            ca: self.ca.as_ref().map(path),
            identity,
            hosts,
        })
    }

    /// Checks that every listed agent exists, and lives on one host only.
    fn agents_by_host(&self, agents: &[&Name]) -> Result<BTreeMap<Name, Vec<Name>>, ConfigError> {
        let mut hosts = BTreeMap::<Name, Vec<Name>>::new();
        for (host, listed) in &self.hosts {
            let mut residents = Vec::new();
            for typed in listed {
                let agent = known_agent(typed, agents)?;
                if let Some((other, _)) = hosts.iter().find(|(_, taken)| taken.contains(&agent)) {
                    let cause =
                        format!("both `{other}` and `{host}` claim {agent}; keep it in one list");
                    return Err(ConfigError::new(typed.span(), cause));
                }
                residents.push(agent);
            }
            hosts.insert(host.clone(), residents);
        }
        Ok(hosts)
    }

    fn secret_env(&self) -> Result<Option<String>, ConfigError> {
        match (&self.user, &self.password_env, &self.token_env) {
            (Some(_), Some(variable), None) | (None, None, Some(variable)) => {
                Ok(Some(variable_name(variable)?))
            }
            (None, None, None) => Ok(None),
            _ => Err(self.error(
                "under [bridge], set either `token_env`, or both `user` and `password_env`",
            )),
        }
    }

    fn server_url(&self) -> Result<String, ConfigError> {
        let typed = self.url.get_ref().trim();
        let scheme = if typed.contains("://") { "" } else { "nats://" };
        match reqwest::Url::parse(&format!("{scheme}{typed}")) {
            Ok(url) if !url.username().is_empty() => {
                Err(self.error("keep secrets out of `url`; use `token_env` or `password_env`"))
            }
            Ok(url) if url.has_host() && matches!(url.scheme(), "nats" | "tls") => Ok(url.into()),
            _ => {
                Err(self.error("`url` must be like \"nats://hub.lan:4222\", or start with tls://"))
            }
        }
    }

    /// `host` defaults to the machine's own name, so that every host can have the same file.
    fn this_host(&self) -> Result<Name, ConfigError> {
        let (typed, span) = match &self.host {
            Some(host) => (host.get_ref().to_string(), host.span()),
            None => (machine_name(), self.url.span()),
        };
        if let Some(host) = self.hosts.keys().find(|host| host.as_str() == typed) {
            return Ok(host.clone());
        }
        let cause = name::unknown("host", &typed, self.hosts.keys().map(Name::as_str));
        let remedy = "Set `host` under [bridge] to this machine's name in [bridge.hosts]";
        Err(ConfigError::new(span, format!("{cause}. {remedy}")))
    }

    /// An error about the section as a whole. It points at `url`, the one key that is always there.
    fn error(&self, cause: impl Into<String>) -> ConfigError {
        ConfigError::new(self.url.span(), cause)
    }
}

/// The machine's name, without its domain.
fn machine_name() -> String {
    let system = rustix::system::uname();
    let full_name = system.nodename().to_string_lossy();
    name::fold(full_name.split('.').next().unwrap_or_default())
}
