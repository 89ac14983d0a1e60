//! `[providers.NAME]`: a service that runs models, and how to speak to it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use toml::Spanned;

use super::checks::{self, variable_name};
use super::error::ConfigError;
use super::headers::Headers;
use super::values::PositiveDuration;
use super::{Api, Auth, Keys, Preset, TokenField};
use crate::name::Name;

#[derive(Clone, Debug)]
pub struct Provider {
    pub api: Api,
    pub dialect: Dialect,
    pub base_url: String,
    pub key_env: Option<String>,
    pub auth: Auth,
    pub headers: Headers,
    pub max_tokens_field: TokenField,
    pub takes_stream_options: bool,
    /// Whether it can be asked to keep a prompt for an hour.
    pub takes_cache_life: bool,
    /// The longest silence in a reply.
    pub timeout: Duration,
    /// The server cuts a prompt that is too long, where others refuse it.
    pub truncates: bool,
    /// Whether its models take pictures, if the settings say.
    pub can_see: Option<bool>,
    /// Its models cost nothing, unless the settings give them a price.
    pub is_free: bool,
}

/// A service that adds something of its own to its wire format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Plain,
    DeepSeek,
    Gemini,
    OpenRouter,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ProviderSection {
    api: Option<Api>,
    base_url: Option<Spanned<String>>,
    key_env: Option<Spanned<String>>,
    free: Option<bool>,
    auth: Option<Auth>,
    headers: BTreeMap<String, Spanned<String>>,
    max_tokens_field: Option<TokenField>,
    timeout: Option<PositiveDuration>,
    truncates: Option<bool>,
    vision: Option<bool>,
}

impl ProviderSection {
    pub fn resolve(&self, name: &Spanned<Name>, keys: &Keys) -> Result<Provider, ConfigError> {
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
        let mut headers = Headers::resolve(&self.headers, keys)?;
        if preset.is_some_and(|preset| preset.api == Api::Anthropic) {
            headers.add_anthropics(keys);
        }
        let default_api = preset.map_or(Api::OpenAi, |preset| preset.api);
        let api = self.api.unwrap_or(default_api);
        let default_auth = match api {
            Api::Anthropic => Auth::ApiKey,
            Api::OpenAi | Api::Responses | Api::Rehearsal => Auth::Bearer,
        };
        let default_field = if base_url.starts_with("https://api.openai.com/") {
            TokenField::Completion
        } else {
            TokenField::Classic
        };
        let truncates_by_default = preset.is_some_and(|preset| preset.truncates);
        let is_local = preset.is_some_and(|preset| preset.key_env.is_none()) && key_env.is_none();
        Ok(Provider {
            api,
            dialect: Dialect::of(name.get_ref(), &base_url),
            base_url,
            key_env,
            auth: self.auth.unwrap_or(default_auth),
            headers,
            max_tokens_field: self.max_tokens_field.unwrap_or(default_field),
            takes_stream_options: true,
            takes_cache_life: api == Api::Anthropic,
            timeout: self.timeout.map_or(Duration::from_mins(5), |time| time.0),
            truncates: self.truncates.unwrap_or(truncates_by_default),
            can_see: self.vision,
            is_free: self.free.unwrap_or(is_local),
        })
    }
}

impl Provider {
    /// Whether its requests carry a key, or a header that may be one.
    pub fn sends_a_key(&self) -> bool {
        self.variables().next().is_some() || self.headers.secrets().next().is_some()
    }

    /// The variables that hold its key and its headers.
    pub fn variables(&self) -> impl Iterator<Item = &String> {
        self.key_env.iter().chain(&self.headers.variables)
    }
}

impl Dialect {
    /// A service is known by its address, or by its name if a gateway stands before it.
    fn of(provider: &Name, base_url: &str) -> Self {
        let known = [
            ("deepseek", "deepseek", Self::DeepSeek),
            ("gemini", "googleapis", Self::Gemini),
            ("openrouter", "openrouter", Self::OpenRouter),
        ];
        known
            .into_iter()
            .find(|(name, address, _)| provider.as_str() == *name || base_url.contains(address))
            .map_or(Self::Plain, |(_, _, dialect)| dialect)
    }
}
