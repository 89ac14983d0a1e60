//! OpenClaw's memory search, as `[memory]`.

use serde_json::{Value, json};

use super::draft::SettingsDraft;
use super::providers::{self, KeySource};
use super::source::{ImportSource, SourceAgent};
use super::values::{number, overlay, whole_number};

/// A half-life of a century is as good as no decay.
const NO_DECAY_DAYS: u64 = 36_500;

pub fn write(source: &ImportSource, agents: &[SourceAgent], draft: &mut SettingsDraft<'_>) {
    let search = merged_settings(source, agents.first());
    for agent in agents.iter().skip(1) {
        if search_sections(&agent.entry)
            .into_iter()
            .any(Value::is_object)
        {
            draft.report.note_change(
                &agent.name,
                "Search has one set of settings, under [memory], and only the central agent \
                 searches others' notes",
            );
        }
    }
    if search["extraPaths"].is_array() {
        draft.report.note_change(
            "extraPaths",
            "The central agent searches every agent's memory. Copy any other notes into its \
             memory/",
        );
    }
    let embedder = choose_embedder(source, &search, draft);
    let hybrid = &search["query"]["hybrid"];
    let keys = json!({
        "vector_weight": vector_weight(hybrid),
        "diversity": diversity(&hybrid["mmr"]),
        "half_life_days": half_life_days(&hybrid["temporalDecay"]),
    });
    draft.add_section("search", "[memory]", &keys);
    if let Some(embedder) = embedder
        && draft.add_keys("the embedder", &json!({"embedder": embedder}))
    {
        draft
            .report
            .came
            .push(format!("{embedder} as the embedder"));
    }
}

/// Whether an agent could not search its memory at all.
pub fn is_off(source: &ImportSource, agent: &SourceAgent) -> bool {
    merged_settings(source, Some(agent))["enabled"] == false
        || source.config["plugins"]["slots"]["memory"] == "none"
}

/// An agent's own settings for search, over the general ones.
fn merged_settings(source: &ImportSource, agent: Option<&SourceAgent>) -> Value {
    let own = agent.map_or(&Value::Null, |agent| &agent.entry);
    let mut merged = json!({});
    for layer in [source.defaults(), &source.config, own] {
        for section in search_sections(layer) {
            overlay(&mut merged, section);
        }
    }
    merged
}

/// Where the older layout and the newer keep the settings for search.
fn search_sections(settings: &Value) -> [&Value; 2] {
    [&settings["memorySearch"], &settings["memory"]["search"]]
}

/// The embedder's id. One that has an address of its own gets a provider added to the draft.
fn choose_embedder(
    source: &ImportSource,
    search: &Value,
    draft: &mut SettingsDraft<'_>,
) -> Option<String> {
    if search["enabled"] == false || search["provider"] == "none" {
        return None;
    }
    let remote = &search["remote"];
    let model = search["model"].as_str();
    let provider = search["provider"].as_str().map(providers::with_usual_name);
    if let Some(model) = model
        && let Some(url) = remote["baseUrl"].as_str().map(|url| source.expand(url))
        && providers::is_plain_address(&url)
    {
        let key_source = KeySource {
            provider: "embeddings",
            url: &url,
            key: &remote["apiKey"],
            usual_variable: None,
        };
        let key_env = key_source.variable(source);
        let keys = json!({"api": "openai", "base_url": url, "key_env": key_env});
        let is_added = draft.add_section("the embedder", "[providers.embeddings]", &keys);
        return is_added.then(|| format!("embeddings/{model}"));
    }
    let usual_model = (provider.as_deref() == Some("openai")).then_some("text-embedding-3-small");
    match (provider, model.or(usual_model)) {
        (Some(provider), Some(model)) if !["local", "auto"].contains(&provider.as_str()) => {
            providers::write(source, &provider, draft).then(|| format!("{provider}/{model}"))
        }
        _ => {
            draft.report.note_change(
                "memory search",
                "It goes by keywords. To search by meaning too, set `embedder` under [memory]",
            );
            None
        }
    }
}

/// OpenClaw has two weights, which need not add up to 1.
fn vector_weight(hybrid: &Value) -> Option<f64> {
    let vector = number(&hybrid["vectorWeight"]);
    let text = number(&hybrid["textWeight"]);
    if vector.is_none() && text.is_none() {
        return None;
    }
    let vector = vector.unwrap_or(0.7);
    let text = text.unwrap_or(0.3);
    Some(round_to_hundredths(vector / (vector + text)))
}

/// OpenClaw's `lambda` is the weight of relevance, and diversity is the rest.
fn diversity(mmr: &Value) -> Option<f64> {
    if mmr["enabled"] == false {
        return Some(0.0);
    }
    number(&mmr["lambda"]).map(|lambda| round_to_hundredths(1.0 - lambda))
}

fn half_life_days(decay: &Value) -> Option<u64> {
    if decay["enabled"] == false {
        return Some(NO_DECAY_DAYS);
    }
    whole_number(&decay["halfLifeDays"])
}

fn round_to_hundredths(number: f64) -> f64 {
    (number * 100.0).round() / 100.0
}
