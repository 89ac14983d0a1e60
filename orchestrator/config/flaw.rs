//! A mistake in the settings, and the checks that several sections share.

use std::ops::Range;

use toml::Spanned;

use crate::home::KEYS;
use crate::name::{self, Name};
use crate::text;

/// The keys that stand above every table.
const TOP_KEYS: [&str; 4] = ["version", "timezone", "central", "sandbox"];

/// What is wrong, and at which bytes of the file.
pub(super) struct Flaw(pub Range<usize>, pub String);

impl Flaw {
    /// In the owner's terms. Most of these come of adding lines at the end of the file.
    pub fn of(error: &toml::de::Error, source: &str) -> Self {
        let place = error.span().unwrap_or_default();
        let message = error.message();
        let table = text::head(source, place.start)
            .lines()
            .map(str::trim)
            .rfind(|line| line.starts_with('[') && line.contains(']'));
        let table = table.and_then(|line| line.split('#').next()).map(str::trim);
        // Serde's wording is "unknown field `x`, expected one of `a`, `b`".
        let mut quoted = message.split('`').skip(1).step_by(2);
        let cause = match (
            quoted
                .next()
                .filter(|_| message.starts_with("unknown field")),
            table,
        ) {
            (Some(key), Some(table)) if TOP_KEYS.contains(&key) => {
                format!("`{key}` is under {table} here; move it above the first table")
            }
            (Some(key @ ("api_key" | "token" | "password")), _) => format!(
                "{}. A secret goes in {KEYS}, and only its variable's name here",
                name::unknown("setting", key, quoted)
            ),
            (Some(key), _) => name::unknown("setting", key, quoted),
            (None, _) if message.starts_with("duplicate key") => {
                let key = source.get(place.clone()).unwrap_or_default();
                let remedy = if key == "jobs" {
                    "each job starts with [[jobs]], in two brackets"
                } else {
                    "merge the two"
                };
                format!("duplicate key: `{key}` is further up too; {remedy}")
            }
            (None, _) => message.to_owned(),
        };
        Self(place, cause)
    }
}

pub(super) fn known_agent(name: &Spanned<Name>, agents: &[&Name]) -> Result<(), Flaw> {
    if agents.contains(&name.get_ref()) {
        return Ok(());
    }
    let cause = name::unknown(
        "agent",
        name.get_ref().as_str(),
        agents.iter().map(|name| name.as_str()),
    );
    Err(Flaw(
        name.span(),
        format!("{cause}. If you removed it, change or remove this too"),
    ))
}

pub(super) fn web_address(url: &Spanned<String>) -> Result<String, Flaw> {
    match reqwest::Url::parse(url.get_ref().trim()) {
        Ok(parsed) if matches!(parsed.scheme(), "http" | "https") => {
            Ok(parsed.as_str().trim_end_matches('/').to_owned())
        }
        _ => Err(Flaw(
            url.span(),
            "`base_url` must be an address that starts with http:// or https://".into(),
        )),
    }
}

/// The message never repeats the value, which may be a key pasted in by mistake.
pub(super) fn variable_name(typed: &Spanned<String>) -> Result<String, Flaw> {
    let name = typed.get_ref().trim().trim_start_matches('$');
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Err(Flaw(
            typed.span(),
            "write the name of the variable that holds the key, not the key itself".into(),
        ));
    }
    Ok(name.to_owned())
}
