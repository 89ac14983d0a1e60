//! What the owner's commands need to know of the chat in which a message was written.

use std::sync::Arc;

use anyhow::Result;

use super::context::ChannelContext;
use super::message::{Message, Words};
use crate::clock;
use crate::id::Id;
use crate::owner::{Chat, Partners, Quote, Shown};
use crate::problem::Misuse;
use crate::team::Team;

impl ChannelContext<'_> {
    /// `id` is the message's own.
    pub(super) fn chat_of<'a>(
        &self,
        team: &'a Arc<Team>,
        message: &Message,
        id: Id,
        prefix: char,
    ) -> Result<Chat<'a>> {
        let address = &message.address;
        let agent = self.channel.agent_for(&address.chat);
        let agent = team.find(agent.as_str()).map_err(Misuse)?;
        let names: Vec<_> = team
            .agents
            .iter()
            .map(|agent| agent.name.as_str())
            .collect();
        let introduction = format!(
            "What you write here goes to {}. For another agent, start with its name: {}. This \
             chat's id is {}.",
            agent.name,
            names.join(", "),
            address.chat
        );
        let quote = match message.words().and_then(|words| words.replies_to.as_ref()) {
            Some(earlier) => self
                .quote_of(team, &address.chat, earlier)?
                .map(|quote| Quote {
                    is_threads_start: earlier.id.is_some() && earlier.id == address.thread,
                    ..quote
                }),
            None => None,
        };
        Ok(Chat {
            team,
            inbox: self.channel.name.clone(),
            conversation: address.conversation(self.channel),
            agent,
            partners: Partners::WholeTeam,
            prefix,
            introduction,
            shown: self.approvals_shown_before(message)?,
            quote,
            message: id,
            attachments: Vec::new(),
            outside: message.words().and_then(Words::mark),
            is_group: message.is_in_group && !self.channel.is_private(&address.chat),
        })
    }

    /// The asks that the sender can have been looking at: those shown in this chat or thread
    /// before they wrote.
    fn approvals_shown_before(&self, message: &Message) -> Result<Vec<Shown>> {
        let here = &message.address;
        // The service's clock may be ahead of ours, which would make every question look old.
        let written = message.sent_at.min(clock::now());
        let mut approvals = Vec::new();
        for shown in self.state.read()?.shown {
            // Some services address a direct chat by the person's id.
            let is_same_chat = shown.address.chat == here.chat
                || (!message.is_in_group && shown.address.chat == message.sender);
            let is_same_thread = here.thread.is_none() || shown.address == *here;
            // Some give a message's time in whole seconds.
            let was_earlier = shown.at.timestamp() <= message.sent_at.timestamp();
            if is_same_chat && is_same_thread && was_earlier {
                approvals.push(Shown {
                    ask: shown.approval,
                    is_buried: shown.is_buried,
                    age: (written - shown.at).to_std().unwrap_or_default(),
                });
            }
        }
        Ok(approvals)
    }
}
