//! `[commands.NAME]`: a command that the owner lends to some agents, with credentials that they
//! never see.

use std::collections::BTreeMap;

use regex_lite::Regex;
use serde::Deserialize;
use toml::Spanned;

use super::checks::{check_tool_name, known_agents, variable_names};
use super::error::ConfigError;
use crate::name::Name;

#[derive(Clone, Debug)]
pub struct Command {
    /// The name of its tool, `command_<name>`.
    pub tool: String,
    /// The program and its arguments, word by word.
    pub run: Vec<Vec<Piece>>,
    pub description: String,
    pub arguments: BTreeMap<String, Pattern>,
    pub env: Vec<String>,
    pub agents: Vec<Name>,
    /// Whether its output is outside text.
    pub is_outside: bool,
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

impl Pattern {
    fn new(typed: &str) -> Result<Self, regex_lite::Error> {
        // It is compiled alone first, so that an unbalanced bracket can't break out of the anchors.
        Regex::new(typed)?;
        Ok(Self {
            typed: typed.to_owned(),
            whole: Regex::new(&format!(r"\A(?:{typed})\z"))?,
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CommandSection {
    run: Spanned<Vec<String>>,
    #[serde(default)]
    description: String,
    #[serde(default)]
    arguments: BTreeMap<Spanned<String>, String>,
    #[serde(default)]
    env: Vec<Spanned<String>>,
    #[serde(default)]
    agents: Vec<Spanned<Name>>,
    #[serde(default)]
    outside: bool,
}

impl CommandSection {
    pub fn resolve(&self, name: &Spanned<Name>, agents: &[&Name]) -> Result<Command, ConfigError> {
        check_tool_name(name.get_ref().as_str(), name.span())?;
        let words = self.run.get_ref();
        let run: Vec<_> = words.iter().map(|word| self.pieces(word)).collect();
        if !matches!(run.first().map(Vec::as_slice), Some([Piece::Text(_)])) {
            let cause = "`run` must start with a program, which no argument may choose";
            return Err(ConfigError::new(self.run.span(), cause));
        }
        let mut arguments = BTreeMap::new();
        for (argument, typed) in &self.arguments {
            let key = argument.get_ref();
            check_tool_name(key, argument.span())?;
            let placeholder = Piece::Argument(key.clone());
            if !run.iter().any(|word| word.contains(&placeholder)) {
                let cause = format!("`run` doesn't use this argument; put {{{key}}} in it");
                return Err(ConfigError::new(argument.span(), cause));
            }
            let pattern = Pattern::new(typed).map_err(|error| {
                let cause = format!("this is not a regular expression: {error}");
                ConfigError::new(argument.span(), cause)
            })?;
            arguments.insert(key.clone(), pattern);
        }
        Ok(Command {
            tool: format!("command_{}", name.get_ref()),
            run,
            description: self.description.trim().to_owned(),
            arguments,
            env: variable_names(&self.env)?,
            agents: known_agents(&self.agents, agents)?,
            is_outside: self.outside,
        })
    }

    /// Splits a word at its placeholders. Only a declared argument's name counts between braces, so
    /// `{print}` and `{{.Names}}` stay as they are.
    fn pieces(&self, word: &str) -> Vec<Piece> {
        let mut pieces = Vec::new();
        let mut consumed = 0;
        for (open, _) in word.match_indices('{') {
            if let Some((inside, _)) = word[open + 1..].split_once('}')
                && let Some(key) = self
                    .arguments
                    .keys()
                    .find(|key| key.get_ref().eq_ignore_ascii_case(inside))
            {
                pieces.extend([
                    Piece::Text(word[consumed..open].into()),
                    Piece::Argument(key.get_ref().clone()),
                ]);
                consumed = open + inside.len() + 2;
            }
        }
        pieces.push(Piece::Text(word[consumed..].into()));
        pieces.retain(|piece| *piece != Piece::Text(String::new()));
        pieces
    }
}
