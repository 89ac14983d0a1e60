//! `[providers]`, `[tiers]`, `[prices]` and `[memory]`: from a model's name to all that a call
//! needs.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use toml::Spanned;

use super::checks::{self, variable_name};
use super::error::ConfigError;
use super::values::{Count, Dollars, PositiveDuration, Share};
use super::{
    Api, Auth, Embedder, Keys, Memory, Model, ModelId, Preset, Price, Provider, Tier, TokenField,
};
use crate::name::{self, Name};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ProviderSection {
    api: Option<Api>,
    base_url: Option<Spanned<String>>,
    key_env: Option<Spanned<String>>,
    free: Option<bool>,
    auth: Option<Auth>,
    max_tokens_field: Option<TokenField>,
    timeout: Option<PositiveDuration>,
    truncates: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct TierSection {
    model: Option<Spanned<ModelId>>,
    fallback: Vec<Spanned<ModelId>>,
    max_tokens: Option<Count<1>>,
    effort: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PriceSection {
    input: Dollars,
    output: Dollars,
    cache_read: Option<Dollars>,
    cache_write: Option<Dollars>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct MemorySection {
    embedder: Option<Spanned<ModelId>>,
    vector_weight: Option<Share>,
    half_life_days: Option<Count<1>>,
    diversity: Option<Share>,
}

/// Joins a model's id to its provider, its key and its price.
pub(super) struct ModelResolver<'a> {
    providers: &'a BTreeMap<Spanned<Name>, ProviderSection>,
    prices: &'a BTreeMap<ModelId, PriceSection>,
    keys: &'a Keys,
}

struct ResolvedProvider {
    provider: Provider,
    /// Its models cost nothing, unless the settings give them a price.
    is_free: bool,
}

impl<'a> ModelResolver<'a> {
    /// Checks every provider, even one that no tier uses.
    pub fn new(
        providers: &'a BTreeMap<Spanned<Name>, ProviderSection>,
        prices: &'a BTreeMap<ModelId, PriceSection>,
        keys: &'a Keys,
    ) -> Result<Self, ConfigError> {
        for (name, section) in providers {
            section.resolve(name)?;
        }
        Ok(Self {
            providers,
            prices,
            keys,
        })
    }

    /// The variables that the providers name for their keys.
    pub fn key_variables(&self) -> impl Iterator<Item = &'a str> {
        self.providers
            .values()
            .filter_map(|section| section.key_env.as_ref())
            .map(|variable| variable.get_ref().trim().trim_start_matches('$'))
    }

    /// The models of a tier: the first choice, then the fallbacks.
    pub fn tier(
        &self,
        tier: Tier,
        section: Option<&TierSection>,
    ) -> Result<Vec<Model>, ConfigError> {
        let unset = TierSection::default();
        let section = section.unwrap_or(&unset);
        let max_tokens = section
            .max_tokens
            .map_or(default_max_tokens(tier), |count| count.0);
        let first_id = match &section.model {
            Some(id) => id.clone(),
            None => default_model(tier)?,
        };
        let mut first = self.model(&first_id, max_tokens)?;
        // Makers don't share a scale of effort, so a fallback runs at its own default.
        first.effort = section.effort.as_deref().map(name::fold);
        let mut models = vec![first];
        for id in &section.fallback {
            models.push(self.model(id, max_tokens)?);
        }
        Ok(models)
    }

    pub fn memory(&self, section: &MemorySection) -> Result<Memory, ConfigError> {
        let embedder = match &section.embedder {
            Some(id) => Some(self.embedder(id)?),
            None => None,
        };
        Ok(Memory {
            embedder,
            vector_weight: section.vector_weight.map_or(0.7, |share| share.0),
            half_life_days: section.half_life_days.map_or(30, |count| count.0),
            diversity: section.diversity.map_or(0.3, |share| share.0),
        })
    }

    fn embedder(&self, id: &Spanned<ModelId>) -> Result<Embedder, ConfigError> {
        if id.get_ref().provider.as_str() == "candle" {
            return Ok(Embedder::Local(id.get_ref().name.clone()));
        }
        let model = self.model(id, 0)?;
        if model.provider.api != Api::OpenAi {
            let cause =
                "Anthropic's API has no embeddings; name a provider with `api = \"openai\"`";
            return Err(ConfigError::new(id.span(), cause));
        }
        Ok(Embedder::Remote(Box::new(model)))
    }

    fn model(&self, id: &Spanned<ModelId>, max_tokens: u32) -> Result<Model, ConfigError> {
        let ResolvedProvider { provider, is_free } = self.provider(id)?;
        let id = id.get_ref();
        let price = match self.configured_price(id) {
            Some(price) => Some(price),
            None if is_free => Some(Price::FREE),
            None => Price::known(&id.name),
        };
        let key = match &provider.key_env {
            Some(variable) => self.keys.token(variable).map(Some),
            None => Ok(None),
        };
        Ok(Model {
            id: id.clone(),
            provider,
            key,
            max_tokens,
            effort: None,
            price: price.unwrap_or_else(|| self.dearest_price()),
            unpriced: price.is_none(),
        })
    }

    fn provider(&self, model: &Spanned<ModelId>) -> Result<ResolvedProvider, ConfigError> {
        let name = Spanned::new(model.span(), model.get_ref().provider.clone());
        if let Some(section) = self.providers.get(&name) {
            return section.resolve(&name);
        }
        if Preset::named(name.get_ref().as_str()).is_ok() {
            return ProviderSection::default().resolve(&name);
        }
        let declared = self.providers.keys().map(|name| name.get_ref().as_str());
        let known = declared.chain(Preset::ALL.iter().map(|preset| preset.name));
        let cause = name::unknown("provider", name.get_ref().as_str(), known);
        Err(ConfigError::new(name.span(), cause))
    }

    fn configured_price(&self, model: &ModelId) -> Option<Price> {
        // The keys of `[prices]` have been lower-cased, like all keys.
        let key = ModelId {
            provider: model.provider.clone(),
            name: model.name.to_lowercase(),
        };
        self.prices.get(&key).map(PriceSection::resolve)
    }

    fn dearest_price(&self) -> Price {
        Price::dearest(self.prices.values().map(PriceSection::resolve))
    }
}

fn default_max_tokens(tier: Tier) -> u32 {
    match tier {
        Tier::Judgment => 16_000,
        Tier::Writing => 32_000,
        Tier::Light => 8_000,
    }
}

/// The model of a tier that names none. It is nowhere in the file, so its span is empty.
fn default_model(tier: Tier) -> Result<Spanned<ModelId>, ConfigError> {
    let id = ModelId::try_from(Preset::default_model(tier))
        .map_err(|cause| ConfigError::new(0..0, cause))?;
    Ok(Spanned::new(0..0, id))
}

impl ProviderSection {
    fn resolve(&self, name: &Spanned<Name>) -> Result<ResolvedProvider, ConfigError> {
        let preset = Preset::named(name.get_ref().as_str()).ok();
        let base_url = match (&self.base_url, preset) {
            (Some(url), _) => checks::base_url(url)?,
            (None, Some(preset)) => preset.base_url.to_owned(),
            (None, None) => {
                let cause = format!("the provider `{}` needs a `base_url`", name.get_ref());
                return Err(ConfigError::new(name.span(), cause));
            }
        };
        let key_env = match (&self.key_env, preset) {
            (Some(variable), _) => Some(variable_name(variable)?),
            // A maker's key goes, unasked, only to the maker's own address.
            (None, Some(preset)) if preset.base_url == base_url => preset.key_env.map(String::from),
            (None, _) => None,
        };
        let default_api = preset.map_or(Api::OpenAi, |preset| preset.api);
        let api = self.api.unwrap_or(default_api);
        let default_auth = match api {
            Api::Anthropic => Auth::ApiKey,
            Api::OpenAi | Api::Rehearsal => Auth::Bearer,
        };
        let default_field = if base_url.starts_with("https://api.openai.com/") {
            TokenField::Completion
        } else {
            TokenField::Classic
        };
        let truncates_by_default = preset.is_some_and(|preset| preset.truncates);
        let is_local = preset.is_some_and(|preset| preset.key_env.is_none()) && key_env.is_none();
        Ok(ResolvedProvider {
            provider: Provider {
                api,
                base_url,
                key_env,
                auth: self.auth.unwrap_or(default_auth),
                max_tokens_field: self.max_tokens_field.unwrap_or(default_field),
                timeout: self.timeout.map_or(Duration::from_mins(5), |time| time.0),
                truncates: self.truncates.unwrap_or(truncates_by_default),
            },
            is_free: self.free.unwrap_or(is_local),
        })
    }
}

impl PriceSection {
    fn resolve(&self) -> Price {
        let price = Price::of(
            self.input.0,
            self.output.0,
            self.cache_read.unwrap_or(self.input).0,
        );
        price.with_cache_write(self.cache_write.map(|rate| rate.0))
    }
}
