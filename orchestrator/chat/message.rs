//! What comes in from a chat, in the same form for every service.

use super::address::Address;
use super::button::Action;
use crate::clock::Time;

pub struct Message {
    /// The key is the same when the service delivers the message again.
    pub key: String,
    /// The service's own name for the message, by which a sign of work is put on it.
    pub id: String,
    pub sender: String,
    pub sent_at: Time,
    /// Where an answer belongs.
    pub address: Address,
    /// This is false for talk that the bot only overhears.
    pub is_for_bot: bool,
    pub content: Content,
}

pub enum Content {
    Words(Words),
    /// A button under one of the bot's messages was pressed.
    Press(Action),
}

#[derive(Default)]
pub struct Words {
    /// What the sender wrote or said themselves.
    pub text: String,
    /// What they passed on from elsewhere, each after what it is. It is never a command.
    pub material: Vec<(&'static str, String)>,
    /// Whether it has something that doesn't get through, such as a picture.
    pub has_attachment: bool,
    /// Whether it is the new text of an earlier message.
    pub is_edit: bool,
    pub replies_to: Option<Earlier>,
}

/// The message that a new one replies to, as far as the service tells.
#[derive(Default)]
pub struct Earlier {
    pub id: Option<String>,
    pub text: String,
    /// Whether the sender has picked out this text, from a longer one.
    pub is_excerpt: bool,
    pub writer: Writer,
}

#[derive(Default)]
pub enum Writer {
    Bot,
    Person(String),
    #[default]
    Unknown,
}

impl Message {
    pub fn words(&self) -> Option<&Words> {
        match &self.content {
            Content::Words(words) => Some(words),
            Content::Press(_) => None,
        }
    }
}
