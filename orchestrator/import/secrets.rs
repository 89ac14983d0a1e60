//! Telling keys from everything else, so that none is copied and no other word is changed.

use std::cmp::Reverse;

use camino::Utf8Path;
use serde_json::Value;

use super::source::{self, ImportSource};
use super::values::{fields, is_secret_name, items, referenced_variable};
use crate::home;
use crate::text::{self, env_file};

const MASK: &str = "[secret]";
/// Shorter values are placeholders, and would match ordinary words.
const SHORTEST: usize = 8;
/// From this length, a key is not part of another word by chance.
const SHORTEST_UNMISTAKABLE: usize = 16;
/// From this length, a run of letters is no word of a language.
const SHORTEST_GIBBERISH: usize = 20;
/// Names of models and hosts have digits too, but no run of letters and digits as long as this.
const SHORTEST_RANDOM_RUN: usize = 12;

/// What people write where a key is demanded and none is needed.
#[rustfmt::skip]
const PLACEHOLDER_WORDS: [&str; 42] = [
    "a", "any", "anything", "api", "apikey", "change", "changeme", "cpp", "dummy", "empty",
    "example", "fake", "here", "ignored", "key", "llama", "llamacpp", "lm", "lmstudio", "local",
    "localhost", "me", "n", "needed", "no", "none", "not", "oauth", "ollama", "placeholder",
    "redacted", "required", "secret", "sglang", "sk", "studio", "test", "token", "unused", "used",
    "vllm", "your",
];
/// A variable whose name ends in one of these holds no key, however random its value looks.
#[rustfmt::skip]
const PLAIN_ENDINGS: [&str; 14] = [
    "id", "model", "host", "name", "user", "region", "version", "channel", "bucket", "commit",
    "sha", "revision", "digest", "fingerprint",
];

/// Removes from copied files every key that the configuration, `.env` and the agents' sign-in files
/// spell out.
pub struct Redactor {
    /// The longest comes first, since it may hold another.
    keys: Vec<String>,
}

/// What was found in one file.
#[derive(Default)]
pub struct Redaction {
    pub has_masked: bool,
    /// A key that is also an ordinary word stands in it as one, and was left.
    pub has_left_a_word: bool,
}

/// How the keys in a part of the source are told from other values.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Detect {
    ByName,
    /// Where keys are likely, any value that looks like one counts too.
    ByNameOrShape,
}

impl Redactor {
    pub fn of(source: &ImportSource) -> Self {
        let mut redactor = Self { keys: Vec::new() };
        for settings in [&source.config].into_iter().chain(&source.model_files) {
            redactor.gather("", settings, Detect::ByName);
        }
        for profiles in &source.sign_in_files {
            redactor.gather("", profiles, Detect::ByNameOrShape);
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
        redactor.keys.retain(|key| !is_placeholder(source, key));
        redactor.keys.sort_by_key(|key| Reverse(key.len()));
        redactor
    }

    /// Collects the keys in a value that goes by `name`, and in all that it holds.
    fn gather(&mut self, name: &str, value: &Value, detect: Detect) {
        if let Some(text) = value.as_str()
            && referenced_variable(value).is_none()
        {
            let text = text.trim().trim_start_matches("Bearer ");
            let by_name = is_secret_name(name) && text.len() >= SHORTEST && !is_path(text);
            let by_shape = detect == Detect::ByNameOrShape && looks_like_a_key(name, text);
            if by_name || by_shape {
                self.keys.push(text.into());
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

    /// Replaces each key with [`MASK`]. The bytes need not be UTF-8.
    pub fn redact(&self, bytes: &mut Vec<u8>) -> Redaction {
        let text = String::from_utf8_lossy(bytes);
        let found: Vec<_> = self.keys.iter().filter(|key| text.contains(*key)).collect();
        let mut redaction = Redaction::default();
        for key in found {
            let mut redacted = Vec::new();
            for chunk in bytes.utf8_chunks() {
                redacted.extend(redaction.mask(chunk.valid(), key).bytes());
                redacted.extend(chunk.invalid());
            }
            *bytes = redacted;
        }
        redaction
    }
}

impl Redaction {
    fn mask(&mut self, text: &str, key: &str) -> String {
        let is_word = could_be_a_word(key);
        let is_unmistakable = !is_word && key.len() >= SHORTEST_UNMISTAKABLE;
        let mut masked = String::new();
        let mut copied = 0;
        for (start, _) in text.match_indices(key) {
            let end = start + key.len();
            let is_in_a_longer_word = text[..start].ends_with(|c: char| c.is_ascii_alphanumeric())
                || text[end..].starts_with(|c: char| c.is_ascii_alphanumeric());
            if is_in_a_longer_word && !is_unmistakable {
                continue;
            }
            if is_word && !announces_a_key(&text[..start]) {
                self.has_left_a_word = true;
                continue;
            }
            self.has_masked = true;
            masked += &text[copied..start];
            masked += MASK;
            copied = end;
        }
        masked + &text[copied..]
    }
}

/// Whether a key only fills the place of one, like `not-needed` or the name of its provider.
pub fn is_placeholder(source: &ImportSource, key: &str) -> bool {
    let is_provider = |word: &str| {
        fields(&source.config["models"]["providers"])
            .any(|(name, _)| name.eq_ignore_ascii_case(word))
    };
    let is_filler = |word: &str| {
        PLACEHOLDER_WORDS.contains(&word) || word.chars().all(|c| c == 'x') || is_provider(word)
    };
    let key = key.trim().to_lowercase();
    is_provider(&key) || key.split(|c: char| !c.is_alphanumeric()).all(is_filler)
}

/// Whether a key is one or two plain words, as a weak password is, and so could stand in prose.
fn could_be_a_word(key: &str) -> bool {
    let is_plain = |word: &str| {
        let has_one_case =
            word == word.to_uppercase() || word.chars().skip(1).all(char::is_lowercase);
        word.len() < SHORTEST_GIBBERISH && word.chars().all(char::is_alphabetic) && has_one_case
    };
    let words: Vec<_> = key.split([' ', '-']).collect();
    words.len() <= 2 && words.into_iter().all(is_plain)
}

/// Whether a text ends in something like `password: `, `TOKEN="` or `the key is `.
fn announces_a_key(before: &str) -> bool {
    let line = before.rsplit('\n').next().unwrap_or_default();
    let mut words = line.rsplit(|c: char| !c.is_alphanumeric());
    let label = words.find(|word| !["", "is"].contains(word));
    let gap = line.trim_end_matches([' ', '"', '\'', '`', '*']);
    let is_assigned = gap.ends_with([':', '=']) || gap.ends_with(" is");
    label.is_some_and(|label| label == "Bearer" || (is_secret_name(label) && is_assigned))
}

/// Whether a value has a long random run in it, and is no path, address or plain setting.
fn looks_like_a_key(name: &str, text: &str) -> bool {
    let name = name.to_lowercase();
    let is_random =
        |run: &str| run.len() >= SHORTEST_RANDOM_RUN && run.contains(|c: char| c.is_ascii_digit());
    // Base64 for addresses has dashes and underscores that can break up every run, but no name has
    // both letter cases, digits and this length.
    let is_mixed = text.len() >= 2 * SHORTEST_UNMISTAKABLE
        && text.contains(char::is_uppercase)
        && text.contains(char::is_lowercase)
        && text.contains(|c: char| c.is_ascii_digit());
    let mut runs = text.split(|c: char| !c.is_ascii_alphanumeric());
    text.len() >= SHORTEST_UNMISTAKABLE
        && (runs.any(is_random) || is_mixed)
        && !PLAIN_ENDINGS.iter().any(|ending| name.ends_with(ending))
        && !text.contains([' ', '@'])
        && !text.starts_with(['/', '~'])
        && !text.contains("://")
}

/// Whether a value names the file that holds a key. A key in Base64 can start with a slash too, but
/// has no dot.
fn is_path(text: &str) -> bool {
    text.starts_with("~/")
        || (text.starts_with(['/', '.']) && text.contains('/') && text.contains('.'))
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
        "openclaw.sqlite",
        "openclaw-agent.sqlite",
    ];
    let endings = [".env", ".pem", ".key", ".p12"];
    let is_named = starts
        .iter()
        .chain(&source::CONFIG_NAMES)
        .any(|start| name.starts_with(start))
        || endings.iter().any(|ending| name.ends_with(ending));
    is_named && !home::is_markdown(path) && !path.join(home::SKILL).exists()
}
