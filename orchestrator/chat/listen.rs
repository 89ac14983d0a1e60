//! Keeping a channel's connection up, so that messages come in.

use std::future::pending;
use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::context::ChannelContext;
use super::error::{ChatError, ErrorKind};
use super::service::Service;
use crate::mailbox::link::Way;

/// How long a connection that is being replaced is still read.
const LINGER: Duration = Duration::from_secs(10);
/// A connection that has outlasted the channel's `silence` by this long is sound.
const STEADY_AFTER: Duration = Duration::from_mins(1);

struct Listener<'a, S> {
    context: &'a ChannelContext<'a>,
    service: &'a S,
}

/// Connects again whenever the connection ends. It never returns.
pub async fn keep_listening(context: &ChannelContext<'_>, service: &impl Service) {
    let listener = Listener { context, service };
    let mut replaced = None;
    let mut attempts = 0;
    let mut last_error = ErrorKind::Transient;
    loop {
        let session = async {
            context.back_off(attempts, last_error).await;
            listener.connect_and_listen(&mut attempts).await
        };
        let ended = tokio::select! {
            ended = session => ended,
            never = listener.linger(replaced.take()) => never,
        };
        match ended {
            Ok(connection) => {
                replaced = Some(connection);
                last_error = ErrorKind::Transient;
            }
            Err(error) => {
                context.record_failure(Way::In, &error);
                last_error = error.kind;
            }
        }
    }
}

impl<S: Service> Listener<'_, S> {
    /// Returns the connection once the service asks for it to be replaced. `attempts` counts the
    /// connections since the last one that proved steady.
    async fn connect_and_listen(&self, attempts: &mut u32) -> Result<S::Connection, ChatError> {
        *attempts += 1;
        let mut connection = self.service.connect().await?;
        let note_when_steady = async {
            sleep(self.context.channel.silence + STEADY_AFTER).await;
            *attempts = 0;
            self.context.clear_alert(Way::In);
            pending().await
        };
        tokio::select! {
            ended = self.listen(&mut connection) => ended?,
            () = note_when_steady => {}
        }
        Ok(connection)
    }

    /// Reads a replaced connection a little longer, since messages may still be on their way
    /// through it. It never returns.
    async fn linger<Never>(&self, replaced: Option<S::Connection>) -> Never {
        if let Some(mut connection) = replaced {
            let _ = timeout(LINGER, self.listen(&mut connection)).await;
        }
        pending().await
    }

    async fn listen(&self, connection: &mut S::Connection) -> Result<(), ChatError> {
        let on_message = |message| self.context.hear(message, S::PREFIX);
        self.service.listen(connection, &on_message).await
    }
}
