//! `[services]` and `[commands]`: what the owner lends to some agents, with credentials that they
//! never see.

use std::collections::BTreeMap;

use regex_lite::Regex;
use reqwest::Url;
use reqwest::header::HeaderName;
use serde::Deserialize;
use toml::Spanned;

use super::flaw::{Flaw, known_agent, variable_name};
use crate::name::Name;

/// Providers allow a tool's name 64 bytes, and `command_` goes in front.
const LONGEST_NAME: usize = 56;

#[derive(Clone, Debug)]
pub struct Service {
    pub name: Name,
    /// It ends in a slash, and no request leads above it.
    pub url: Url,
    pub token_env: Option<String>,
    /// The header that carries the bare token. Without one, it goes as a bearer token.
    pub token_header: Option<HeaderName>,
    pub description: String,
    pub agents: Vec<Name>,
}

#[derive(Clone, Debug)]
pub struct Command {
    /// `command_<name>`
    pub tool: String,
    pub run: Vec<Vec<Piece>>,
    pub description: String,
    pub arguments: BTreeMap<String, Pattern>,
    pub env: Vec<String>,
    pub agents: Vec<Name>,
}

/// A part of one word of a command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    Text(String),
    Argument(String),
}

/// The values that need no approval.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub typed: String,
    pub whole: Regex,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ServiceKeys {
    url: Spanned<String>,
    token_env: Option<Spanned<String>>,
    token_header: Option<Spanned<String>>,
    #[serde(default)]
    description: String,
    #[serde(default)]
    agents: Vec<Spanned<Name>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CommandKeys {
    run: Spanned<Vec<String>>,
    #[serde(default)]
    description: String,
    #[serde(default)]
    arguments: BTreeMap<Spanned<String>, String>,
    #[serde(default)]
    env: Vec<Spanned<String>>,
    #[serde(default)]
    agents: Vec<Spanned<Name>>,
}

impl ServiceKeys {
    pub fn resolve(&self, name: &Name, agents: &[&Name]) -> Result<Service, Flaw> {
        let url = Url::parse(&format!(
            "{}/",
            self.url.get_ref().trim().trim_end_matches('/')
        ))
        .ok()
        .filter(|url| {
            matches!(url.scheme(), "http" | "https")
                && url.query().or(url.fragment()).or(url.password()).is_none()
        });
        let header = |typed: &Spanned<String>| {
            typed.get_ref().trim().parse().map_err(|_| {
                Flaw(
                    typed.span(),
                    "write a header's name, like \"X-Api-Key\"".into(),
                )
            })
        };
        Ok(Service {
            name: name.clone(),
            url: url.ok_or_else(|| {
                Flaw(
                    self.url.span(),
                    "`url` must start with http:// or https://, and hold no query or password"
                        .into(),
                )
            })?,
            token_env: self.token_env.as_ref().map(variable_name).transpose()?,
            token_header: self.token_header.as_ref().map(header).transpose()?,
            description: self.description.trim().to_owned(),
            agents: lent_to(&self.agents, agents)?,
        })
    }
}

impl CommandKeys {
    pub fn resolve(&self, name: &Spanned<Name>, agents: &[&Name]) -> Result<Command, Flaw> {
        let tool = format!("command_{}", plain(name.get_ref().as_str(), name.span())?);
        let run: Vec<_> = self
            .run
            .get_ref()
            .iter()
            .map(|word| self.pieces(word))
            .collect();
        if !matches!(run.first().map(Vec::as_slice), Some([Piece::Text(_)])) {
            return Err(Flaw(
                self.run.span(),
                "`run` must start with a program, which no argument may choose".into(),
            ));
        }
        let mut arguments = BTreeMap::new();
        for (argument, typed) in &self.arguments {
            let key = plain(argument.get_ref(), argument.span())?;
            let flaw = |cause| Flaw(argument.span(), cause);
            if !run
                .iter()
                .flatten()
                .any(|piece| *piece == Piece::Argument(key.into()))
            {
                return Err(flaw(format!(
                    "`run` doesn't use this argument; put {{{key}}} in it"
                )));
            }
            // Alone first, so that an unbalanced bracket can't break out of the anchors.
            let whole = Regex::new(typed).and_then(|_| Regex::new(&format!(r"\A(?:{typed})\z")));
            let whole = whole
                .map_err(|error| flaw(format!("this is not a regular expression: {error}")))?;
            arguments.insert(
                key.to_owned(),
                Pattern {
                    typed: typed.clone(),
                    whole,
                },
            );
        }
        Ok(Command {
            tool,
            run,
            description: self.description.trim().to_owned(),
            arguments,
            env: self
                .env
                .iter()
                .map(variable_name)
                .collect::<Result<_, _>>()?,
            agents: lent_to(&self.agents, agents)?,
        })
    }

    /// Only a declared argument's name counts between braces, so `{print}` and `{{.Names}}` stay as
    /// they are.
    fn pieces(&self, word: &str) -> Vec<Piece> {
        let mut pieces = Vec::new();
        let mut taken = 0;
        for (open, _) in word.match_indices('{') {
            if let Some((inside, _)) = word[open + 1..].split_once('}')
                && let Some(key) = self
                    .arguments
                    .keys()
                    .find(|key| key.get_ref().eq_ignore_ascii_case(inside))
            {
                pieces.extend([
                    Piece::Text(word[taken..open].into()),
                    Piece::Argument(key.get_ref().clone()),
                ]);
                taken = open + inside.len() + 2;
            }
        }
        pieces.push(Piece::Text(word[taken..].into()));
        pieces.retain(|piece| *piece != Piece::Text(String::new()));
        pieces
    }
}

pub(super) fn plain(name: &str, place: std::ops::Range<usize>) -> Result<&str, Flaw> {
    if (1..=LONGEST_NAME).contains(&name.len())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    {
        return Ok(name);
    }
    Err(Flaw(
        place,
        format!(
            "models can use this name only if it is up to {LONGEST_NAME} of a-z, 0-9, `_` and `-`"
        ),
    ))
}

pub(super) fn lent_to(named: &[Spanned<Name>], agents: &[&Name]) -> Result<Vec<Name>, Flaw> {
    named
        .iter()
        .map(|name| known_agent(name, agents).map(|()| name.get_ref().clone()))
        .collect()
}
