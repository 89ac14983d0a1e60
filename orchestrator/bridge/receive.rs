//! Taking in a parcel. Taking in the same one again changes nothing, except that an answer which
//! it has had is sent again.

use anyhow::{Result, bail};
use camino::Utf8Path;
use serde_json::Value;

use super::outbox::{Outbox, Stage};
use super::parcel::{Awaited, Content, Envelope, Parcel};
use super::state::BridgeState;
use super::{arrival, identity};
use crate::asks::{self, Verdict, Word};
use crate::config::Bridge;
use crate::home;
use crate::id::{Digest, Id};
use crate::live;
use crate::mailbox::{Kind, Tally, Thread, alert};
use crate::name::Name;
use crate::owner;
use crate::problem::{Misuse, explain};
use crate::store;
use crate::team::Team;

/// What is left to do once a parcel has been taken in.
#[derive(Default)]
pub struct Unpacked {
    /// A line for the log, if a new letter came.
    pub news: Option<String>,
    /// The acknowledgement, and the host that it is for.
    pub acknowledgement: Option<(Name, Content)>,
    /// The parcels that are back in the outbox, since the other host lacks them.
    pub reopened: Vec<Id>,
}

/// One parcel that is being taken in.
struct Receiver<'a> {
    team: &'a Team,
    bridge: &'a Bridge,
    from: Name,
    /// What the sender awaits an answer to, and this host knows nothing of.
    missing: Vec<Id>,
    unpacked: Unpacked,
}

/// Acts on a parcel, after which it is safe to acknowledge.
pub fn unpack(team: &Team, bridge: &Bridge, bytes: &[u8]) -> Result<Unpacked> {
    let Parcel {
        id, from, content, ..
    } = match serde_json::from_slice(bytes) {
        Ok(parcel) => parcel,
        Err(cause) => {
            keep_unreadable(team, bytes, &cause)?;
            return Ok(Unpacked::default());
        }
    };
    if matches!(&content, Content::Letter(envelope) if envelope.lacks_a_file(&team.home)) {
        return Ok(Unpacked::default());
    }
    let mut receiver = Receiver {
        team,
        bridge,
        from,
        missing: Vec::new(),
        unpacked: Unpacked::default(),
    };
    receiver.take(id, content)?;
    if let Some(parcel) = id {
        let acknowledgement = Content::Acknowledgement {
            parcel,
            missing: receiver.missing,
            broadcasts: BridgeState::read(&team.home)?.broadcasts_taken,
        };
        receiver.unpacked.acknowledgement = Some((receiver.from, acknowledgement));
    }
    Ok(receiver.unpacked)
}

impl Receiver<'_> {
    fn take(&mut self, id: Option<Id>, content: Content) -> Result<()> {
        match content {
            Content::Letter(envelope) => self.take_letter(id.unwrap_or(envelope.id), *envelope),
            Content::Piece(piece) => piece.take_in(&self.team.home),
            Content::Thread { id, tally } => self.update_thread(id, tally),
            Content::Decision { approval, word } => decide(self.team, approval, word),
            Content::Broadcast { file, text } => self.take_broadcast(file, &text),
            Content::Inquiry(all) => all.into_iter().try_for_each(|awaited| self.answer(awaited)),
            Content::Acknowledgement {
                parcel,
                missing,
                broadcasts,
            } => {
                let home = &self.team.home;
                for id in missing {
                    self.make_up_for(id)?;
                }
                if self.bridge.host == self.bridge.central {
                    BridgeState::change(home, |state| {
                        state.broadcasts.insert(self.from.clone(), broadcasts)
                    })?;
                }
                Outbox(home).acknowledge(parcel)
            }
        }
    }

    fn take_letter(&mut self, id: Id, envelope: Envelope) -> Result<()> {
        let letter = &envelope.letter;
        let from = &self.from;
        let news = format!("{} for {} has come from {from}", letter.title(), letter.to);
        let is_request = letter.kind == Kind::Request;
        let result = identity::of_result_to(&envelope);
        if arrival::deliver(self.team, &self.bridge.host, from, id, envelope)? {
            self.unpacked.news = Some(news);
        } else if is_request {
            self.repeat_result(result)?;
        }
        Ok(())
    }

    fn take_broadcast(&self, file: String, text: &str) -> Result<()> {
        let home = &self.team.home;
        let is_markdown_file_name = Utf8Path::new(&file).file_name() == Some(&file)
            && home::is_markdown(file.as_str().into());
        if is_markdown_file_name {
            store::update(&home::any_case(&home.broadcasts(), &file), text)?;
        }
        BridgeState::change(home, |state| {
            state.broadcasts_taken.insert(file, Digest::of(text))
        })
    }

    fn update_thread(&self, id: Id, tally: Tally) -> Result<()> {
        let home = &self.team.home;
        if Thread::merge_tally(home, id, tally, &self.bridge.host)?.cancelled {
            owner::follow_cancel(home, id)?;
        }
        live::nudge(home, Some(id));
        Ok(())
    }

    /// Looks at one thing that the other host awaits from this one.
    fn answer(&mut self, awaited: Awaited) -> Result<()> {
        let home = &self.team.home;
        match awaited {
            Awaited::Result {
                request,
                result,
                thread,
                tally,
            } => {
                if let Some(tally) = tally {
                    self.update_thread(thread, tally)?;
                }
                if home.receipt(request).exists() {
                    self.repeat_result(result)?;
                } else {
                    self.missing.push(request);
                }
            }
            // Listing the other host for the approval has `send_decisions` send it the decision.
            Awaited::Decision { approval } if home.decision(approval).exists() => {
                BridgeState::change(home, |state| {
                    state.approvals.insert(approval, self.from.clone())
                })?;
            }
            Awaited::Decision { approval } => {
                if !home.approval(approval).exists() && !home.receipt(approval).exists() {
                    self.missing.push(approval);
                }
            }
        }
        Ok(())
    }

    /// Has a stored result sent again, if the host that it went to still asks for it.
    fn repeat_result(&mut self, id: Id) -> Result<()> {
        let outbox = Outbox(&self.team.home);
        if let Some((Stage::Settled, result)) = outbox.find(id)?
            && *result.to.host(self.bridge) == self.from
        {
            outbox.reopen(Stage::Settled, result)?;
            self.unpacked.reopened.push(id);
        }
        Ok(())
    }

    /// Deals with a request or an approval that the other host has forgotten.
    fn make_up_for(&mut self, id: Id) -> Result<()> {
        let home = &self.team.home;
        let outbox = Outbox(home);
        match outbox.find(id)? {
            Some((Stage::Unacknowledged, _)) => {}
            Some((stage, parcel)) => {
                outbox.reopen(stage, parcel)?;
                self.unpacked.reopened.push(id);
            }
            // The host that asked a question has forgotten it, so an answer would reach no run.
            None => {
                let mut waiting = asks::readable(home)?;
                if waiting.any(|copy| copy.id == id && copy.host.as_ref() == Some(&self.from)) {
                    decide(self.team, id, Verdict::Withdrawn.into())?;
                }
            }
        }
        Ok(())
    }
}

fn decide(team: &Team, id: Id, word: Word) -> Result<()> {
    let home = &team.home;
    match word.verdict {
        Verdict::Expired => asks::expire_copy(home, id)?,
        Verdict::Withdrawn => asks::withdraw(home, id)?,
        Verdict::Approved | Verdict::Denied | Verdict::Answered => {
            let earlier = asks::word_on(home, id)?.map(|earlier| earlier.verdict);
            if earlier != Some(word.verdict)
                && let Err(error) = owner::decide(team, &id.to_string(), word)
            {
                let body = format!(
                    "Your answer to {id} came from another host, and had no effect: {}.",
                    explain(&error)
                );
                alert::once(home, &format!("answer to {id}"), None, &body)?;
            }
        }
    }
    BridgeState::change(home, |state| state.approvals.remove(&id))
}

fn keep_unreadable(team: &Team, bytes: &[u8], cause: &serde_json::Error) -> Result<()> {
    // A parcel from a later release stays on the server until it can be read.
    let version = serde_json::from_slice::<Value>(bytes)
        .ok()
        .and_then(|parcel| parcel["v"].as_u64());
    if let Some(Err(cause)) = version.map(store::V1Or2::try_from) {
        bail!(Misuse(format!("a parcel waits, but {cause}")));
    }
    let path = team.home.unreadable_parcel(Digest::of(bytes).id());
    store::create(&path, bytes)?;
    let body = format!(
        "Something came over the bridge that can't be read: {cause}. It is kept as {}.",
        team.home.relative(&path)
    );
    alert::once(&team.home, path.as_str(), None, &body)?;
    Ok(())
}
