//! What waits for the owner's word: a tool call that a run is parked on, or a proposal.
//!
//! Only `decide` can approve, and only `owner` calls it. No letter and no tool leads
//! there.

mod job;
mod proposal;

use anyhow::{Context, Result, bail};
use camino::Utf8Path;
use serde::{Deserialize, Serialize};

pub use proposal::Proposal;

use crate::clock::{self, Time};
use crate::home::Home;
use crate::id::Id;
use crate::mailbox::{Inbox, Kind, Letter, Posted};
use crate::name::Name;
use crate::problem::Misuse;
use crate::store::{self, Lock, Staged, V1};
use crate::team::Team;
use crate::text;

/// Nobody could review more.
pub const LARGEST_SUMMARY: usize = 256 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Approval {
    pub v: V1,
    pub id: Id,
    pub agent: Name,
    pub tool: String,
    /// The runtime's own account of what would be done: a headline, then the exact command or
    /// diff.
    pub summary: String,
    pub thread: Id,
    pub asked_at: Time,
    pub expires_at: Time,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proposal: Option<Proposal>,
    /// On a copy: the host that asked, and that acts on the answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Approved,
    Denied,
    Expired,
    /// Its run ended, or its file was deleted.
    Withdrawn,
}

/// It is written once, and that commits it.
#[derive(Serialize, Deserialize)]
struct Decision {
    v: V1,
    at: Time,
    verdict: Verdict,
    note: Option<String>,
    approval: Approval,
    /// A proposal's changes, and the letter with the note.
    effects: Vec<Staged>,
}

impl Approval {
    /// Its file and the owner's letter, which appear when the run has journalled them.
    pub fn stage(&self, team: &Team) -> Result<(Staged, Posted)> {
        let home = &team.home;
        let id = &self.id;
        let body = self.words(
            team,
            &format!("Run `orchestrator approve {id}` or `orchestrator deny {id}`"),
        );
        let letter = Letter {
            thread: Some(self.thread),
            ..Letter::bare(Kind::Notice, Name::runtime(), Name::owner(), body).stamped(*id)
        };
        Ok((
            Staged::write(home.root(), &home.approval(*id), *id, store::json(self)?)?,
            Posted::stage(home, *id, &letter)?,
        ))
    }

    /// The question to the owner. The summary is indented, so that no line of it can pass for ours.
    pub fn words(&self, team: &Team, how_to_answer: &str) -> String {
        format!(
            "{} {}:\n\n    {}\n\n{how_to_answer}, with a note if you like. With no answer by {}, \
             it is denied.",
            self.agent,
            if self.proposal.is_some() {
                "proposes this"
            } else {
                "waits for your approval"
            },
            self.summary.trim_end().replace('\n', "\n    "),
            clock::shown(self.expires_at, team.settings.timezone)
        )
    }

    pub fn headline(&self) -> String {
        text::gist(self.summary.lines().next().unwrap_or_default(), 100)
    }

    fn has_expired(&self) -> bool {
        clock::now() >= self.expires_at
    }
}

/// Those that can still be answered, oldest first. A damaged one hides no other.
pub fn pending(home: &Home) -> Result<Vec<Result<Approval>>> {
    let is_open =
        |approval: &Approval| !approval.has_expired() && !home.decision(approval.id).exists();
    let all = store::list(&home.approvals())?
        .into_iter()
        .filter_map(|path| store::load(&path).transpose());
    Ok(all
        .filter(|read| read.as_ref().map_or(true, is_open))
        .collect())
}

/// Those of them that can be read. `status` reports the rest.
pub fn readable(home: &Home) -> Result<impl Iterator<Item = Approval> + use<>> {
    Ok(pending(home)?.into_iter().flatten())
}

/// The owner's answer. An approved proposal is applied before this returns.
pub fn decide(team: &Team, id: Id, verdict: Verdict, note: Option<String>) -> Result<Approval> {
    let home = &team.home;
    let _alone = lock(home)?;
    if let Some(earlier) = settle(home, id)? {
        let what = match earlier.verdict {
            Verdict::Approved => "was approved already",
            Verdict::Denied => "was denied already",
            Verdict::Expired => "has expired, which counts as denied",
            Verdict::Withdrawn => "was withdrawn, since its run has ended",
        };
        bail!(Misuse(format!("{id} {what}")));
    }
    let approval: Approval =
        store::load(&home.approval(id))?.ok_or_else(|| unknown(&id.to_string()))?;
    let mut effects = Vec::new();
    if let (Some(proposal), None) = (&approval.proposal, &approval.host) {
        if verdict == Verdict::Approved {
            effects = proposal
                .stage(team, &approval)
                .with_context(|| format!("{id} can't be applied, so deny it"))?;
        }
        // No run waits for a proposal, so a note goes by letter.
        if let Some(note) = &note {
            let what = if verdict == Verdict::Approved {
                "approved"
            } else {
                "denied"
            };
            let body = format!("I {what} your proposal to {}. {note}", approval.headline());
            let id = id.child(approval.asked_at, "note");
            let to = approval.agent.clone();
            effects.push(
                Posted::stage(
                    home,
                    id,
                    &Letter::bare(Kind::Notice, Name::owner(), to, body).stamped(id),
                )?
                .file,
            );
        }
    }
    let decision = Decision {
        v: V1,
        at: clock::now(),
        verdict,
        note,
        approval,
        effects,
    };
    let decision = commit(home, decision)?;
    archive_letters(home, |asked| asked == id)?;
    Ok(decision.approval)
}

/// The error for an id under which nothing waits.
pub fn unknown(typed: &str) -> Misuse {
    Misuse(format!(
        "nothing waits as `{}`; `orchestrator approvals` lists what does",
        text::gist(typed, 60)
    ))
}

/// The ids of all approvals, whether they wait or are settled.
pub fn all_ids(home: &Home) -> Result<Vec<Id>> {
    let mut ids = ids_in(&home.approvals())?;
    // Every decision lies in the same folder.
    if let Some(decisions) = home.decision(Id::fresh()).parent() {
        ids.extend(ids_in(decisions)?);
    }
    Ok(ids)
}

/// What has been decided, with the owner's note, or none while it waits.
pub fn verdict(home: &Home, id: Id) -> Result<Option<(Verdict, Option<String>)>> {
    let _alone = lock(home)?;
    let has_gone = || (!home.approval(id).exists()).then_some((Verdict::Withdrawn, None));
    Ok(settle(home, id)?
        .map(|decision| (decision.verdict, decision.note))
        .or_else(has_gone))
}

pub fn withdraw(home: &Home, id: Id) -> Result<()> {
    let _alone = lock(home)?;
    if let (None, Ok(Some(approval))) = (settle(home, id)?, store::load(&home.approval(id))) {
        close(home, approval, Verdict::Withdrawn)?;
    }
    Ok(())
}

/// Withdraws every call and proposal that a thread has asked on this host, and archives the letters
/// that asked. What another host asked is withdrawn there. Doing it again changes nothing.
pub fn withdraw_thread(home: &Home, thread: Id) -> Result<()> {
    for approval in readable(home)? {
        if approval.thread == thread && approval.host.is_none() {
            withdraw(home, approval.id)?;
        }
    }
    // This goes by the decisions, so it also finds a letter whose approval was withdrawn earlier.
    archive_letters(home, |id| {
        let decision = store::load::<Decision>(&home.decision(id));
        matches!(decision, Ok(Some(decision)) if decision.approval.thread == thread)
    })
}

/// Takes letters that asked out of the owner's inbox. Each has its approval's id.
fn archive_letters(home: &Home, is_settled: impl Fn(Id) -> bool) -> Result<()> {
    let inbox = Inbox::of(home, &Name::owner());
    for file in inbox.pending()? {
        if let Some((id, _)) = file.name().split_once('.')
            && id.parse().is_ok_and(&is_settled)
        {
            inbox.archive(&file.path)?;
        }
    }
    Ok(())
}

fn ids_in(folder: &Utf8Path) -> Result<Vec<Id>> {
    Ok(store::list(folder)?
        .iter()
        .filter_map(|path| path.file_stem()?.parse().ok())
        .collect())
}

/// Expires what is overdue, and finishes any decision that a crash cut off.
pub fn sweep(home: &Home) -> Result<()> {
    let ids = store::list(&home.approvals())?
        .into_iter()
        .filter_map(|path| path.file_stem()?.parse().ok());
    ids.map(|id| verdict(home, id).map(drop))
        .fold(Ok(()), Result::and)
}

fn settle(home: &Home, id: Id) -> Result<Option<Decision>> {
    match (
        store::load::<Decision>(&home.decision(id))?,
        home.approval(id).exists(),
    ) {
        (Some(decision), true) => commit(home, decision).map(Some),
        (Some(decision), false) => Ok(Some(decision)),
        (None, _) => {
            let expired =
                store::load::<Approval>(&home.approval(id))?.filter(Approval::has_expired);
            expired
                .map(|approval| close(home, approval, Verdict::Expired))
                .transpose()
        }
    }
}

fn close(home: &Home, approval: Approval, verdict: Verdict) -> Result<Decision> {
    commit(
        home,
        Decision {
            v: V1,
            at: clock::now(),
            verdict,
            note: None,
            approval,
            effects: Vec::new(),
        },
    )
}

/// Doing so again changes nothing. The approval's file goes last, as the sign that there is more to
/// do.
fn commit(home: &Home, decision: Decision) -> Result<Decision> {
    let id = decision.approval.id;
    if !store::create(&home.decision(id), store::json(&decision)?)? {
        store::sync_name(&home.decision(id))?;
    }
    decision
        .effects
        .iter()
        .try_for_each(|file| file.publish(home.root()))?;
    store::remove(&home.approval(id))?;
    Ok(decision)
}

fn lock(home: &Home) -> Result<Lock> {
    Lock::wait(&home.lock("approvals"))
}
