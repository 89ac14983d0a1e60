//! `network`: what an agent's commands can reach.

use std::fmt;
use std::net::{IpAddr, SocketAddr};

use serde::de::{Error, SeqAccess, Visitor, value::SeqAccessDeserializer};
use serde::{Deserialize, Deserializer, Serialize};

use super::Host;
use crate::text;

#[derive(Clone, Debug, Default)]
pub enum Network {
    #[default]
    None,
    /// The list is never empty.
    Listed(Vec<ListedHost>),
    Whole,
}

/// A [`Host`], or with `*.` in front, every name below it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum ListedHost {
    One(Host),
    Below(Host),
}

impl Network {
    /// This network with these hosts added.
    pub fn with(&self, more: impl IntoIterator<Item = ListedHost>) -> Self {
        let hosts: Vec<_> = self.hosts().iter().cloned().chain(more).collect();
        match self {
            Self::Whole => Self::Whole,
            _ if hosts.is_empty() => Self::None,
            _ => Self::Listed(hosts),
        }
    }

    pub fn hosts(&self) -> &[ListedHost] {
        match self {
            Self::Listed(hosts) => hosts,
            Self::None | Self::Whole => &[],
        }
    }

    pub fn is_whole(&self) -> bool {
        matches!(self, Self::Whole)
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }
}

impl ListedHost {
    /// Whether it lists a name or an address as it was written. No name is looked up, since a
    /// lookup would carry that name out.
    pub fn covers(&self, host: &str, port: u16) -> bool {
        let name = host.trim_end_matches('.').to_lowercase();
        match (self, host.trim_matches(['[', ']']).parse::<IpAddr>()) {
            (Self::One(listed), Ok(ip)) => listed.covers(host, SocketAddr::new(ip, port)),
            (Self::One(listed), Err(_)) => listed.name() == name && listed.has_port(port),
            (Self::Below(_), Ok(_)) => false,
            (Self::Below(listed), Err(_)) => {
                name.ends_with(&format!(".{}", listed.name())) && listed.has_port(port)
            }
        }
    }

    /// Whether it lists all that the other does.
    pub fn includes(&self, other: &Self) -> bool {
        // No entry lists port 0, so only one for every port covers that.
        let is_covered = |host: &Host| self.covers(host.name(), host.port().unwrap_or(0));
        self == other || matches!(other, Self::One(host) if is_covered(host))
    }

    /// Whether it is an address or a range, and no name.
    pub fn is_address(&self) -> bool {
        let (Self::One(host) | Self::Below(host)) = self;
        let name = host.name().trim_matches(['[', ']']);
        name.contains('/') || name.parse::<IpAddr>().is_ok()
    }

    /// Whether it is an address, or a name that has no empty part and doesn't end in a number.
    fn could_exist(&self) -> bool {
        let (Self::One(host) | Self::Below(host)) = self;
        let ends_in_number = host
            .name()
            .rsplit('.')
            .next()
            .is_some_and(|last| last.parse::<u32>().is_ok());
        self.is_address() || !(ends_in_number || host.name().split('.').any(str::is_empty))
    }

    /// Whether it is a range, or every name with an ending like `.com`.
    pub fn is_sweeping(&self) -> bool {
        match self {
            Self::One(host) => host.name().contains('/'),
            Self::Below(host) => !host.name().contains('.'),
        }
    }

    /// The host that it names outright, which may then be a private one.
    pub fn named(&self) -> Option<Host> {
        match self {
            Self::One(host) => Some(host.clone()),
            Self::Below(_) => None,
        }
    }
}

impl TryFrom<String> for ListedHost {
    type Error = &'static str;

    fn try_from(typed: String) -> Result<Self, Self::Error> {
        let host = match typed.trim().strip_prefix("*.") {
            Some(domain) => Host::try_from(domain.to_owned()).map(Self::Below),
            None => Host::try_from(typed).map(Self::One),
        };
        host.ok().filter(Self::could_exist).ok_or(
            "write one host, like \"pypi.org\", \"nas.lan:5000\", \"*.example.org\" or \
             \"10.0.0.0/24\"; `network = true` is every host",
        )
    }
}

impl From<ListedHost> for String {
    fn from(host: ListedHost) -> Self {
        host.to_string()
    }
}

impl fmt::Display for ListedHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::One(host) => host.fmt(f),
            Self::Below(host) => write!(f, "*.{host}"),
        }
    }
}

/// It follows words like "with" or "it has".
impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("no network"),
            Self::Whole => f.write_str("the network"),
            Self::Listed(hosts) => {
                write!(f, "a network of only {}", text::listed(hosts, usize::MAX))
            }
        }
    }
}

/// An untagged enum would hide which host of a list is wrong.
impl<'de> Deserialize<'de> for Network {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NetworkVisitor)
    }
}

struct NetworkVisitor;

impl<'de> Visitor<'de> for NetworkVisitor {
    type Value = Network;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("true, false, or a list of hosts like [\"pypi.org\"]")
    }

    fn visit_bool<E: Error>(self, is_on: bool) -> Result<Network, E> {
        Ok(if is_on { Network::Whole } else { Network::None })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Network, A::Error> {
        let hosts = Vec::deserialize(SeqAccessDeserializer::new(list))?;
        Ok(Network::None.with(hosts))
    }
}
