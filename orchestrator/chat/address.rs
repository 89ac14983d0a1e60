//! A place in a chat service. It travels as a letter's `conversation`, which the result inherits.

use serde::{Deserialize, Serialize};

use crate::config::Channel;
use crate::mailbox::Letter;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    pub chat: String,
    pub thread: Option<String>,
}

impl Address {
    pub fn of_owner(channel: &Channel) -> Option<Self> {
        Some(Self {
            chat: channel.owner.clone()?,
            thread: None,
        })
    }

    /// Reads the address from a letter's `conversation`, if that belongs to this channel.
    pub fn of_letter(letter: &Letter, channel: &Channel) -> Option<Self> {
        let conversation = letter.conversation.as_ref()?;
        let place = conversation
            .strip_prefix(channel.name.as_str())?
            .strip_prefix(':')?;
        Some(match place.split_once('#') {
            Some((chat, thread)) => Self {
                chat: chat.into(),
                thread: Some(thread.into()),
            },
            None => Self {
                chat: place.into(),
                thread: None,
            },
        })
    }

    /// Names the conversation at this address, such as `slack:C024BE91L#1766650000.000200`.
    pub fn conversation(&self, channel: &Channel) -> String {
        match &self.thread {
            Some(thread) => format!("{}:{}#{thread}", channel.name, self.chat),
            None => format!("{}:{}", channel.name, self.chat),
        }
    }
}
