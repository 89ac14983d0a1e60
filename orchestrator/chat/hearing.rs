//! What becomes of one message: it is ignored, obeyed, or stored as a request.

use anyhow::Result;

use super::context::ChannelContext;
use super::service::Message;
use crate::id::{Digest, Id};
use crate::mailbox::{self, Kind, Letter};
use crate::name::Name;
use crate::owner::{self, Command};
use crate::problem::Misuse;

/// Far more than a service holds back to deliver again.
const MOST_REMEMBERED: usize = 1_000;
const MOST_STRANGERS: usize = 100;
/// What is left at the start of "@bot, …" once the service has taken out the mention.
const AFTER_A_MENTION: [char; 6] = [' ', '\n', ':', ',', '：', '，'];
const ONLY_TEXT: &str = "Only text gets through, so that was not passed on.";

impl ChannelContext<'_> {
    /// Once this has returned, the message is safe to acknowledge.
    pub(super) fn hear(&self, message: Message, prefix: char) -> Result<()> {
        if !message.is_for_bot && !self.channel.knows(&message.address.chat) {
            return Ok(());
        }
        if !self.channel.allows(&message.sender) {
            self.log_stranger(&message);
            return Ok(());
        }
        let id = self.id_of(&message);
        if self.state.read()?.heard.contains(&id) {
            return Ok(());
        }
        let reply = match self.act_on(&message, id, prefix) {
            Ok(reply) => reply,
            Err(error) if error.is::<Misuse>() => format!("Not done: {error:#}."),
            Err(error) => return Err(error),
        };
        if !reply.is_empty() {
            self.post_reply(&message, id, reply)?;
        }
        self.note_as_heard(&message)
    }

    /// The same message always gets the same id.
    fn id_of(&self, message: &Message) -> Id {
        let channel = Digest::of(self.channel.name.as_str()).id();
        channel.child(message.sent_at, &message.key)
    }

    pub(super) fn note_as_heard(&self, message: &Message) -> Result<()> {
        self.state.change(|marks| {
            marks.heard.push_back(self.id_of(message));
            let excess = marks.heard.len().saturating_sub(MOST_REMEMBERED);
            marks.heard.drain(..excess);
        })
    }

    /// Returns the reply, which is empty if an agent is to answer.
    fn act_on(&self, message: &Message, id: Id, prefix: char) -> Result<String> {
        let team = self.team();
        let chat = self.chat_of(&team, message, id, prefix)?;
        let text = message.text.trim().trim_start_matches(AFTER_A_MENTION);
        if text.is_empty() && message.has_attachment {
            return Ok(ONLY_TEXT.into());
        }
        if text.is_empty() {
            return Ok(Command::help().reply(&chat));
        }
        if let Some(command) = Command::parse(&team, text) {
            return Ok(command.reply(&chat));
        }
        let agent = owner::addressee(&team, text).map_or(chat.agent, |(agent, _)| agent);
        let mut request = text.to_owned();
        if message.has_attachment {
            request += "\n\n[It came with an attachment, which you can't see.]";
        }
        chat.ask(agent, &request)?;
        Ok(String::new())
    }

    /// A reply goes through the channel's inbox, like everything else that is sent.
    fn post_reply(&self, message: &Message, id: Id, text: String) -> Result<()> {
        let notice = Letter::bare(
            Kind::Notice,
            Name::runtime(),
            self.channel.name.clone(),
            text,
        );
        let notice = Letter {
            conversation: Some(message.address.conversation(self.channel)),
            ..notice.stamped(id)
        };
        mailbox::deliver(&self.team().home, id, &notice)?;
        Ok(())
    }

    /// Logs each sender and chat once, which is how the owner learns their own ids.
    fn log_stranger(&self, message: &Message) {
        let sender = &message.sender;
        let chat = &message.address.chat;
        let mut strangers = self.strangers.borrow_mut();
        if strangers.len() < MOST_STRANGERS && strangers.insert((sender.clone(), chat.clone())) {
            self.log(&format!(
                "ignores {sender:?}, who wrote in the chat {chat:?} and is not in `allow_from`"
            ));
        }
    }
}
