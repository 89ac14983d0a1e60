//! Masking secrets by their value, wherever text comes in: letters, prompts, replies and tools'
//! outcomes.

use std::cmp::Reverse;
use std::fmt;

use regex_lite::{NoExpand, Regex};
use serde_json::Value;

use crate::home::Home;
use crate::text;

/// A shorter key is a placeholder for a server that wants none, such as `ollama`.
pub(super) const SHORTEST_KEY: usize = 8;
/// Masking a shorter value would mangle ordinary text.
pub(super) const SHORTEST_GRANT: usize = 4;

/// The secrets to mask. The longest comes first, since it may contain another.
#[derive(Clone, Default)]
pub struct Secrets(Vec<KnownSecret>);

#[derive(Clone)]
struct KnownSecret {
    value: String,
    /// Its longest run of letters and digits, which every form has. Most text is cleared by that
    /// alone.
    core: String,
    /// This matches the value, with any other character as it is or escaped as in JSON or a URL.
    forms: Option<Regex>,
    mask: String,
}

impl Secrets {
    pub(super) fn add(&mut self, variable: &str, value: &str, shortest: usize) {
        if value.len() < shortest || self.0.iter().any(|known| known.value == value) {
            return;
        }
        let core = value
            .split(|c: char| !c.is_ascii_alphanumeric())
            .max_by_key(|run| run.len())
            .unwrap_or_default();
        let pattern: String = value.chars().map(pattern_of).collect();
        self.0.push(KnownSecret {
            value: value.into(),
            core: core.into(),
            forms: Regex::new(&pattern).ok(),
            mask: format!("[secret {variable}]"),
        });
        self.0.sort_by_key(|known| Reverse(known.value.len()));
    }

    /// The token is masked even while the page is off, since it would still open the page later.
    pub(super) fn with_web_token(mut self, home: &Home) -> Self {
        let token = text::read(home.web_token()).unwrap_or_default();
        self.add("web token", token.trim(), SHORTEST_KEY);
        self
    }

    pub fn mask(&self, text: impl Into<String>) -> String {
        let mut text = text.into();
        for known in &self.0 {
            known.mask_in(&mut text);
        }
        text
    }

    /// Masks what a model wrote. It was never shown a secret, so a short one there is an ordinary
    /// word.
    pub fn mask_long(&self, text: &mut String) {
        for known in self.long() {
            known.mask_in(text);
        }
    }

    /// Takes from the front of a text that is still arriving as much as can be shown, masked. What
    /// stays may yet turn out to be the start of a secret.
    pub fn take_showable(&self, arriving: &mut String) -> String {
        let mut end = self
            .long()
            .map(|known| known.earliest_start_in(arriving))
            .min()
            .unwrap_or(arriving.len());
        // A cut through a whole secret would leave two parts that no mask matches.
        while let Some(start) = self
            .long()
            .find_map(|known| known.start_of_match_across(arriving, end))
        {
            end = start;
        }
        let mut showable: String = arriving.drain(..end).collect();
        self.mask_long(&mut showable);
        showable
    }

    pub fn mask_long_within(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.mask_long(text),
            Value::Array(items) => {
                for item in items {
                    self.mask_long_within(item);
                }
            }
            Value::Object(fields) => {
                for field in fields.values_mut() {
                    self.mask_long_within(field);
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// Whether the new text has a mask where the old has the secret.
    pub fn would_lose(&self, old: impl Fn() -> String, new: &str) -> bool {
        self.0
            .iter()
            .any(|known| new.contains(&known.mask) && old().contains(&known.value))
    }

    fn long(&self) -> impl Iterator<Item = &KnownSecret> {
        self.0
            .iter()
            .filter(|known| known.value.len() >= SHORTEST_KEY)
    }
}

impl KnownSecret {
    /// Where this secret may have begun at the end of a text, or else the text's length. Escapes
    /// are ASCII and never a space, and make a byte at most six long.
    fn earliest_start_in(&self, text: &str) -> usize {
        let could_be_part = |c: char| c.is_ascii_graphic() || self.value.contains(c);
        let run_start = text.trim_end_matches(could_be_part).len();
        let furthest = text.len().saturating_sub(self.value.len() * 6);
        text.floor_char_boundary(run_start.max(furthest))
    }

    fn start_of_match_across(&self, text: &str, cut: usize) -> Option<usize> {
        let mut matches = self.forms.as_ref()?.find_iter(text);
        let across = matches.find(|found| found.start() < cut && cut < found.end())?;
        Some(across.start())
    }

    fn mask_in(&self, text: &mut String) {
        if !text.contains(&self.core) {
            return;
        }
        *text = match &self.forms {
            Some(forms) => forms.replace_all(text, NoExpand(&self.mask)).into_owned(),
            None => text.replace(&self.value, &self.mask),
        };
    }
}

/// A pattern that matches one character of a secret, however it is escaped.
fn pattern_of(c: char) -> String {
    let text = c.to_string();
    if c.is_ascii_alphanumeric() {
        return text;
    }
    let plain = regex_lite::escape(&text);
    let quoted = Value::from(text.as_str()).to_string();
    let json = regex_lite::escape(&quoted[1..quoted.len() - 1]);
    let percent: String = text.bytes().map(|byte| format!("%{byte:02x}")).collect();
    let code = u32::from(c);
    format!(r"(?:{json}|\\?{plain}|(?i:{percent}|\\u{code:04x}))")
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[secrets]")
    }
}
