//! Putting a letter from another host in its inbox, once.

use std::fs;

use anyhow::{Context, Result};

use super::identity;
use super::outbox::Outbox;
use super::parcel::Envelope;
use super::state::BridgeState;
use crate::asks::Ask;
use crate::home::Home;
use crate::id::Id;
use crate::mailbox::{Abroad, Kind, Letter, Thread, once};
use crate::name::Name;
use crate::team::Team;
use crate::{steering, store};

/// Delivers the letter in the parcel with this id, and returns whether it is new. `host` is this
/// host.
pub fn deliver(team: &Team, host: &Name, from: &Name, id: Id, envelope: Envelope) -> Result<bool> {
    let home = &team.home;
    let Envelope {
        id: claim,
        mut letter,
        thread,
        tally,
        approval,
        ..
    } = envelope;
    let mut id = identity::of_result(&letter).unwrap_or(id);
    let known = Thread::merge_tally(home, thread, tally, host)?;
    if from == host
        && let Some(local) = local_id(home, id)?
    {
        // Its agent has moved here, so its result will not cross the bridge.
        letter.id = Some(local.to_string());
    }
    if letter.kind == Kind::Result
        && team.agent(&letter.to).is_some()
        && let Some(request) = letter.in_reply_to.as_ref().and_then(|id| id.parse().ok())
    {
        if let Some(local) = local_id(home, request)? {
            letter.in_reply_to = Some(local.to_string());
        } else if request != thread && known.sender_of(request).is_none() {
            // This host has been restored to a time before it asked. If the thread is still at work
            // it will ask again, and get the stored result then.
            if steering::is_at_work(team, thread)? {
                return Ok(false);
            }
            id = identity::named(format_args!("unasked {id}"));
        }
    }
    carry_over_receipt(home, claim, id)?;
    let starts_a_run = team.agent(&letter.to).is_some() && letter.kind != Kind::Result;
    if starts_a_run
        && let Some(run) = letter.identities().next()
        && run != thread
        && !home.receipt(id).exists()
    {
        Thread::record_arrival(home, thread, run)?;
    }
    if let Some(approval) = approval {
        keep_copy(home, from, approval)?;
    }
    deliver_once(home, id, &letter)
}

/// Keeps another host's approval here, where the owner can answer it, unless it has been decided.
fn keep_copy(home: &Home, from: &Name, mut approval: Ask) -> Result<()> {
    if home.decision(approval.id).exists() {
        return Ok(());
    }
    BridgeState::change(home, |state| {
        state.approvals.insert(approval.id, from.clone())
    })?;
    approval.host = Some(from.clone());
    store::create(&home.approval(approval.id), store::json(&approval)?)?;
    Ok(())
}

/// Delivers a letter unless the parcel with this id has come before. Returns whether it did.
pub fn deliver_once(home: &Home, id: Id, letter: &Letter) -> Result<bool> {
    let path = once::deliver(
        home,
        &home.receipt(id),
        &format!("parcel {id}"),
        letter.stamp().unwrap_or(id),
        letter,
    )?;
    let is_new = path.is_some();
    Abroad::record_result(home, letter, path)?;
    Ok(is_new)
}

/// A letter that came in a parcel with no id has its receipt under the id of its sender's claim.
/// That receipt holds for the parcel's id too.
fn carry_over_receipt(home: &Home, claim: Id, parcel: Id) -> Result<()> {
    let earlier = home.receipt(claim);
    if earlier.exists() {
        let receipt = fs::read(&earlier).with_context(|| format!("can't read {earlier}"))?;
        store::create(&home.receipt(parcel), receipt)?;
    }
    Ok(())
}

/// The id that a letter has here, given the id under which it left.
fn local_id(home: &Home, parcel: Id) -> Result<Option<Id>> {
    let sent = Outbox(home).find(parcel)?;
    Ok(sent.and_then(|(_, sent)| sent.local_id))
}
