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

    pub fn on(letter: &Letter, channel: &Channel) -> Option<Self> {
        let place = letter
            .conversation
            .as_ref()?
            .strip_prefix(channel.name.as_str())?
            .strip_prefix(':')?;
        let (chat, thread) = place
            .split_once('#')
            .map_or((place, None), |(chat, thread)| (chat, Some(thread)));
        Some(Self {
            chat: chat.into(),
            thread: thread.map(String::from),
        })
    }

    /// `slack:C024BE91L#1766650000.000200`
    pub fn conversation(&self, channel: &Channel) -> String {
        let thread = self.thread.as_ref().map(|thread| format!("#{thread}"));
        format!(
            "{}:{}{}",
            channel.name,
            self.chat,
            thread.unwrap_or_default()
        )
    }
}
