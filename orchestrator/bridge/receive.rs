//! Taking in a parcel. Taking in the same one again changes nothing.

use anyhow::{Result, bail};
use camino::Utf8Path;
use serde_json::Value;

use super::parcel::{Content, Envelope, Parcel};
use super::state::BridgeState;
use crate::approvals::{self, Verdict};
use crate::home::{self, Home};
use crate::id::{Digest, Id};
use crate::live;
use crate::mailbox::{Abroad, Kind, Letter, Thread, alert, once};
use crate::name::Name;
use crate::owner;
use crate::problem::{Misuse, explain};
use crate::store::{self, V1};
use crate::team::Team;

/// Acts on a parcel, after which it is safe to acknowledge. `host` is this host. Returns a line for
/// the log if a new letter came.
pub fn unpack(team: &Team, host: &Name, bytes: &[u8]) -> Result<Option<String>> {
    let home = &team.home;
    let Parcel { from, content, .. } = match serde_json::from_slice(bytes) {
        Ok(parcel) => parcel,
        Err(cause) => {
            keep_unreadable(team, bytes, &cause)?;
            return Ok(None);
        }
    };
    match content {
        Content::Letter(envelope) => return deliver(team, host, &from, *envelope),
        Content::Thread { id, tally } => {
            if Thread::merge_tally(home, id, tally, host)?.cancelled {
                owner::dismiss(home, id)?;
            }
            live::nudge(home, Some(id));
        }
        Content::Decision {
            approval,
            verdict,
            note,
        } => decide(team, approval, verdict, note)?,
        Content::Broadcast { file, text } => {
            let is_markdown_file_name = Utf8Path::new(&file).file_name() == Some(&file)
                && home::is_markdown(file.as_str().into());
            if is_markdown_file_name {
                store::update(&home::any_case(&home.broadcasts(), &file), &text)?;
            }
        }
    }
    Ok(None)
}

fn deliver(team: &Team, host: &Name, from: &Name, envelope: Envelope) -> Result<Option<String>> {
    let home = &team.home;
    let Envelope {
        id,
        letter,
        thread,
        tally,
        approval,
    } = envelope;
    Thread::merge_tally(home, thread, tally, host)?;
    let starts_a_run = team.agent(&letter.to).is_some() && letter.kind != Kind::Result;
    if starts_a_run
        && let Some(run) = letter.identities().next()
        && run != thread
    {
        Thread::record_arrival(home, thread, run)?;
    }
    if let Some(mut approval) = approval
        && !home.decision(approval.id).exists()
    {
        BridgeState::change(home, |state| {
            state.approvals.insert(approval.id, from.clone())
        })?;
        approval.host = Some(from.clone());
        store::create(&home.approval(approval.id), store::json(&approval)?)?;
    }
    let is_new = deliver_once(home, id, &letter)?;
    Ok(is_new.then(|| format!("{} for {} has come from {from}", letter.title(), letter.to)))
}

/// Delivers a letter unless the parcel with this id has come before. Returns whether it did.
pub fn deliver_once(home: &Home, id: Id, letter: &Letter) -> Result<bool> {
    let receipt = home.receipts().join(format!("{id}.json"));
    let path = once::deliver(
        home,
        &receipt,
        &format!("parcel {id}"),
        letter.stamp().unwrap_or(id),
        letter,
    )?;
    let is_new = path.is_some();
    Abroad::record_result(home, letter, path)?;
    Ok(is_new)
}

fn decide(team: &Team, id: Id, verdict: Verdict, note: Option<String>) -> Result<()> {
    let home = &team.home;
    match verdict {
        // Each host expires its own copy, by its own clock.
        Verdict::Expired => {}
        Verdict::Withdrawn => approvals::withdraw(home, id)?,
        Verdict::Approved | Verdict::Denied => {
            let earlier = approvals::verdict(home, id)?.map(|(verdict, _)| verdict);
            if earlier != Some(verdict)
                && let Err(error) =
                    owner::decide(team, &id.to_string(), verdict, &note.unwrap_or_default())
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
    if let Some(Err(cause)) = version.map(V1::try_from) {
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
