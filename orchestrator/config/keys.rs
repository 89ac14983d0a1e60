//! Keys: from the environment, or else from a file that only the owner can read, since a service
//! has no shell.

use std::collections::HashMap;
use std::fmt;
use std::os::unix::fs::PermissionsExt;

use anyhow::{Result, bail, ensure};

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
        Self(read_file(home).map_err(|cause| format!("{KEYS} can't be used: {cause:#}")))
    }

    /// A variable's value, from the environment or else from the file. No error repeats a value.
    pub fn value(&self, variable: &str) -> Result<Secret, String> {
        if let Ok(exported) = std::env::var(variable)
            && !exported.trim().is_empty()
        {
            return Ok(Secret(exported.trim().to_owned()));
        }
        let saved = self
            .0
            .as_ref()
            .map_err(|cause| format!("{variable} is not set, and {cause}"))?;
        match saved.get(variable).map(|secret| secret.0.trim()) {
            None | Some("") => Err(format!("{variable} is not set")),
            Some(value) => Ok(Secret(value.to_owned())),
        }
    }

    /// A value that can go in a header.
    pub fn token(&self, variable: &str) -> Result<Secret, String> {
        let token = self.value(variable)?;
        if token.0.chars().all(|c| c.is_ascii_graphic()) {
            Ok(token)
        } else {
            Err(format!("{variable} holds characters that no key has"))
        }
    }

    /// The values to mask: those of these variables, and all that the file holds.
    pub(super) fn secrets<'a>(
        &self,
        keys: impl Iterator<Item = &'a str>,
        granted: impl Iterator<Item = &'a String>,
    ) -> Secrets {
        let mut secrets = Secrets::default();
        for variable in granted {
            if let Ok(value) = self.value(variable) {
                secrets.add(variable, &value.0, SHORTEST_GRANT);
            }
        }
        for variable in keys {
            if let Ok(value) = self.value(variable) {
                secrets.add(variable, &value.0, SHORTEST_KEY);
            }
        }
        if let Ok(saved) = &self.0 {
            for (variable, value) in saved {
                secrets.add(variable, &value.0, SHORTEST_KEY);
            }
        }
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

/// Reads the keys file, which has lines of `NAME=value`. Nothing in them is expanded.
fn read_file(home: &Home) -> Result<HashMap<String, Secret>> {
    let path = home.keys();
    if path.symlink_metadata().is_err() {
        return Ok(HashMap::new());
    }
    ensure!(
        path.metadata()?.permissions().mode() & 0o077 == 0,
        "other users may open it. Run `chmod 600 {KEYS}`"
    );
    let mut saved = HashMap::new();
    for (number, line) in (1..).zip(text::read(&path)?.lines()) {
        let line = line.trim();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let Some((name, value)) = line.split_once('=') else {
            bail!("write line {number} as NAME=value");
        };
        // The name is the last word, since `export` may come before it.
        let name = name.split_whitespace().last().unwrap_or_default();
        let value = parse_value(value);
        // Saving a variable that isn't exported adds a line with no value, which must not hide an
        // earlier line.
        if !value.is_empty() {
            saved.insert(name.to_owned(), Secret(value));
        }
    }
    Ok(saved)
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
