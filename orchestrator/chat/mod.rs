//! Chat services. A message becomes a letter from its channel, and the channel's inbox is drained into the chats.
//!
//! All channels share one thread. Each service has one file, which knows its wire and nothing of letters.

mod address;
mod commands;
mod dingtalk;
mod feishu;
mod forward;
mod hearing;
mod marks;
mod outbox;
mod service;
mod slack;
mod socket;
mod split;
mod station;
mod telegram;

use futures_util::future::join_all;

use station::Station;

use crate::config::{Channel, ChatService};
use crate::problem::explain;
use crate::runtime::Current;
use crate::stop::Stop;

/// Returns once it is asked to stop. It follows edits to the settings.
pub fn serve(mut current: Current, stop: &Stop, say: &dyn Fn(&str)) {
    let _stopped = stop.wait_for(async {
        loop {
            let (channels, view) = (current.borrow().settings.channels.clone(), current.clone());
            tokio::select! {
                _ = current.wait_for(|team| team.settings.channels != channels) => {}
                () = async {
                    join_all(channels.iter().map(|channel| attend(channel, &view, say))).await;
                    std::future::pending().await
                } => {}
            }
        }
    });
}

async fn attend(channel: &Channel, current: &Current, say: &dyn Fn(&str)) {
    let station = match Station::open(channel, current, say) {
        Ok(station) => station,
        Err(error) => return say(&format!("the channel `{}` can't start: {}", channel.name, explain(&error))),
    };
    match channel.service {
        ChatService::Slack => station.run(&slack::Slack(&station)).await,
        ChatService::Telegram => station.run(&telegram::Telegram::new(&station)).await,
        ChatService::DingTalk => station.run(&dingtalk::DingTalk::new(&station)).await,
        ChatService::Feishu => station.run(&feishu::Feishu::new(&station)).await,
    }
}
