//! A provider's `headers`, which go with each request to it.

use std::collections::BTreeMap;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use toml::Spanned;

use super::Keys;
use super::error::ConfigError;

/// Anthropic's own programs read a `name: value` from each line of this variable.
pub const ANTHROPIC_HEADERS: &str = "ANTHROPIC_CUSTOM_HEADERS";
/// These say how the request is framed, which is not the owner's to change.
const RESERVED: [&str; 3] = ["content-length", "content-type", "transfer-encoding"];
/// A header whose name holds one of these is taken to carry a secret.
const SECRET_NAMES: [&str; 5] = ["auth", "cookie", "key", "secret", "token"];

/// Every value is marked as sensitive, so that no log shows it.
#[derive(Clone, Debug, Default)]
pub struct Headers {
    map: HeaderMap,
    /// The variables that values are taken from.
    pub variables: Vec<String>,
    /// Why a header lacks its value, if one does. The provider is then not called.
    pub lack: Option<String>,
}

impl Headers {
    /// In a value, `${NAME}` stands for a variable of the environment or the keys file.
    pub(super) fn resolve(
        typed: &BTreeMap<String, Spanned<String>>,
        keys: &Keys,
    ) -> Result<Self, ConfigError> {
        let mut headers = Self::default();
        for (name, value) in typed {
            let filled = headers.fill_in(value.get_ref().trim(), keys);
            headers
                .insert(name, &filled)
                .map_err(|cause| ConfigError::new(value.span(), cause))?;
        }
        Ok(headers)
    }

    /// Adds those of [`ANTHROPIC_HEADERS`] that the settings don't name.
    pub(super) fn add_anthropics(&mut self, keys: &Keys) {
        let Ok(lines) = keys.value(ANTHROPIC_HEADERS) else {
            return;
        };
        self.variables.push(ANTHROPIC_HEADERS.into());
        for (name, value) in lines
            .reveal()
            .lines()
            .filter_map(|line| line.split_once(':'))
        {
            if !self.map.contains_key(name.trim())
                && let Err(cause) = self.insert(name.trim(), value.trim())
            {
                self.lack = Some(format!("in {ANTHROPIC_HEADERS}, {cause}"));
            }
        }
    }

    pub fn to_send(&self) -> HeaderMap {
        self.map.clone()
    }

    /// The headers in the form of [`ANTHROPIC_HEADERS`].
    pub fn to_lines(&self) -> String {
        let lines: Vec<_> = self
            .pairs()
            .map(|(name, value)| format!("{name}: {value}"))
            .collect();
        lines.join("\n")
    }

    /// Each header that seems to carry a secret, with its value less a word such as `Bearer`.
    pub(super) fn secrets(&self) -> impl Iterator<Item = (&str, &str)> {
        self.pairs()
            .filter(|(name, _)| SECRET_NAMES.iter().any(|word| name.contains(word)))
            .filter_map(|(name, value)| Some((name, value.split_whitespace().last()?)))
    }

    fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        let pairs = self.map.iter();
        pairs.filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)))
    }

    fn fill_in(&mut self, typed: &str, keys: &Keys) -> String {
        let mut filled = String::new();
        let mut rest = typed;
        while let Some((before, after)) = rest.split_once("${")
            && let Some((variable, later)) = after.split_once('}')
        {
            filled += before;
            match keys.token(variable) {
                Ok(value) => filled += value.reveal(),
                Err(cause) => self.lack = Some(format!("{cause}, and `headers` needs it")),
            }
            self.variables.push(variable.into());
            rest = later;
        }
        filled + rest
    }

    /// The error never repeats a value.
    fn insert(&mut self, name: &str, value: &str) -> Result<(), String> {
        let name = HeaderName::try_from(name)
            .map_err(|_| "a header's name holds only letters, digits and `-`; mend it")?;
        if RESERVED.contains(&name.as_str()) {
            return Err(format!("the header `{name}` can't be set; remove it"));
        }
        let mut value = HeaderValue::try_from(value)
            .ok()
            .filter(|_| value.is_ascii())
            .ok_or_else(|| format!("write the header `{name}` as one line of plain ASCII"))?;
        value.set_sensitive(true);
        self.map.insert(name, value);
        Ok(())
    }
}
