//! Masking secrets by their value, wherever text comes in: letters, prompts, replies and tools' outcomes.

use std::cmp::Reverse;
use std::fmt;

use serde_json::Value;

/// A shorter key is a placeholder for a server that wants none, such as `ollama`.
pub(super) const SHORTEST_KEY: usize = 8;
/// Masking a shorter value would mangle ordinary text.
pub(super) const SHORTEST_GRANT: usize = 4;

/// Each form in which a secret may appear, longest first, with what stands in for it.
#[derive(Clone, Default)]
pub struct Secrets(Vec<(String, String)>);

impl Secrets {
    pub(super) fn add(&mut self, variable: &str, value: &str, shortest: usize) {
        if value.len() < shortest {
            return;
        }
        let in_json = Value::from(value).to_string();
        let percent = |byte: u8| match byte {
            b'-' | b'.' | b'_' | b'~' => char::from(byte).to_string(),
            _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
            _ => format!("%{byte:02X}"),
        };
        for form in [value.to_owned(), in_json[1..in_json.len() - 1].to_owned(), value.bytes().map(percent).collect()] {
            if self.0.iter().all(|(known, _)| *known != form) {
                self.0.push((form, format!("[secret {variable}]")));
            }
        }
        self.0.sort_by_key(|(form, _)| Reverse(form.len()));
    }

    pub fn mask(&self, text: impl Into<String>) -> String {
        self.0
            .iter()
            .fold(text.into(), |text, (form, mask)| if text.contains(form) { text.replace(form, mask) } else { text })
    }

    pub fn mask_within(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.mask(std::mem::take(text)),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_within(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.mask_within(field)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[secrets]")
    }
}
