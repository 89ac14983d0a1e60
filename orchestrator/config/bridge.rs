//! `[bridge]`: which agents live on which host, and the NATS server between them.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use serde::Deserialize;
use toml::Spanned;

use super::flaw::{Flaw, known_agent, variable_name};
use crate::home::{self, Home};
use crate::name::{self, Name};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bridge {
    pub url: String,
    /// This one.
    pub host: Name,
    /// It has the central agent, the owner's inbox, the channels and every agent that is not
    /// listed.
    pub central: Name,
    /// It tells teams on one server apart.
    pub team: Name,
    pub user: Option<String>,
    /// It holds the user's password or, with no user, a token.
    pub secret_env: Option<String>,
    pub ca: Option<Utf8PathBuf>,
    /// A client certificate and its key.
    pub identity: Option<[Utf8PathBuf; 2]>,
    hosts: BTreeMap<Name, Vec<Name>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BridgeKeys {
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

    pub fn other_hosts(&self) -> impl Iterator<Item = &Name> {
        self.hosts.keys().filter(|host| **host != self.host)
    }
}

impl BridgeKeys {
    pub(super) fn resolve(
        &self,
        home: &Home,
        agents: &[&Name],
        central: &Name,
    ) -> Result<Bridge, Flaw> {
        let flaw = |cause: &str| Flaw(self.url.span(), cause.into());
        let mut homes = BTreeMap::new();
        for (host, agent) in self
            .hosts
            .iter()
            .flat_map(|(host, agents)| agents.iter().map(move |it| (host, it)))
        {
            known_agent(agent, agents)?;
            if let Some(other) = homes
                .insert(agent.get_ref(), host)
                .filter(|other| *other != host)
            {
                let cause = format!(
                    "both `{other}` and `{host}` claim {}; keep it in one list",
                    agent.get_ref()
                );
                return Err(Flaw(agent.span(), cause));
            }
        }
        let Some(&central) = homes.get(central) else {
            return Err(flaw(&format!(
                "list the central agent, {central}, under its host in [bridge.hosts]"
            )));
        };
        let secret_env = match (&self.user, &self.password_env, &self.token_env) {
            (Some(_), Some(variable), None) | (None, None, Some(variable)) => {
                Some(variable_name(variable)?)
            }
            (None, None, None) => None,
            _ => {
                return Err(flaw(
                    "under [bridge], set either `token_env`, or both `user` and `password_env`",
                ));
            }
        };
        let path = |typed: &String| home.root().join(home::expand(typed.trim()));
        let identity = match (&self.cert, &self.key) {
            (Some(cert), Some(key)) => Some([cert, key].map(path)),
            (None, None) => None,
            _ => return Err(flaw("under [bridge], `cert` and `key` go together")),
        };
        let names = |agents: &Vec<Spanned<Name>>| {
            agents.iter().map(|agent| agent.get_ref().clone()).collect()
        };
        Ok(Bridge {
            url: self.address().map_err(flaw)?,
            host: self.host()?,
            central: central.clone(),
            team: self.team.clone().unwrap_or_else(Name::runtime),
            user: self.user.clone(),
            secret_env,
            ca: self.ca.as_ref().map(path),
            identity,
            hosts: self
                .hosts
                .iter()
                .map(|(host, agents)| (host.clone(), names(agents)))
                .collect(),
        })
    }

    fn address(&self) -> Result<String, &'static str> {
        let typed = self.url.get_ref().trim();
        let whole = if typed.contains("://") {
            typed.into()
        } else {
            format!("nats://{typed}")
        };
        match reqwest::Url::parse(&whole) {
            Ok(url) if !url.username().is_empty() => {
                Err("keep secrets out of `url`; use `token_env` or `password_env`")
            }
            Ok(url) if url.has_host() && matches!(url.scheme(), "nats" | "tls") => Ok(url.into()),
            _ => Err("`url` must be like \"nats://hub.lan:4222\", or start with tls://"),
        }
    }

    /// By default the machine's own name, so that every host can have the same file.
    fn host(&self) -> Result<Name, Flaw> {
        let machine = rustix::system::uname()
            .nodename()
            .to_string_lossy()
            .split('.')
            .next()
            .map(name::fold);
        let typed = self
            .host
            .as_ref()
            .map(|host| host.get_ref().to_string())
            .or(machine)
            .unwrap_or_default();
        self.hosts
            .keys()
            .find(|host| host.as_str() == typed)
            .cloned()
            .ok_or_else(|| {
                let cause = name::unknown("host", &typed, self.hosts.keys().map(Name::as_str));
                let remedy = "Set `host` under [bridge] to this machine's name in [bridge.hosts]";
                Flaw(
                    self.host.as_ref().map_or(self.url.span(), Spanned::span),
                    format!("{cause}. {remedy}"),
                )
            })
    }
}
