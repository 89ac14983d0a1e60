//! What an agent has been granted, and whether a grant still means what the owner wrote.

use std::fmt;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::{Agent, Team};
use crate::config::{ListedHost, Network};
use crate::home::WORK;
use crate::text;

/// The kernel follows no more links than this in one path.
const MOST_LINKS: usize = 40;

/// Access that an agent has asked for. Each path is a real one. This type is a stored format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    Read(Utf8PathBuf),
    Write(Utf8PathBuf),
    Network(Vec<ListedHost>),
}

/// All that an agent has, by the settings and by asking.
pub struct Grants {
    pub read: Vec<Utf8PathBuf>,
    pub write: Vec<Utf8PathBuf>,
    pub network: Network,
}

/// It follows the word "to".
impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Read(path) => write!(f, "read {path}"),
            Self::Write(path) => write!(f, "read and write {path}"),
            Self::Network(hosts) => write!(f, "reach {}", text::listed(hosts, usize::MAX)),
        }
    }
}

impl Team {
    pub fn grants(&self, agent: &Agent) -> Grants {
        let rules = self.settings.rules(&agent.name);
        let mut grants = Grants {
            read: rules.read.clone(),
            write: rules.write.clone(),
            network: rules.network.with(agent.asked_hosts().cloned()),
        };
        for grant in &agent.granted {
            match grant {
                // A link that has come since could lead anywhere.
                Grant::Read(path) | Grant::Write(path)
                    if path.ancestors().any(Utf8Path::is_symlink) => {}
                Grant::Read(path) => grants.read.push(path.clone()),
                Grant::Write(path) => grants.write.push(path.clone()),
                Grant::Network(_) => {}
            }
        }
        grants
    }

    /// Whether a granted path can be trusted. It can't if it leads through a link that an agent
    /// could have made, since that link could aim anywhere.
    pub fn is_sound(&self, grant: &Utf8Path) -> bool {
        let mut links = Vec::new();
        find_links(grant, &mut links);
        !links.iter().any(|link| self.is_writable_by_an_agent(link))
    }

    /// Whether no agent could have changed what is at a path, or where the path leads.
    pub fn is_owners_alone(&self, path: &Utf8Path) -> bool {
        let real = path.canonicalize_utf8();
        real.is_ok_and(|real| !self.is_writable_by_an_agent(&real)) && self.is_sound(path)
    }

    fn is_writable_by_an_agent(&self, path: &Utf8Path) -> bool {
        let is_within = |folder: &Utf8PathBuf| {
            folder
                .canonicalize_utf8()
                .is_ok_and(|real| path.starts_with(real))
        };
        // No grant opens the shared files, or any of an agent's folder but `work/`.
        let mut closed = Vec::from(self.home.commons());
        closed.push(self.home.agents());
        closed.extend(self.agents.iter().map(|agent| agent.folder.clone()));
        let is_closed = closed
            .iter()
            .any(|place| path.starts_with(place) || is_within(place));
        self.agents.iter().any(|agent| {
            let granted = &self.settings.rules(&agent.name).write;
            is_within(&agent.file(WORK)) || (!is_closed && granted.iter().any(is_within))
        })
    }
}

/// Collects the real location of each link on the way to a path.
fn find_links(path: &Utf8Path, links: &mut Vec<Utf8PathBuf>) {
    for link in path.ancestors().filter(|step| step.is_symlink()) {
        if links.len() < MOST_LINKS
            && let Some(parent) = link.parent()
            && let Ok(folder) = parent.canonicalize_utf8()
            && let Ok(target) = link.read_link_utf8()
        {
            links.push(folder.join(link.file_name().unwrap_or_default()));
            find_links(&folder.join(target), links);
        }
    }
}

impl Agent {
    /// The hosts that it has asked for and got.
    pub fn asked_hosts(&self) -> impl Iterator<Item = &ListedHost> {
        self.granted.iter().flat_map(|grant| match grant {
            Grant::Network(hosts) => hosts.as_slice(),
            Grant::Read(_) | Grant::Write(_) => &[],
        })
    }
}
