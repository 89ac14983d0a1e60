//! Trying a new channel, and learning the owner's ids from a message of theirs.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;

use super::context::ChannelContext;
use super::error::{ChatError, ErrorKind};
use super::message::Message;
use super::service::{Post, Service, Task};
use super::with_service;
use crate::config::Channel;
use crate::stop::Stop;
use crate::team::Team;

/// How long the owner has to send the code.
const PATIENCE: Duration = Duration::from_mins(3);
const WELCOME: &str = "That worked. Your team answers here while `orchestrator serve` runs.";

/// How the owner is to be known. Anyone can write to a bot, but only they see the code.
pub struct Invitation<'a> {
    pub code: &'a str,
    /// This is called once the bot is connected.
    pub show: &'a dyn Fn(),
}

/// The service's ids for the owner, and for the chat that they wrote in.
pub struct Pairing {
    pub sender: String,
    pub chat: String,
}

/// Connects to a channel that no `serve` runs. With an invitation, it then waits for the owner.
pub fn try_channel(
    team: Arc<Team>,
    channel: &Channel,
    invitation: Option<Invitation<'_>>,
    stop: &Stop,
) -> Result<Option<Pairing>> {
    let (_never_changed, current) = watch::channel(team);
    let context = &ChannelContext::open(channel, &current, &|_| {})?;
    let paired = stop.wait_for(with_service(context, Meeting { invitation }))?;
    paired.map_err(|error| anyhow!(context.team().settings.secrets.mask(error.cause)))
}

/// Connects and, with an invitation, waits for its code.
struct Meeting<'a> {
    invitation: Option<Invitation<'a>>,
}

impl Task for Meeting<'_> {
    type Output = Result<Option<Pairing>, ChatError>;

    async fn run(self, context: &ChannelContext<'_>, service: impl Service) -> Self::Output {
        let mut connection = service.connect().await?;
        let Some(Invitation { code, show }) = self.invitation else {
            return Ok(None);
        };
        show();
        let (found, mut with_code) = mpsc::unbounded_channel();
        let on_message = |message: Message| {
            if message
                .words()
                .is_some_and(|words| words.text.contains(code))
            {
                // The service may deliver it again, and it is no request.
                context.note_as_heard(&message)?;
                let _ = found.send(message);
            }
            Ok(())
        };
        let listen = async {
            service.listen(&mut connection, &on_message).await?;
            pending().await
        };
        let welcome = async {
            let Ok(Some(message)) = timeout(PATIENCE, with_code.recv()).await else {
                return Err(ErrorKind::Transient.because("no message with that code came"));
            };
            service
                .send(&message.address, &Post::plain(WELCOME))
                .await?;
            Ok(Some(Pairing {
                sender: message.sender,
                chat: message.address.chat,
            }))
        };
        tokio::select! {
            failed = listen => failed,
            paired = welcome => paired,
        }
    }
}
