//! What a chat service must be able to do.

use super::address::Address;
use super::error::ChatError;
use crate::clock::Time;
use crate::id::Id;

pub trait Service {
    /// The most that one message may hold once it is escaped, in UTF-16 units.
    const LONGEST_MESSAGE: usize;
    /// What people put before a command.
    const PREFIX: char = '/';

    type Connection;

    /// Changes a text so that the service finds no mention and no markup in it.
    fn escape(text: &str) -> String;

    async fn connect(&self) -> Result<Self::Connection, ChatError>;

    /// Acknowledges a message only once `on_message` has stored it. Returns when the service asks
    /// for a new connection.
    async fn listen(
        &self,
        connection: &mut Self::Connection,
        on_message: OnMessage<'_>,
    ) -> Result<(), ChatError>;

    /// Posts one message. `key` is the same on every attempt, so a service can drop a duplicate.
    async fn send(&self, to: &Address, text: &str, key: Id) -> Result<(), ChatError>;
}

pub type OnMessage<'a> = &'a dyn Fn(Message) -> anyhow::Result<()>;

/// What someone wrote in a chat.
pub struct Message {
    /// The key is the same when the service delivers the message again.
    pub key: String,
    pub sender: String,
    pub sent_at: Time,
    /// Where an answer belongs.
    pub address: Address,
    /// This is false for talk that the bot only overhears.
    pub is_for_bot: bool,
    pub text: String,
    pub has_attachment: bool,
}
