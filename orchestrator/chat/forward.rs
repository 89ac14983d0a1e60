//! The owner's letters are copied into the channel's inbox, once each. The originals stay where
//! they are.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

use super::address::Address;
use super::context::ChannelContext;
use crate::asks::{self, Ask};
use crate::clock;
use crate::id::{Digest, Id};
use crate::mailbox::{self, Inbox, Kind, Letter, Pending};
use crate::name::Name;
use crate::owner;
use crate::report::exchange::Exchange;
use crate::team::Team;

/// A command that waits for a result takes it away well within this time.
const TIME_TO_COLLECT: Duration = Duration::from_secs(2);

/// Whether a pass over an inbox has dealt with all of its letters.
#[derive(Clone, Copy)]
pub enum Backlog {
    Empty,
    /// A letter was not ready yet, so the next pass should come soon.
    NotReady,
}

impl ChannelContext<'_> {
    /// Forwards the letters that have reached the owner since the last pass. `prefix` is what
    /// starts a command in this channel.
    pub(super) fn forward(&self, prefix: char) -> Result<Backlog> {
        let team = self.team();
        let inbox = Inbox::of(&team.home, &Name::owner());
        let files = inbox.pending()?;
        let forwarded_before = self.state.read()?.forwarded;
        let mut forwarded = BTreeSet::new();
        let mut backlog = Backlog::Empty;
        for file in files
            .iter()
            .filter(|file| mailbox::is_delivered_reply(file))
        {
            // On the channel's first run, the letters that are there already count as forwarded.
            let is_new = forwarded_before
                .as_ref()
                .is_some_and(|names| !names.contains(&file.name()));
            if is_new && let Ok(letter) = inbox.read(&file.path) {
                if letter.kind == Kind::Result && clock::age_of(file.modified) < TIME_TO_COLLECT {
                    backlog = Backlog::NotReady;
                    continue;
                }
                self.forward_letter(&team, file, letter, prefix)?;
            }
            forwarded.insert(file.name());
        }
        self.state
            .change(|state| state.forwarded = Some(forwarded))?;
        Ok(backlog)
    }

    fn forward_letter(
        &self,
        team: &Team,
        file: &Pending,
        mut letter: Letter,
        prefix: char,
    ) -> Result<()> {
        let home = &team.home;
        let own_id = letter.stamp();
        // A terminal or the page shows its own conversations.
        let is_shown_elsewhere = letter.conversation.is_some();
        let is_decided_approval = own_id.is_some_and(|id| home.decision(id).exists());
        if is_shown_elsewhere || is_decided_approval {
            return Ok(());
        }
        if let Some(ask) = asks::readable(home)?.find(|ask| Some(ask.id) == own_id) {
            let offers = ask.offers().into_iter();
            let offers: Vec<_> = offers.map(|it| owner::in_chat_form(&it, prefix)).collect();
            letter.body = ask.words(team, &offers, &how_to_answer(&ask, prefix));
        } else if letter.from == Name::runtime() {
            letter.body = owner::in_chat_form(&letter.body, prefix);
        }
        let sent_at = file.id().map_or(file.modified.into(), Id::time);
        for address in self.destinations(team, &letter) {
            let conversation = address.conversation(self.channel);
            let id = Digest::of(file.name()).id().child(sent_at, &conversation);
            // Git can bring back a letter, or the state from before it was forwarded.
            if Inbox::of(home, &self.channel.name).has_filed(sent_at, |copy| copy.id == id)? {
                continue;
            }
            let copy = Letter {
                to: self.channel.name.clone(),
                conversation: Some(conversation),
                ..letter.clone()
            };
            mailbox::deliver(home, id, &copy)?;
        }
        Ok(())
    }

    /// A letter goes to the owner's chat. A notice also goes to where its thread was asked for,
    /// since it may be a question, a reminder, or what holds the request up.
    fn destinations(&self, team: &Team, letter: &Letter) -> Vec<Address> {
        let mut addresses = Vec::new();
        if letter.kind == Kind::Notice
            && let Some(thread) = letter.thread
            && let Some(origin) = self.origin(team, thread)
        {
            addresses.push(origin);
        }
        if let Some(owner) = Address::of_owner(self.channel)
            && addresses.iter().all(|address| address.chat != owner.chat)
        {
            addresses.push(owner);
        }
        addresses
    }

    /// Returns where in this channel the thread was asked for, if it was.
    fn origin(&self, team: &Team, thread: Id) -> Option<Address> {
        Address::of_letter(&Exchange::begun(team, thread).ok()??.letter, self.channel)
    }
}

/// It is one line, and names the ask's id, by which a reply that quotes it is understood.
fn how_to_answer(ask: &Ask, prefix: char) -> String {
    let id = ask.id;
    if ask.is_question() {
        return format!("Reply to this, or write {prefix}answer {id} TEXT");
    }
    format!(
        "Answer {prefix}approve or {prefix}deny (and {id} if several wait), with a note if you \
         like, or reply with a question. In a group, mention the bot first"
    )
}
