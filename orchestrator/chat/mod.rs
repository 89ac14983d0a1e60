//! Chat services. A message becomes a letter from its channel, and the channel's inbox is drained
//! into the chats.
//!
//! All channels share one thread. Each service has one module, which knows its wire and nothing of
//! letters. `service` says how to add one.

mod address;
mod arrival;
mod button;
mod commands;
mod context;
mod dingtalk;
mod error;
mod feishu;
mod forward;
mod incoming;
mod listen;
mod markdown;
mod message;
mod outbox;
mod pairing;
mod progress;
mod quotes;
mod rich;
mod sending;
mod service;
mod slack;
mod socket;
mod split;
mod state;
mod telegram;
mod wire;

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::timeout;

pub use pairing::{Invitation, try_channel};

use context::ChannelContext;
use outbox::Outbox;
use service::{Service, SetupNotes, Task};

use crate::config::{Channel, ChatService, with_chat_services};
use crate::name::Name;
use crate::problem::explain;
use crate::stop::Stop;
use crate::team::Current;

/// How long a send that is under way may delay the end. One that is cut off may be posted twice.
const SEND_GRACE: Duration = Duration::from_secs(3);

/// Runs this host's channels until it is asked to stop, and follows edits to the settings.
pub fn serve(current: &Current, stop: &Stop, say: &dyn Fn(&str)) {
    stop.see_through(async {
        let mut edits = current.clone();
        let mut running_names = BTreeSet::new();
        let mut running = FuturesUnordered::new();
        while !stop.is_asked() {
            for channel in edits.borrow_and_update().settings.own_channels() {
                if running_names.insert(channel.name.clone()) {
                    running.push(serve_channel(channel.clone(), current, stop, say));
                }
            }
            tokio::select! {
                Some(name) = running.next() => {
                    running_names.remove(&name);
                }
                Ok(()) = edits.changed() => {}
                () = stop.asked() => {}
            }
        }
        // Each channel hears the stop itself, and may have a send to finish.
        while running.next().await.is_some() {}
    });
}

/// Runs a channel until the stop, or an edit to its own settings. Returns the channel's name.
async fn serve_channel(
    channel: Channel,
    current: &Current,
    stop: &Stop,
    say: &dyn Fn(&str),
) -> Name {
    let mut edits = current.clone();
    let edited = edits.wait_for(|team| team.settings.own_channels().all(|other| *other != channel));
    let end = async {
        tokio::select! {
            Ok(_) = edited => {}
            () = stop.asked() => {}
        }
    };
    match &ChannelContext::open(&channel, current, say) {
        Ok(context) => with_service(context, Relay { end }).await,
        Err(error) => {
            say(&format!(
                "the channel `{}` can't start: {}",
                channel.name,
                explain(error)
            ));
            end.await;
        }
    }
    channel.name
}

macro_rules! dispatch_to_services {
    ($($module:ident::$name:ident, $($word:literal)|+, $url:literal, $credentials:expr;)+) => {
        /// Does a task with the service that the channel is on.
        async fn with_service<T: Task>(context: &ChannelContext<'_>, task: T) -> T::Output {
            match context.channel.service {
                $(ChatService::$name => task.run(context, $module::$name::new(context)).await,)+
            }
        }

        pub fn setup_notes(service: ChatService) -> SetupNotes {
            match service {
                $(ChatService::$name => $module::$name::SETUP,)+
            }
        }
    };
}
with_chat_services!(dispatch_to_services);

/// Passes messages both ways until `end` resolves.
struct Relay<End> {
    end: End,
}

impl<End: Future<Output = ()>> Task for Relay<End> {
    type Output = ();

    async fn run(self, context: &ChannelContext<'_>, service: impl Service) {
        let end_between_sends = async {
            self.end.await;
            timeout(SEND_GRACE, context.sending.lock()).await
        };
        tokio::select! {
            () = listen::keep_listening(context, &service) => {}
            () = Outbox::new(context, &service).keep_draining() => {}
            () = arrival::keep_completing(context, &service) => {}
            () = progress::keep_showing(context, &service) => {}
            _ = end_between_sends => {}
        }
    }
}
