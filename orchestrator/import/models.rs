//! Providers, prices, tiers and the embedder.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::cron::Cron;
use super::draft::{Draft, header};
use super::source::{self, Member, Source, fields, items, number, whole};
use crate::config::{Preset, Tier};

/// A call reserves its worst case, so a model's full limit would use up the caps.
const MOST_TOKENS: u64 = 16_000;

/// The model of each tier, by OpenClaw's name for it.
pub struct Tiers<'a> {
    source: &'a Source,
    chosen: Vec<(Tier, Vec<String>)>,
}

impl<'a> Tiers<'a> {
    /// The agents' model judges and the subagents' is light. Any third that an agent or a job names
    /// writes.
    pub fn choose(source: &'a Source, members: &[Member], cron: &Cron) -> Self {
        let tiers = Self {
            source,
            chosen: Vec::new(),
        };
        let defaults = source.defaults();
        let own = members
            .iter()
            .map(|it| &it.entry["model"])
            .chain(cron.jobs.iter().map(|it| &it["payload"]["model"]));
        let mut named = [&defaults["model"]]
            .into_iter()
            .chain(own)
            .map(|it| tiers.models(it))
            .filter(|it| !it.is_empty());
        let Some(judgment) = named.next() else {
            return tiers;
        };
        let light = Some(tiers.models(&defaults["subagents"]["model"]))
            .filter(|it| !it.is_empty())
            .unwrap_or(judgment.clone());
        let writing = named
            .find(|it| it[0] != judgment[0] && it[0] != light[0])
            .unwrap_or(light.clone());
        Self {
            chosen: vec![
                (Tier::Judgment, judgment),
                (Tier::Light, light),
                (Tier::Writing, writing),
            ],
            ..tiers
        }
    }

    /// The tier for an agent's or a job's `model`, if it has one.
    pub fn of(&self, model: &Value, whose: &str, draft: &mut Draft<'_>) -> Option<Tier> {
        let model = self.models(model).into_iter().next()?;
        let tier = self
            .chosen
            .iter()
            .find(|(_, models)| models[0] == model)
            .map(|(tier, _)| *tier);
        if tier.is_none() {
            draft.report.change(
                format!("{whose} ({model})"),
                "There are three tiers of models, and this is on none. Set its `tier`",
            );
        }
        tier
    }

    /// The first choice and the fallbacks, with aliases resolved.
    fn models(&self, setting: &Value) -> Vec<String> {
        let full = |typed: &str| {
            let mut known = fields(&self.source.defaults()["models"]);
            let name = known
                .find(|(_, it)| {
                    it["alias"]
                        .as_str()
                        .is_some_and(|it| it.eq_ignore_ascii_case(typed))
                })
                .map_or(typed, |(name, _)| name);
            // OpenClaw knows these by itself.
            if let Some(tier) = ["opus", "sonnet", "haiku"]
                .iter()
                .position(|alias| alias.eq_ignore_ascii_case(name))
            {
                Preset::default_model(Tier::ALL[tier])
            } else if name.contains('/') {
                name.to_owned()
            } else {
                format!("{}/{name}", Preset::DEFAULT.name)
            }
        };
        let all = [setting, &setting["primary"]]
            .into_iter()
            .chain(items(&setting["fallbacks"]));
        all.filter_map(Value::as_str)
            .map(str::trim)
            .filter(|it| !it.is_empty())
            .map(full)
            .collect()
    }

    pub fn write(&self, draft: &mut Draft<'_>) {
        let models: BTreeSet<_> = self
            .chosen
            .iter()
            .flat_map(|(_, models)| models)
            .filter_map(|it| it.split_once('/'))
            .collect();
        let providers: BTreeSet<_> = models.iter().map(|(provider, _)| *provider).collect();
        let usable: BTreeSet<_> = providers
            .into_iter()
            .filter(|name| self.provider(name, draft))
            .collect();
        for (provider, model) in models
            .into_iter()
            .filter(|(provider, _)| usable.contains(provider))
        {
            let cost = &self.details(provider, model)["cost"];
            // Zero is what OpenClaw writes when it doesn't know.
            if number(&cost["output"]).is_some_and(|price| price > 0.0) {
                let keys = json!({"input": cost["input"], "output": cost["output"], "cache_read": cost["cacheRead"], "cache_write": cost["cacheWrite"]});
                draft.add(
                    &format!("the price of {model}"),
                    &header("prices", format!("{provider}/{model}")),
                    &keys,
                );
            }
        }
        for (tier, models) in &self.chosen {
            let mut models = models
                .iter()
                .filter_map(|it| it.split_once('/'))
                .filter(|(provider, _)| usable.contains(provider));
            let Some((provider, model)) = models.next() else {
                continue;
            };
            let fallbacks: Vec<_> = models
                .map(|(provider, model)| format!("{provider}/{model}"))
                .collect();
            let keys = json!({
                "model": format!("{provider}/{model}"),
                "fallback": Some(fallbacks).filter(|it| !it.is_empty()),
                "max_tokens": whole(&self.details(provider, model)["maxTokens"]).map(|most| most.min(MOST_TOKENS)),
                "effort": Preset::named(provider).ok().and_then(|preset| preset.effort),
            });
            if draft.add(&format!("the model {model}"), &header("tiers", tier), &keys) {
                draft
                    .report
                    .came
                    .push(format!("{provider}/{model} as the {tier} tier"));
            }
        }
    }

    fn details(&self, provider: &str, model: &str) -> &Value {
        let mut models = items(&self.source.config["models"]["providers"][provider]["models"]);
        models.find(|it| it["id"] == model).unwrap_or(&Value::Null)
    }

    /// Returns whether it can be used.
    fn provider(&self, name: &str, draft: &mut Draft<'_>) -> bool {
        let keys = &self.source.config["models"]["providers"][name];
        let what = format!("the provider {name}");
        let is_google = name == "google" || keys["api"] == "google-generative-ai";
        let preset = Preset::named(if is_google { "gemini" } else { name }).ok();
        let url = keys["baseUrl"]
            .as_str()
            .filter(|_| !is_google)
            .or(preset.map(|it| it.base_url));
        let url = self.source.expand(url.unwrap_or_default());
        let url = url.trim_end_matches('/');
        let usual = preset.map_or("openai".into(), |preset| preset.api.to_string());
        let (api, url) = match (keys["api"].as_str(), usual.as_str()) {
            _ if url.is_empty() => ("", String::new()),
            (Some("anthropic-messages"), _) | (None, "anthropic") => {
                ("anthropic", url.trim_end_matches("/v1").into())
            }
            (Some("ollama"), _) => ("openai", format!("{}/v1", url.trim_end_matches("/v1"))),
            (
                None | Some("openai-completions" | "openai-responses" | "google-generative-ai"),
                _,
            ) => ("openai", url.into()),
            (Some(_), _) => ("", String::new()),
        };
        if api.is_empty() || url.contains(['@', '?', '$']) {
            let advice = "It needs a plain address and an API key, for Anthropic's or OpenAI's \
                          API. Its tiers use Anthropic's models until you set others";
            draft.report.leave(what, advice);
            return false;
        }
        if keys["headers"].is_object() {
            draft.report.leave(
                format!("the headers of {name}"),
                "No extra header is sent. Put a proxy in between if it needs them",
            );
        }
        let is_local =
            keys["api"] == "ollama" || preset.is_some_and(|preset| preset.key_env.is_none());
        let key_env = key_variable(name, &keys["apiKey"], preset).filter(|_| !is_local);
        draft.add(
            &what,
            &header("providers", name),
            &json!({"api": api, "base_url": url, "key_env": key_env, "free": is_local.then_some(true)}),
        )
    }
}

fn key_variable(provider: &str, key: &Value, preset: Option<&Preset>) -> Option<String> {
    let made_up = || {
        format!(
            "{}_API_KEY",
            provider
                .to_uppercase()
                .replace(|c: char| !c.is_ascii_alphanumeric(), "_")
        )
    };
    source::variable(key)
        .or(preset.and_then(|preset| preset.key_env))
        .map(String::from)
        .or((!key.is_null()).then(made_up))
}

/// The defaults, under the default agent's own settings.
pub fn write_search(source: &Source, members: &[Member], draft: &mut Draft<'_>) {
    let own = |it: &'_ Value| [it["memorySearch"].clone(), it["memory"]["search"].clone()];
    let mut search = json!({});
    let layers = [source.defaults(), &source.config]
        .into_iter()
        .chain(members.first().map(|central| &central.entry));
    layers
        .flat_map(own)
        .for_each(|layer| source::overlay(&mut search, &layer));
    for Member { name, .. } in members
        .iter()
        .skip(1)
        .filter(|it| own(&it.entry).iter().any(Value::is_object))
    {
        draft.report.change(
            name,
            "Search has one set of settings, under [memory], and only the central agent searches \
             others' notes",
        );
    }
    if search["extraPaths"].is_array() {
        draft.report.change(
            "extraPaths",
            "The central agent searches every agent's memory. Copy any other notes into its \
             memory/",
        );
    }
    let remote = &search["remote"];
    let hybrid = &search["query"]["hybrid"];
    let embedder = match (search["provider"].as_str(), search["model"].as_str()) {
        _ if search["enabled"] == false || search["provider"] == "none" => None,
        (_, Some(model))
            if remote["baseUrl"]
                .as_str()
                .is_some_and(|url| !url.contains(['@', '?'])) =>
        {
            let keys = json!({"api": "openai", "base_url": remote["baseUrl"], "key_env": key_variable("embeddings", &remote["apiKey"], None)});
            draft
                .add("the embedder", "[providers.embeddings]", &keys)
                .then(|| format!("embeddings/{model}"))
        }
        (Some("openai"), None) => Some("openai/text-embedding-3-small".into()),
        (Some(provider), Some(model)) if provider != "local" => Some(format!("{provider}/{model}")),
        _ => {
            draft.report.change(
                "memory search",
                "It goes by keywords. To search by meaning too, set `embedder` under [memory]",
            );
            None
        }
    };
    let vector = number(&hybrid["vectorWeight"]);
    let words = number(&hybrid["textWeight"]);
    let rounded = |share: f64| (share * 100.0).round() / 100.0;
    let weight = vector
        .or(words)
        .map(|_| (vector.unwrap_or(0.7), words.unwrap_or(0.3)))
        .map(|(vector, words)| rounded(vector / (vector + words)));
    let lambda = if hybrid["mmr"]["enabled"] == false {
        Some(1.0)
    } else {
        number(&hybrid["mmr"]["lambda"])
    };
    let decay = &hybrid["temporalDecay"];
    let half_life = if decay["enabled"] == false {
        Some(36_500)
    } else {
        whole(&decay["halfLifeDays"])
    };
    draft.add(
        "search",
        "[memory]",
        &json!({"vector_weight": weight, "diversity": lambda.map(|it| rounded(1.0 - it)), "half_life_days": half_life}),
    );
    if let Some(embedder) =
        embedder.filter(|it| draft.add("the embedder", "", &json!({"embedder": it})))
    {
        draft
            .report
            .came
            .push(format!("{embedder} as the embedder"));
    }
}
