//! A mistake in the settings file, told in the owner's terms.

use std::ops::Range;

use crate::home::{KEYS, SETTINGS};
use crate::problem::Misuse;
use crate::{name, text};

/// The keys that must stand above the first table.
const TOP_LEVEL_KEYS: [&str; 5] = ["version", "timezone", "central", "digest", "sandbox"];
/// The keys under which people try to write a secret into the settings.
const SECRET_KEYS: [&str; 3] = ["api_key", "token", "password"];

pub(super) struct ConfigError {
    /// The bytes of the file that are at fault.
    pub span: Range<usize>,
    pub cause: String,
}

impl ConfigError {
    pub fn new(span: Range<usize>, cause: impl Into<String>) -> Self {
        Self {
            span,
            cause: cause.into(),
        }
    }

    /// Rewords the parser's commonest errors, which come of adding lines at the end of the file.
    pub fn from_toml(error: &toml::de::Error, source: &str) -> Self {
        let span = error.span().unwrap_or_default();
        let message = error.message();
        // Serde's wording is "unknown field `x`, expected one of `a`, `b`".
        let mut quoted = message.split('`').skip(1).step_by(2);
        let cause = if message.starts_with("unknown field")
            && let Some(key) = quoted.next()
        {
            unknown_key(key, quoted, table_header_before(source, span.start))
        } else if message.starts_with("duplicate key") {
            duplicate_key(source.get(span.clone()).unwrap_or_default())
        } else {
            message.to_owned()
        };
        Self { span, cause }
    }

    /// The message for the owner, which names the file and the line.
    pub fn into_misuse(self, source: &str) -> Misuse {
        let line = text::head(source, self.span.start).matches('\n').count() + 1;
        Misuse(format!("{SETTINGS}, line {line}: {}", self.cause))
    }
}

fn table_header_before(source: &str, offset: usize) -> Option<&str> {
    let line = text::head(source, offset)
        .lines()
        .map(str::trim)
        .rfind(|line| line.starts_with('[') && line.contains(']'))?;
    line.split('#').next().map(str::trim)
}

fn unknown_key<'a>(key: &str, known: impl Iterator<Item = &'a str>, table: Option<&str>) -> String {
    if TOP_LEVEL_KEYS.contains(&key)
        && let Some(table) = table
    {
        return format!("`{key}` is under {table} here; move it above the first table");
    }
    let cause = name::unknown("setting", key, known);
    if SECRET_KEYS.contains(&key) {
        return format!("{cause}. A secret goes in {KEYS}, and only its variable's name here");
    }
    cause
}

fn duplicate_key(key: &str) -> String {
    let remedy = match key {
        "jobs" => "each job starts with [[jobs]], in two brackets",
        _ => "merge the two",
    };
    format!("duplicate key: `{key}` is further up too; {remedy}")
}
