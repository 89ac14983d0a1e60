//! Draining the inboxes whose owners live elsewhere. A letter is archived only once the server has
//! stored it.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Context, Result};

use super::marks::Marks;
use super::parcel::{Address, Content, Envelope, Parcel};
use super::receive;
use super::server::Server;
use crate::budget::Budget;
use crate::id::Id;
use crate::journal::History;
use crate::mailbox::{
    Abroad, Filed, Inbox, Kind, Letter, Pending, Share, Status, Tally, Thread, Unreadable, alert,
};
use crate::money::Usd;
use crate::name::Name;
use crate::store::{self, V1};
use crate::team::Team;
use crate::{clock, text};

/// How far back letters are sent again after the server has lost them.
const RESENT: Duration = Duration::from_hours(7 * 24);

pub struct Shipper<'a> {
    pub team: &'a Team,
    pub server: &'a Server,
    pub budget: &'a Budget,
    pub say: &'a dyn Fn(&str),
}

impl Shipper<'_> {
    /// `staying` remembers the letters that belong here, so that each is read once.
    pub async fn send_letters(&self, staying: &mut HashSet<Pending>) -> Result<()> {
        let team = self.team;
        for inbox in Inbox::all(&team.home)?
            .into_iter()
            .filter(|inbox| self.drains(&inbox.name))
        {
            let is_guest = self.is_guest(&inbox.name);
            // A claim with a journal is a run from before the agent moved.
            for claim in inbox
                .active()?
                .iter()
                .filter(|claim| !team.home.journal(claim.id).exists())
            {
                self.send_claimed(&inbox, claim).await?;
            }
            for file in inbox.pending()? {
                if staying.contains(&file) || inbox.is_being_written(&file) {
                    continue;
                } else if is_guest
                    && !inbox
                        .read(&file.path)
                        .is_ok_and(|letter| self.address(&letter).is_some())
                {
                    staying.insert(file);
                } else if let Some(claim) = inbox.claim(&file, Id::fresh())? {
                    self.send_claimed(&inbox, &claim).await?;
                }
            }
        }
        Ok(())
    }

    /// A new stream means that the server has lost what it held, so what left lately leaves again.
    /// Receipts keep it single.
    pub fn make_good_a_loss(&self) -> Result<()> {
        let team = self.team;
        let home = &self.team.home;
        let stream = self.server.created();
        match Marks::read(home)?.stream {
            Some(known) if known == stream => return Ok(()),
            Some(_) => (self.say)(
                "finds that the server has lost its stream, and sends its recent letters again",
            ),
            None => return Marks::change(home, |marks| marks.stream = Some(stream)),
        }
        let reach = team
            .settings
            .retention
            .journals
            .map_or(RESENT, |receipts_last| receipts_last.min(RESENT));
        for inbox in Inbox::all(home)?
            .into_iter()
            .filter(|inbox| self.drains(&inbox.name))
        {
            for filed in inbox
                .archived()?
                .iter()
                .filter(|it| clock::since(it.id.time()) < reach && !home.journal(it.id).exists())
            {
                if filed.was_claimed()
                    && inbox
                        .read(filed.path.as_std_path())
                        .is_ok_and(|letter| self.address(&letter).is_some())
                {
                    store::shift(
                        filed.path.as_std_path(),
                        &inbox.claimed(filed.id, filed.name()).path,
                    )?;
                }
            }
        }
        Marks::change(home, |marks| {
            (marks.stream, marks.broadcasts) = (Some(stream), [].into())
        })
    }

    fn drains(&self, inbox: &Name) -> bool {
        self.is_guest(inbox) || self.team.settings.away(inbox).is_some()
    }

    fn is_guest(&self, inbox: &Name) -> bool {
        self.team.agent(inbox).is_none() && !self.team.settings.is_owner(inbox)
    }

    /// A script gets its answer on the host where it asked.
    fn address(&self, letter: &Letter) -> Option<Address> {
        let team = self.team;
        let to = &letter.to;
        if team.agent(to).is_some() || to.is_owner() {
            return Some(Address::Inbox(to.clone()));
        } else if team.settings.is_channel(to) {
            return Some(Address::Inbox(Name::owner()));
        }
        let origin = Thread::read(&team.home, letter.thread?).ok()?.tally?.origin;
        (origin != self.server.bridge.host).then_some(Address::Host(origin))
    }

    async fn send_claimed(&self, inbox: &Inbox, claim: &Filed) -> Result<()> {
        // Its id must outlive a power cut, or the other side could not tell it again.
        store::sync_name(&claim.path)?;
        let letter = match inbox.read(claim.path.as_std_path()) {
            Ok(letter) => letter.masked(&self.team.settings.secrets),
            Err(Unreadable::Gone) => return Ok(()),
            Err(cause) => return self.refuse(inbox, claim, &cause.to_string()),
        };
        let Some(address) = self.address(&letter) else {
            return Ok(());
        };
        let mut envelope = self.pack(claim.id, letter)?;
        let size = self.size(&envelope)?;
        let largest = self.server.largest();
        if size <= largest {
            self.send_letter(&address, envelope).await?;
            return inbox.archive(claim.path.as_std_path()).map(drop);
        }
        let mut cause = format!(
            "it takes {size} bytes on the bridge, and the server takes {largest}. Shorten it, or \
             raise the server's `max_payload`"
        );
        let kind = envelope.letter.kind;
        let is_for_owner = envelope.letter.to.is_owner();
        if kind == Kind::Request {
            self.fail(&envelope, &cause)?;
        } else if (kind == Kind::Result || is_for_owner)
            && self.cut(
                &mut envelope,
                self.team.home.relative(&inbox.aside(claim)).as_str(),
            )?
        {
            self.send_letter(&address, envelope).await?;
            cause += ". Its start was sent";
        }
        self.refuse(inbox, claim, &cause)
    }

    async fn send_letter(&self, to: &Address, envelope: Envelope) -> Result<()> {
        let line = format!(
            "{} is on its way to {}",
            envelope.letter.title(),
            envelope.letter.to
        );
        self.send(to, Content::Letter(envelope.into()))
            .await
            .map(|()| (self.say)(&line))
    }

    fn pack(&self, id: Id, letter: Letter) -> Result<Envelope> {
        let home = &self.team.home;
        // With an id of its own, its thread is known on both sides.
        let letter = if letter.id.is_none() {
            Letter {
                id: Some(id.to_string()),
                thread: letter.thread.or(Some(id)),
                ..letter
            }
        } else {
            letter
        };
        let identity = letter.identities().next().unwrap_or(id);
        let thread = letter.thread_as(identity);
        if thread == identity && letter.kind == Kind::Request {
            Abroad::leaves(home, thread, letter.clone())?;
        }
        let question = letter.stamp().filter(|_| letter.to.is_owner());
        let approval = question
            .map(|id| store::load(&home.approval(id)))
            .transpose()?
            .flatten();
        if let Some(id) = question.filter(|_| approval.is_some()) {
            Marks::change(home, |marks| {
                marks
                    .approvals
                    .insert(id, self.server.bridge.central.clone())
            })?;
        }
        // Its remedy is for this host.
        let is_alert = letter.from == Name::runtime() && letter.to.is_owner();
        let letter = if is_alert {
            Letter {
                body: format!("On {}: {}", self.server.bridge.host, letter.body),
                ..letter
            }
        } else {
            letter
        };
        Ok(Envelope {
            id,
            letter,
            thread,
            tally: self.tally(thread)?,
            approval,
        })
    }

    /// All that this host knows of a thread.
    pub fn tally(&self, id: Id) -> Result<Tally> {
        let home = &self.team.home;
        let host = &self.server.bridge.host;
        let thread = Thread::read(home, id)?;
        let first = History::read(home, id).ok().flatten().map(|it| it.state);
        let own = Tally {
            origin: host.clone(),
            began: first
                .as_ref()
                .map_or_else(clock::now, |first| first.started_at),
            routine: first.and_then(|first| first.start.purpose.routine()),
            shares: [].into(),
            extensions: thread.extensions,
            cancelled: thread.cancelled,
        };
        let mut tally = Thread::hear(home, id, own, host)?
            .tally
            .context("the tally was not kept")?;
        let share = Share {
            spent_usd: self.budget.spent_on(id, tally.began)?,
            letters: thread.letters().count(),
        };
        tally.shares.insert(host.clone(), share);
        Ok(tally)
    }

    pub async fn send(&self, to: &Address, content: Content) -> Result<()> {
        self.server.send(to, &self.parcel(content)).await
    }

    fn parcel(&self, content: Content) -> Parcel {
        Parcel {
            v: V1,
            from: self.server.bridge.host.clone(),
            content,
        }
    }

    fn size(&self, envelope: &Envelope) -> Result<usize> {
        Ok(serde_json::to_vec(&self.parcel(Content::Letter(envelope.clone().into())))?.len())
    }

    /// Someone may be waiting for it, and its start is better than nothing. Returns whether it fits
    /// now.
    fn cut(&self, envelope: &mut Envelope, kept: &str) -> Result<bool> {
        let whole = envelope.letter.body.clone();
        let host = &self.server.bridge.host;
        let mut length = whole.len().min(self.server.largest());
        // Nobody should approve what they have seen only part of.
        envelope.approval = None;
        while length > 0 && self.size(envelope)? > self.server.largest() {
            length = length * 3 / 4;
            let start = text::head(&whole, length);
            envelope.letter.body = format!(
                "{start}\n\n[Cut, as it is too large for the bridge. All of it is on {host}, in \
                 {kept}.]"
            );
        }
        Ok(length > 0)
    }

    /// Every request gets a result, also one that can't leave.
    fn fail(
        &self,
        Envelope {
            id, letter, thread, ..
        }: &Envelope,
        cause: &str,
    ) -> Result<()> {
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
        receive::deliver_once(&self.team.home, *id, &letter).map(drop)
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
        inbox.set_aside(claim).map(drop)
    }
}
