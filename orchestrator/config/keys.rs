//! Keys: from the environment, or else from a file that only the owner can read, since a service has no shell.

use std::collections::HashMap;
use std::fmt;
use std::os::unix::fs::PermissionsExt;

use anyhow::{Context, Result, ensure};

use crate::home::{Home, KEYS};
use crate::text;

#[derive(Clone)]
pub struct Secret(String);

/// What the keys file holds, or why it can't be used.
pub struct Keys(Result<HashMap<String, String>, String>);

impl Keys {
    pub fn read(home: &Home) -> Self {
        Self(parse(home).map_err(|cause| format!("{KEYS} can't be used: {cause:#}")))
    }

    /// No message repeats a value.
    pub(super) fn get(&self, variable: &str) -> Result<Secret, String> {
        let exported = std::env::var(variable).ok().filter(|key| !key.trim().is_empty());
        let key = match (exported, &self.0) {
            (Some(key), _) => key,
            (None, Ok(saved)) => saved.get(variable).cloned().unwrap_or_default(),
            (None, Err(cause)) => return Err(format!("{variable} is not set, and {cause}")),
        };
        match key.trim() {
            "" => Err(format!("{variable} is not set")),
            key if key.chars().all(|c| c.is_ascii_graphic()) => Ok(Secret(key.to_owned())),
            _ => Err(format!("{variable} holds characters that no key has")),
        }
    }

    pub fn has_saved(&self, variable: &str) -> bool {
        self.0.as_ref().is_ok_and(|saved| saved.get(variable).is_some_and(|key| !key.is_empty()))
    }

    pub fn problem(&self) -> Option<&String> {
        self.0.as_ref().err()
    }
}

/// Lines of `NAME=value`, as a shell would take them but with nothing expanded.
fn parse(home: &Home) -> Result<HashMap<String, String>> {
    let path = home.keys();
    if path.symlink_metadata().is_err() {
        return Ok(HashMap::new());
    }
    ensure!(path.metadata()?.permissions().mode() & 0o077 == 0, "other users may open it. Run `chmod 600 {KEYS}`");
    let text = text::read(&path)?;
    let lines = (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    let pair = |(number, line): (usize, &str)| {
        let (name, value) = line.split_once('=').with_context(|| format!("write line {number} as NAME=value"))?;
        let value = value.split(" #").next().unwrap_or_default().trim().trim_matches(['"', '\'']);
        Ok((name.split_whitespace().last().unwrap_or_default().to_owned(), value.to_owned()))
    };
    lines.map(pair).collect()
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
