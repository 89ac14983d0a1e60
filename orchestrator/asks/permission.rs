//! Permissions: approvals that stand until the owner revokes them. They are kept in a log, which
//! git can't put back in time, so one that is revoked stays so. These types are a stored format.

use std::fmt;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Ask, Extent};
use crate::home::Home;
use crate::id::{Digest, Id};
use crate::name::Name;
use crate::store::{Lock, Log, LogEntry};
use crate::team::Grant;
use crate::text;

const WIDTH_SHOWN: usize = 300;

#[derive(Clone, Serialize, Deserialize)]
pub struct Permission {
    /// The id of the approval that gave it.
    pub id: Id,
    pub agent: Name,
    pub tool: String,
    pub covers: Covers,
    /// Whether it also holds in a run with the outside mark, as it does if it was given in one.
    pub holds_when_marked: bool,
    #[serde(skip)]
    pub used: usize,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Covers {
    /// The calls whose summary has this digest.
    Call {
        digest: Digest,
        gist: String,
    },
    /// The headline says where a call runs, so a pattern holds only under the same one.
    Like {
        headline: String,
        pattern: String,
    },
    Access(Grant),
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "entry", rename_all = "snake_case")]
enum Entry {
    Given { permission: Permission },
    Used { id: Id },
    Revoked { id: Id },
}

impl LogEntry for Entry {}

impl Permission {
    /// The permissions that stand, oldest first.
    pub fn all(home: &Home) -> Result<Vec<Self>> {
        let mut all = Vec::<Self>::new();
        for entry in entries(home)? {
            match entry {
                Entry::Given { permission } => all.push(permission),
                Entry::Used { id } => {
                    if let Some(permission) = all.iter_mut().find(|it| it.id == id) {
                        permission.used += 1;
                    }
                }
                Entry::Revoked { id } => all.retain(|it| it.id != id),
            }
        }
        Ok(all)
    }

    /// The permission, if any, that answers this ask in the owner's place.
    pub fn covering(home: &Home, ask: &Ask) -> Result<Option<Self>> {
        let mut all = Self::all(home)?.into_iter();
        Ok(all.find(|it| it.is_for(ask) && (it.holds_when_marked || !ask.is_marked())))
    }

    /// A permission that would answer it, but for the outside mark.
    pub fn suspended_for(home: &Home, ask: &Ask) -> Result<Option<Id>> {
        let mut all = Self::all(home)?.into_iter();
        Ok(all.find(|it| it.is_for(ask)).map(|it| it.id))
    }

    /// The access that an agent has been given for good.
    pub fn grants_of(home: &Home, agent: &Name) -> Result<Vec<Grant>> {
        let own = Self::all(home)?.into_iter().filter(|it| it.agent == *agent);
        let grants = own.filter_map(|permission| match permission.covers {
            Covers::Access(grant) => Some(grant),
            Covers::Call { .. } | Covers::Like { .. } => None,
        });
        Ok(grants.collect())
    }

    pub fn count_use(&self, home: &Home) -> Result<()> {
        append(home, Entry::Used { id: self.id })
    }

    pub fn revoke(&self, home: &Home) -> Result<()> {
        append(home, Entry::Revoked { id: self.id })
    }

    /// Gives the permission that an approval of this extent means, if any. Doing so again changes
    /// nothing, even if it has been revoked since.
    pub(super) fn give(home: &Home, ask: &Ask, extent: &Extent) -> Result<()> {
        let covers = match (extent, &ask.grant) {
            (Extent::Once | Extent::Step, _) => return Ok(()),
            (_, Some(grant)) => Covers::Access(grant.clone()),
            (Extent::Always, None) => Covers::Call {
                digest: Digest::of(&ask.summary),
                gist: text::gist(&ask.summary.replacen('\n', ": ", 1), WIDTH_SHOWN),
            },
            (Extent::Like(pattern), None) => Covers::Like {
                headline: ask.first_line().into(),
                pattern: pattern.clone(),
            },
        };
        let is_this =
            |entry: &Entry| matches!(entry, Entry::Given { permission } if permission.id == ask.id);
        if entries(home)?.iter().any(is_this) {
            return Ok(());
        }
        let permission = Self {
            id: ask.id,
            agent: ask.agent.clone(),
            tool: ask.tool.clone(),
            covers,
            // Access is like a grant in the settings, which the mark never takes away.
            holds_when_marked: ask.is_marked() || ask.grant.is_some(),
            used: 0,
        };
        append(home, Entry::Given { permission })
    }

    fn is_for(&self, ask: &Ask) -> bool {
        let is_covered = match &self.covers {
            Covers::Call { digest, .. } => *digest == Digest::of(&ask.summary),
            Covers::Like { headline, pattern } => {
                headline == ask.first_line()
                    && ask.subject.as_ref().is_some_and(|it| it.is_like(pattern))
            }
            Covers::Access(_) => false,
        };
        self.agent == ask.agent && self.tool == ask.tool && is_covered
    }
}

/// It follows the word "may".
impl fmt::Display for Covers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call { gist, .. } => f.write_str(gist),
            Self::Like { headline, pattern } => write!(f, "{headline}, like: {pattern}"),
            Self::Access(grant) => grant.fmt(f),
        }
    }
}

/// A damaged line may have revoked something, so it is never passed over.
fn entries(home: &Home) -> Result<Vec<Entry>> {
    let lines = Log::read(&home.permissions())?.into_iter();
    let entries: Result<_> = lines.map(|line| Ok(line?.entry)).collect();
    entries.context("delete that line, and then check `orchestrator permissions`")
}

fn append(home: &Home, entry: Entry) -> Result<()> {
    let _lock = Lock::wait(&home.lock("permissions"))?;
    let mut log = Log::open(&home.permissions())?;
    log.catch_up_with(drop)?;
    log.append(entry)?;
    log.sync()
}
