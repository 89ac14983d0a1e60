//! Names of agents, inboxes and providers, and the nearest match for one that was mistyped.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::text;

const LONGEST: usize = 100;
const MOST_LISTED: usize = 20;
const OWNER: &str = "user";

/// A name in its one spelling. It is always safe as a single folder name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

#[derive(Debug, thiserror::Error)]
#[error(
    "{0:?} can't be a name: use 1 to {LONGEST} bytes, with no slash, no control code and no dot \
     at the start"
)]
pub struct BadName(String);

impl Name {
    pub fn owner() -> Self {
        Self(OWNER.into())
    }

    /// The sender of the notices that the runtime writes itself.
    pub fn runtime() -> Self {
        Self("orchestrator".into())
    }

    /// The central agent, unless the settings name another.
    pub fn central() -> Self {
        Self("cabal".into())
    }

    /// The provider of the demo's stand-in model.
    pub fn rehearsal() -> Self {
        Self("rehearsal".into())
    }

    /// What the link to the other hosts is called, beside the channels.
    pub fn bridge() -> Self {
        Self("bridge".into())
    }

    pub fn is_owner(&self) -> bool {
        self.0 == OWNER
    }

    /// Whether the name is the owner's or the runtime's, so that no agent may have it.
    pub fn is_reserved(&self) -> bool {
        self.is_owner() || *self == Self::runtime()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Name {
    type Err = BadName;

    fn from_str(typed: &str) -> Result<Self, BadName> {
        let name = fold(typed);
        let escapes = name.starts_with('.')
            || name.contains(|c: char| matches!(c, '/' | '\\') || c.is_control());
        if escapes || name.is_empty() || name.len() > LONGEST {
            return Err(BadName(text::gist(typed, 60)));
        }
        Ok(Self(name))
    }
}

impl TryFrom<String> for Name {
    type Error = BadName;

    fn try_from(typed: String) -> Result<Self, BadName> {
        typed.parse()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Trims, lower-cases and turns spaces into `-`.
pub fn fold(typed: &str) -> String {
    typed
        .split_whitespace()
        .collect::<Vec<_>>()
        .join("-")
        .to_lowercase()
}

pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = fold(text::head(typed, LONGEST));
    let likeness = |name: &str| {
        let name = fold(name);
        strsim::jaro_winkler(&typed, &name) + strsim::normalized_damerau_levenshtein(&typed, &name)
    };
    known
        .into_iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// Says that a name is not known, like "there is no agent `daedelus`; the nearest is `daedalus`".
pub fn unknown<'a>(what: &str, typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    let mut message = format!("there is no {what} `{}`", text::gist(typed, 60));
    let Some(nearest) = nearest(typed, known.iter().copied()) else {
        return message;
    };
    message += &format!("; the nearest is `{nearest}`");
    // A poor guess would mislead by itself, so the other names are listed with it.
    let typed = fold(text::head(typed, LONGEST));
    let is_poor_guess = strsim::normalized_damerau_levenshtein(&typed, &fold(nearest)) < 0.5;
    if is_poor_guess && (2..=MOST_LISTED).contains(&known.len()) {
        message += &format!(", among {}", known.join(", "));
    }
    message
}
