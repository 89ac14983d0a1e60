//! `[channels.NAME]`: a bot on a chat service. Its name is also its inbox.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::time::Duration;

use serde::Deserialize;
use toml::Spanned;

use super::chat_services::{ChatService, Credentials};
use super::checks::{self, known_agent, variable_name};
use super::error::ConfigError;
use super::values::PositiveDuration;
use crate::name::Name;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Channel {
    pub name: Name,
    pub service: ChatService,
    pub base_url: String,
    /// It is empty for a service that needs none.
    pub app_id: String,
    pub token_env: String,
    /// The variable for a second token, with which some services open their socket.
    pub app_token_env: Option<String>,
    /// The chat that gets the owner's letters.
    pub owner: Option<String>,
    /// After so long with no sign of life, a connection is opened anew.
    pub silence: Duration,
    allow_from: Vec<String>,
    /// The groups in which nobody reads along.
    private: Vec<String>,
    agent: Name,
    chats: BTreeMap<String, Name>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ChannelSection {
    service: Option<ChatService>,
    base_url: Option<Spanned<String>>,
    app_id: Option<ServiceId>,
    token_env: Option<Spanned<String>>,
    app_token_env: Option<Spanned<String>>,
    owner: Option<Spanned<ServiceId>>,
    silence: Option<PositiveDuration>,
    allow_from: Vec<Spanned<ServiceId>>,
    private: Vec<Spanned<ServiceId>>,
    agent: Option<Spanned<Name>>,
    chats: BTreeMap<String, Spanned<Name>>,
}

/// A service's id for a person or a chat. Telegram's are numbers, which people write with or
/// without quotes.
#[derive(Deserialize)]
#[serde(untagged, expecting = "write the service's id, as text or a number")]
enum ServiceId {
    Text(String),
    Number(i64),
}

impl Channel {
    pub fn allows(&self, sender: &str) -> bool {
        self.allow_from.iter().any(|allowed| allowed == sender)
    }

    pub fn is_private(&self, chat: &str) -> bool {
        self.private.iter().any(|listed| listed == chat)
    }

    pub fn hears_nobody(&self) -> bool {
        self.allow_from.is_empty()
    }

    /// Whether the settings single out this chat.
    pub fn knows(&self, chat: &str) -> bool {
        self.owner.as_deref() == Some(chat) || self.chats.contains_key(&chat.to_lowercase())
    }

    pub fn known_chats(&self) -> impl Iterator<Item = &String> {
        self.owner.iter().chain(self.chats.keys())
    }

    /// The agent that gets a message in this chat if the message names none.
    pub fn agent_for(&self, chat: &str) -> &Name {
        self.chats.get(&chat.to_lowercase()).unwrap_or(&self.agent)
    }

    pub fn variables(&self) -> impl Iterator<Item = &String> {
        [&self.token_env].into_iter().chain(&self.app_token_env)
    }
}

pub(super) fn resolve(
    sections: &BTreeMap<Spanned<Name>, ChannelSection>,
    agents: &[&Name],
    central: &Name,
) -> Result<Vec<Channel>, ConfigError> {
    let mut channels = Vec::<Channel>::new();
    for (name, section) in sections {
        let channel = section.resolve(name, agents, central)?;
        if let Some(other) = channels
            .iter()
            .find(|other| other.token_env == channel.token_env)
        {
            let cause = format!(
                "`{}` uses {} too. Give each channel its own bot and `token_env`",
                other.name, other.token_env
            );
            return Err(ConfigError::new(name.span(), cause));
        }
        channels.push(channel);
    }
    Ok(channels)
}

impl ChannelSection {
    fn resolve(
        &self,
        name: &Spanned<Name>,
        agents: &[&Name],
        central: &Name,
    ) -> Result<Channel, ConfigError> {
        check_inbox_is_free(name, agents)?;
        let service = self.service(name)?;
        let app_id = self
            .app_id
            .as_ref()
            .map(ServiceId::text)
            .unwrap_or_default();
        if service.needs_app_id() && app_id.is_empty() {
            let cause = format!("{service} needs `app_id`, the id from the app's credentials page");
            return Err(ConfigError::new(name.span(), cause));
        }
        self.check_ids()?;

        let agent = match &self.agent {
            Some(agent) => known_agent(agent, agents)?,
            None => central.clone(),
        };
        let mut chats = BTreeMap::new();
        for (chat, agent) in &self.chats {
            chats.insert(chat.clone(), known_agent(agent, agents)?);
        }

        let base_url = match &self.base_url {
            Some(url) => checks::base_url(url)?,
            None => service.base_url().to_owned(),
        };
        let (usual_token, usual_app_token) = match service.credentials() {
            Credentials::Token(token) | Credentials::AppIdAndSecret(token) => (token, None),
            Credentials::TokenAndAppToken(token, app_token) => (token, Some(app_token)),
        };
        let token_env = variable_or(self.token_env.as_ref(), usual_token)?;
        let app_token_env = usual_app_token
            .map(|usual| variable_or(self.app_token_env.as_ref(), usual))
            .transpose()?;
        let owner = self.owner.as_ref().map(|chat| chat.get_ref().text());
        let silence = self.silence.map_or(Duration::from_mins(1), |time| time.0);
        Ok(Channel {
            name: name.get_ref().clone(),
            service,
            base_url,
            app_id,
            token_env,
            app_token_env,
            owner: owner.filter(|chat| !chat.is_empty()),
            silence: silence.max(Duration::from_secs(1)),
            allow_from: texts(&self.allow_from),
            private: texts(&self.private),
            agent,
            chats,
        })
    }

    /// A channel that is named after its service needs no `service`.
    fn service(&self, name: &Spanned<Name>) -> Result<ChatService, ConfigError> {
        if let Some(service) = self.service {
            return Ok(service);
        }
        ChatService::from_str(name.get_ref().as_str())
            .map_err(|cause| ConfigError::new(name.span(), format!("set `service`, since {cause}")))
    }

    fn check_ids(&self) -> Result<(), ConfigError> {
        for id in self
            .allow_from
            .iter()
            .chain(&self.private)
            .chain(&self.owner)
        {
            if id.get_ref().is_name_or_pattern() {
                let cause = "this takes ids, each in its own quotes, and no names or patterns. \
                             Write to the bot, and `serve` logs the ids that it ignored";
                return Err(ConfigError::new(id.span(), cause));
            }
        }
        Ok(())
    }
}

fn check_inbox_is_free(name: &Spanned<Name>, agents: &[&Name]) -> Result<(), ConfigError> {
    let inbox = name.get_ref();
    if inbox.is_reserved() || *inbox == Name::bridge() || agents.contains(&inbox) {
        let cause = format!("the inbox `{inbox}` is taken; give the channel another name");
        return Err(ConfigError::new(name.span(), cause));
    }
    Ok(())
}

fn texts(ids: &[Spanned<ServiceId>]) -> Vec<String> {
    ids.iter().map(|id| id.get_ref().text()).collect()
}

fn variable_or(typed: Option<&Spanned<String>>, default: &str) -> Result<String, ConfigError> {
    match typed {
        Some(typed) => variable_name(typed),
        None => Ok(default.to_owned()),
    }
}

impl ServiceId {
    fn is_name_or_pattern(&self) -> bool {
        let text = self.text();
        text.starts_with(['@', '#', '+']) || text.contains([' ', ',', '*'])
    }

    fn text(&self) -> String {
        match self {
            Self::Text(text) => text.trim().to_owned(),
            Self::Number(number) => number.to_string(),
        }
    }
}
