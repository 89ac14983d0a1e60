//! The settings file as it is written, and how it becomes [`Settings`].

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::bridge::BridgeKeys;
use super::channels::{self, ChannelKeys};
use super::jobs::{self, JobKeys};
use super::mcp::{self, McpKeys};
use super::reach::{CommandKeys, ServiceKeys};
use super::rules::AgentKeys;
use super::values::{Count, Rate, Share, Span, Zone};
use super::web::WebKeys;
use super::{
    Api, Auth, Cap, Caps, Embedder, Keys, Limits, Memory, Model, ModelId, Preset, Price, Provider, Retention,
    SandboxChoice, Secrets, Settings, Tier, TokenField,
};
use crate::home::{Home, SETTINGS};
use crate::name::{self, Name};
use crate::problem::Misuse;
use crate::store::V1;
use crate::{clock, text};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    version: V1,
    timezone: Option<Zone>,
    central: Option<Spanned<Name>>,
    providers: BTreeMap<Spanned<Name>, ProviderKeys>,
    tiers: BTreeMap<Tier, TierKeys>,
    prices: BTreeMap<ModelId, PriceKeys>,
    budget: BudgetKeys,
    limits: LimitKeys,
    defaults: AgentKeys,
    agents: BTreeMap<Spanned<Name>, AgentKeys>,
    jobs: Vec<JobKeys>,
    retention: RetentionKeys,
    memory: MemoryKeys,
    web: WebKeys,
    sandbox: Option<SandboxChoice>,
    services: BTreeMap<Name, ServiceKeys>,
    commands: BTreeMap<Spanned<Name>, CommandKeys>,
    mcp: BTreeMap<Spanned<Name>, McpKeys>,
    channels: BTreeMap<Spanned<Name>, ChannelKeys>,
    bridge: Option<BridgeKeys>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ProviderKeys {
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
struct TierKeys {
    model: Option<Spanned<ModelId>>,
    fallback: Vec<Spanned<ModelId>>,
    max_tokens: Option<Count<1>>,
    effort: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PriceKeys {
    input: Rate,
    output: Rate,
    cache_read: Option<Rate>,
    cache_write: Option<Rate>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct BudgetKeys {
    day: Option<Cap>,
    agent_day: Option<Cap>,
    thread: Option<Cap>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct LimitKeys {
    hops: Option<Count<0>>,
    thread_letters: Option<Count<1>>,
    steps: Option<Count<1>>,
    handoff_wait: Option<Span>,
    approval_wait: Option<Span>,
    command_time: Option<Span>,
    fetch_time: Option<Span>,
    claude_code_time: Option<Span>,
    claude_code_usd: Option<Rate>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RetentionKeys {
    journals: Option<Span>,
    archive: Option<Span>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct MemoryKeys {
    embedder: Option<Spanned<ModelId>>,
    vector_weight: Option<Share>,
    half_life_days: Option<Count<1>>,
    diversity: Option<Share>,
}

/// What is wrong, and at which bytes of the file.
pub(super) struct Flaw(pub Range<usize>, pub String);

impl Settings {
    /// Reads the home's settings. `agents` are the names that they may mention.
    pub fn load(home: &Home, agents: &[&Name]) -> Result<Self> {
        let path = home.settings();
        let source = match path.symlink_metadata() {
            Ok(_) => text::read(&path).map_err(|cause| Misuse(format!("{SETTINGS}: {cause:#}")))?,
            Err(_) => String::new(),
        };
        Self::of(&source, home, agents)
    }

    /// The defaults, whatever the file says.
    pub fn blank(home: &Home) -> Result<Self> {
        Self::of("", home, &[])
    }

    pub fn of(source: &str, home: &Home, agents: &[&Name]) -> Result<Self> {
        let settings = File::parse(source).and_then(|file| file.resolve(home, agents, source.trim().is_empty()));
        Ok(settings.map_err(|Flaw(bytes, cause)| {
            let line = text::head(source, bytes.start).matches('\n').count() + 1;
            Misuse(format!("{SETTINGS}, line {line}: {cause}"))
        })?)
    }
}

impl From<toml::de::Error> for Flaw {
    fn from(error: toml::de::Error) -> Self {
        // Serde's wording is "unknown field `x`, expected one of `a`, `b`".
        let mut quoted = error.message().split('`').skip(1).step_by(2);
        let cause = match quoted.next() {
            Some(key) if error.message().starts_with("unknown field") => name::unknown("setting", key, quoted),
            _ => error.message().to_owned(),
        };
        Self(error.span().unwrap_or_default(), cause)
    }
}

impl File {
    fn parse(source: &str) -> Result<Self, Flaw> {
        let mut document = DeTable::parse(source)?;
        fold_keys(document.get_mut())?;
        Ok(Self::deserialize(toml::de::Deserializer::from(document))?)
    }

    fn resolve(self, home: &Home, agents: &[&Name], is_blank: bool) -> Result<Settings, Flaw> {
        let V1 = self.version;
        self.agents.keys().chain(&self.central).try_for_each(|name| known_agent(name, agents))?;
        let (timezone, vault) = (self.timezone.map_or_else(clock::host_zone, |zone| zone.0), Keys::read(home));
        let central = self.central.clone().map_or_else(Name::central, Spanned::into_inner);
        for (name, keys) in &self.providers {
            keys.resolve(name)?;
        }
        let commands: Vec<_> =
            self.commands.iter().map(|(name, keys)| keys.resolve(name, agents)).collect::<Result<_, _>>()?;
        let span = |set: Option<Span>, usual: Duration| set.map_or(usual, |span| span.0);
        let cap = |set: Option<Cap>, dollars: f64| set.unwrap_or(Cap::At(dollars.into()));
        let rules = |(name, keys): (&Spanned<Name>, &AgentKeys)| {
            Ok((name.get_ref().clone(), keys.resolve(&self.defaults, home, timezone, &commands)?))
        };
        let settings = Settings {
            timezone,
            budget: Caps {
                day: cap(self.budget.day, 20.0),
                agent_day: cap(self.budget.agent_day, 10.0),
                thread: cap(self.budget.thread, 8.0),
            },
            limits: Limits {
                hops: self.limits.hops.map_or(8, |count| count.0),
                thread_letters: self.limits.thread_letters.map_or(64, |count| count.0),
                steps: self.limits.steps.map_or(40, |count| count.0),
                handoff_wait: span(self.limits.handoff_wait, Duration::from_hours(24)),
                approval_wait: span(self.limits.approval_wait, Duration::from_hours(72)),
                command_time: span(self.limits.command_time, Duration::from_mins(5)),
                fetch_time: span(self.limits.fetch_time, Duration::from_secs(30)),
                claude_code_time: span(self.limits.claude_code_time, Duration::from_mins(30)),
                claude_code_usd: self.limits.claude_code_usd.map_or(2.0, |dollars| dollars.0).into(),
            },
            tiers: [
                self.tier(Tier::Judgment, 16_000, &vault)?,
                self.tier(Tier::Writing, 32_000, &vault)?,
                self.tier(Tier::Light, 8_000, &vault)?,
            ],
            defaults: AgentKeys::default().resolve(&self.defaults, home, timezone, &commands)?,
            agents: self.agents.iter().map(rules).collect::<Result<_, Flaw>>()?,
            jobs: jobs::resolve(&self.jobs, agents, timezone)?,
            retention: Retention {
                journals: self.retention.journals.map(|span| span.0),
                archive: self.retention.archive.map(|span| span.0),
            },
            channels: channels::resolve(&self.channels, agents, &central)?,
            bridge: self.bridge.as_ref().map(|keys| keys.resolve(home, agents, &central)).transpose()?,
            central,
            is_blank,
            sandbox: self.sandbox.unwrap_or(SandboxChoice::Auto),
            services: self.services.iter().map(|(name, keys)| keys.resolve(name, agents)).collect::<Result<_, _>>()?,
            commands,
            mcp: mcp::resolve(&self.mcp, agents)?,
            memory: self.memory(&vault)?,
            keys: vault,
            web: self.web.resolve()?,
            secrets: Secrets::default(),
        };
        let declared = self
            .providers
            .values()
            .filter_map(|keys| Some(keys.key_env.as_ref()?.get_ref().trim().trim_start_matches('$')));
        let secrets = settings.keys.secrets(settings.key_variables().chain(declared), settings.granted_variables());
        Ok(Settings { secrets: secrets.with_web_token(home), ..settings })
    }

    fn tier(&self, tier: Tier, max_tokens: u32, vault: &Keys) -> Result<Vec<Model>, Flaw> {
        let unset = TierKeys::default();
        let keys = self.tiers.get(&tier).unwrap_or(&unset);
        let first = match &keys.model {
            Some(model) => model.clone(),
            None => Spanned::new(0..0, Preset::default_model(tier).try_into().map_err(|cause| Flaw(0..0, cause))?),
        };
        let resolve = |(place, id): (usize, &Spanned<ModelId>)| {
            // Makers don't share a scale of effort, so a fallback runs at its own default.
            let effort = keys.effort.as_deref().filter(|_| place == 0).map(name::fold);
            Ok(Model {
                max_tokens: keys.max_tokens.map_or(max_tokens, |count| count.0),
                effort,
                ..self.model(id, vault)?
            })
        };
        std::iter::once(&first).chain(&keys.fallback).enumerate().map(resolve).collect()
    }

    fn memory(&self, vault: &Keys) -> Result<Memory, Flaw> {
        let embedder = |id: &Spanned<ModelId>| match id.get_ref() {
            ModelId { provider, name } if provider.as_str() == "candle" => Ok(Embedder::Local(name.clone())),
            _ => match self.model(id, vault)? {
                model if model.provider.api == Api::OpenAi => Ok(Embedder::Remote(model.into())),
                _ => Err(Flaw(
                    id.span(),
                    "Anthropic's API has no embeddings; name a provider with `api = \"openai\"`".into(),
                )),
            },
        };
        Ok(Memory {
            embedder: self.memory.embedder.as_ref().map(embedder).transpose()?,
            vector_weight: self.memory.vector_weight.map_or(0.7, |share| share.0),
            half_life_days: self.memory.half_life_days.map_or(30, |count| count.0),
            diversity: self.memory.diversity.map_or(0.3, |share| share.0),
        })
    }

    fn model(&self, id: &Spanned<ModelId>, vault: &Keys) -> Result<Model, Flaw> {
        let (provider, free) = self.provider(id)?;
        let price =
            self.price(id.get_ref()).or(free.then_some(Price::FREE)).or_else(|| Price::known(&id.get_ref().name));
        Ok(Model {
            id: id.get_ref().clone(),
            key: provider.key_env.as_ref().map(|variable| vault.token(variable)).transpose(),
            provider,
            max_tokens: 0,
            effort: None,
            price: price.unwrap_or_else(|| Price::dearest(self.prices.values().map(PriceKeys::resolve))),
            unpriced: price.is_none(),
        })
    }

    fn provider(&self, model: &Spanned<ModelId>) -> Result<(Provider, bool), Flaw> {
        let name = Spanned::new(model.span(), model.get_ref().provider.clone());
        match self.providers.get(&name) {
            Some(keys) => keys.resolve(&name),
            None if Preset::named(name.get_ref().as_str()).is_ok() => ProviderKeys::default().resolve(&name),
            None => {
                let declared = self.providers.keys().map(|name| name.get_ref().as_str());
                let known = declared.chain(Preset::ALL.iter().map(|preset| preset.name));
                Err(Flaw(name.span(), name::unknown("provider", name.get_ref().as_str(), known)))
            }
        }
    }

    fn price(&self, model: &ModelId) -> Option<Price> {
        self.prices.get(&ModelId { name: model.name.to_lowercase(), ..model.clone() }).map(PriceKeys::resolve)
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
                return Err(Flaw(name.span(), format!("the provider `{}` needs a `base_url`", name.get_ref())));
            }
        };
        // A maker's key goes, unasked, only to the maker's own address.
        let usual_key = preset.filter(|preset| preset.base_url == base_url).and_then(|preset| preset.key_env);
        let key_env = self.key_env.as_ref().map(variable_name).transpose()?.or(usual_key.map(String::from));
        let api = self.api.or(preset.map(|preset| preset.api)).unwrap_or(Api::OpenAi);
        let is_openai = base_url.starts_with("https://api.openai.com/");
        let is_local = preset.is_some_and(|preset| preset.key_env.is_none()) && key_env.is_none();
        let provider = Provider {
            api,
            base_url,
            key_env,
            auth: self.auth.unwrap_or(if api == Api::Anthropic { Auth::ApiKey } else { Auth::Bearer }),
            max_tokens_field: self.max_tokens_field.unwrap_or(if is_openai {
                TokenField::Completion
            } else {
                TokenField::Classic
            }),
            timeout: self.timeout.map_or(Duration::from_mins(5), |span| span.0),
            truncates: self.truncates.unwrap_or(preset.is_some_and(|preset| preset.truncates)),
        };
        Ok((provider, self.free.unwrap_or(is_local)))
    }
}

impl PriceKeys {
    fn resolve(&self) -> Price {
        let price = Price::of(self.input.0, self.output.0, self.cache_read.unwrap_or(self.input).0);
        price.with_cache_write(self.cache_write.map(|rate| rate.0))
    }
}

pub(super) fn known_agent(name: &Spanned<Name>, agents: &[&Name]) -> Result<(), Flaw> {
    if agents.contains(&name.get_ref()) {
        return Ok(());
    }
    Err(Flaw(name.span(), name::unknown("agent", name.get_ref().as_str(), agents.iter().map(|name| name.as_str()))))
}

pub(super) fn web_address(url: &Spanned<String>) -> Result<String, Flaw> {
    match reqwest::Url::parse(url.get_ref().trim()) {
        Ok(parsed) if matches!(parsed.scheme(), "http" | "https") => {
            Ok(parsed.as_str().trim_end_matches('/').to_owned())
        }
        _ => Err(Flaw(url.span(), "`base_url` must be an address that starts with http:// or https://".into())),
    }
}

/// The message never repeats the value, which may be a key pasted in by mistake.
pub(super) fn variable_name(typed: &Spanned<String>) -> Result<String, Flaw> {
    let name = typed.get_ref().trim().trim_start_matches('$');
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Err(Flaw(typed.span(), "write the name of the variable that holds the key, not the key itself".into()));
    }
    Ok(name.to_owned())
}

/// Lower-cases every key, so that keys match in any letter case.
fn fold_keys(table: &mut DeTable<'_>) -> Result<(), Flaw> {
    for (key, mut value) in std::mem::take(table) {
        fold_keys_within(value.get_mut())?;
        let folded = Spanned::new(key.span(), key.get_ref().trim().to_lowercase().into());
        if table.insert(folded, value).is_some() {
            return Err(Flaw(
                key.span(),
                format!("`{}` is set twice, in different letter case; keep one", key.get_ref()),
            ));
        }
    }
    Ok(())
}

fn fold_keys_within(value: &mut DeValue<'_>) -> Result<(), Flaw> {
    match value {
        DeValue::Table(table) => fold_keys(table),
        DeValue::Array(items) => items.iter_mut().try_for_each(|item| fold_keys_within(item.get_mut())),
        _ => Ok(()),
    }
}
