//! Draining the inboxes whose owners live elsewhere. A letter is archived only once it is in the
//! outbox, and the server has stored it.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use camino::Utf8Path;
use chrono::SubsecRound;

use super::arrival;
use super::identity::{self, Identity};
use super::outbox::Stage;
use super::parcel::{Content, Destination, Envelope};
use super::sender::Sender;
use super::state::BridgeState;
use crate::clock::Time;
use crate::id::Id;
use crate::journal::History;
use crate::mailbox::{
    Abroad, Filed, Inbox, Kind, Letter, Pending, Status, Thread, Unreadable, alert,
};
use crate::money::Usd;
use crate::name::Name;
use crate::{clock, store, text};

/// How far back letters that left with no outbox to keep them are sent again.
const RESEND_WINDOW: Duration = Duration::from_hours(7 * 24);

impl Sender<'_> {
    /// Sends every letter that is for another host. `local_letters` remembers those that belong
    /// here, so that each is read only once.
    pub async fn send_letters(&self, local_letters: &mut HashSet<Pending>) -> Result<()> {
        let home = &self.team.home;
        let state = BridgeState::read(home)?;
        let predates_outbox = state.stream.is_some();
        if predates_outbox {
            self.reclaim_recent_letters()?;
        }
        for inbox in self.outgoing_inboxes()? {
            for claim in inbox.active()? {
                if !self.was_run_here(&claim) {
                    self.send_claimed(&inbox, &claim).await?;
                }
            }
            for file in inbox.pending()? {
                if local_letters.contains(&file) || inbox.is_being_written(&file) {
                    continue;
                }
                if self.is_guest(&inbox.name) && !self.has_destination(&inbox, &file.path) {
                    local_letters.insert(file);
                    continue;
                }
                let id = self.claim_id(&inbox, &file, state.newest_drop)?;
                if let Some(claim) = inbox.claim(&file, id)? {
                    self.send_claimed(&inbox, &claim).await?;
                }
            }
        }
        if predates_outbox {
            BridgeState::change(home, |state| {
                state.stream = None;
                state.broadcasts.clear();
            })?;
        }
        Ok(())
    }

    /// A dropped letter may have no id but its claim's, which must be the same if this host is
    /// restored and sends the file again. A file that is no newer than an earlier one may be the
    /// same template dropped anew, and is always a new letter.
    fn claim_id(&self, inbox: &Inbox, file: &Pending, newest_drop: Option<Time>) -> Result<Id> {
        let written = Time::from(file.modified).trunc_subsecs(0);
        if file.id().is_some() || Some(written) <= newest_drop {
            return Ok(Id::fresh());
        }
        BridgeState::change(&self.team.home, |state| {
            state.newest_drop = state.newest_drop.max(Some(written));
        })?;
        let host = &self.server.bridge.host;
        Ok(identity::of_file(host, &inbox.name, file, written))
    }

    /// Claims again what left lately with no outbox to keep it, since it may never have arrived.
    /// The other hosts' receipts keep a letter from arriving twice.
    fn reclaim_recent_letters(&self) -> Result<()> {
        // Receipts are kept only as long as journals.
        let retention = self.team.settings.retention.journals;
        let window = retention.unwrap_or(RESEND_WINDOW).min(RESEND_WINDOW);
        for inbox in self.outgoing_inboxes()? {
            for filed in inbox.archived()? {
                let path = filed.path.as_std_path();
                if clock::since(filed.id.time()) < window
                    && !self.was_run_here(&filed)
                    && filed.was_claimed()
                    && self.has_destination(&inbox, path)
                {
                    store::move_unsynced(path, &inbox.claimed(filed.id, filed.name()).path)?;
                }
            }
        }
        Ok(())
    }

    /// Returns the inboxes that may hold letters for another host.
    fn outgoing_inboxes(&self) -> Result<Vec<Inbox>> {
        let mut inboxes = Inbox::all(&self.team.home)?;
        inboxes.retain(|inbox| {
            self.is_guest(&inbox.name) || self.team.settings.remote_host_of(&inbox.name).is_some()
        });
        Ok(inboxes)
    }

    /// A guest is a sender that is neither an agent nor the owner, such as a script.
    pub fn is_guest(&self, inbox: &Name) -> bool {
        self.team.agent(inbox).is_none() && !self.team.settings.is_owner(inbox)
    }

    /// A letter that has a journal was run here, before its agent moved to another host.
    fn was_run_here(&self, filed: &Filed) -> bool {
        History::exists(&self.team.home, filed.id)
    }

    fn has_destination(&self, inbox: &Inbox, path: &Path) -> bool {
        inbox
            .read(path)
            .is_ok_and(|letter| self.destination(&letter).is_some())
    }

    /// Returns where a letter must go, or `None` if it belongs on this host.
    fn destination(&self, letter: &Letter) -> Option<Destination> {
        let team = self.team;
        let to = &letter.to;
        if team.agent(to).is_some() || to.is_owner() {
            return Some(Destination::Inbox(to.clone()));
        }
        if team.settings.is_channel(to) {
            return Some(Destination::Inbox(Name::owner()));
        }
        // A guest gets its answer on the host where it asked.
        let origin = Thread::read(&team.home, letter.thread?).ok()?.tally?.origin;
        (origin != self.server.bridge.host).then_some(Destination::Host(origin))
    }

    async fn send_claimed(&self, inbox: &Inbox, claim: &Filed) -> Result<()> {
        // The claim's id must outlive a power cut, or the other host could not spot a duplicate.
        store::sync_name(&claim.path)?;
        let letter = match inbox.gather(self.team, claim.path.as_std_path()) {
            Ok(letter) => letter,
            Err(Unreadable::Gone) => return Ok(()),
            Err(cause) => return self.refuse(inbox, claim, &cause.to_string()),
        };
        let Some(to) = self.destination(&letter) else {
            return Ok(());
        };
        let envelope = self.pack(claim.id, letter)?;
        if self.size(&envelope)? > self.server.max_payload() {
            return self.refuse_oversized(inbox, claim, &to, envelope).await;
        }
        self.send_letter(&to, envelope).await?;
        inbox.archive(claim.path.as_std_path())?;
        Ok(())
    }

    /// Sets aside a letter that the server won't take. Someone may be waiting for it, so a request
    /// gets a failure, and a result or a letter to the owner is sent in part.
    async fn refuse_oversized(
        &self,
        inbox: &Inbox,
        claim: &Filed,
        to: &Destination,
        envelope: Envelope,
    ) -> Result<()> {
        let mut cause = format!(
            "it takes {} bytes on the bridge, and the server takes {}. Shorten it, or raise the \
             server's `max_payload`",
            self.size(&envelope)?,
            self.server.max_payload()
        );
        let letter = &envelope.letter;
        if letter.kind == Kind::Request {
            self.fail_request(&envelope, &cause)?;
        } else if letter.kind == Kind::Result || letter.to.is_owner() {
            let kept_at = inbox.set_aside_path(claim);
            if let Some(start) = self.cut_to_fit(envelope, self.team.home.relative(&kept_at))? {
                self.send_letter(to, start).await?;
                cause += ". Its start was sent";
            }
        }
        self.refuse(inbox, claim, &cause)
    }

    async fn send_letter(&self, to: &Destination, mut envelope: Envelope) -> Result<()> {
        let (id, local_id) = match Identity::of(self.team, &envelope)? {
            Identity::Lasting(id) => (id, None),
            Identity::WithinThread { parcel, local } => (parcel, Some(local)),
        };
        if let Some((Stage::Unanswered | Stage::Settled, _)) = self.outbox().find(id)? {
            return Ok(());
        }
        let letter = &mut envelope.letter;
        // A result names its request, so a request goes by the id that outlasts a restore. One
        // that may have left before there was an outbox keeps the id that it had then.
        if letter.kind == Kind::Request
            && local_id.is_some()
            && BridgeState::read(&self.team.home)?.stream.is_none()
        {
            letter.id = Some(id.to_string());
        }
        let line = format!("{} is on its way to {}", letter.title(), letter.to);
        self.post_as(id, local_id, to.clone(), Content::Letter(envelope.into()))
            .await?;
        (self.say)(&line);
        Ok(())
    }

    fn pack(&self, id: Id, mut letter: Letter) -> Result<Envelope> {
        let home = &self.team.home;
        let bridge = &self.server.bridge;
        // A letter needs an id of its own for both hosts to agree on its thread.
        if letter.id.is_none() {
            letter.id = Some(id.to_string());
            letter.thread.get_or_insert(id);
            letter.created_at.get_or_insert_with(clock::now);
        }
        let identity = letter.identities().next().unwrap_or(id);
        let thread = letter.thread_as(identity);
        if thread == identity && letter.kind == Kind::Request {
            Abroad::record_request(home, thread, letter.clone())?;
        }
        let mut approval = None;
        // The letter that announces an approval has that approval's id.
        if letter.to.is_owner()
            && let Some(approval_id) = letter.stamp()
            && let Some(announced) = store::load(&home.approval(approval_id))?
        {
            BridgeState::change(home, |state| {
                state.approvals.insert(approval_id, bridge.central.clone())
            })?;
            approval = Some(announced);
        }
        // An alert names this host, since that is where its remedy applies.
        if letter.from == Name::runtime() && letter.to.is_owner() {
            letter.body = format!("On {}: {}", bridge.host, letter.body);
        }
        Ok(Envelope {
            id,
            letter,
            thread,
            tally: self.tally(thread)?,
            approval,
            sent_ahead: Vec::new(),
        })
    }

    /// Shortens a letter's body until the server takes it. Returns `None` if nothing would be left.
    fn cut_to_fit(&self, mut envelope: Envelope, kept_at: &Utf8Path) -> Result<Option<Envelope>> {
        let whole = envelope.letter.body.clone();
        let host = &self.server.bridge.host;
        let mut length = whole.len().min(self.server.max_payload());
        // Nobody should approve what they have seen only part of.
        envelope.approval = None;
        while length > 0 && self.size(&envelope)? > self.server.max_payload() {
            length = length * 3 / 4;
            let start = text::head(&whole, length);
            envelope.letter.body = format!(
                "{start}\n\n[Cut, as it is too large for the bridge. All of it is on {host}, in \
                 {kept_at}.]"
            );
        }
        Ok((length > 0).then_some(envelope))
    }

    /// Answers a request that can't leave, since every request gets a result.
    fn fail_request(&self, envelope: &Envelope, cause: &str) -> Result<()> {
        let Envelope {
            id, letter, thread, ..
        } = envelope;
        let body = format!("The request did not reach {}: {cause}.", letter.to);
        let letter = Letter {
            thread: Some(*thread),
            hops: letter.hops.saturating_add(1),
            in_reply_to: letter.id.clone(),
            status: Some(Status::Failed),
            cost_usd: Some(Usd::ZERO),
            conversation: letter.conversation.clone(),
            ..Letter::bare(Kind::Result, letter.to.clone(), letter.from.clone(), body)
                .stamped(Id::fresh())
        };
        arrival::deliver_once(&self.team.home, *id, &letter)?;
        Ok(())
    }

    fn refuse(&self, inbox: &Inbox, claim: &Filed, cause: &str) -> Result<()> {
        (self.say)(&format!("refuses {}: {cause}", claim.name()));
        let notice = inbox.refusal(claim, cause);
        alert::once(
            &self.team.home,
            &format!("refusal of {}", claim.id),
            None,
            &notice,
        )?;
        inbox.set_aside(claim)?;
        Ok(())
    }
}
