//! Telling keys from everything else, so that none is copied.

use camino::Utf8Path;
use serde_json::Value;

use super::source::{self, Source, fields, items};
use crate::{home, store, text};

/// Shorter values are placeholders, and would match ordinary words.
const SHORTEST: usize = 8;
/// These end like a secret's name, and are only labels.
const LABELS: [&str; 4] = ["mainkey", "sessionkey", "skillkey", "publickey"];

/// Every key that the configuration, `.env` and the agents' sign-in files spell out.
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn of(source: &Source) -> Self {
        let mut secrets = Self(Vec::new());
        secrets.gather("", &source.config, false);
        for agent in store::list(&source.root.join("agents")).unwrap_or_default() {
            secrets.gather(
                "",
                &source::read_json(&agent.join("agent/auth-profiles.json"), 0).unwrap_or_default(),
                true,
            );
        }
        let variables = text::read_lossy(source.root.join(".env")).unwrap_or_default();
        for (name, value) in variables.lines().filter_map(|line| line.split_once('=')) {
            secrets.gather(
                name.trim(),
                &value.trim().trim_matches(['"', '\'']).into(),
                true,
            );
        }
        secrets
    }

    /// Where keys are likely, any long word with a digit in it counts, whatever its name.
    fn gather(&mut self, key: &str, value: &Value, is_likely: bool) {
        let key = key.to_lowercase();
        let text = value.as_str().unwrap_or_default();
        let word = text.trim_start_matches("Bearer ");
        let is_named = is_name_of_one(&key) && word.len() >= SHORTEST;
        let is_like = word.len() >= 2 * SHORTEST
            && word.contains(|c: char| c.is_ascii_digit())
            && !word.contains([' ', '@'])
            && !word.starts_with(['/', '~'])
            && !word.contains("://");
        if (is_named || (is_likely && is_like)) && source::variable(value).is_none() {
            self.0.push(word.into());
        }
        let is_likely = is_likely || key == "env" || key == "headers";
        fields(value).for_each(|(key, value)| self.gather(key, value, is_likely));
        items(value).for_each(|value| self.gather(&key, value, is_likely));
    }

    /// Returns whether there were any.
    pub fn mask(&self, bytes: &mut Vec<u8>) -> bool {
        let found: Vec<_> = self
            .0
            .iter()
            .filter(|secret| String::from_utf8_lossy(bytes).contains(*secret))
            .collect();
        for secret in &found {
            let masked = bytes.utf8_chunks().flat_map(|it| {
                [
                    it.valid().replace(*secret, "[secret]").into_bytes(),
                    it.invalid().into(),
                ]
            });
            *bytes = masked.flatten().collect();
        }
        !found.is_empty()
    }
}

pub fn is_name_of_one(name: &str) -> bool {
    let name = name.to_lowercase();
    ["key", "token", "secret", "password", "authorization"]
        .iter()
        .any(|end| name.ends_with(end))
        && !LABELS.contains(&name.as_str())
}

/// Whether a file or folder may hold keys, going by its name. A note or a skill about secrets holds
/// none.
pub fn is_file(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_lowercase();
    let starts = [
        ".env.",
        "id_rsa",
        "id_ed25519",
        "id_ecdsa",
        "credentials",
        "secrets",
        "client_secret",
        "token.",
        "auth-profiles",
        source::CONFIG,
    ];
    let is_named = [".env", ".pem", ".key", ".p12"]
        .iter()
        .any(|end| name.ends_with(end))
        || starts.iter().any(|start| name.starts_with(start));
    is_named && !home::is_markdown(path) && !path.join(home::SKILL).exists()
}
