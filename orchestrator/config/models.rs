//! `[providers]`, `[tiers]`, `[prices]` and `[memory]`: from a model's name to all that a call
//! needs.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use toml::Spanned;

use super::flaw::{Flaw, variable_name, web_address};
use super::values::{Count, Dollars, Share, Span};
use super::{
    Api, Auth, Embedder, Keys, Memory, Model, ModelId, Preset, Price, Provider, Tier, TokenField,
};
use crate::name::{self, Name};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ProviderKeys {
    api: Option<Api>,
    base_url: Option<Spanned<String>>,
    key_env: Option<Spanned<String>>,
    free: Option<bool>,
    auth: Option<Auth>,
    max_tokens_field: Option<TokenField>,
    timeout: Option<Span>,
    truncates: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct TierKeys {
    model: Option<Spanned<ModelId>>,
    fallback: Vec<Spanned<ModelId>>,
    max_tokens: Option<Count<1>>,
    effort: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PriceKeys {
    input: Dollars,
    output: Dollars,
    cache_read: Option<Dollars>,
    cache_write: Option<Dollars>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct MemoryKeys {
    embedder: Option<Spanned<ModelId>>,
    vector_weight: Option<Share>,
    half_life_days: Option<Count<1>>,
    diversity: Option<Share>,
}

pub(super) struct Models<'a> {
    providers: &'a BTreeMap<Spanned<Name>, ProviderKeys>,
    prices: &'a BTreeMap<ModelId, PriceKeys>,
    vault: &'a Keys,
}

impl<'a> Models<'a> {
    /// A provider must be sound even if no tier uses it.
    pub fn checked(
        providers: &'a BTreeMap<Spanned<Name>, ProviderKeys>,
        prices: &'a BTreeMap<ModelId, PriceKeys>,
        vault: &'a Keys,
    ) -> Result<Self, Flaw> {
        providers
            .iter()
            .try_for_each(|(name, keys)| keys.resolve(name).map(drop))?;
        Ok(Self {
            providers,
            prices,
            vault,
        })
    }

    /// Those that any provider names for its key.
    pub fn variables(&self) -> impl Iterator<Item = &'a str> {
        self.providers.values().filter_map(|keys| {
            Some(
                keys.key_env
                    .as_ref()?
                    .get_ref()
                    .trim()
                    .trim_start_matches('$'),
            )
        })
    }

    pub fn tier(
        &self,
        tier: Tier,
        keys: Option<&TierKeys>,
        max_tokens: u32,
    ) -> Result<Vec<Model>, Flaw> {
        let unset = TierKeys::default();
        let keys = keys.unwrap_or(&unset);
        let first = match &keys.model {
            Some(model) => model.clone(),
            None => Spanned::new(
                0..0,
                Preset::default_model(tier)
                    .try_into()
                    .map_err(|cause| Flaw(0..0, cause))?,
            ),
        };
        let resolve = |(place, id): (usize, &Spanned<ModelId>)| {
            // Makers don't share a scale of effort, so a fallback runs at its own default.
            let effort = keys
                .effort
                .as_deref()
                .filter(|_| place == 0)
                .map(name::fold);
            Ok(Model {
                max_tokens: keys.max_tokens.map_or(max_tokens, |count| count.0),
                effort,
                ..self.model(id)?
            })
        };
        std::iter::once(&first)
            .chain(&keys.fallback)
            .enumerate()
            .map(resolve)
            .collect()
    }

    pub fn memory(&self, keys: &MemoryKeys) -> Result<Memory, Flaw> {
        let embedder = |id: &Spanned<ModelId>| match id.get_ref() {
            ModelId { provider, name } if provider.as_str() == "candle" => {
                Ok(Embedder::Local(name.clone()))
            }
            _ => match self.model(id)? {
                model if model.provider.api == Api::OpenAi => Ok(Embedder::Remote(model.into())),
                _ => Err(Flaw(
                    id.span(),
                    "Anthropic's API has no embeddings; name a provider with `api = \"openai\"`"
                        .into(),
                )),
            },
        };
        Ok(Memory {
            embedder: keys.embedder.as_ref().map(embedder).transpose()?,
            vector_weight: keys.vector_weight.map_or(0.7, |share| share.0),
            half_life_days: keys.half_life_days.map_or(30, |count| count.0),
            diversity: keys.diversity.map_or(0.3, |share| share.0),
        })
    }

    fn model(&self, id: &Spanned<ModelId>) -> Result<Model, Flaw> {
        let (provider, free) = self.provider(id)?;
        let price = self
            .price(id.get_ref())
            .or(free.then_some(Price::FREE))
            .or_else(|| Price::known(&id.get_ref().name));
        Ok(Model {
            id: id.get_ref().clone(),
            key: provider
                .key_env
                .as_ref()
                .map(|variable| self.vault.token(variable))
                .transpose(),
            provider,
            max_tokens: 0,
            effort: None,
            price: price
                .unwrap_or_else(|| Price::dearest(self.prices.values().map(PriceKeys::resolve))),
            unpriced: price.is_none(),
        })
    }

    fn provider(&self, model: &Spanned<ModelId>) -> Result<(Provider, bool), Flaw> {
        let name = Spanned::new(model.span(), model.get_ref().provider.clone());
        match self.providers.get(&name) {
            Some(keys) => keys.resolve(&name),
            None if Preset::named(name.get_ref().as_str()).is_ok() => {
                ProviderKeys::default().resolve(&name)
            }
            None => {
                let declared = self.providers.keys().map(|name| name.get_ref().as_str());
                let known = declared.chain(Preset::ALL.iter().map(|preset| preset.name));
                Err(Flaw(
                    name.span(),
                    name::unknown("provider", name.get_ref().as_str(), known),
                ))
            }
        }
    }

    fn price(&self, model: &ModelId) -> Option<Price> {
        self.prices
            .get(&ModelId {
                name: model.name.to_lowercase(),
                ..model.clone()
            })
            .map(PriceKeys::resolve)
    }
}

impl ProviderKeys {
    /// The provider, and whether it is free.
    fn resolve(&self, name: &Spanned<Name>) -> Result<(Provider, bool), Flaw> {
        let preset = Preset::named(name.get_ref().as_str()).ok();
        let base_url = match (&self.base_url, preset) {
            (Some(url), _) => web_address(url)?,
            (None, Some(preset)) => preset.base_url.to_owned(),
            (None, None) => {
                return Err(Flaw(
                    name.span(),
                    format!("the provider `{}` needs a `base_url`", name.get_ref()),
                ));
            }
        };
        // A maker's key goes, unasked, only to the maker's own address.
        let usual_key = preset
            .filter(|preset| preset.base_url == base_url)
            .and_then(|preset| preset.key_env);
        let key_env = self
            .key_env
            .as_ref()
            .map(variable_name)
            .transpose()?
            .or(usual_key.map(String::from));
        let api = self
            .api
            .or(preset.map(|preset| preset.api))
            .unwrap_or(Api::OpenAi);
        let is_openai = base_url.starts_with("https://api.openai.com/");
        let is_local = preset.is_some_and(|preset| preset.key_env.is_none()) && key_env.is_none();
        let provider = Provider {
            api,
            base_url,
            key_env,
            auth: self.auth.unwrap_or(if api == Api::Anthropic {
                Auth::ApiKey
            } else {
                Auth::Bearer
            }),
            max_tokens_field: self.max_tokens_field.unwrap_or(if is_openai {
                TokenField::Completion
            } else {
                TokenField::Classic
            }),
            timeout: self.timeout.map_or(Duration::from_mins(5), |span| span.0),
            truncates: self
                .truncates
                .unwrap_or(preset.is_some_and(|preset| preset.truncates)),
        };
        Ok((provider, self.free.unwrap_or(is_local)))
    }
}

impl PriceKeys {
    fn resolve(&self) -> Price {
        let price = Price::of(
            self.input.0,
            self.output.0,
            self.cache_read.unwrap_or(self.input).0,
        );
        price.with_cache_write(self.cache_write.map(|rate| rate.0))
    }
}
