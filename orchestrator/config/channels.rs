//! `[channels.NAME]`: a bot on a chat service. Its name is also its inbox.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use toml::Spanned;

use super::flaw::{Flaw, known_agent, variable_name, web_address};
use super::values::{ChatService, Span};
use crate::name::Name;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Channel {
    pub name: Name,
    pub service: ChatService,
    pub base_url: String,
    /// DingTalk's client id, or Feishu's app id.
    pub app_id: String,
    pub token_env: String,
    /// Slack opens its socket with a second token.
    pub app_token_env: Option<String>,
    /// The chat that gets the owner's letters.
    pub owner: Option<String>,
    /// After so long with no sign of life, a connection is opened anew.
    pub silence: Duration,
    allow_from: Vec<String>,
    agent: Name,
    chats: BTreeMap<String, Name>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ChannelKeys {
    service: Option<ChatService>,
    base_url: Option<Spanned<String>>,
    app_id: Option<Handle>,
    token_env: Option<Spanned<String>>,
    app_token_env: Option<Spanned<String>>,
    owner: Option<Spanned<Handle>>,
    silence: Option<Span>,
    allow_from: Vec<Spanned<Handle>>,
    agent: Option<Spanned<Name>>,
    chats: BTreeMap<String, Spanned<Name>>,
}

/// A service's id for a person or a chat. Telegram's are numbers, which people write with or
/// without quotes.
#[derive(Deserialize)]
#[serde(untagged, expecting = "write the service's id, as text or a number")]
enum Handle {
    Text(String),
    Number(i64),
}

impl Channel {
    pub fn allows(&self, sender: &str) -> bool {
        self.allow_from.iter().any(|allowed| allowed == sender)
    }

    pub fn hears_nobody(&self) -> bool {
        self.allow_from.is_empty()
    }

    /// Whether the settings single out this chat.
    pub fn knows(&self, chat: &str) -> bool {
        self.owner.as_deref() == Some(chat) || self.chats.contains_key(&chat.to_lowercase())
    }

    /// Who gets a message that names no agent.
    pub fn agent_for(&self, chat: &str) -> &Name {
        self.chats.get(&chat.to_lowercase()).unwrap_or(&self.agent)
    }

    pub fn variables(&self) -> impl Iterator<Item = &String> {
        [&self.token_env].into_iter().chain(&self.app_token_env)
    }
}

pub(super) fn resolve(
    all: &BTreeMap<Spanned<Name>, ChannelKeys>,
    agents: &[&Name],
    central: &Name,
) -> Result<Vec<Channel>, Flaw> {
    let mut channels = Vec::<Channel>::new();
    for (name, keys) in all {
        let channel = keys.resolve(name, agents, central)?;
        if let Some(twin) = channels
            .iter()
            .find(|other| other.token_env == channel.token_env)
        {
            let cause = format!(
                "`{}` uses {} too. Give each channel its own bot and `token_env`",
                twin.name, twin.token_env
            );
            return Err(Flaw(name.span(), cause));
        }
        channels.push(channel);
    }
    Ok(channels)
}

impl ChannelKeys {
    fn resolve(
        &self,
        name: &Spanned<Name>,
        agents: &[&Name],
        central: &Name,
    ) -> Result<Channel, Flaw> {
        let flaw = |cause: String| Flaw(name.span(), cause);
        if name.get_ref().is_reserved()
            || *name.get_ref() == Name::bridge()
            || agents.contains(&name.get_ref())
        {
            return Err(flaw(format!(
                "the inbox `{}` is taken; give the channel another name",
                name.get_ref()
            )));
        }
        let by_name = || {
            name.get_ref()
                .as_str()
                .parse()
                .map_err(|cause| flaw(format!("set `service`, since {cause}")))
        };
        let service = self.service.map_or_else(by_name, Ok)?;
        let (base_url, token_env, needs_id) = match service {
            ChatService::Slack => ("https://slack.com/api", "SLACK_BOT_TOKEN", false),
            ChatService::Telegram => ("https://api.telegram.org", "TELEGRAM_BOT_TOKEN", false),
            ChatService::DingTalk => ("https://api.dingtalk.com", "DINGTALK_CLIENT_SECRET", true),
            ChatService::Feishu => ("https://open.feishu.cn", "FEISHU_APP_SECRET", true),
        };
        if needs_id && self.app_id.as_ref().is_none_or(|id| id.text().is_empty()) {
            return Err(flaw(format!(
                "{service} needs `app_id`, the id from the app's credentials page"
            )));
        }
        if let Some(id) = self
            .allow_from
            .iter()
            .chain(&self.owner)
            .find(|id| !id.get_ref().may_be_id())
        {
            let remedy = "Write to the bot, and `serve` logs the ids that it ignored";
            return Err(Flaw(
                id.span(),
                format!(
                    "this takes ids, each in its own quotes, and no names or patterns. {remedy}"
                ),
            ));
        }
        self.agent
            .iter()
            .chain(self.chats.values())
            .try_for_each(|agent| known_agent(agent, agents))?;
        let variable = |set: &Option<_>, usual: &str| {
            set.as_ref().map_or_else(|| Ok(usual.into()), variable_name)
        };
        let app_token_env = (service == ChatService::Slack)
            .then(|| variable(&self.app_token_env, "SLACK_APP_TOKEN"));
        Ok(Channel {
            name: name.get_ref().clone(),
            service,
            base_url: self
                .base_url
                .as_ref()
                .map_or_else(|| Ok(base_url.into()), web_address)?,
            app_id: self.app_id.as_ref().map(Handle::text).unwrap_or_default(),
            token_env: variable(&self.token_env, token_env)?,
            app_token_env: app_token_env.transpose()?,
            owner: self
                .owner
                .as_ref()
                .map(|chat| chat.get_ref().text())
                .filter(|chat| !chat.is_empty()),
            silence: self
                .silence
                .map_or(Duration::from_mins(1), |span| span.0)
                .max(Duration::from_secs(1)),
            allow_from: self
                .allow_from
                .iter()
                .map(|sender| sender.get_ref().text())
                .collect(),
            agent: self
                .agent
                .as_ref()
                .map_or(central, Spanned::get_ref)
                .clone(),
            chats: self
                .chats
                .iter()
                .map(|(chat, agent)| (chat.clone(), agent.get_ref().clone()))
                .collect(),
        })
    }
}

impl Handle {
    fn may_be_id(&self) -> bool {
        !self.text().starts_with(['@', '#', '+']) && !self.text().contains([' ', ',', '*'])
    }

    fn text(&self) -> String {
        match self {
            Self::Text(text) => text.trim().to_owned(),
            Self::Number(number) => number.to_string(),
        }
    }
}
