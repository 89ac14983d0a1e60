//! The checks that several sections of the settings share.

use std::ops::Range;

use reqwest::Url;
use toml::Spanned;

use super::error::ConfigError;
use crate::name::{self, Name};

/// Providers allow a tool's name 64 bytes, and `command_` goes in front.
const LONGEST_TOOL_NAME: usize = 56;

pub(super) fn known_agent(name: &Spanned<Name>, agents: &[&Name]) -> Result<Name, ConfigError> {
    if agents.contains(&name.get_ref()) {
        return Ok(name.get_ref().clone());
    }
    let known = agents.iter().map(|agent| agent.as_str());
    let cause = name::unknown("agent", name.get_ref().as_str(), known);
    Err(ConfigError::new(
        name.span(),
        format!("{cause}. If you removed it, change or remove this too"),
    ))
}

pub(super) fn known_agents(
    names: &[Spanned<Name>],
    agents: &[&Name],
) -> Result<Vec<Name>, ConfigError> {
    names.iter().map(|name| known_agent(name, agents)).collect()
}

/// Checks a name that becomes part of a tool's definition, where providers allow few characters.
pub(super) fn check_tool_name(name: &str, span: Range<usize>) -> Result<(), ConfigError> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    if (1..=LONGEST_TOOL_NAME).contains(&name.len()) && name.chars().all(is_allowed) {
        return Ok(());
    }
    let cause = format!(
        "models can use this name only if it is up to {LONGEST_TOOL_NAME} of a-z, 0-9, `_` and `-`"
    );
    Err(ConfigError::new(span, cause))
}

pub(super) fn http_url(typed: &str) -> Option<Url> {
    let url = Url::parse(typed.trim()).ok()?;
    matches!(url.scheme(), "http" | "https").then_some(url)
}

/// The value of a `base_url`, with no slash at its end.
pub(super) fn base_url(typed: &Spanned<String>) -> Result<String, ConfigError> {
    let Some(url) = http_url(typed.get_ref()) else {
        let cause = "`base_url` must be an address that starts with http:// or https://";
        return Err(ConfigError::new(typed.span(), cause));
    };
    Ok(url.as_str().trim_end_matches('/').to_owned())
}

/// The name of an environment variable. The error never repeats what was typed, which may be a key
/// that was pasted in by mistake.
pub(super) fn variable_name(typed: &Spanned<String>) -> Result<String, ConfigError> {
    let name = typed.get_ref().trim().trim_start_matches('$');
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        let cause = "write the name of the variable that holds the key, not the key itself";
        return Err(ConfigError::new(typed.span(), cause));
    }
    Ok(name.to_owned())
}

pub(super) fn variable_names(typed: &[Spanned<String>]) -> Result<Vec<String>, ConfigError> {
    typed.iter().map(variable_name).collect()
}
