//! Keys: from the environment, or else from a file that only the owner can read, since a service
//! has no shell.

use std::collections::HashMap;
use std::fmt;
use std::os::unix::fs::PermissionsExt;

use anyhow::Result;

use super::secrets::{SHORTEST_GRANT, SHORTEST_KEY, Secrets};
use crate::home::{Home, KEYS};
use crate::text::{self, env_file};

/// A word inside a longer value is masked by itself from this length, as in `Bearer <token>`.
const SHORTEST_INNER_KEY: usize = 16;
/// From this length, a word of letters alone is no word of a language.
const SHORTEST_GIBBERISH: usize = 20;

#[derive(Clone)]
pub struct Secret(String);

/// What the keys file holds. A fault in it never turns masking off.
#[derive(Clone, Debug, Default)]
pub struct Keys {
    /// The values that may be used, by name.
    saved: HashMap<String, Secret>,
    /// All in the file that may be a key, used or not, each with the name for its mask.
    to_mask: Vec<(String, Secret)>,
    /// What is wrong with the file. It never quotes the file.
    problem: Option<String>,
}

impl Keys {
    pub fn read(home: &Home) -> Self {
        Self::read_file(home).unwrap_or_else(|cause| Self {
            problem: Some(format!(
                "{KEYS} can't be used, nor its keys masked: {cause:#}"
            )),
            ..Self::default()
        })
    }

    fn read_file(home: &Home) -> Result<Self> {
        let path = home.keys();
        let mut keys = Self::default();
        if path.symlink_metadata().is_err() {
            return Ok(keys);
        }
        let mut faults = Vec::new();
        let text = text::read(&path).or_else(|cause| {
            faults.push(format!("{cause:#}"));
            text::read_lossy(&path)
        })?;
        let lines = env_file::parse(&text);
        if let Some(stray) = lines.iter().find(|line| line.assignment.is_none()) {
            faults.push(format!(
                "write line {} as NAME=value, or start it with #",
                stray.number
            ));
        }
        for line in lines {
            keys.take_in(line);
        }
        let mut state = "has a fault";
        if path.metadata()?.permissions().mode() & 0o077 != 0 {
            keys.saved.clear();
            state = "can't be used";
            faults.insert(
                0,
                format!("other users may open it. Run `chmod 600 {KEYS}` in the home"),
            );
        }
        if !faults.is_empty() {
            keys.problem = Some(format!("{KEYS} {state}: {}", faults.join(". Also, ")));
        }
        Ok(keys)
    }

    fn take_in(&mut self, line: env_file::Line<'_>) {
        // Saving a variable that isn't exported adds a line with no value, which must not hide an
        // earlier line. A key in Base64 that was pasted with no name looks much the same.
        let assignment = line
            .assignment
            .filter(|it| !it.value.trim_matches('=').is_empty());
        let Some(env_file::Assignment { name, value }) = assignment else {
            let name = format!("on line {} of {KEYS}", line.number);
            self.mask_possible_keys(&name, line.text, SHORTEST_KEY);
            return;
        };
        self.to_mask
            .push((name.into(), Secret(value.trim().into())));
        self.mask_possible_keys(name, &value, SHORTEST_INNER_KEY);
        if !value.contains(char::REPLACEMENT_CHARACTER) {
            self.saved.insert(name.into(), Secret(value));
        }
    }

    fn mask_possible_keys(&mut self, name: &str, text: &str, shortest: usize) {
        for word in text.split(|c: char| !c.is_ascii_graphic()) {
            let word = word.trim_matches(|c: char| !c.is_ascii_alphanumeric());
            if word.len() >= shortest && may_be_a_key(word) {
                self.to_mask.push((name.into(), Secret(word.into())));
            }
        }
    }

    /// A variable's value, from the environment or else from the file. No error repeats a value.
    pub fn value(&self, variable: &str) -> Result<Secret, String> {
        if let Ok(exported) = std::env::var(variable)
            && !exported.trim().is_empty()
        {
            return Ok(Secret(exported.trim().to_owned()));
        }
        let saved = self.saved.get(variable).map(|secret| secret.0.trim());
        match (saved, &self.problem) {
            (None | Some(""), None) => Err(format!("{variable} is not set")),
            (None | Some(""), Some(problem)) => {
                Err(format!("{variable} is not set, and {problem}"))
            }
            (Some(value), _) => Ok(Secret(value.to_owned())),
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
            // The file's own value may be out of use, as when its mode is wrong.
            for (_, value) in self.to_mask.iter().filter(|(name, _)| name == variable) {
                secrets.add(variable, &value.0, SHORTEST_GRANT);
            }
        }
        for variable in keys {
            if let Ok(value) = self.value(variable) {
                secrets.add(variable, &value.0, SHORTEST_KEY);
            }
        }
        for (name, value) in &self.to_mask {
            secrets.add(name, &value.0, SHORTEST_KEY);
        }
        secrets
    }

    /// Whether the environment has a value, which then wins over the file's.
    pub fn is_exported(variable: &str) -> bool {
        Self::default().value(variable).is_ok()
    }

    pub fn has_saved(&self, variable: &str) -> bool {
        self.saved.contains_key(variable)
    }

    pub fn problem(&self) -> Option<&String> {
        self.problem.as_ref()
    }
}

/// Whether a word is neither prose, nor a number or a date, nor the name of a variable.
fn may_be_a_key(word: &str) -> bool {
    let is_name = word.contains('_') && !word.contains(|c: char| c.is_ascii_lowercase());
    let is_prose = word.len() < SHORTEST_GIBBERISH
        && word.chars().all(|c| c.is_ascii_alphabetic() || c == '\'');
    word.contains(|c: char| c.is_ascii_alphabetic()) && !is_name && !is_prose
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
