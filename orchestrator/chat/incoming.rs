//! What becomes of one message: it is ignored, obeyed, or stored as a request.

use anyhow::Result;

use super::arrival;
use super::button::Action;
use super::context::ChannelContext;
use super::message::{Content, Message, Words};
use super::progress::Awaited;
use super::state::Cause;
use crate::content::Attachment;
use crate::id::{Digest, Id};
use crate::mailbox::{self, Kind, Letter};
use crate::name::Name;
use crate::owner::{Chat, Command, Outcome};
use crate::problem::Misuse;
use crate::report::exchange::Exchange;
use crate::{asks, text};

const MOST_STRANGERS: usize = 100;
/// What is left at the start of "@bot, …" once the service has taken out the mention.
const AFTER_A_MENTION: [char; 6] = [' ', '\n', ':', ',', '：', '，'];
const UNKNOWN_KIND: &str =
    "That kind of message can't be read. Text, pictures, files and voice notes can.";
const NO_EDITED_COMMANDS: &str = "A command that you edit is not run. Send it as a new message.";

impl ChannelContext<'_> {
    /// Takes in a message. Once this has returned, the message is safe to acknowledge.
    pub(super) fn hear(&self, message: Message, prefix: char) -> Result<()> {
        let state = self.state.read()?;
        // Only the first piece of a paste or an album mentions the bot.
        let is_next_piece = state
            .arriving
            .iter()
            .any(|earlier| arrival::is_continued_by(earlier, &message));
        if !message.is_for_bot && !is_next_piece && !self.channel.knows(&message.address.chat) {
            return Ok(());
        }
        if !self.channel.allows(&message.sender) {
            self.log_stranger(&message);
            return Ok(());
        }
        if state.heard.contains(&self.id_of(&message)) {
            return Ok(());
        }
        if !arrival::must_wait(&message, &state.arriving) {
            self.act(&message, Ok(Vec::new()), prefix)?;
        } else if state.arriving.iter().all(|other| other.key != message.key) {
            let stored = self.masked(message.clone());
            self.state.change(|state| state.arriving.push(stored))?;
            self.has_arrivals.notify_one();
        }
        self.note_as_heard(&message)
    }

    /// Acts on a whole message. `files` holds its attachments, or why one of them is missing.
    /// Acting on the same message again doubles nothing.
    pub(super) fn act(
        &self,
        message: &Message,
        files: Result<Vec<Attachment>, String>,
        prefix: char,
    ) -> Result<()> {
        let id = self.id_of(message);
        let acted = files
            .map_err(|cause| Misuse(self.team().settings.secrets.mask(cause)).into())
            .and_then(|files| self.act_on(message, id, files, prefix));
        let outcome = match acted {
            Ok(outcome) => outcome,
            Err(error) if error.is::<Misuse>() => Outcome::not_done(&error, prefix),
            Err(error) => return Err(error),
        };
        if !outcome.text.is_empty() {
            self.post_reply(message, id, outcome.text)?;
        }
        for thread in outcome.threads {
            self.note_cause(message, thread)?;
            self.awaited.add(Awaited {
                thread,
                address: message.address.clone(),
                message: message.id.clone(),
            });
        }
        Ok(())
    }

    fn masked(&self, mut message: Message) -> Message {
        if let Content::Words(words) = &mut message.content {
            words.text = self.team().settings.secrets.mask(&words.text);
        }
        message
    }

    fn note_cause(&self, message: &Message, thread: Id) -> Result<()> {
        self.state.change(|state| {
            state.causes.push_back(Cause {
                chat: message.address.chat.clone(),
                id: message.id.clone(),
                thread,
            });
        })
    }

    /// The work that the owner's message with this id has set going.
    pub(super) fn caused_by(&self, chat: &str, id: &str) -> Result<Option<Exchange>> {
        let causes = self.state.read()?.causes;
        match causes
            .iter()
            .rfind(|cause| cause.chat == chat && cause.id == id)
        {
            Some(cause) => Exchange::of(&self.team(), cause.thread),
            None => Ok(None),
        }
    }

    /// The same message always gets the same id.
    fn id_of(&self, message: &Message) -> Id {
        let channel = Digest::of(self.channel.name.as_str()).id();
        channel.child(message.sent_at, &message.key)
    }

    pub(super) fn note_as_heard(&self, message: &Message) -> Result<()> {
        let id = self.id_of(message);
        self.state.change(|state| state.heard.push_back(id))
    }

    /// The outcome's text is the reply, which is empty if only an agent is to answer.
    fn act_on(
        &self,
        message: &Message,
        id: Id,
        files: Vec<Attachment>,
        prefix: char,
    ) -> Result<Outcome> {
        let team = self.team();
        let chat = Chat {
            attachments: files,
            ..self.chat_of(&team, message, id, prefix)?
        };
        match &message.content {
            Content::Words(words) => {
                let earlier = self.caused_by(&message.address.chat, &message.id)?;
                take_words(&chat, words, earlier.as_ref())
            }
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

/// `earlier` is the work that the message set going before it was edited.
fn take_words(chat: &Chat<'_>, words: &Words, earlier: Option<&Exchange>) -> Result<Outcome> {
    let reply = |text: &str| Outcome {
        text: text.into(),
        ..Outcome::default()
    };
    let typed = words.text.trim().trim_start_matches(AFTER_A_MENTION);
    let has_files = !chat.attachments.is_empty();
    if typed.is_empty() && words.material.is_empty() && !has_files {
        if words.has_unknown_part {
            return Ok(reply(UNKNOWN_KIND));
        }
        return Ok(Command::help().reply(chat));
    }
    match Command::parse(chat.team, typed).filter(|_| !has_files) {
        // It would act on how things stand now, and was written for how they stood then.
        Some(_) if words.is_edit => return Ok(reply(NO_EDITED_COMMANDS)),
        Some(command) => return Ok(command.reply(chat)),
        None => {}
    }
    let line = for_model(typed, words);
    let mut outcome = if words.is_edit {
        chat.correct(&line, earlier)?
    } else if typed.is_empty() {
        chat.request(&line)?
    } else {
        chat.say(&line)?
    };
    if words.is_spoken {
        outcome.text = format!("{}\n{}", text::heard(typed), outcome.text)
            .trim()
            .into();
    }
    Ok(outcome)
}

fn for_model(typed: &str, words: &Words) -> String {
    let mut paragraphs = vec![match typed {
        "" if words.material.is_empty() => Letter::ONLY_FILES.into(),
        "" => "[The owner passes this on, with no words of their own.]".into(),
        typed => typed.to_owned(),
    }];
    if words.is_edit {
        paragraphs.push("[That is an earlier message, as they have now edited it.]".into());
    }
    let material = words.material.iter();
    paragraphs.extend(material.map(|(what, text)| text::outside(what, text)));
    if words.has_unknown_part {
        paragraphs.push("[It came with something that can't be read, such as a sticker.]".into());
    }
    paragraphs.join("\n\n")
}

/// What the owner would have typed in place of pressing a button.
fn command_for(chat: &Chat<'_>, action: Action) -> Result<String> {
    Ok(match action {
        Action::Approve(id) => format!("/approve {id}"),
        Action::ApproveStep(id) => format!("/approve {id} --step"),
        Action::Always(id) => format!("/approve {id} --always"),
        Action::Like(id) => {
            let open = asks::approvals(&chat.team.home)?.find(|ask| ask.id == id);
            let pattern = open.and_then(|ask| ask.likely_pattern());
            format!("/approve {id} --like {}", pattern.as_deref().unwrap_or("?"))
        }
        Action::Deny(id) => format!("/deny {id}"),
        Action::Choose(id, place) => {
            let open = asks::questions(&chat.team.home)?.find(|ask| ask.id == id);
            let option = open.and_then(|ask| ask.question?.options.into_iter().nth(place));
            // If the question has gone, any words will do: the reply says what became of it.
            format!("/answer {id} {}", option.as_deref().unwrap_or("?"))
        }
    })
}
