//! What becomes of one message: it is ignored, obeyed, or stored as a request.

use anyhow::Result;

use super::address::Address;
use super::service::Message;
use super::station::Station;
use crate::id::{Digest, Id};
use crate::mailbox::{self, Kind, Letter};
use crate::name::Name;
use crate::problem::Misuse;
use crate::team::{Agent, Team};
use crate::worker::{Command, owner};

/// Far more than a service holds back to deliver again.
const MOST_REMEMBERED: usize = 1_000;
const MOST_STRANGERS: usize = 100;
const AFTER_A_NAME: [char; 6] = [' ', '\n', ':', ',', '：', '，'];
const ONLY_TEXT: &str = "Only text gets through, so that was not passed on.";

/// A message that may be acted on.
pub struct Heard<'a> {
    pub station: &'a Station<'a>,
    pub team: &'a Team,
    pub message: &'a Message,
    /// Whatever comes of it has an id that follows from this one, so hearing it again doubles
    /// nothing.
    id: Id,
}

impl Station<'_> {
    /// Once this has returned, the message is safe to acknowledge.
    pub(super) fn hear(&self, message: Message, prefix: char) -> Result<()> {
        let Message {
            key,
            sender,
            sent_at,
            address: Address { chat, .. },
            is_for_bot,
            ..
        } = &message;
        let id = Digest::of(self.channel.name.as_str())
            .id()
            .child(*sent_at, key);
        if !is_for_bot && !self.channel.knows(chat) {
            return Ok(());
        } else if !self.channel.allows(sender) {
            let mut strangers = self.strangers.borrow_mut();
            if strangers.len() < MOST_STRANGERS && strangers.insert((sender.clone(), chat.clone()))
            {
                self.log(&format!(
                    "ignores {sender:?}, who wrote in the chat {chat:?} and is not in `allow_from`"
                ));
            }
            return Ok(());
        } else if self.book.read()?.heard.contains(&id) {
            return Ok(());
        }
        let heard = Heard {
            station: self,
            team: &self.team(),
            message: &message,
            id,
        };
        match heard.act(prefix) {
            Err(error) if error.is::<Misuse>() => heard.reply(&format!("Not done: {error:#}.")),
            done => done,
        }?;
        self.book.change(|marks| {
            marks.heard.push_back(id);
            marks
                .heard
                .drain(..marks.heard.len().saturating_sub(MOST_REMEMBERED));
        })
    }
}

impl<'a> Heard<'a> {
    fn act(&self, prefix: char) -> Result<()> {
        // What is left of "@bot, …".
        let text = self.message.text.trim().trim_start_matches(AFTER_A_NAME);
        let (first, rest) = text.split_once(AFTER_A_NAME).unwrap_or((text, ""));
        let named = self.team.find(first.trim_start_matches('@')).ok();
        match Command::parse(if named.is_some() {
            rest.trim_start()
        } else {
            text
        }) {
            Some((command, rest)) => self.obey(command, rest, named, prefix),
            None if text.is_empty() && self.message.has_attachment => self.reply(ONLY_TEXT),
            None if text.is_empty() => self.obey(Command::Help, "", named, prefix),
            None if self.message.has_attachment => self.ask(
                self.agent(named)?,
                &format!("{text}\n\n[It came with an attachment, which you can't see.]"),
            ),
            None => self.ask(self.agent(named)?, text),
        }
    }

    pub fn agent(&self, named: Option<&'a Agent>) -> Result<&'a Agent> {
        let usual = self.station.channel.agent_for(&self.message.address.chat);
        Ok(named.map_or_else(|| self.team.find(usual.as_str()).map_err(Misuse), Ok)?)
    }

    pub fn request(&self, agent: &Agent, text: &str) -> Letter {
        let channel = self.station.channel;
        let letter = owner::request(self.team, agent, text);
        Letter {
            from: channel.name.clone(),
            conversation: Some(self.message.address.conversation(channel)),
            ..letter
        }
    }

    pub fn ask(&self, agent: &Agent, text: &str) -> Result<()> {
        let id = self
            .id
            .child(self.message.sent_at, format_args!("{}/{text}", agent.name));
        owner::post_as(self.team, id, self.request(agent, text)).map(drop)
    }

    /// Through the inbox, like everything else that is sent.
    pub fn reply(&self, text: &str) -> Result<()> {
        let channel = self.station.channel;
        let letter = Letter::bare(
            Kind::Notice,
            Name::runtime(),
            channel.name.clone(),
            text.into(),
        )
        .stamped(self.id);
        let letter = Letter {
            conversation: Some(self.message.address.conversation(channel)),
            ..letter
        };
        mailbox::deliver(&self.team.home, self.id, &letter).map(drop)
    }
}
