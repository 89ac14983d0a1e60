//! `approve` and `deny`.

use anyhow::{Result, bail};
use serde_json::json;

use super::caller::Caller;
use super::chat::TIME_TO_READ;
use super::outcome::Outcome;
use crate::asks::{self, Ask, Proposal, Verdict};
use crate::clock;
use crate::id::Id;
use crate::live::nudge;
use crate::name::Name;
use crate::problem::Misuse;
use crate::report::find;
use crate::schedule::AgentRoutine;
use crate::team::Team;

pub(super) fn approve_or_deny(
    team: &Team,
    caller: Caller,
    typed: &str,
    verdict: Verdict,
    note: &str,
) -> Result<Outcome> {
    let id = find::approval(&team.home, typed)?;
    // A thread's id stands for whatever waits in it, which may be something nobody has seen.
    if !find::is_ending(typed, id)
        && let Some(approval) = asks::readable(&team.home)?.find(|other| other.id == id)
    {
        match caller.message() {
            Some(message) => must_be_older(&approval, message)?,
            None => must_be_no_repeat(team, &approval)?,
        }
    }
    let approval = decide(team, &id.to_string(), verdict, note)?;
    let text = match caller {
        _ if approval.is_question() => format!("{} goes on without an answer.", approval.agent),
        Caller::CommandLine => long_text(&approval, verdict),
        _ => short_text(&approval, verdict),
    };
    Ok(outcome(&approval, verdict, text))
}

/// A message may come late or twice, so the question must have been there when it was written.
fn must_be_older(approval: &Ask, message: Id) -> Result<()> {
    let written = message.time();
    // Some services give a message's time in whole seconds.
    if approval.asked_at.timestamp() > written.timestamp() {
        bail!(Misuse(format!(
            "this was asked after you wrote, so give its own id.\n\n{}",
            offer(approval)
        )));
    }
    if written.min(clock::now()) < approval.asked_at + TIME_TO_READ {
        bail!(too_soon(approval));
    }
    Ok(())
}

/// A command that is run twice would answer the question that its first run led to.
fn must_be_no_repeat(team: &Team, approval: &Ask) -> Result<()> {
    if clock::since(approval.asked_at) < TIME_TO_READ
        && asks::follows_a_decision(&team.home, approval)?
    {
        bail!(too_soon(approval));
    }
    Ok(())
}

/// The error for an answer that doesn't name its question, and came before that could be read.
pub(super) fn too_soon(approval: &Ask) -> Misuse {
    Misuse(format!(
        "this question has only just appeared. Read it, and then answer again.\n\n{}",
        offer(approval)
    ))
}

/// Records the owner's word, given on this host or another.
pub fn decide(team: &Team, typed: &str, verdict: Verdict, note: &str) -> Result<Ask> {
    let id = find::approval(&team.home, typed)?;
    let note = team.settings.secrets.mask(note.trim());
    let note = (!note.is_empty()).then_some(note);
    let approval = asks::decide(team, id, verdict, note, None)?;
    if verdict == Verdict::Approved
        && approval.host.is_none()
        && let Some(Proposal::Job(change)) = &approval.proposal
        && let Err(error) = begin_job(team, &change.name)
    {
        tracing::warn!(
            "the job `{}` counts only from the next tick: {error:#}",
            change.name
        );
    }
    nudge(&team.home, Some(approval.thread));
    Ok(approval)
}

/// A job counts from its approval, since its first slot may come before the next tick does.
fn begin_job(team: &Team, name: &Name) -> Result<()> {
    let changed = Team::open(team.home.clone())?;
    AgentRoutine::jobs(&changed)
        .filter(|routine| routine.name() == name.as_str())
        .try_for_each(AgentRoutine::begin)
}

/// One line on what waits, with the command that approves or answers it.
pub(super) fn offer(approval: &Ask) -> String {
    if approval.is_question() {
        let Ask { id, agent, .. } = approval;
        return format!(
            "{agent} asks “{}”: `orchestrator answer {id} TEXT`",
            approval.headline()
        );
    }
    format!(
        "{} asks to {}: `orchestrator approve {}`",
        approval.agent,
        approval.headline(),
        approval.id
    )
}

fn outcome(approval: &Ask, verdict: Verdict, text: String) -> Outcome {
    let json = json!({
        "id": approval.id,
        "agent": approval.agent,
        "tool": approval.tool,
        "verdict": verdict,
    });
    let outcome = Outcome::new(json, text);
    // No run waits for a proposal.
    if approval.proposal.is_some() {
        outcome
    } else {
        outcome.continuing(approval.thread)
    }
}

fn short_text(approval: &Ask, verdict: Verdict) -> String {
    let done = match verdict {
        Verdict::Approved => "Approved",
        _ => "Denied",
    };
    format!("{done}: {}, to {}.", approval.agent, approval.headline())
}

fn long_text(approval: &Ask, verdict: Verdict) -> String {
    let done = match (verdict, &approval.proposal) {
        (Verdict::Approved, Some(_)) => "Done",
        (Verdict::Approved, None) => "Approved, once",
        _ => "Denied",
    };
    let mut text = format!("{done}: {}.", approval.headline());
    if approval.proposal.is_none() {
        text += &format!(
            " {} goes on at the next tick, or at once under `serve`.",
            approval.agent
        );
    }
    text
}
