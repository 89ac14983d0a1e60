//! The settings, resolved: every default filled in and every reference checked.

mod accounts;
mod bridge;
mod channels;
mod chat_services;
mod checks;
mod commands;
mod error;
mod file;
mod headers;
mod host;
mod hours;
mod jobs;
mod keys;
mod login;
mod mcp;
mod models;
mod network;
mod presets;
mod prices;
mod providers;
mod rules;
mod search;
mod secrets;
mod services;
mod size;
mod speech;
mod timetable;
mod tool_names;
mod values;
mod watch;
mod web;

use std::collections::BTreeMap;
use std::time::Duration;

use chrono_tz::Tz;

pub use accounts::{Account, AccountKind};
pub use bridge::Bridge;
pub use channels::Channel;
pub use chat_services::ChatService;
pub(crate) use chat_services::with_chat_services;
pub use commands::{Command, Piece};
pub use headers::ANTHROPIC_HEADERS;
pub use host::Host;
pub use hours::Hours;
pub use jobs::Job;
pub use keys::{Keys, Secret};
pub use login::{Login, Scheme};
pub use mcp::{McpServer, Transport};
pub use network::{ListedHost, Network};
pub use presets::Preset;
pub use prices::{CacheLife, Price, Tokens};
pub use providers::{Dialect, Provider};
pub use rules::Rules;
pub use search::{Search, SearchProvider};
pub use secrets::Secrets;
pub use services::Service;
pub use size::Size;
pub use speech::Speech;
pub use timetable::Timetable;
#[cfg(test)]
pub use tool_names::TOOLS;
pub(crate) use tool_names::with_tool_names;
pub use values::{
    Api, Auth, Cap, Level, Missed, ModelId, Outside, SandboxChoice, Tier, TokenField, Upkeep,
    duration_or_off, time_zone,
};
pub use watch::Watch;
pub use web::Web;

use crate::money::Usd;
use crate::name::Name;

#[derive(Clone, Debug)]
pub struct Settings {
    pub timezone: Tz,
    pub central: Name,
    pub budget: Caps,
    pub limits: Limits,
    pub jobs: Vec<Job>,
    pub retention: Retention,
    /// How often the owner is sent the digest, if at all.
    pub digest: Option<Duration>,
    pub memory: Memory,
    pub speech: Option<Speech>,
    pub search: Option<Search>,
    pub sandbox: SandboxChoice,
    pub services: Vec<Service>,
    pub accounts: Vec<Account>,
    pub commands: Vec<Command>,
    pub mcp: Vec<McpServer>,
    pub channels: Vec<Channel>,
    pub bridge: Option<Bridge>,
    pub keys: Keys,
    pub secrets: Secrets,
    pub web: Web,
    /// The file is missing, or holds no more than comments.
    pub is_blank: bool,
    /// The models of each tier: the first choice, then the fallbacks.
    tiers: [Vec<Model>; 3],
    defaults: Rules,
    agents: BTreeMap<Name, Rules>,
}

#[derive(Clone, Copy, Debug)]
pub struct Caps {
    pub day: Cap,
    pub agent_day: Cap,
    pub thread: Cap,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub hops: u32,
    pub thread_letters: u32,
    pub steps: u32,
    pub handoff_wait: Duration,
    pub approval_wait: Duration,
    pub command_time: Duration,
    /// If unset, it follows from the machine's cores and limits.
    pub command_processes: Option<u32>,
    /// If unset, it follows from the machine's memory.
    pub command_memory: Option<Size>,
    /// If unset, it follows from the size of the home's disk.
    pub keep_free: Option<Size>,
    pub fetch_time: Duration,
    pub claude_code_time: Duration,
    pub claude_code_usd: Usd,
}

#[derive(Clone, Debug)]
pub struct Memory {
    pub embedder: Option<Embedder>,
    pub vector_weight: f64,
    pub half_life_days: u32,
    pub diversity: f64,
}

#[derive(Clone, Debug)]
pub enum Embedder {
    Remote(Box<Model>),
    /// A name on Hugging Face, or a folder.
    Local(String),
}

/// How long finished work is kept. Unset means for ever.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    pub journals: Option<Duration>,
    pub archive: Option<Duration>,
    /// The room for the contents that `undo` needs.
    pub undo: Size,
}

/// Everything needed to call one model of a tier.
#[derive(Clone, Debug)]
pub struct Model {
    pub id: ModelId,
    pub provider: Provider,
    /// The provider's key, `None` if it needs none, or the reason why the key is missing.
    pub key: Result<Option<Secret>, String>,
    pub max_tokens: u32,
    pub effort: Option<String>,
    pub can_see: bool,
    pub price: Price,
    /// No price is known or reported, so `price` is the dearest that is known.
    pub unpriced: bool,
}

impl Settings {
    pub fn models(&self, tier: Tier) -> &[Model] {
        &self.tiers[tier as usize]
    }

    pub fn first_choice(&self, tier: Tier) -> &Model {
        &self.models(tier)[0]
    }

    pub fn all_models(&self) -> impl Iterator<Item = &Model> {
        self.tiers.iter().flatten()
    }

    /// The tiers' models, the embedder's, and the one for speech.
    pub fn paid_models(&self) -> impl Iterator<Item = &Model> {
        let embedder = match &self.memory.embedder {
            Some(Embedder::Remote(model)) => Some(model.as_ref()),
            Some(Embedder::Local(_)) | None => None,
        };
        let speech = self.speech.as_ref().map(|speech| &speech.model);
        self.all_models().chain(embedder).chain(speech)
    }

    /// Whether the last reply of the job with this name goes to the owner.
    pub fn job_delivers(&self, name: &Name) -> bool {
        self.jobs
            .iter()
            .all(|job| job.name != *name || job.delivers)
    }

    pub fn rules(&self, agent: &Name) -> &Rules {
        self.agents.get(agent).unwrap_or(&self.defaults)
    }

    /// The variables that hold the runtime's own secrets. A provider's counts whether or not a tier
    /// uses it.
    pub fn key_variables(&self) -> impl Iterator<Item = &str> {
        let bots = self
            .channels
            .iter()
            .flat_map(Channel::variables)
            .map(String::as_str);
        self.needed_variables()
            .chain(bots)
            .chain(Preset::ALL.iter().filter_map(|preset| preset.key_env))
    }

    /// The variables that hold the secrets which this host can't do without.
    pub fn needed_variables(&self) -> impl Iterator<Item = &str> {
        let models = self
            .paid_models()
            .flat_map(|model| model.provider.variables());
        let channels = self.own_channels().flat_map(Channel::variables);
        let bridge = self.bridge.iter().flat_map(|bridge| &bridge.secret_env);
        models
            .chain(channels)
            .chain(bridge)
            .chain(self.search.iter().flat_map(|search| &search.key_env))
            .chain(&self.web.token_env)
            .map(String::as_str)
    }

    /// Whether a letter from this sender is the owner's own words.
    pub fn is_owner(&self, sender: &Name) -> bool {
        sender.is_owner() || self.is_channel(sender)
    }

    /// The host that has the real inbox of this agent, channel or owner, unless it is this host.
    pub fn remote_host_of(&self, inbox: &Name) -> Option<&Name> {
        let bridge = self.bridge.as_ref()?;
        let host = bridge.host_of(inbox);
        (*host != bridge.host).then_some(host)
    }

    /// The channels that this host serves.
    pub fn own_channels(&self) -> impl Iterator<Item = &Channel> {
        self.channels
            .iter()
            .filter(|channel| self.remote_host_of(&channel.name).is_none())
    }

    pub fn is_channel(&self, name: &Name) -> bool {
        self.channels.iter().any(|channel| channel.name == *name)
    }

    /// The accounts of this kind that an agent is lent.
    pub fn accounts_of(&self, agent: &Name, kind: AccountKind) -> impl Iterator<Item = &Account> {
        self.accounts
            .iter()
            .filter(move |account| account.kind == kind && account.agents.contains(agent))
    }

    /// The variables that agents, services and commands are granted.
    pub fn granted_variables(&self) -> impl Iterator<Item = &String> {
        let agents = self
            .agents
            .values()
            .chain([&self.defaults])
            .flat_map(|rules| &rules.env);
        let commands = self.commands.iter().flat_map(|command| &command.env);
        let servers = self.mcp.iter().flat_map(McpServer::variables);
        let logins = self.services.iter().flat_map(|service| &service.login);
        let accounts = self.accounts.iter().flat_map(Account::variables);
        agents
            .chain(commands)
            .chain(servers)
            .chain(logins.map(|login| &login.variable))
            .chain(accounts)
    }

    /// Puts the built-in stand-in on every tier. Only the demo does this: no setting can.
    pub fn rehearse(&mut self) {
        for (tier, models) in Tier::ALL.into_iter().zip(&mut self.tiers) {
            models.truncate(1);
            for model in models {
                model.id = ModelId::rehearsal(tier);
                model.provider.api = Api::Rehearsal;
                model.provider.key_env = None;
                model.key = Ok(None);
                model.price = Price::FREE;
                model.unpriced = false;
            }
        }
    }
}

impl Model {
    /// The warning for a model without a price.
    pub fn price_warning(&self) -> Option<String> {
        let id = &self.id;
        self.unpriced.then(|| {
            format!(
                "no price is known for {id}, so it counts at the dearest known price. Add \
                 [prices.\"{id}\"] with `input` and `output` to orchestrator.toml, or `free = \
                 true` to its provider"
            )
        })
    }
}
