//! How an approval ends: the owner decides, its time runs out, or it is withdrawn.

use anyhow::{Context, Result, bail};
use camino::Utf8Path;
use serde::{Deserialize, Serialize};

use super::ask::{Ask, OpenAsk, readable};
use super::{Extent, Permission};
use crate::clock::{self, Time};
use crate::home::Home;
use crate::id::{Digest, Id};
use crate::mailbox::{Inbox, Kind, Letter, Posted};
use crate::name::Name;
use crate::problem::Misuse;
use crate::store::{self, Lock, Staged, V1Or2};
use crate::team::Team;
use crate::text;

/// Only so many of the latest decisions are searched for approvals of the same thing.
const DECISIONS_RECALLED: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Approved,
    Denied,
    /// The note is the answer to a question.
    Answered,
    Expired,
    /// Its run ended, was steered or was cancelled, or its file was deleted.
    Withdrawn,
}

/// The owner's word on an ask, or what stands in for it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Word {
    pub verdict: Verdict,
    pub note: Option<String>,
    #[serde(default, skip_serializing_if = "Extent::is_once")]
    pub extent: Extent,
}

impl From<Verdict> for Word {
    fn from(verdict: Verdict) -> Self {
        Self {
            verdict,
            note: None,
            extent: Extent::Once,
        }
    }
}

/// A decision's file is written once, and that commits it.
#[derive(Serialize, Deserialize)]
struct Decision {
    v: V1Or2,
    at: Time,
    #[serde(flatten)]
    word: Word,
    /// The chat message that decided it, which a service may deliver again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    message: Option<Id>,
    #[serde(rename = "approval")]
    ask: Ask,
    /// A proposal's changes, and the letter with the note.
    effects: Vec<Staged>,
}

/// Records the owner's answer. An approved proposal is applied before this returns.
pub fn decide(team: &Team, id: Id, word: Word, message: Option<Id>) -> Result<Ask> {
    let home = &team.home;
    let _lock = lock(home)?;
    if let Some(earlier) = settle(home, id)? {
        bail!(Misuse(format!("{id} {}", earlier.in_words())));
    }
    let ask: Ask = store::load(&home.approval(id))?.ok_or_else(|| unknown(&id.to_string()))?;
    match (word.verdict, ask.is_question()) {
        (Verdict::Approved, true) => bail!(Misuse(format!(
            "that is a question, so use `orchestrator answer {id} TEXT`"
        ))),
        (Verdict::Answered, false) => bail!(Misuse(format!(
            "that needs a yes or a no, so use `orchestrator approve {id}` or `orchestrator deny \
             {id}`. To ask about it first, use `orchestrator ask {id} TEXT`"
        ))),
        _ => {}
    }
    word.extent.check(&ask)?;
    finish_cut_off_decisions(home)?;
    let effects = stage_effects(team, &ask, word.verdict, word.note.as_deref())?;
    let decision = Decision {
        v: ask.v,
        at: clock::now(),
        word,
        message,
        ask,
        effects,
    };
    commit(home, &decision)?;
    archive_letter(home, id)?;
    Ok(decision.ask)
}

impl Decision {
    fn load(home: &Home, id: Id) -> Result<Option<Self>> {
        store::load(&home.decision(id))
    }

    fn in_words(&self) -> &'static str {
        match self.word.verdict {
            Verdict::Approved => "was approved already",
            Verdict::Denied => "was denied already",
            Verdict::Answered => "was answered already",
            Verdict::Expired if self.ask.is_question() => "has expired",
            Verdict::Expired => "has expired, which counts as denied",
            Verdict::Withdrawn => "was withdrawn, since its run has ended or was steered",
        }
    }
}

/// An ask that waits no longer.
pub struct Settled {
    pub ask: Ask,
    /// What became of it, like "was denied already".
    pub fate: &'static str,
    /// The chat message that decided it.
    pub message: Option<Id>,
    /// The later calls of its step that were approved with it, each with the digest of what was shown.
    pub also_approved: Vec<(usize, Digest)>,
}

pub fn settled(home: &Home, id: Id) -> Result<Option<Settled>> {
    let decision = Decision::load(home, id)?;
    Ok(decision.map(|decision| Settled {
        fate: decision.in_words(),
        message: decision.message,
        also_approved: match decision.word.extent {
            Extent::Step => decision.ask.background.approved_with_step().collect(),
            _ => Vec::new(),
        },
        ask: decision.ask,
    }))
}

/// The error for an id under which nothing waits.
pub fn unknown(typed: &str) -> Misuse {
    Misuse(format!(
        "nothing waits as `{}`; `orchestrator approvals` and `questions` list what does",
        text::gist(typed, 60)
    ))
}

/// The ids of all approvals, whether they wait or are settled.
pub fn all_ids(home: &Home) -> Result<Vec<Id>> {
    let mut ids = ids_in(&home.approvals())?;
    ids.extend(ids_in(&home.decisions())?);
    Ok(ids)
}

/// Whether something else of its thread had been decided before this was asked.
pub fn follows_a_decision(home: &Home, ask: &Ask) -> Result<bool> {
    Ok(ids_in(&home.decisions())?.into_iter().rev().any(|id| {
        let Ok(Some(earlier)) = Decision::load(home, id) else {
            return false;
        };
        earlier.ask.thread == ask.thread && earlier.at <= ask.asked_at
    }))
}

/// How often the owner has lately approved just what this asks.
pub fn times_approved(home: &Home, ask: &Ask) -> Result<usize> {
    let latest = ids_in(&home.decisions())?
        .into_iter()
        .rev()
        .take(DECISIONS_RECALLED);
    let decisions = latest.filter_map(|id| Decision::load(home, id).ok()?);
    let is_same = |other: &Ask| other.agent == ask.agent && other.summary == ask.summary;
    Ok(decisions
        .filter(|it| it.word.verdict == Verdict::Approved && is_same(&it.ask))
        .count())
}

/// How an ask has been settled, or `None` while it waits.
pub fn word_on(home: &Home, id: Id) -> Result<Option<Word>> {
    let _lock = lock(home)?;
    if let Some(decision) = settle(home, id)? {
        return Ok(Some(decision.word));
    }
    if home.approval(id).exists() {
        Ok(None)
    } else {
        Ok(Some(Verdict::Withdrawn.into()))
    }
}

/// Whether something, such as git, has taken an approval away before anyone decided it.
pub fn has_gone(home: &Home, id: Id) -> Result<bool> {
    // A decision is written before its approval is removed, so they are read the other way round.
    Ok(!home.approval(id).try_exists()? && !home.decision(id).try_exists()?)
}

/// Closes an ask unless it is settled, and takes its letter out of the owner's inbox.
pub fn withdraw(home: &Home, id: Id) -> Result<()> {
    let _lock = lock(home)?;
    if settle(home, id)?.is_none()
        && let Ok(Some(ask)) = store::load(&home.approval(id))
    {
        close_unanswered(home, ask, Verdict::Withdrawn)?;
    }
    archive_letter(home, id)
}

/// Expires the copy of an ask, once the host that asked has said that its wait is over. An ask of
/// this host's own is left alone.
pub fn expire_copy(home: &Home, id: Id) -> Result<()> {
    let _lock = lock(home)?;
    if settle(home, id)?.is_none()
        && let Ok(Some(ask)) = store::load::<Ask>(&home.approval(id))
        && ask.host.is_some()
    {
        close_unanswered(home, ask, Verdict::Expired)?;
    }
    Ok(())
}

/// Withdraws every call and proposal that a thread has asked on this host, and archives the letters
/// that asked. What another host asked is withdrawn there. Doing it again changes nothing.
pub fn withdraw_thread(home: &Home, thread: Id) -> Result<()> {
    for ask in readable(home)? {
        if ask.thread == thread && ask.host.is_none() {
            withdraw(home, ask.id)?;
        }
    }
    // This goes by the decisions, so it also finds a letter whose approval was withdrawn earlier.
    archive_letters(home, |id| {
        let decision = Decision::load(home, id);
        matches!(decision, Ok(Some(decision)) if decision.ask.thread == thread)
    })
}

/// Expires what is overdue, and finishes any decision that a crash cut off. An error with one
/// approval does not keep it from the others.
pub fn sweep(home: &Home) -> Result<()> {
    let mut first_error = None;
    for id in ids_in(&home.approvals())? {
        if let Err(error) = word_on(home, id) {
            first_error.get_or_insert(error);
        }
    }
    first_error.map_or(Ok(()), Err)
}

/// Publishes what earlier decisions staged before a crash. A new change is made from the files as
/// they are, and would otherwise leave those out. The caller holds the lock.
fn finish_cut_off_decisions(home: &Home) -> Result<()> {
    for id in ids_in(&home.approvals())? {
        if home.decision(id).exists() {
            settle(home, id)?;
        }
    }
    Ok(())
}

/// Stages what deciding a proposal changes. A call has no such effects, since its run makes it, and
/// nor has a copy from another host, since that host acts on the answer.
fn stage_effects(
    team: &Team,
    ask: &Ask,
    verdict: Verdict,
    note: Option<&str>,
) -> Result<Vec<Staged>> {
    let mut effects = Vec::new();
    let Some(proposal) = &ask.proposal else {
        return Ok(effects);
    };
    if ask.host.is_some() {
        return Ok(effects);
    }
    if verdict == Verdict::Approved {
        effects = proposal
            .stage(team, ask.id, ask.asked_at, &ask.summary)
            .with_context(|| format!("{} can't be applied, so deny it", ask.id))?;
    }
    // No run waits for a proposal, so a note goes by letter.
    if let Some(note) = note {
        let decided = match verdict {
            Verdict::Approved => "approved",
            _ => "denied",
        };
        let body = format!("I {decided} your proposal to {}. {note}", ask.headline());
        let id = ask.id.child(ask.asked_at, "note");
        let letter = Letter::bare(Kind::Notice, Name::owner(), ask.agent.clone(), body)
            .marked(ask.mark().as_ref());
        effects.push(Posted::stage(&team.home, id, &letter.stamped(id))?.file);
    }
    Ok(effects)
}

/// Returns an approval's decision, if it has one, after finishing what a crash cut off or expiring
/// it if it is overdue. The caller holds the lock.
fn settle(home: &Home, id: Id) -> Result<Option<Decision>> {
    if let Some(decision) = Decision::load(home, id)? {
        if home.approval(id).exists() {
            commit(home, &decision)?;
        }
        return Ok(Some(decision));
    }
    let Some(mut open) = store::load::<OpenAsk>(&home.approval(id))? else {
        return Ok(None);
    };
    if open.has_expired() {
        return close_unanswered(home, open.ask, Verdict::Expired).map(Some);
    }
    if open.update_reprieve() {
        store::replace(&home.approval(id), store::json(&open)?)?;
    }
    Ok(None)
}

fn close_unanswered(home: &Home, ask: Ask, verdict: Verdict) -> Result<Decision> {
    let decision = Decision {
        v: ask.v,
        at: clock::now(),
        word: verdict.into(),
        message: None,
        ask,
        effects: Vec::new(),
    };
    commit(home, &decision)?;
    Ok(decision)
}

/// Writes a decision and publishes its effects. Doing so again changes nothing. The approval's file
/// is removed last, so that after a crash it shows that there is more to do.
fn commit(home: &Home, decision: &Decision) -> Result<()> {
    let id = decision.ask.id;
    let is_new = store::create(&home.decision(id), store::json(decision)?)?;
    if !is_new {
        store::sync_name(&home.decision(id))?;
    }
    for file in &decision.effects {
        file.publish(home.root())?;
    }
    // The host that asked keeps the permission, since its gate is the one that looks.
    if decision.word.verdict == Verdict::Approved && decision.ask.host.is_none() {
        Permission::give(home, &decision.ask, &decision.word.extent)?;
    }
    store::remove(&home.approval(id))
}

/// Takes the letter that asked for an approval out of the owner's inbox.
pub fn archive_letter(home: &Home, id: Id) -> Result<()> {
    archive_letters(home, |asked| asked == id)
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

fn lock(home: &Home) -> Result<Lock> {
    Lock::wait_for_folder(&home.approvals())
}
