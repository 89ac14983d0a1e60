//! `[speech]`: the model that turns recordings into text.

use std::time::Duration;

use serde::Deserialize;
use toml::Spanned;

use super::error::ConfigError;
use super::models::ModelResolver;
use super::values::Dollars;
use super::{Api, Model, ModelId};
use crate::money::Usd;

/// What a minute cost at the makers in December 2026.
const KNOWN_PRICES: [(&str, f64); 3] = [
    ("gpt-transcribe", 0.0045),
    ("whisper-large-v3-turbo", 0.0007),
    ("voxtral-mini-transcribe-latest", 0.0035),
];
/// Any other model counts at twice the dearest of those.
const PRICE_OF_OTHERS: f64 = 0.009;

#[derive(Clone, Debug)]
pub struct Speech {
    pub model: Model,
    usd_per_minute: f64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SpeechSection {
    model: Spanned<ModelId>,
    usd_per_minute: Option<Dollars>,
}

impl Speech {
    pub fn cost_of(&self, length: Duration) -> Usd {
        Usd::from(length.as_secs_f64().ceil() / 60.0 * self.usd_per_minute)
    }
}

impl SpeechSection {
    pub fn resolve(&self, models: &ModelResolver<'_>) -> Result<Speech, ConfigError> {
        let model = models.model(&self.model, 0)?;
        if model.provider.api == Api::Anthropic {
            let cause =
                "Anthropic's API can't transcribe; name a model like \"openai/gpt-transcribe\"";
            return Err(ConfigError::new(self.model.span(), cause));
        }
        let known = KNOWN_PRICES
            .iter()
            .find(|(name, _)| model.id.name.ends_with(name));
        let usd_per_minute = match (self.usd_per_minute, known) {
            (Some(set), _) => set.0,
            _ if model.provider.is_free => 0.0,
            (None, Some((_, price))) => *price,
            (None, None) => PRICE_OF_OTHERS,
        };
        Ok(Speech {
            // It has a price, though none for tokens.
            model: Model {
                unpriced: false,
                ..model
            },
            usd_per_minute,
        })
    }
}
