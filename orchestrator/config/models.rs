//! `[tiers]`, `[prices]` and `[memory]`: from a model's name to all that a call needs.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

use super::error::ConfigError;
use super::providers::ProviderSection;
use super::values::{Count, Dollars, Share};
use super::{Api, Dialect, Embedder, Keys, Memory, Model, ModelId, Preset, Price, Provider, Tier};
use crate::name::{self, Name};

/// The one model among the presets that can't see. Any other shows that by refusing a picture.
const BLIND_MODEL: &str = "deepseek-v4-pro";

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
    providers: BTreeMap<Name, Provider>,
    prices: &'a BTreeMap<ModelId, PriceSection>,
    keys: &'a Keys,
}

impl<'a> ModelResolver<'a> {
    /// Checks every provider, even one that no tier uses.
    pub fn new(
        sections: &BTreeMap<Spanned<Name>, ProviderSection>,
        prices: &'a BTreeMap<ModelId, PriceSection>,
        keys: &'a Keys,
    ) -> Result<Self, ConfigError> {
        let mut providers = BTreeMap::new();
        for (name, section) in sections {
            providers.insert(name.get_ref().clone(), section.resolve(name, keys)?);
        }
        Ok(Self {
            providers,
            prices,
            keys,
        })
    }

    /// The providers that have a section, whether or not a tier uses them.
    pub fn declared(&self) -> impl Iterator<Item = &Provider> {
        self.providers.values()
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
            vector_weight: section.vector_weight.map_or(0.5, |share| share.0),
            half_life_days: section.half_life_days.map_or(30, |count| count.0),
            diversity: section.diversity.map_or(0.3, |share| share.0),
        })
    }

    fn embedder(&self, id: &Spanned<ModelId>) -> Result<Embedder, ConfigError> {
        if id.get_ref().provider.as_str() == "candle" {
            return Ok(Embedder::Local(id.get_ref().name.clone()));
        }
        let model = self.model(id, 0)?;
        if model.provider.api == Api::Anthropic {
            let cause =
                "Anthropic's API has no embeddings; name a provider with `api = \"openai\"`";
            return Err(ConfigError::new(id.span(), cause));
        }
        Ok(Embedder::Remote(Box::new(model)))
    }

    pub fn model(&self, id: &Spanned<ModelId>, max_tokens: u32) -> Result<Model, ConfigError> {
        let provider = self.provider(id)?;
        let id = id.get_ref();
        let price = match self.configured_price(id) {
            Some(price) => Some(price),
            None if provider.is_free => Some(Price::FREE),
            None => Price::known(&id.name),
        };
        let key = match (&provider.headers.lack, &provider.key_env) {
            (Some(cause), _) => Err(cause.clone()),
            (None, Some(variable)) => self.keys.token(variable).map(Some),
            (None, None) => Ok(None),
        };
        let can_see = provider.can_see.unwrap_or(!id.name.ends_with(BLIND_MODEL));
        let reports_its_cost = provider.dialect == Dialect::OpenRouter;
        Ok(Model {
            id: id.clone(),
            provider,
            key,
            max_tokens,
            effort: None,
            can_see,
            price: price.unwrap_or_else(|| self.dearest_price()),
            unpriced: price.is_none() && !reports_its_cost,
        })
    }

    fn provider(&self, model: &Spanned<ModelId>) -> Result<Provider, ConfigError> {
        let name = Spanned::new(model.span(), model.get_ref().provider.clone());
        if let Some(provider) = self.providers.get(name.get_ref()) {
            return Ok(provider.clone());
        }
        if Preset::named(name.get_ref().as_str()).is_ok() {
            return ProviderSection::default().resolve(&name, self.keys);
        }
        let declared = self.providers.keys().map(Name::as_str);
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
