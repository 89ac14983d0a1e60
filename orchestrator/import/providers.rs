//! OpenClaw's providers, as `[providers.NAME]`: the address, the API, and the variable for the key.

use serde_json::{Value, json};

use super::draft::{SettingsDraft, header};
use super::secrets;
use super::source::ImportSource;
use super::values::{fields, non_blank, referenced_variable};
use crate::config::{Api, Preset};
use crate::fetch::address;
use crate::name;

/// Other spellings that OpenClaw takes for a provider's name.
const ALIASES: [(&str, &str); 8] = [
    ("z.ai", "zai"),
    ("z-ai", "zai"),
    ("opencode-zen", "opencode"),
    ("kimi-code", "kimi"),
    ("kimi-coding", "kimi"),
    ("aws-bedrock", "amazon-bedrock"),
    ("bytedance", "volcengine"),
    ("doubao", "volcengine"),
];

/// Providers of OpenAI's Chat Completions that need no entry in OpenClaw, and have no preset here.
const ADDRESSES: [(&str, &str); 10] = [
    ("cerebras", "https://api.cerebras.ai/v1"),
    ("groq", "https://api.groq.com/openai/v1"),
    ("lmstudio", "http://localhost:1234/v1"),
    ("mistral", "https://api.mistral.ai/v1"),
    ("moonshot", "https://api.moonshot.ai/v1"),
    ("sglang", "http://127.0.0.1:30000/v1"),
    ("together", "https://api.together.xyz/v1"),
    ("vllm", "http://127.0.0.1:8000/v1"),
    ("xai", "https://api.x.ai/v1"),
    ("zai", "https://api.z.ai/api/paas/v4"),
];

/// These run models themselves. Any other local server may be a proxy for a paid service.
const MODEL_SERVERS: [&str; 5] = ["ollama", "llamacpp", "lmstudio", "vllm", "sglang"];

/// What decides whether a provider is given a key, and in which variable.
pub struct KeySource<'a> {
    pub provider: &'a str,
    pub url: &'a str,
    /// Its `apiKey`: the key itself, a placeholder, a reference, or null.
    pub key: &'a Value,
    /// The variable in which its maker's key is usually kept.
    pub usual_variable: Option<&'a str>,
}

/// A provider's name, or a `provider/model`, with the provider spelled as OpenClaw compares it.
pub fn with_usual_name(typed: &str) -> String {
    if let Some((provider, model)) = typed.split_once('/') {
        return format!("{}/{}", with_usual_name(provider), model.trim());
    }
    let folded = name::fold(typed);
    let alias = ALIASES.iter().find(|(alias, _)| *alias == folded);
    alias.map_or(folded, |(_, usual)| (*usual).into())
}

/// A provider's part of the configuration, or else of an agent's `models.json`.
pub fn entry<'a>(source: &'a ImportSource, name: &str) -> &'a Value {
    let catalogues = [&source.config["models"]]
        .into_iter()
        .chain(&source.model_files);
    catalogues
        .flat_map(|catalogue| fields(&catalogue["providers"]))
        .find(|(key, _)| with_usual_name(key) == name)
        .map_or(&Value::Null, |(_, entry)| entry)
}

/// Adds the provider unless it is there, and returns whether it can be used.
pub fn write(source: &ImportSource, name: &str, draft: &mut SettingsDraft<'_>) -> bool {
    let header = header("providers", name);
    if draft.has_section(&header) {
        return true;
    }
    let entry = entry(source, name);
    let what = format!("the provider {name}");
    // Google's own API is not spoken here, but Gemini has an address that is like OpenAI's.
    let is_google = name == "google" || entry["api"] == "google-generative-ai";
    let preset = Preset::named(if is_google { "gemini" } else { name }).ok();
    let url = match non_blank(&entry["baseUrl"]) {
        Some(url) if !is_google => source.expand(url),
        _ => usual_address(name, preset).into(),
    };
    let Some((api, url)) = endpoint(entry["api"].as_str(), &url, preset) else {
        draft.report.note_left_out(
            what,
            "It needs a plain address and an API key, for Anthropic's or OpenAI's API. Add \
             [providers.NAME] with `api`, `base_url` and `key_env`, and name it in [tiers]. A tier \
             with no other model uses Anthropic's until then",
        );
        return false;
    };
    if entry["headers"].is_object() {
        draft.report.note_left_out(
            format!("the headers of {name}"),
            "They may hold secrets. Add any that it needs as `headers`, under the provider",
        );
    }
    let is_signed_in = |profile: &Value| profile["mode"] == "oauth" || profile["type"] == "oauth";
    if sign_ins(source, name).any(is_signed_in) {
        draft.report.note_change(
            &what,
            "A sign-in to a subscription doesn't work here. Get an API key from the provider",
        );
    }
    let key_source = KeySource {
        provider: name,
        url: &url,
        key: &entry["apiKey"],
        usual_variable: preset.and_then(|preset| preset.key_env),
    };
    let runs_models = entry["api"] == "ollama" || is_model_server(name);
    let keys = json!({
        "api": api,
        "base_url": url,
        "key_env": key_source.variable(source),
        "free": (runs_models && !address::is_on_the_internet(&url)).then_some(true),
    });
    draft.add_section(&what, &header, &keys)
}

impl KeySource<'_> {
    /// The variable that is to hold the key. A provider on the internet always gets one, since
    /// OpenClaw has many places for a key, and not all of them can be read.
    pub fn variable(&self, source: &ImportSource) -> Option<String> {
        let mut keys = vec![self.key];
        for profile in sign_ins(source, self.provider) {
            keys.extend(["keyRef", "tokenRef", "key", "token"].map(|field| &profile[field]));
        }
        keys.retain(|key| !key.is_null());
        if !address::is_on_the_internet(self.url) && !self.is_needed_by_local_server(source, &keys)
        {
            return None;
        }
        let referenced = keys.iter().find_map(|key| referenced_variable(key));
        if let Some(variable) = referenced.or(self.usual_variable) {
            return Some(variable.to_owned());
        }
        let name = self.provider.to_uppercase();
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if name.starts_with(|c: char| c.is_ascii_digit()) {
            Some(format!("API_KEY_{name}"))
        } else {
            Some(format!("{name}_API_KEY"))
        }
    }

    /// OpenClaw wants a key for every provider, so those that need none are given a placeholder.
    fn is_needed_by_local_server(&self, source: &ImportSource, keys: &[&Value]) -> bool {
        if keys.is_empty() {
            let has_profile = sign_ins(source, self.provider).next().is_some();
            return self.usual_variable.is_some()
                || (has_profile && !is_model_server(self.provider));
        }
        keys.iter().any(|key| match key.as_str() {
            // OpenClaw's set-up writes this word for an Ollama that has no key.
            Some("OLLAMA_API_KEY") => false,
            Some(text) => !secrets::is_placeholder(source, text),
            None => true,
        })
    }
}

/// The sign-in profiles for a provider, in the configuration and in the agents' files.
fn sign_ins<'a>(source: &'a ImportSource, name: &'a str) -> impl Iterator<Item = &'a Value> {
    let stores = [&source.config["auth"]]
        .into_iter()
        .chain(&source.sign_in_files);
    stores
        .flat_map(|store| fields(&store["profiles"]))
        .map(|(_, profile)| profile)
        .filter(move |profile| {
            non_blank(&profile["provider"]).is_some_and(|it| with_usual_name(it) == name)
        })
}

fn is_model_server(name: &str) -> bool {
    MODEL_SERVERS.contains(&name.replace(['.', '-', '_'], "").as_str())
}

fn usual_address(name: &str, preset: Option<&Preset>) -> &'static str {
    let listed = ADDRESSES.iter().find(|(provider, _)| *provider == name);
    let listed = listed.map(|(_, address)| *address);
    let of_preset = preset.map(|preset| preset.base_url);
    of_preset.or(listed).unwrap_or_default()
}

/// Any other address may hold a key, or a variable that was not filled in.
pub fn is_plain_address(url: &str) -> bool {
    !url.contains(['@', '?', '$'])
}

/// The API and the `base_url` for a provider, if it speaks an API that we do at a plain address.
fn endpoint(their_api: Option<&str>, url: &str, preset: Option<&Preset>) -> Option<(Api, String)> {
    let url = url.trim_end_matches('/');
    if url.is_empty() || !is_plain_address(url) {
        return None;
    }
    let unversioned = url.trim_end_matches("/v1");
    let is_anthropic = preset.is_some_and(|preset| preset.api == Api::Anthropic);
    match their_api {
        Some("anthropic-messages") => Some((Api::Anthropic, unversioned.into())),
        None if is_anthropic => Some((Api::Anthropic, unversioned.into())),
        Some("ollama") => Some((Api::OpenAi, format!("{unversioned}/v1"))),
        Some("openai-responses") => Some((Api::Responses, url.into())),
        Some("openai-completions" | "google-generative-ai") => Some((Api::OpenAi, url.into())),
        None => Some((preset.map_or(Api::OpenAi, |preset| preset.api), url.into())),
        Some(_) => None,
    }
}
