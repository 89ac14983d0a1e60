//! What comes in from a chat, in the same form for every service. These types are a stored format.

use serde::{Deserialize, Serialize};

use super::address::Address;
use super::button::Action;
use crate::clock::Time;
use crate::outside::Mark;

#[derive(Clone, Serialize, Deserialize)]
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
    /// Some services don't say this for a press of a button, which starts no request anyway.
    #[serde(default)]
    pub is_in_group: bool,
    pub content: Content,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Words(Words),
    /// A button under one of the bot's messages was pressed.
    #[serde(skip)]
    Press(Action),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Words {
    /// What the sender wrote or said themselves.
    pub text: String,
    /// What they passed on from elsewhere, as pairs of a label, such as "a forwarded message", and
    /// the text. It is never a command.
    pub material: Vec<(String, String)>,
    /// Whether the text is the service's own transcript of a voice note.
    pub is_spoken: bool,
    pub files: Vec<RemoteFile>,
    /// Messages that have the same album were sent as one.
    pub album: Option<String>,
    /// Whether it has something that doesn't get through, such as a sticker.
    pub has_unknown_part: bool,
    /// Whether it is the new text of an earlier message.
    pub is_edit: bool,
    pub replies_to: Option<Earlier>,
}

/// A file that is still on the service's server.
#[derive(Clone, Serialize, Deserialize)]
pub struct RemoteFile {
    /// What the service needs to hand it over.
    pub reference: String,
    pub name: String,
}

/// The message that a new one replies to, as far as the service tells.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Earlier {
    pub id: Option<String>,
    pub text: String,
    /// Whether the sender has picked out this text, from a longer one.
    pub is_excerpt: bool,
    pub writer: Writer,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Writer {
    Bot,
    Person(String),
    #[default]
    Unknown,
}

impl Words {
    /// The mark of what they pass on, if anything.
    pub fn mark(&self) -> Option<Mark> {
        let marks = self
            .material
            .iter()
            .map(|(what, text)| Mark::with_links_of(what, text));
        Mark::merged(marks)
    }
}

impl Message {
    pub fn words(&self) -> Option<&Words> {
        match &self.content {
            Content::Words(words) => Some(words),
            Content::Press(_) => None,
        }
    }
}
