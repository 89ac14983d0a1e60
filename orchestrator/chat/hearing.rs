//! What becomes of one message: it is ignored, obeyed, or stored as a request.

use anyhow::Result;

use super::button::Action;
use super::context::ChannelContext;
use super::message::{Content, Message, Words};
use super::progress::Awaited;
use crate::id::{Digest, Id};
use crate::mailbox::{self, Kind, Letter};
use crate::name::Name;
use crate::owner::{Chat, Command, Outcome};
use crate::problem::Misuse;
use crate::{asks, text};

/// Far more than a service holds back to deliver again.
const MOST_REMEMBERED: usize = 1_000;
const MOST_STRANGERS: usize = 100;
/// What is left at the start of "@bot, …" once the service has taken out the mention.
const AFTER_A_MENTION: [char; 6] = [' ', '\n', ':', ',', '：', '，'];
const ONLY_TEXT: &str = "Only text gets through, so that was not passed on.";
const NO_EDITED_COMMANDS: &str = "A command that you edit is not run. Send it as a new message.";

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
        let outcome = match self.act_on(&message, id, prefix) {
            Ok(outcome) => outcome,
            Err(error) if error.is::<Misuse>() => Outcome::not_done(&error, prefix),
            Err(error) => return Err(error),
        };
        if !outcome.text.is_empty() {
            self.post_reply(&message, id, outcome.text)?;
        }
        for thread in outcome.threads {
            self.awaited.add(Awaited {
                thread,
                address: message.address.clone(),
                message: message.id.clone(),
            });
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

    /// The outcome's text is the reply, which is empty if only an agent is to answer.
    fn act_on(&self, message: &Message, id: Id, prefix: char) -> Result<Outcome> {
        let team = self.team();
        let chat = self.chat_of(&team, message, id, prefix)?;
        match &message.content {
            Content::Words(words) => take_words(&chat, words),
            Content::Press(action) => {
                let line = command_for(&chat, *action)?;
                let command = Command::parse(&team, &line).unwrap_or_else(Command::help);
                Ok(command.reply(&chat))
            }
        }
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

fn take_words(chat: &Chat<'_>, words: &Words) -> Result<Outcome> {
    let reply = |text: &str| Outcome {
        text: text.into(),
        ..Outcome::default()
    };
    let typed = words.text.trim().trim_start_matches(AFTER_A_MENTION);
    if typed.is_empty() && words.material.is_empty() {
        if words.has_attachment {
            return Ok(reply(ONLY_TEXT));
        }
        return Ok(Command::help().reply(chat));
    }
    match Command::parse(chat.team, typed) {
        // It would act on how things stand now, and was written for how they stood then.
        Some(_) if words.is_edit => return Ok(reply(NO_EDITED_COMMANDS)),
        Some(command) => return Ok(command.reply(chat)),
        None => {}
    }

    let mut paragraphs = vec![match typed {
        "" => "[The owner passes this on, with no words of their own.]".into(),
        typed => typed.to_owned(),
    }];
    if words.is_edit {
        paragraphs.push("[That is an earlier message, as they have now edited it.]".into());
    }
    paragraphs.extend(
        words
            .material
            .iter()
            .map(|(what, text)| text::outside(what, text)),
    );
    if words.has_attachment {
        paragraphs.push("[It came with an attachment, which you can't see.]".into());
    }
    let line = paragraphs.join("\n\n");
    if words.is_edit || typed.is_empty() {
        chat.request(&line)
    } else {
        chat.say(&line)
    }
}

/// What the owner would have typed in place of pressing a button.
fn command_for(chat: &Chat<'_>, action: Action) -> Result<String> {
    Ok(match action {
        Action::Approve(id) => format!("/approve {id}"),
        Action::Deny(id) => format!("/deny {id}"),
        Action::Choose(id, place) => {
            let open = asks::questions(&chat.team.home)?.find(|ask| ask.id == id);
            let option = open.and_then(|ask| ask.question?.options.into_iter().nth(place));
            // For a question that has gone any words do, since the reply says what became of it.
            format!("/answer {id} {}", option.as_deref().unwrap_or("?"))
        }
    })
}
