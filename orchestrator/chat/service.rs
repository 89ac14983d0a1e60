//! What a chat service must be able to do.
//!
//! A new service is a module that implements [`Service`]. CONTRIBUTING.md has the steps.

use std::time::Duration;

use reqwest::Response;
use reqwest::multipart::Part;

use super::address::Address;
use super::button::Button;
use super::context::ChannelContext;
use super::error::{ChatError, ErrorKind};
use super::message::{Message, RemoteFile};
use super::rich::Rich;
use crate::id::Id;

/// How long a file may take on its way, in either direction.
pub const TIME_FOR_A_FILE: Duration = Duration::from_mins(10);
const LARGEST_PICTURE: usize = 10_000_000;

pub trait Service {
    const SETUP: SetupNotes;
    /// The most that one message may hold once it is escaped, in UTF-16 units.
    const LONGEST_MESSAGE: usize;
    /// The most that one of the bot's files may hold.
    const MOST_MEGABYTES: usize;
    /// What people put before a command.
    const PREFIX: char = '/';
    /// How often one message can be edited. Without edits, no message reports on long work.
    const MOST_EDITS: usize = 0;
    /// How often the sign of work must be shown again, if it fades by itself.
    const SIGN_FADES_AFTER: Option<Duration> = None;

    /// What [`Self::connect`] hands to [`Self::listen`], such as a socket.
    type Connection;

    /// Changes a plain text so that the service finds no mention and no markup in it.
    fn escape(text: &str) -> String {
        text.into()
    }

    async fn connect(&self) -> Result<Self::Connection, ChatError>;

    /// Acknowledges a message only once `on_message` has stored it. Returns when the service asks
    /// for a new connection. Unless it reads a `Socket`, it must call `record_success` itself once
    /// the connection is seen to work.
    async fn listen(
        &self,
        connection: &mut Self::Connection,
        on_message: OnMessage<'_>,
    ) -> Result<(), ChatError>;

    /// Posts one message. Returns the service's id for it, if replies will name that.
    async fn send(&self, to: &Address, post: &Post) -> Result<Option<String>, ChatError>;

    /// Asks for a file that a message has. The response's body is the file.
    async fn download(&self, file: &RemoteFile) -> Result<Response, ChatError>;

    async fn upload(&self, to: &Address, file: Upload) -> Result<(), ChatError>;

    /// Gives a message of the bot's another plain text. It goes with [`Self::MOST_EDITS`].
    async fn edit(&self, _at: &Address, _message: &str, _text: &str) -> Result<(), ChatError> {
        Err(ErrorKind::Permanent.because("a message can't be edited"))
    }

    /// Shows that the bot is at work on a message. Returns what [`Self::remove_sign`] needs.
    async fn show_sign(&self, at: &Address, message: &str) -> Result<String, ChatError>;

    /// A sign that fades by itself needs no removing.
    async fn remove_sign(
        &self,
        _at: &Address,
        _message: &str,
        _sign: &str,
    ) -> Result<(), ChatError> {
        Ok(())
    }
}

/// What `setup` must know of a service.
pub struct SetupNotes {
    /// Where a bot comes from.
    pub advice: &'static str,
    /// Whether the owner's own id is also that of their chat with the bot.
    pub direct_chat_has_users_id: bool,
}

/// Something to do with whichever service a channel is on. A closure can't be generic over that.
pub trait Task {
    type Output;

    async fn run(self, context: &ChannelContext<'_>, service: impl Service) -> Self::Output;
}

pub type OnMessage<'a> = &'a dyn Fn(Message) -> anyhow::Result<()>;

/// One message of the bot's.
#[derive(Clone)]
pub struct Post {
    pub text: Rich,
    /// A service that has no buttons leaves them out, since the text says what to type.
    pub buttons: Vec<Button>,
    /// It is the same on every attempt, so a service can drop a duplicate.
    pub key: Id,
    /// Whether the phone had better not ring for it.
    pub is_quiet: bool,
    /// Whether it shows what is to be approved, so that no character may change.
    pub is_exact: bool,
}

/// One file of the bot's.
#[derive(Clone)]
pub struct Upload {
    pub name: String,
    pub bytes: Vec<u8>,
    /// It is the same on every attempt.
    pub key: Id,
}

impl Upload {
    /// Whether every service can show it in the chat as a picture.
    pub fn is_picture(&self) -> bool {
        let is_usual = infer::image::is_jpeg(&self.bytes) || infer::image::is_png(&self.bytes);
        is_usual && self.bytes.len() <= LARGEST_PICTURE
    }

    /// Fails if it is larger than the service takes.
    pub fn check_size(&self, megabytes: usize) -> Result<(), ChatError> {
        if (1..=megabytes * 1_000_000).contains(&self.bytes.len()) {
            return Ok(());
        }
        Err(ErrorKind::Permanent.because(format!(
            "the service takes no empty file, and none of over {megabytes} MB"
        )))
    }

    pub fn into_part(self) -> Part {
        Part::bytes(self.bytes).file_name(self.name)
    }
}

impl Post {
    pub fn plain(text: &str) -> Self {
        Self {
            text: Rich::plain(text),
            buttons: Vec::new(),
            key: Id::fresh(),
            is_quiet: false,
            is_exact: false,
        }
    }
}
