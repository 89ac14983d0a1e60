//! Telling keys from everything else, so that none is copied.

use camino::Utf8Path;
use serde_json::Value;

use super::source::{self, ImportSource};
use super::values::{fields, is_secret_name, items, read_json, referenced_variable};
use crate::text::{self, env_file};
use crate::{home, store};

/// Shorter values are placeholders, and would match ordinary words.
const SHORTEST: usize = 8;

/// Removes from copied files every key that the configuration, `.env` and the agents' sign-in files
/// spell out.
pub struct Redactor(Vec<String>);

/// How the keys in a part of the source are told from other values.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Detect {
    ByName,
    /// Where keys are likely, any value that looks like one counts too.
    ByNameOrShape,
}

impl Redactor {
    pub fn of(source: &ImportSource) -> Self {
        let mut redactor = Self(Vec::new());
        redactor.gather("", &source.config, Detect::ByName);
        for agent in store::list(&source.root.join("agents")).unwrap_or_default() {
            let profiles = read_json(&agent.join("agent/auth-profiles.json")).unwrap_or_default();
            redactor.gather("", &profiles, Detect::ByNameOrShape);
        }
        let variables = text::read_lossy(source.root.join(".env")).unwrap_or_default();
        // A key that is commented out may still work, so it must not be copied either.
        let uncommented: Vec<_> = variables
            .lines()
            .map(|line| line.trim_start_matches(['#', ' ']))
            .collect();
        for line in env_file::parse(&uncommented.join("\n")) {
            if let Some(env_file::Assignment { name, value }) = line.assignment {
                redactor.gather(name, &value.trim().into(), Detect::ByNameOrShape);
            }
        }
        redactor
    }

    /// Collects the keys in a value that goes by `name`, and in all that it holds.
    fn gather(&mut self, name: &str, value: &Value, detect: Detect) {
        if let Some(text) = value.as_str()
            && referenced_variable(value).is_none()
        {
            let text = text.trim_start_matches("Bearer ");
            let by_name = is_secret_name(name) && text.len() >= SHORTEST;
            let by_shape = detect == Detect::ByNameOrShape && looks_like_a_key(text);
            if by_name || by_shape {
                self.0.push(text.into());
            }
        }
        let detect = match name.to_lowercase().as_str() {
            "env" | "headers" => Detect::ByNameOrShape,
            _ => detect,
        };
        for (name, field) in fields(value) {
            self.gather(name, field, detect);
        }
        for item in items(value) {
            self.gather(name, item, detect);
        }
    }

    /// Replaces each key with `[secret]`, and returns whether there was any. The bytes need not be
    /// UTF-8.
    pub fn redact(&self, bytes: &mut Vec<u8>) -> bool {
        let text = String::from_utf8_lossy(bytes);
        let found: Vec<_> = self.0.iter().filter(|key| text.contains(*key)).collect();
        for key in &found {
            let mut redacted = Vec::new();
            for chunk in bytes.utf8_chunks() {
                redacted.extend(chunk.valid().replace(*key, "[secret]").bytes());
                redacted.extend(chunk.invalid());
            }
            *bytes = redacted;
        }
        !found.is_empty()
    }
}

/// Whether a text is a long word with a digit in it, and is no path or address.
fn looks_like_a_key(text: &str) -> bool {
    text.len() >= 2 * SHORTEST
        && text.contains(|c: char| c.is_ascii_digit())
        && !text.contains([' ', '@'])
        && !text.starts_with(['/', '~'])
        && !text.contains("://")
}

/// Whether a file or folder may hold keys, going by its name. A note or a skill about secrets holds
/// none.
pub fn may_hold_keys(path: &Utf8Path) -> bool {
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
    let endings = [".env", ".pem", ".key", ".p12"];
    let is_named = starts.iter().any(|start| name.starts_with(start))
        || endings.iter().any(|ending| name.ends_with(ending));
    is_named && !home::is_markdown(path) && !path.join(home::SKILL).exists()
}
