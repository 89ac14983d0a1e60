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

/// The longest first.
#[derive(Clone, Default)]
pub struct Secrets(Vec<Known>);

#[derive(Clone)]
struct Known {
    value: String,
    /// Its longest run of letters and digits, which every form has. Most text is cleared by that
    /// alone.
    core: String,
    /// With any other character as it is, or escaped as in JSON or a URL.
    forms: Option<Regex>,
    mask: String,
}

impl Secrets {
    pub(super) fn add(&mut self, variable: &str, value: &str, shortest: usize) {
        if value.len() < shortest || self.0.iter().any(|known| known.value == value) {
            return;
        }
        let forms = value.chars().map(|c| {
            let plain = c.to_string();
            let json = Value::from(c.to_string()).to_string();
            let percent: String = plain.bytes().map(|byte| format!("%{byte:02x}")).collect();
            let plain = regex_lite::escape(&plain);
            let json = regex_lite::escape(&json[1..json.len() - 1]);
            if c.is_ascii_alphanumeric() {
                plain
            } else {
                format!(
                    r"(?:{json}|\\?{plain}|(?i:{percent}|\\u{:04x}))",
                    u32::from(c)
                )
            }
        });
        let core = value
            .split(|c: char| !c.is_ascii_alphanumeric())
            .max_by_key(|run| run.len())
            .unwrap_or_default();
        let forms = Regex::new(&forms.collect::<String>()).ok();
        let mask = format!("[secret {variable}]");
        self.0.push(Known {
            value: value.into(),
            core: core.into(),
            forms,
            mask,
        });
        self.0.sort_by_key(|known| Reverse(known.value.len()));
    }

    /// Also while the page is off, since the file would still open it later.
    pub(super) fn with_web_token(mut self, home: &Home) -> Self {
        self.add(
            "web token",
            text::read(home.web_token()).unwrap_or_default().trim(),
            SHORTEST_KEY,
        );
        self
    }

    pub fn mask(&self, text: impl Into<String>) -> String {
        self.0.iter().fold(text.into(), Known::mask)
    }

    /// For what a model wrote. It was never shown a secret, so a short one there is an ordinary
    /// word.
    pub fn mask_long(&self, text: &mut String) {
        *text = self
            .0
            .iter()
            .filter(|known| known.value.len() >= SHORTEST_KEY)
            .fold(std::mem::take(text), Known::mask);
    }

    /// Takes from the front of a text that is still arriving as much as can be shown, masked. What
    /// stays may yet turn out to be the start of a secret.
    pub fn take_showable(&self, arriving: &mut String) -> String {
        let long = || {
            self.0
                .iter()
                .filter(|known| known.value.len() >= SHORTEST_KEY)
        };
        let mut end = long()
            .map(|known| known.earliest_start_in(arriving))
            .min()
            .unwrap_or(arriving.len());
        // A cut through a whole secret would leave two parts that no mask matches.
        while let Some(start) = long().find_map(|known| known.start_of_match_across(arriving, end))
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
            Value::Array(items) => items
                .iter_mut()
                .for_each(|item| self.mask_long_within(item)),
            Value::Object(fields) => fields
                .values_mut()
                .for_each(|field| self.mask_long_within(field)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// Whether the new text has a mask where the old has the secret.
    pub fn would_lose(&self, old: impl Fn() -> String, new: &str) -> bool {
        self.0
            .iter()
            .any(|known| new.contains(&known.mask) && old().contains(&known.value))
    }
}

impl Known {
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

    fn mask(text: String, known: &Self) -> String {
        match &known.forms {
            _ if !text.contains(&known.core) => text,
            Some(forms) => forms.replace_all(&text, NoExpand(&known.mask)).into_owned(),
            None => text.replace(&known.value, &known.mask),
        }
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[secrets]")
    }
}
