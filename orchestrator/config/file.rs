//! The settings file as it is written, and how it becomes [`Settings`].

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use chrono_tz::Tz;
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::accounts::{AccountKind, AccountSection};
use super::bridge::BridgeSection;
use super::channels::{self, ChannelSection};
use super::checks::known_agent;
use super::commands::CommandSection;
use super::error::ConfigError;
use super::jobs::{self, JobSection};
use super::mcp::{self, McpSection};
use super::models::{MemorySection, ModelResolver, PriceSection, TierSection};
use super::providers::ProviderSection;
use super::rules::AgentSection;
use super::search::SearchSection;
use super::secrets::SHORTEST_KEY;
use super::services::ServiceSection;
use super::size::Size;
use super::speech::SpeechSection;
use super::values::{Count, Dollars, DurationOrOff, PositiveDuration, Zone};
use super::web::WebSection;
use super::{
    Account, Cap, Caps, Command, Keys, Limits, ModelId, Outside, Provider, Retention, Rules,
    SandboxChoice, Secrets, Settings, Tier,
};
use crate::home::{Home, SETTINGS};
use crate::name::Name;
use crate::problem::Misuse;
use crate::store::V1;
use crate::{clock, text};

/// How often the owner is sent the digest, unless the settings say.
const USUAL_DIGEST: Duration = Duration::from_hours(7 * 24);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SettingsFile {
    version: V1,
    timezone: Option<Zone>,
    central: Option<Spanned<Name>>,
    digest: Option<DurationOrOff>,
    providers: BTreeMap<Spanned<Name>, ProviderSection>,
    tiers: BTreeMap<Tier, TierSection>,
    prices: BTreeMap<ModelId, PriceSection>,
    budget: BudgetSection,
    limits: LimitsSection,
    defaults: AgentSection,
    agents: BTreeMap<Spanned<Name>, AgentSection>,
    jobs: Vec<JobSection>,
    retention: RetentionSection,
    memory: MemorySection,
    speech: Option<SpeechSection>,
    search: Option<SearchSection>,
    web: WebSection,
    sandbox: Option<SandboxChoice>,
    security: SecuritySection,
    services: BTreeMap<Name, ServiceSection>,
    mail: BTreeMap<Spanned<Name>, AccountSection>,
    calendars: BTreeMap<Spanned<Name>, AccountSection>,
    commands: BTreeMap<Spanned<Name>, CommandSection>,
    mcp: BTreeMap<Spanned<Name>, McpSection>,
    channels: BTreeMap<Spanned<Name>, ChannelSection>,
    bridge: Option<BridgeSection>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct BudgetSection {
    day: Option<Cap>,
    agent_day: Option<Cap>,
    thread: Option<Cap>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct LimitsSection {
    hops: Option<Count<0>>,
    thread_letters: Option<Count<1>>,
    steps: Option<Count<1>>,
    handoff_wait: Option<PositiveDuration>,
    approval_wait: Option<PositiveDuration>,
    command_time: Option<PositiveDuration>,
    command_processes: Option<Count<1>>,
    command_memory: Option<Size>,
    keep_free: Option<Size>,
    fetch_time: Option<PositiveDuration>,
    claude_code_time: Option<PositiveDuration>,
    claude_code_usd: Option<Dollars>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RetentionSection {
    journals: Option<PositiveDuration>,
    archive: Option<PositiveDuration>,
    undo: Option<Size>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SecuritySection {
    outside: Option<Outside>,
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

    /// Reads settings from the text of a settings file.
    pub fn of(source: &str, home: &Home, agents: &[&Name]) -> Result<Self> {
        let mut settings = SettingsFile::parse(source)
            .and_then(|file| file.resolve(home, agents))
            .map_err(|error| error.into_misuse(source))?;
        let mut lines = source.lines().map(str::trim);
        settings.is_blank = lines.all(|line| line.is_empty() || line.starts_with('#'));
        Ok(settings)
    }
}

impl SettingsFile {
    fn parse(source: &str) -> Result<Self, ConfigError> {
        let reword = |error| ConfigError::from_toml(&error, source);
        let mut document = DeTable::parse(source).map_err(reword)?;
        lowercase_keys(document.get_mut())?;
        Self::deserialize(toml::de::Deserializer::from(document)).map_err(reword)
    }

    fn resolve(mut self, home: &Home, agents: &[&Name]) -> Result<Settings, ConfigError> {
        // A later version has been refused while parsing.
        let V1 = self.version;
        for name in self.agents.keys() {
            known_agent(name, agents)?;
        }
        let central = match &self.central {
            Some(name) => known_agent(name, agents)?,
            None => Name::central(),
        };
        let timezone = self.timezone.map_or_else(clock::host_zone, |zone| zone.0);
        let keys = Keys::read(home);
        let models = ModelResolver::new(&self.providers, &self.prices, &keys)?;

        let mut commands = Vec::new();
        for (name, section) in &self.commands {
            commands.push(section.resolve(name, agents)?);
        }
        let [judgment, writing, light] =
            Tier::ALL.map(|tier| models.tier(tier, self.tiers.get(&tier)));
        let tiers = [judgment?, writing?, light?];

        self.defaults.outside = self.defaults.outside.or(self.security.outside);
        let defaults =
            AgentSection::default().resolve(None, &self.defaults, home, timezone, &commands)?;
        let rules_by_agent = self.rules_by_agent(home, timezone, &commands)?;

        let jobs = jobs::resolve(&self.jobs, agents, timezone)?;
        let channels = channels::resolve(&self.channels, agents, &central)?;
        let bridge = match &self.bridge {
            Some(section) => Some(section.resolve(home, agents, &central)?),
            None => None,
        };
        let mut services = Vec::new();
        for (name, section) in &self.services {
            services.push(section.resolve(name, agents)?);
        }
        let accounts = self.accounts(agents)?;

        let mut settings = Settings {
            timezone,
            central,
            budget: self.budget.resolve(),
            limits: self.limits.resolve(),
            jobs,
            retention: self.retention.resolve(),
            digest: self.digest.map_or(Some(USUAL_DIGEST), |it| it.0),
            sandbox: self.sandbox.unwrap_or(SandboxChoice::Auto),
            services,
            accounts,
            commands,
            mcp: mcp::resolve(&self.mcp, agents)?,
            memory: models.memory(&self.memory)?,
            speech: self
                .speech
                .as_ref()
                .map(|it| it.resolve(&models))
                .transpose()?,
            search: self
                .search
                .as_ref()
                .map(SearchSection::resolve)
                .transpose()?,
            channels,
            bridge,
            keys: keys.clone(),
            secrets: Secrets::default(),
            web: self.web.resolve()?,
            is_blank: false,
            tiers,
            defaults,
            agents: rules_by_agent,
        };
        // The secrets come last, because the other settings say which variables hold them.
        settings.secrets = secrets_of(&settings, &models).with_web_token(home);
        Ok(settings)
    }

    /// The rules of each agent that the file names.
    fn rules_by_agent(
        &self,
        home: &Home,
        zone: Tz,
        commands: &[Command],
    ) -> Result<BTreeMap<Name, Rules>, ConfigError> {
        let unset = AgentSection::default();
        let watching = self
            .defaults
            .watching_agents()
            .into_iter()
            .map(|name| (name, &unset));
        let with_section = self
            .agents
            .iter()
            .map(|(name, section)| (name.get_ref(), section));
        let mut by_agent = BTreeMap::new();
        for (name, section) in watching.chain(with_section) {
            let rules = section.resolve(Some(name), &self.defaults, home, zone, commands)?;
            by_agent.insert(name.clone(), rules);
        }
        Ok(by_agent)
    }

    fn accounts(&self, agents: &[&Name]) -> Result<Vec<Account>, ConfigError> {
        let mut accounts = Vec::new();
        for (kind, sections) in [
            (AccountKind::Mail, &self.mail),
            (AccountKind::Calendars, &self.calendars),
        ] {
            for (name, section) in sections {
                accounts.push(section.resolve(kind, name, agents)?);
            }
        }
        Ok(accounts)
    }
}

/// All that must be masked: the keys file, and each variable, header and login of the settings.
fn secrets_of(settings: &Settings, models: &ModelResolver<'_>) -> Secrets {
    let keys = &settings.keys;
    let declared = models.declared().flat_map(Provider::variables);
    let key_variables = settings.key_variables().chain(declared.map(String::as_str));
    let mut secrets = keys.secrets(key_variables, settings.granted_variables());
    let used = settings.paid_models().map(|model| &model.provider);
    for provider in models.declared().chain(used) {
        for (header, value) in provider.headers.secrets() {
            secrets.add(header, value, SHORTEST_KEY);
        }
    }
    for login in settings.services.iter().flat_map(|service| &service.login) {
        login.mask_in(&mut secrets, keys);
    }
    for account in &settings.accounts {
        account.mask_in(&mut secrets, keys);
    }
    secrets
}

impl BudgetSection {
    fn resolve(&self) -> Caps {
        Caps {
            day: self.day.unwrap_or(Cap::At(20.0.into())),
            agent_day: self.agent_day.unwrap_or(Cap::At(10.0.into())),
            thread: self.thread.unwrap_or(Cap::At(8.0.into())),
        }
    }
}

impl LimitsSection {
    fn resolve(&self) -> Limits {
        let time_or = |set: Option<PositiveDuration>, default| set.map_or(default, |time| time.0);
        Limits {
            hops: self.hops.map_or(8, |count| count.0),
            thread_letters: self.thread_letters.map_or(64, |count| count.0),
            steps: self.steps.map_or(40, |count| count.0),
            handoff_wait: time_or(self.handoff_wait, Duration::from_hours(24)),
            approval_wait: time_or(self.approval_wait, Duration::from_hours(72)),
            command_time: time_or(self.command_time, Duration::from_mins(5)),
            command_processes: self.command_processes.map(|count| count.0),
            command_memory: self.command_memory,
            keep_free: self.keep_free,
            fetch_time: time_or(self.fetch_time, Duration::from_secs(30)),
            claude_code_time: time_or(self.claude_code_time, Duration::from_mins(30)),
            claude_code_usd: self.claude_code_usd.map_or(2.0, |dollars| dollars.0).into(),
        }
    }
}

impl RetentionSection {
    fn resolve(&self) -> Retention {
        Retention {
            journals: self.journals.map(|time| time.0),
            archive: self.archive.map(|time| time.0),
            undo: self.undo.unwrap_or(Size(2 << 30)),
        }
    }
}

/// Lower-cases every key, so that keys match in any letter case.
fn lowercase_keys(table: &mut DeTable<'_>) -> Result<(), ConfigError> {
    for (key, mut value) in std::mem::take(table) {
        lowercase_keys_within(value.get_mut())?;
        let typed = key.get_ref();
        let lowercase = Spanned::new(key.span(), typed.trim().to_lowercase().into());
        if table.insert(lowercase, value).is_some() {
            let cause = format!("`{typed}` is set twice, in different letter case; keep one");
            return Err(ConfigError::new(key.span(), cause));
        }
    }
    Ok(())
}

fn lowercase_keys_within(value: &mut DeValue<'_>) -> Result<(), ConfigError> {
    match value {
        DeValue::Table(table) => lowercase_keys(table)?,
        DeValue::Array(items) => {
            for item in items.iter_mut() {
                lowercase_keys_within(item.get_mut())?;
            }
        }
        _ => {}
    }
    Ok(())
}
