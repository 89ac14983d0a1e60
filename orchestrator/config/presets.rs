//! The providers that work by name: as defaults in the settings, and for `init --provider`.

use std::fmt::Write;

use anyhow::{Result, bail};

use super::{Api, Tier};
use crate::name;
use crate::problem::Misuse;

#[derive(Debug)]
pub struct Preset {
    pub name: &'static str,
    pub api: Api,
    pub base_url: &'static str,
    /// A server that needs no key is taken to be local, and free.
    pub key_env: Option<&'static str>,
    /// A model for each tier. A local server has none, since its owner chooses what to install.
    models: Option<[&'static str; 3]>,
    /// Whether the server cuts a prompt that is too long, where others refuse it.
    pub(super) truncates: bool,
    /// A comment to put above the provider in the settings.
    note: Option<&'static str>,
}

const CLAUDE: [&str; 3] = ["claude-opus-5-6", "claude-sonnet-5-6", "claude-haiku-5-5"];

const ANTHROPIC: Preset = Preset {
    name: "anthropic",
    api: Api::Anthropic,
    base_url: "https://api.anthropic.com",
    key_env: Some("ANTHROPIC_API_KEY"),
    models: Some(CLAUDE),
    truncates: false,
    note: None,
};

/// What the presets for servers that speak OpenAI's API start from.
const COMPATIBLE: Preset = Preset {
    api: Api::OpenAi,
    key_env: None,
    models: None,
    ..ANTHROPIC
};

impl Preset {
    pub const DEFAULT: &Self = &ANTHROPIC;

    pub const ALL: &[Self] = &[
        ANTHROPIC,
        Self {
            name: "openai",
            base_url: "https://api.openai.com/v1",
            key_env: Some("OPENAI_API_KEY"),
            models: Some(["gpt-6.1-terra", "gpt-6.1-terra", "gpt-6-luna"]),
            api: Api::Responses,
            ..COMPATIBLE
        },
        Self {
            name: "deepseek",
            base_url: "https://api.deepseek.com",
            key_env: Some("DEEPSEEK_API_KEY"),
            models: Some(["deepseek-v4-pro", "deepseek-flash", "deepseek-flash"]),
            ..COMPATIBLE
        },
        Self {
            name: "gemini",
            base_url: "https://generativelanguage.googleapis.com/v1beta/openai",
            key_env: Some("GEMINI_API_KEY"),
            models: Some(["gemini-3.8-flash"; 3]),
            ..COMPATIBLE
        },
        Self {
            name: "openrouter",
            base_url: "https://openrouter.ai/api/v1",
            key_env: Some("OPENROUTER_API_KEY"),
            models: Some([
                "anthropic/claude-opus-5.5",
                "anthropic/claude-sonnet-5.5",
                "anthropic/claude-haiku-5.5",
            ]),
            ..COMPATIBLE
        },
        Self {
            name: "ollama",
            base_url: "http://localhost:11434/v1",
            truncates: true,
            note: Some(
                "The team's prompts need a context of 16,384 tokens or more: set \
                 OLLAMA_CONTEXT_LENGTH for the server.",
            ),
            ..COMPATIBLE
        },
        Self {
            name: "llama.cpp",
            base_url: "http://localhost:8080/v1",
            note: Some(
                "The team needs tools, and a context of 16,384 tokens or more: start llama-server \
                 with --jinja and -c.",
            ),
            ..COMPATIBLE
        },
    ];

    pub fn default_model(tier: Tier) -> String {
        format!("{}/{}", ANTHROPIC.name, CLAUDE[tier as usize])
    }

    /// Finds a preset whatever its letter case and punctuation, so `llama-cpp` is `llama.cpp`.
    pub fn named(typed: &str) -> Result<&'static Self, String> {
        let normalize = |name: &str| name.to_lowercase().replace(['.', '-', '_', ' '], "");
        let names = Self::ALL.iter().map(|preset| preset.name);
        Self::ALL
            .iter()
            .find(|preset| normalize(preset.name) == normalize(typed))
            .ok_or_else(|| name::unknown("known provider", typed, names))
    }

    /// The provider's and the tiers' sections of a settings file.
    pub fn settings(&self, model: Option<&str>, base_url: Option<&str>) -> Result<String> {
        let quoted = |text: &str| toml::Value::from(text).to_string();
        let Some(models) = model.map(|model| [model; 3]).or(self.models) else {
            bail!(Misuse(format!(
                "name a model that your {} server has, with --model NAME",
                self.name
            )));
        };
        let name = self.name.replace('.', "-");
        let mut out = String::new();
        if let Some(note) = self.note {
            writeln!(out, "# {note}")?;
        }
        writeln!(out, "[providers.{name}]")?;
        writeln!(out, "api = \"{}\"", self.api)?;
        writeln!(
            out,
            "base_url = {}",
            quoted(base_url.unwrap_or(self.base_url))
        )?;
        match self.key_env {
            Some(variable) => writeln!(out, "key_env = \"{variable}\"")?,
            None => writeln!(out, "free = true")?,
        }
        for (tier, model) in Tier::ALL.into_iter().zip(models) {
            writeln!(out, "\n[tiers.{tier}]")?;
            writeln!(out, "model = {}", quoted(&format!("{name}/{model}")))?;
        }
        Ok(out)
    }
}
