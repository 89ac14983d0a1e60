//! Adding a chat channel. Its section is written only once the bot has connected.

use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::{Guide, files};
use crate::chat::{self, Invitation};
use crate::config::{Channel, ChatService, Keys};
use crate::home::{Home, SETTINGS};
use crate::problem::{Misuse, explain};
use crate::team::Team;

/// A channel's section, as far as it is known.
struct Section {
    service: ChatService,
    base_url: Option<String>,
    app_id: Option<String>,
    user: Option<String>,
    owner: Option<String>,
}

impl Guide<'_> {
    pub(super) fn add_chat(&self, home: &Home) -> Result<()> {
        let Some(service) = self.choose_service(home)? else {
            return Ok(());
        };
        let mut section = self.first_draft(service)?;
        let channel = section.channel(&section.team(home)?)?;
        for variable in channel.variables() {
            if !self.save_key(home, variable)? && self.terminal.is_some() {
                self.say("No chat is added. Run `orchestrator setup` again when you have a bot.");
                return Ok(());
            }
        }
        while let Err(error) = self.connect(home, &mut section) {
            let failure = format!("{service} is not added: {}", explain(&error));
            let Some(terminal) = &self.terminal else {
                bail!(failure);
            };
            self.say(&failure);
            if !terminal.confirm("Try again?", true)? {
                return Ok(());
            }
            for variable in channel.variables().filter(|it| !Keys::is_exported(it)) {
                self.ask_for_key(home, variable)?;
            }
        }
        files::revise_settings(home, &section.added_to_settings(home)?)?;
        self.say(&format!("Added {service} to {SETTINGS}."));
        Ok(())
    }

    fn choose_service(&self, home: &Home) -> Result<Option<ChatService>> {
        let channels = Team::open(home.clone())?.settings.channels;
        match (self.given.chat.service, &self.terminal) {
            (Some(service), _) if channels.iter().any(|channel| channel.service == service) => {
                self.say(&format!("{service} stays as {SETTINGS} has it."));
                Ok(None)
            }
            (None, Some(terminal)) if channels.is_empty() => {
                let mut items = vec!["not now".to_owned()];
                items.extend(ChatService::ALL.iter().map(ToString::to_string));
                let chosen = terminal.choose("Talk to the team from your phone?", &items, 0)?;
                let place = chosen.checked_sub(1);
                let service = place.and_then(|place| ChatService::ALL.get(place).copied());
                if let Some(service) = service {
                    self.say(chat::setup_notes(service).advice);
                }
                Ok(service)
            }
            (given, _) => Ok(given),
        }
    }

    fn first_draft(&self, service: ChatService) -> Result<Section> {
        let given = &self.given.chat;
        let mut app_id = given.app_id.clone();
        if app_id.is_none()
            && service.needs_app_id()
            && let Some(terminal) = &self.terminal
        {
            app_id = Some(terminal.text("The app's id", "")?);
        }
        if given.user.is_none() && self.terminal.is_none() {
            bail!(Misuse(format!(
                "give your id on {service} with --chat-user, or run this in a terminal, which \
                 finds it"
            )));
        }
        let own_chat = given
            .user
            .clone()
            .filter(|_| chat::setup_notes(service).direct_chat_has_users_id);
        Ok(Section {
            service,
            base_url: given.url.as_ref().map(ToString::to_string),
            app_id,
            user: given.user.clone(),
            owner: given.owner.clone().or(own_chat),
        })
    }

    /// Connects, and learns the owner's ids unless they were given.
    fn connect(&self, home: &Home, section: &mut Section) -> Result<()> {
        let team = Arc::new(section.team(home)?);
        let channel = section.channel(&team)?;
        let code = format!("{:06}", getrandom::u32()? % 1_000_000);
        let show = || self.say(&format!("Now send {code} to your bot, in a private chat."));
        let invitation = Invitation {
            code: &code,
            show: &show,
        };
        let invitation = section.user.is_none().then_some(invitation);
        if let Some(pairing) = chat::try_channel(team, &channel, invitation, &self.stop)? {
            section.user = Some(pairing.sender);
            section.owner.get_or_insert(pairing.chat);
        }
        Ok(())
    }
}

impl Section {
    fn added_to_settings(&self, home: &Home) -> Result<String> {
        let quoted = |text: &str| toml::Value::from(text).to_string();
        let mut lines = format!("\n[channels.{}]\n", self.service);
        if let Some(user) = &self.user {
            lines += &format!("allow_from = [{}]\n", quoted(user));
        }
        let others = [
            ("owner", &self.owner),
            ("app_id", &self.app_id),
            ("base_url", &self.base_url),
        ];
        for (key, value) in others {
            if let Some(value) = value {
                lines += &format!("{key} = {}\n", quoted(value));
            }
        }
        files::with_lines(&home.settings(), &lines)
    }

    fn team(&self, home: &Home) -> Result<Team> {
        files::team_with(home, &self.added_to_settings(home)?)
    }

    fn channel(&self, team: &Team) -> Result<Channel> {
        let mut channels = team.settings.channels.iter();
        let channel = channels.find(|channel| channel.service == self.service);
        channel
            .cloned()
            .context("the settings lack the new channel")
    }
}
