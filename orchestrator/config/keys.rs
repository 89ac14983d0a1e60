//! Keys: from the environment, or else from a file that only the owner can read, since a service
//! has no shell.

use std::collections::HashMap;
use std::fmt;
use std::os::unix::fs::PermissionsExt;

use anyhow::{Context, Result, ensure};

use super::secrets::{SHORTEST_GRANT, SHORTEST_KEY, Secrets};
use crate::home::{Home, KEYS};
use crate::text;

const QUOTES: [char; 2] = ['"', '\''];

#[derive(Clone)]
pub struct Secret(String);

/// What the keys file holds, or why it can't be used.
#[derive(Clone, Debug)]
pub struct Keys(Result<HashMap<String, Secret>, String>);

impl Keys {
    pub(super) fn read(home: &Home) -> Self {
        Self(parse(home).map_err(|cause| format!("{KEYS} can't be used: {cause:#}")))
    }

    /// A variable's value. No message repeats one.
    pub fn value(&self, variable: &str) -> Result<Secret, String> {
        let exported = std::env::var(variable)
            .ok()
            .filter(|value| !value.trim().is_empty());
        let value = match (exported, &self.0) {
            (Some(value), _) => value,
            (None, Ok(saved)) => saved
                .get(variable)
                .map(|value| value.0.clone())
                .unwrap_or_default(),
            (None, Err(cause)) => return Err(format!("{variable} is not set, and {cause}")),
        };
        if value.trim().is_empty() {
            Err(format!("{variable} is not set"))
        } else {
            Ok(Secret(value.trim().to_owned()))
        }
    }

    /// A value that can go in a header.
    pub fn token(&self, variable: &str) -> Result<Secret, String> {
        let token = self.value(variable)?;
        let is_sound = token.0.chars().all(|c| c.is_ascii_graphic());
        if is_sound {
            Ok(token)
        } else {
            Err(format!("{variable} holds characters that no key has"))
        }
    }

    /// All that the file holds, and the values of these variables.
    pub(super) fn secrets<'a>(
        &self,
        keys: impl Iterator<Item = &'a str>,
        granted: impl Iterator<Item = &'a String>,
    ) -> Secrets {
        let mut secrets = Secrets::default();
        for (variable, shortest) in granted
            .map(|name| (name.as_str(), SHORTEST_GRANT))
            .chain(keys.map(|name| (name, SHORTEST_KEY)))
        {
            self.value(variable)
                .iter()
                .for_each(|value| secrets.add(variable, &value.0, shortest));
        }
        self.0
            .iter()
            .flatten()
            .for_each(|(variable, value)| secrets.add(variable, &value.0, SHORTEST_KEY));
        secrets
    }

    pub fn has_saved(&self, variable: &str) -> bool {
        self.0
            .as_ref()
            .is_ok_and(|saved| saved.contains_key(variable))
    }

    pub fn problem(&self) -> Option<&String> {
        self.0.as_ref().err()
    }
}

/// Lines of `NAME=value`, as a shell would take them but with nothing expanded.
fn parse(home: &Home) -> Result<HashMap<String, Secret>> {
    let path = home.keys();
    if path.symlink_metadata().is_err() {
        return Ok(HashMap::new());
    }
    ensure!(
        path.metadata()?.permissions().mode() & 0o077 == 0,
        "other users may open it. Run `chmod 600 {KEYS}`"
    );
    let text = text::read(&path)?;
    let lines = (1..)
        .zip(text.lines().map(str::trim))
        .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    let pair = |(number, line): (usize, &str)| {
        let (name, value) = line
            .split_once('=')
            .with_context(|| format!("write line {number} as NAME=value"))?;
        Ok((
            name.split_whitespace()
                .last()
                .unwrap_or_default()
                .to_owned(),
            Secret(parse_value(value)),
        ))
    };
    let pairs = lines.map(pair).collect::<Result<Vec<_>>>()?;
    // Saving a variable that isn't exported adds an empty line for it, which must not hide the key
    // above.
    Ok(pairs
        .into_iter()
        .filter(|(_, value)| !value.0.is_empty())
        .collect())
}

/// The value that the text after a `=` stands for.
///
/// A value in quotes is read as a shell would read it. Any other is taken literally, because keys
/// are pasted in as they are, with their spaces, backslashes and stray quotes.
fn parse_value(typed: &str) -> String {
    if typed.trim_start().starts_with(QUOTES)
        && let Some([word]) = shlex::split(typed).as_deref()
    {
        return word.clone();
    }
    let comment = [" #", "\t#"]
        .iter()
        .filter_map(|start| typed.find(start))
        .min();
    let value = &typed[..comment.unwrap_or(typed.len())];
    value.trim().trim_matches(QUOTES).to_owned()
}

impl Secret {
    pub fn reveal(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[a key]")
    }
}
