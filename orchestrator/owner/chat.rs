//! The place in which a line was typed: the terminal, the page, or a chat or thread of a service.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::caller::Caller;
use super::request::{post_as, request};
use super::say::Quote;
use crate::content::Attachment;
use crate::id::Id;
use crate::mailbox::{Kind, Letter};
use crate::name::Name;
use crate::outside::Mark;
use crate::team::{Agent, Team};

/// An answer that comes sooner than this after a question was most likely meant for the one before,
/// as the second of two taps is.
pub(super) const TIME_TO_READ: Duration = Duration::from_secs(3);

/// A chat at the moment of one message.
pub struct Chat<'a> {
    pub team: &'a Arc<Team>,
    /// The inbox that gets its results: the owner's, or a channel's.
    pub inbox: Name,
    pub conversation: String,
    /// Who gets a request that names no agent.
    pub agent: &'a Agent,
    pub partners: Partners,
    /// What a command starts with here.
    pub prefix: char,
    /// The first paragraph of `/help`.
    pub introduction: String,
    /// The approvals and questions that were shown here before the message was written.
    pub shown: Vec<Shown>,
    /// The earlier message that this one replies to.
    pub quote: Option<Quote>,
    pub attachments: Vec<Attachment>,
    /// The mark of what the message passes on from elsewhere.
    pub outside: Option<Mark>,
    /// Whether other people read along.
    pub is_group: bool,
    /// Whatever comes of the message has an id that derives from this one, so a message that is
    /// delivered again doubles nothing. Its time is when the message was written.
    pub message: Id,
}

/// An approval or a question that the writer of a message can have seen.
#[derive(Clone, Copy)]
pub struct Shown {
    pub ask: Id,
    /// Whether an agent's answer has come after it.
    pub is_buried: bool,
    /// How long it had been there when they wrote.
    pub age: Duration,
}

/// Whose answers a chat shows, and so whom a bare `/new` or `/stop` reaches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Partners {
    OneAgent,
    WholeTeam,
}

impl<'a> Chat<'a> {
    /// Posts a request, and returns its id.
    pub fn ask(&self, agent: &Agent, text: &str) -> Result<Id> {
        self.ask_with(agent, text, text)
    }

    /// The same, where only `own_words` of the text are no quote.
    pub(super) fn ask_with(&self, agent: &Agent, text: &str, own_words: &str) -> Result<Id> {
        let letter = Letter {
            from: self.inbox.clone(),
            attachments: self.attachments.clone(),
            conversation: Some(self.conversation.clone()),
            ..request(self.team, agent, text)
        };
        let quoted = self.quote.as_ref().and_then(|quote| quote.outside.clone());
        let mark = Mark::merged(self.outside.clone().into_iter().chain(quoted));
        let mark = mark.map(|mark| mark.with_links_in(own_words));
        let letter = letter.marked(mark.as_ref()).overheard(self.is_group);
        let (id, _) = post_as(self.team, self.id_for(agent, text), letter)?;
        Ok(id)
    }

    /// The id of what this message says to an agent.
    pub fn id_for(&self, agent: &Agent, text: &str) -> Id {
        let label = format!("{}/{text}", agent.name);
        self.message.child(self.message.time(), label)
    }

    /// The caller of the verb that this text of the message leads to.
    pub(super) fn caller(&self, text: &str) -> Caller {
        let message = self.id_for(self.agent, text);
        Caller::Chat { message }
    }

    /// Whether a letter is a request that was made here.
    pub fn has_asked(&self, letter: &Letter) -> bool {
        letter.kind == Kind::Request
            && letter.from == self.inbox
            && letter.is_in(&self.conversation)
    }

    /// The agent that was named, or else all with whom one can talk here.
    pub(super) fn agents(&self, named: Option<&'a Agent>) -> Vec<&'a Agent> {
        match (named, self.partners) {
            (Some(agent), _) => vec![agent],
            (None, Partners::OneAgent) => vec![self.agent],
            (None, Partners::WholeTeam) => self.team.agents.iter().collect(),
        }
    }
}
