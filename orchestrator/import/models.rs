//! Tiers and prices.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::cron::CronStore;
use super::draft::{SettingsDraft, header};
use super::providers;
use super::report::ImportReport;
use super::source::{ImportSource, SourceAgent};
use super::values::{fields, items, non_blank, number, whole_number};
use crate::config::{Preset, Tier};

/// A call reserves its worst case, so a model's full limit would use up the caps.
const MOST_TOKENS: u64 = 16_000;

/// The OpenClaw models that were chosen for each tier.
pub struct Tiers<'a> {
    source: &'a ImportSource,
    /// Each list is of `provider/model`, starts with the first choice, and is never empty.
    chosen: Vec<(Tier, Vec<String>)>,
}

/// The models that an agent's work ran on in OpenClaw, or will run on here, as `provider/model`.
pub struct ModelsInUse {
    pub usual: String,
    /// Its fallbacks, its routines' models, and those of the tiers that it is put on.
    pub occasional: BTreeSet<String>,
    pub of_subagents: BTreeSet<String>,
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

    pub fn in_use<'j>(
        &self,
        agent: &SourceAgent,
        jobs: impl Iterator<Item = &'j Value>,
    ) -> ModelsInUse {
        let source = self.source;
        let mut own = models_of(source, &agent.entry["model"]);
        if own.is_empty() {
            own = models_of(source, &source.defaults()["model"]);
        }
        let usual = own.first().cloned();
        let usual = usual.unwrap_or_else(|| Preset::default_model(Tier::Judgment));
        let mut occasional = self.with_its_tier(own);
        occasional.extend(models_of(
            source,
            &source.section_for(agent, "heartbeat")["model"],
        ));
        for job in jobs {
            let named = models_of(source, job_model(source, job));
            if !named.is_empty() {
                occasional.extend(self.with_its_tier(named));
            }
            // A job keeps its `fallbacks` beside its `model`, and not inside it.
            occasional.extend(models_of(source, &job["payload"]));
        }
        occasional.remove(&usual);
        let of_subagents = models_of(source, &source.section_for(agent, "subagents")["model"]);
        ModelsInUse {
            usual,
            occasional,
            of_subagents: of_subagents.into_iter().collect(),
        }
    }

    /// These models, and all of the tier that stands for them. That is the judgment tier if no other
    /// does.
    fn with_its_tier(&self, models: Vec<String>) -> BTreeSet<String> {
        let tier = self
            .chosen
            .iter()
            .find(|(_, ids)| ids.first() == models.first());
        let of_tier = tier
            .or(self.chosen.first())
            .into_iter()
            .flat_map(|(_, ids)| ids);
        of_tier.cloned().chain(models).collect()
    }

    pub fn write(&self, draft: &mut SettingsDraft<'_>) {
        let mut models: BTreeSet<_> = self
            .chosen
            .iter()
            .flat_map(|(_, ids)| ids)
            .filter_map(|id| id.split_once('/'))
            .collect();
        let names: BTreeSet<_> = models.iter().map(|(provider, _)| *provider).collect();
        for name in names {
            if !providers::write(self.source, name, draft) {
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

    fn model_entry(&self, provider: &str, model: &str) -> &Value {
        items(&providers::entry(self.source, provider)["models"])
            .find(|entry| non_blank(&entry["id"]).is_some_and(|id| id.eq_ignore_ascii_case(model)))
            .unwrap_or(&Value::Null)
    }
}

/// A job's `model` setting. An isolated job that names no model runs on the subagents' model.
pub fn job_model<'a>(source: &'a ImportSource, job: &'a Value) -> &'a Value {
    let own = &job["payload"]["model"];
    if own.is_null() && job["sessionTarget"] == "isolated" {
        &source.defaults()["subagents"]["model"]
    } else {
        own
    }
}

/// The first choice and the fallbacks of a `model` setting, which is a name or an object.
fn models_of(source: &ImportSource, setting: &Value) -> Vec<String> {
    [setting, &setting["primary"]]
        .into_iter()
        .chain(items(&setting["fallbacks"]))
        .filter_map(non_blank)
        .map(|typed| full_model_id(source, &source.expand(typed)))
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
        _ if name.contains('/') => providers::with_usual_name(name),
        _ => format!("{}/{name}", provider_of(source, name)),
    }
}

/// The provider of a model that is named without one: the one that lists it, or else the default.
fn provider_of(source: &ImportSource, model: &str) -> String {
    let lists_it = |entry: &Value| items(&entry["models"]).any(|listed| listed["id"] == model);
    let found = fields(&source.config["models"]["providers"]).find(|(_, entry)| lists_it(entry));
    providers::with_usual_name(found.map_or(Preset::DEFAULT.name, |(name, _)| name))
}
