//! Chat services. A message becomes a letter from its channel, and the channel's inbox is drained
//! into the chats.
//!
//! All channels share one thread. Each service has one file, which knows its wire and nothing of
//! letters.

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

use std::collections::BTreeSet;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use station::Station;

use crate::config::{Channel, ChatService};
use crate::name::Name;
use crate::problem::explain;
use crate::stop::Stop;
use crate::team::Current;

/// Returns once it is asked to stop. It follows edits to the settings.
pub fn serve(current: &Current, stop: &Stop, say: &dyn Fn(&str)) {
    stop.see_through(async {
        let mut edits = current.clone();
        let mut names = BTreeSet::new();
        let mut stations = FuturesUnordered::new();
        while stop.check().is_ok() {
            let channels: Vec<_> = edits
                .borrow_and_update()
                .settings
                .own_channels()
                .cloned()
                .collect();
            let new = channels
                .into_iter()
                .filter(|channel| names.insert(channel.name.clone()));
            stations.extend(new.map(|channel| attend(channel, current, stop, say)));
            tokio::select! {
                Some(name) = stations.next() => drop(names.take(&name)),
                Ok(()) = edits.changed() => {}
                () = stop.asked() => {}
            }
        }
        stations.count().await;
    });
}

/// Until the stop, or an edit to this channel's own settings.
async fn attend(channel: Channel, current: &Current, stop: &Stop, say: &dyn Fn(&str)) -> Name {
    let mut edits = current.clone();
    let end = async {
        tokio::select! {
            Ok(_) = edits.wait_for(|team| !team.settings.own_channels().any(|it| *it == channel)) => {}
            () = stop.asked() => {}
        }
    };
    match Station::open(&channel, current, say) {
        Ok(station) => match channel.service {
            ChatService::Slack => station.run(&slack::Slack(&station), end).await,
            ChatService::Telegram => station.run(&telegram::Telegram::new(&station), end).await,
            ChatService::DingTalk => station.run(&dingtalk::DingTalk::new(&station), end).await,
            ChatService::Feishu => station.run(&feishu::Feishu::new(&station), end).await,
        },
        Err(error) => {
            say(&format!(
                "the channel `{}` can't start: {}",
                channel.name,
                explain(&error)
            ));
            end.await;
        }
    }
    channel.name
}
