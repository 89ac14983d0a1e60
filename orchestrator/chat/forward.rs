//! The owner's letters are copied into the channel's inbox, once each. The originals stay where
//! they are.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

use super::address::Address;
use super::station::Station;
use crate::approvals;
use crate::clock;
use crate::id::{Digest, Id};
use crate::mailbox::{self, Inbox, Kind, Letter, Pending};
use crate::name::Name;
use crate::report::exchange::Exchange;
use crate::team::Team;

/// A command that waits for a result takes it away well within this.
const UNCLAIMED: Duration = Duration::from_secs(2);

impl Station<'_> {
    /// Returns whether any are left for later.
    pub(super) fn forward(&self, prefix: char) -> Result<bool> {
        let team = self.team();
        let inbox = Inbox::of(&team.home, &Name::owner());
        let mut is_unfinished = false;
        let files = inbox.pending()?;
        let before = self.book.read()?.forwarded;
        let mut forwarded = BTreeSet::new();
        for file in files
            .iter()
            .filter(|file| mailbox::is_delivered_reply(file))
        {
            // What was there before the channel is no news.
            if before
                .as_ref()
                .is_some_and(|before| !before.contains(&file.name()))
                && let Ok(letter) = inbox.read(&file.path)
            {
                if letter.kind == Kind::Result && clock::age_of(file.modified) < UNCLAIMED {
                    is_unfinished = true;
                    continue;
                }
                self.copy(&team, file, letter, prefix)?;
            }
            forwarded.insert(file.name());
        }
        self.book
            .change(|marks| marks.forwarded = Some(forwarded))
            .map(|()| is_unfinished)
    }

    fn copy(&self, team: &Team, file: &Pending, mut letter: Letter, prefix: char) -> Result<()> {
        let home = &team.home;
        let own_id = letter.stamp();
        // A terminal or the page shows its own conversations.
        if letter.conversation.is_some() || own_id.is_some_and(|id| home.decision(id).exists()) {
            return Ok(());
        }
        let approval = approvals::readable(home)?.find(|approval| Some(approval.id) == own_id);
        if let Some(approval) = approval {
            let how = format!(
                "Answer {prefix}approve or {prefix}deny (and {} if several wait). In a group, \
                 mention the bot first",
                approval.id
            );
            letter.body = approval.words(team, &how);
        }
        // What holds up a request is also said where it was asked.
        let origin = letter
            .thread
            .filter(|_| letter.from == Name::runtime())
            .and_then(|thread| self.origin(team, thread));
        let owner = Address::of_owner(self.channel)
            .filter(|owner| origin.as_ref().is_none_or(|it| it.chat != owner.chat));
        for address in origin.into_iter().chain(owner) {
            let conversation = address.conversation(self.channel);
            let id = Digest::of(file.name())
                .id()
                .child(file.modified.into(), &conversation);
            let copy = Letter {
                to: self.channel.name.clone(),
                conversation: Some(conversation),
                ..letter.clone()
            };
            mailbox::deliver(home, id, &copy)?;
        }
        Ok(())
    }

    fn origin(&self, team: &Team, thread: Id) -> Option<Address> {
        Address::on(&Exchange::begun(team, thread).ok()??.letter, self.channel)
    }
}
