//! Providers, prices and tiers.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::cron::CronStore;
use super::draft::{SettingsDraft, header};
use super::report::ImportReport;
use super::source::{ImportSource, SourceAgent};
use super::values::{fields, items, non_blank, number, referenced_variable, whole_number};
use crate::config::{Api, Preset, Tier};

/// A call reserves its worst case, so a model's full limit would use up the caps.
const MOST_TOKENS: u64 = 16_000;

/// The OpenClaw models that were chosen for each tier.
pub struct Tiers<'a> {
    source: &'a ImportSource,
    /// Each list is of `provider/model`, starts with the first choice, and is never empty.
    chosen: Vec<(Tier, Vec<String>)>,
}

impl<'a> Tiers<'a> {
    /// The agents' model becomes the judgment tier, and the subagents' the light tier. A third
    /// model that an agent or a job names becomes the writing tier.
    pub fn choose(source: &'a ImportSource, agents: &[SourceAgent], cron: &CronStore) -> Self {
        let defaults = source.defaults();
        let mut settings = vec![&defaults["model"]];
        settings.extend(agents.iter().map(|agent| &agent.entry["model"]));
        settings.extend(cron.jobs.iter().map(|job| &job["payload"]["model"]));
        let mut named = settings
            .into_iter()
            .map(|setting| models_of(source, setting))
            .filter(|models| !models.is_empty());

        let Some(judgment) = named.next() else {
            return Self {
                source,
                chosen: Vec::new(),
            };
        };
        let mut light = models_of(source, &defaults["subagents"]["model"]);
        if light.is_empty() {
            light.clone_from(&judgment);
        }
        let writing = named
            .find(|models| models[0] != judgment[0] && models[0] != light[0])
            .unwrap_or_else(|| light.clone());
        let chosen = vec![
            (Tier::Judgment, judgment),
            (Tier::Light, light),
            (Tier::Writing, writing),
        ];
        Self { source, chosen }
    }

    /// The tier for an agent's or a job's `model`. A model that is on no tier is reported.
    pub fn tier_for(
        &self,
        setting: &Value,
        whose: &str,
        report: &mut ImportReport,
    ) -> Option<Tier> {
        let model = models_of(self.source, setting).into_iter().next()?;
        if let Some((tier, _)) = self.chosen.iter().find(|(_, models)| models[0] == model) {
            return Some(*tier);
        }
        report.note_change(
            format!("{whose} ({model})"),
            "There are three tiers of models, and this is on none. Set its `tier`",
        );
        None
    }

    pub fn write(&self, draft: &mut SettingsDraft<'_>) {
        let mut models: BTreeSet<_> = self
            .chosen
            .iter()
            .flat_map(|(_, ids)| ids)
            .filter_map(|id| id.split_once('/'))
            .collect();
        let providers: BTreeSet<_> = models.iter().map(|(provider, _)| *provider).collect();
        for name in providers {
            if !self.write_provider(name, draft) {
                models.retain(|(provider, _)| *provider != name);
            }
        }
        for (provider, model) in &models {
            self.write_price(provider, model, draft);
        }
        for (tier, ids) in &self.chosen {
            let usable: Vec<_> = ids
                .iter()
                .filter_map(|id| id.split_once('/'))
                .filter(|model| models.contains(model))
                .collect();
            self.write_tier(*tier, &usable, draft);
        }
    }

    /// Returns whether the provider can be used.
    fn write_provider(&self, name: &str, draft: &mut SettingsDraft<'_>) -> bool {
        let entry = self.provider_entry(name);
        let what = format!("the provider {name}");
        // Google's own API is not spoken here, but Gemini has an address that is like OpenAI's.
        let is_google = name == "google" || entry["api"] == "google-generative-ai";
        let preset = Preset::named(if is_google { "gemini" } else { name }).ok();
        let url = match entry["baseUrl"].as_str() {
            Some(url) if !is_google => url,
            _ => preset.map_or("", |preset| preset.base_url),
        };
        let url = self.source.expand(url);
        let Some((api, url)) = endpoint(entry["api"].as_str(), &url, preset) else {
            let advice = "It needs a plain address and an API key, for Anthropic's or OpenAI's \
                          API. Its tiers use Anthropic's models until you set others";
            draft.report.note_left_out(what, advice);
            return false;
        };
        if entry["headers"].is_object() {
            draft.report.note_left_out(
                format!("the headers of {name}"),
                "They may hold secrets. Add any that it needs as `headers`, under the provider",
            );
        }
        let is_local =
            entry["api"] == "ollama" || preset.is_some_and(|preset| preset.key_env.is_none());
        let keys = if is_local {
            json!({"api": api, "base_url": url, "free": true})
        } else {
            let key_env = key_variable(name, &entry["apiKey"], preset);
            json!({"api": api, "base_url": url, "key_env": key_env})
        };
        draft.add_section(&what, &header("providers", name), &keys)
    }

    fn write_price(&self, provider: &str, model: &str, draft: &mut SettingsDraft<'_>) {
        let cost = &self.model_entry(provider, model)["cost"];
        // Zero is what OpenClaw writes when it doesn't know.
        if number(&cost["output"]).is_some_and(|price| price > 0.0) {
            let keys = json!({
                "input": cost["input"],
                "output": cost["output"],
                "cache_read": cost["cacheRead"],
                "cache_write": cost["cacheWrite"],
            });
            let header = header("prices", format!("{provider}/{model}"));
            draft.add_section(&format!("the price of {model}"), &header, &keys);
        }
    }

    /// `models` are pairs of a provider and a model, with the first choice first.
    fn write_tier(&self, tier: Tier, models: &[(&str, &str)], draft: &mut SettingsDraft<'_>) {
        let [(provider, model), fallbacks @ ..] = models else {
            return;
        };
        let id = format!("{provider}/{model}");
        let fallbacks: Vec<_> = fallbacks
            .iter()
            .map(|(provider, model)| format!("{provider}/{model}"))
            .collect();
        let max_tokens = whole_number(&self.model_entry(provider, model)["maxTokens"]);
        let keys = json!({
            "model": id,
            "fallback": (!fallbacks.is_empty()).then_some(fallbacks),
            "max_tokens": max_tokens.map(|tokens| tokens.min(MOST_TOKENS)),
        });
        if draft.add_section(&format!("the model {model}"), &header("tiers", tier), &keys) {
            draft.report.came.push(format!("{id} as the {tier} tier"));
        }
    }

    fn provider_entry(&self, provider: &str) -> &Value {
        &self.source.config["models"]["providers"][provider]
    }

    fn model_entry(&self, provider: &str, model: &str) -> &Value {
        items(&self.provider_entry(provider)["models"])
            .find(|entry| entry["id"] == model)
            .unwrap_or(&Value::Null)
    }
}

/// The first choice and the fallbacks of a `model` setting, which is a name or an object.
fn models_of(source: &ImportSource, setting: &Value) -> Vec<String> {
    [setting, &setting["primary"]]
        .into_iter()
        .chain(items(&setting["fallbacks"]))
        .filter_map(non_blank)
        .map(|typed| full_model_id(source, typed))
        .collect()
}

/// Turns an alias or a bare name into `provider/model`.
fn full_model_id(source: &ImportSource, typed: &str) -> String {
    let aliased = fields(&source.defaults()["models"]).find(|(_, entry)| {
        let alias = entry["alias"].as_str();
        alias.is_some_and(|alias| alias.eq_ignore_ascii_case(typed))
    });
    let name = aliased.map_or(typed, |(name, _)| name);
    // OpenClaw knows these three aliases by itself.
    match name.to_ascii_lowercase().as_str() {
        "opus" => Preset::default_model(Tier::Judgment),
        "sonnet" => Preset::default_model(Tier::Writing),
        "haiku" => Preset::default_model(Tier::Light),
        _ if name.contains('/') => name.to_owned(),
        _ => format!("{}/{name}", Preset::DEFAULT.name),
    }
}

/// The API and the `base_url` for a provider, if it speaks an API that we do at a plain address.
fn endpoint(their_api: Option<&str>, url: &str, preset: Option<&Preset>) -> Option<(Api, String)> {
    let url = url.trim_end_matches('/');
    // Such an address may hold a key, or a variable that was not filled in.
    if url.is_empty() || url.contains(['@', '?', '$']) {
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

/// The variable that is to hold a provider's key. One is made up for a key that is spelled out.
pub fn key_variable(provider: &str, key: &Value, preset: Option<&Preset>) -> Option<String> {
    let usual = preset.and_then(|preset| preset.key_env);
    if let Some(variable) = referenced_variable(key).or(usual) {
        return Some(variable.to_owned());
    }
    if key.is_null() {
        return None;
    }
    let prefix = provider
        .to_uppercase()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    Some(format!("{prefix}_API_KEY"))
}
