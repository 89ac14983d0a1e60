//! `watch`: the files without which a job or a heartbeat has nothing to do.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use crate::home;
use crate::name::Name;

const EXAMPLE: &str =
    "write `watch` as a list of paths, like [\"work/open.md\", \"shared/context\"]";

/// The paths that one routine watches. With none, it watches nothing and is never skipped for that.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Watch(Vec<Utf8PathBuf>);

/// `watch` as an agent's section has it.
#[derive(Deserialize)]
#[serde(try_from = "toml::Value")]
pub(super) enum WatchSetting {
    List(Watch),
    /// This lets the starter settings give agents their lists, and leave `[agents.NAME]` for the
    /// owner to add. A name that is no agent's is no error, so that a starter agent can be deleted.
    ByAgent(BTreeMap<Name, Watch>),
}

impl Watch {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The paths as they were written, with `~` expanded. A name in one may hold `*`.
    pub fn patterns(&self) -> impl Iterator<Item = &Utf8Path> {
        self.0.iter().map(Utf8PathBuf::as_path)
    }
}

impl WatchSetting {
    /// The list for this agent, or with no name for any agent that has no entry.
    pub fn of(&self, agent: Option<&Name>) -> Watch {
        match self {
            Self::List(watch) => watch.clone(),
            Self::ByAgent(lists) => agent
                .and_then(|agent| lists.get(agent))
                .cloned()
                .unwrap_or_default(),
        }
    }

    pub fn named_agents(&self) -> Vec<&Name> {
        match self {
            Self::List(_) => Vec::new(),
            Self::ByAgent(lists) => lists.keys().collect(),
        }
    }
}

impl TryFrom<toml::Value> for Watch {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let mut patterns = Vec::new();
        for item in value.as_array().ok_or(EXAMPLE)? {
            patterns.push(pattern(item.as_str().ok_or(EXAMPLE)?.trim())?);
        }
        Ok(Self(patterns))
    }
}

impl TryFrom<toml::Value> for WatchSetting {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let toml::Value::Table(table) = value else {
            return Watch::try_from(value).map(Self::List);
        };
        let mut lists = BTreeMap::new();
        for (agent, list) in table {
            let name = agent
                .parse()
                .map_err(|cause| format!("in `watch`, {cause}"))?;
            lists.insert(name, Watch::try_from(list)?);
        }
        Ok(Self::ByAgent(lists))
    }
}

/// Refuses what would silently match nothing, since that would skip every slot.
fn pattern(typed: &str) -> Result<Utf8PathBuf, String> {
    if typed.is_empty() {
        return Err("a path in `watch` is empty; name a file or a folder".into());
    }
    let flaw = if typed.contains("://") {
        "is an address, and only files can be watched"
    } else if typed.contains("**") {
        "has `**`; name the folder, which stands for its files at any depth"
    } else if typed.contains(['?', '{']) {
        "has a wildcard other than `*`, which is the only one"
    } else {
        return Ok(home::expand(typed.trim_start_matches("./")));
    };
    Err(format!("`{typed}` in `watch` {flaw}"))
}
