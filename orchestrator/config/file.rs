//! The settings file as it is written, and how it becomes [`Settings`].

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::bridge::BridgeKeys;
use super::channels::{self, ChannelKeys};
use super::flaw::{Flaw, known_agent};
use super::jobs::{self, JobKeys};
use super::mcp::{self, McpKeys};
use super::models::{MemoryKeys, Models, PriceKeys, ProviderKeys, TierKeys};
use super::reach::{CommandKeys, ServiceKeys};
use super::rules::AgentKeys;
use super::values::{Count, Dollars, Span, Zone};
use super::web::WebKeys;
use super::{Cap, Caps, Keys, Limits, ModelId, Retention, SandboxChoice, Secrets, Settings, Tier};
use crate::home::{Home, SETTINGS};
use crate::name::Name;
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
    claude_code_usd: Option<Dollars>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RetentionKeys {
    journals: Option<Span>,
    archive: Option<Span>,
}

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
        let settings = File::parse(source)
            .and_then(|file| file.resolve(home, agents, source.trim().is_empty()));
        Ok(settings.map_err(|Flaw(bytes, cause)| {
            let line = text::head(source, bytes.start).matches('\n').count() + 1;
            Misuse(format!("{SETTINGS}, line {line}: {cause}"))
        })?)
    }
}

impl File {
    fn parse(source: &str) -> Result<Self, Flaw> {
        let flaw = |error| Flaw::of(&error, source);
        let mut document = DeTable::parse(source).map_err(flaw)?;
        fold_keys(document.get_mut())?;
        Self::deserialize(toml::de::Deserializer::from(document)).map_err(flaw)
    }

    fn resolve(self, home: &Home, agents: &[&Name], is_blank: bool) -> Result<Settings, Flaw> {
        let V1 = self.version;
        self.agents
            .keys()
            .chain(&self.central)
            .try_for_each(|name| known_agent(name, agents))?;
        let timezone = self.timezone.map_or_else(clock::host_zone, |zone| zone.0);
        let vault = Keys::read(home);
        let central = self
            .central
            .clone()
            .map_or_else(Name::central, Spanned::into_inner);
        let models = Models::checked(&self.providers, &self.prices, &vault)?;
        let tier = |tier, max_tokens| models.tier(tier, self.tiers.get(&tier), max_tokens);
        let commands: Vec<_> = self
            .commands
            .iter()
            .map(|(name, keys)| keys.resolve(name, agents))
            .collect::<Result<_, _>>()?;
        let span = |set: Option<Span>, usual: Duration| set.map_or(usual, |span| span.0);
        let cap = |set: Option<Cap>, dollars: f64| set.unwrap_or(Cap::At(dollars.into()));
        let rules = |(name, keys): (&Spanned<Name>, &AgentKeys)| {
            Ok((
                name.get_ref().clone(),
                keys.resolve(&self.defaults, home, timezone, &commands)?,
            ))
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
                claude_code_usd: self
                    .limits
                    .claude_code_usd
                    .map_or(2.0, |dollars| dollars.0)
                    .into(),
            },
            tiers: [
                tier(Tier::Judgment, 16_000)?,
                tier(Tier::Writing, 32_000)?,
                tier(Tier::Light, 8_000)?,
            ],
            defaults: AgentKeys::default().resolve(&self.defaults, home, timezone, &commands)?,
            agents: self.agents.iter().map(rules).collect::<Result<_, Flaw>>()?,
            jobs: jobs::resolve(&self.jobs, agents, timezone)?,
            retention: Retention {
                journals: self.retention.journals.map(|span| span.0),
                archive: self.retention.archive.map(|span| span.0),
            },
            channels: channels::resolve(&self.channels, agents, &central)?,
            bridge: self
                .bridge
                .as_ref()
                .map(|keys| keys.resolve(home, agents, &central))
                .transpose()?,
            central,
            is_blank,
            sandbox: self.sandbox.unwrap_or(SandboxChoice::Auto),
            services: self
                .services
                .iter()
                .map(|(name, keys)| keys.resolve(name, agents))
                .collect::<Result<_, _>>()?,
            commands,
            mcp: mcp::resolve(&self.mcp, agents)?,
            memory: models.memory(&self.memory)?,
            keys: vault.clone(),
            web: self.web.resolve()?,
            secrets: Secrets::default(),
        };
        let secrets = vault.secrets(
            settings.key_variables().chain(models.variables()),
            settings.granted_variables(),
        );
        Ok(Settings {
            secrets: secrets.with_web_token(home),
            ..settings
        })
    }
}

/// Lower-cases every key, so that keys match in any letter case.
fn fold_keys(table: &mut DeTable<'_>) -> Result<(), Flaw> {
    for (key, mut value) in std::mem::take(table) {
        fold_keys_within(value.get_mut())?;
        let folded = Spanned::new(key.span(), key.get_ref().trim().to_lowercase().into());
        if table.insert(folded, value).is_some() {
            return Err(Flaw(
                key.span(),
                format!(
                    "`{}` is set twice, in different letter case; keep one",
                    key.get_ref()
                ),
            ));
        }
    }
    Ok(())
}

fn fold_keys_within(value: &mut DeValue<'_>) -> Result<(), Flaw> {
    match value {
        DeValue::Table(table) => fold_keys(table),
        DeValue::Array(items) => items
            .iter_mut()
            .try_for_each(|item| fold_keys_within(item.get_mut())),
        _ => Ok(()),
    }
}
