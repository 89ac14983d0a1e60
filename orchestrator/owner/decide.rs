//! `approve` and `deny`.

use anyhow::{Result, bail};
use serde_json::json;

use super::caller::Caller;
use super::outcome::Outcome;
use crate::approvals::{self, Approval, Verdict};
use crate::id::Id;
use crate::live::nudge;
use crate::problem::Misuse;
use crate::report::find;
use crate::team::Team;

pub(super) fn answer(
    team: &Team,
    caller: Caller,
    typed: &str,
    verdict: Verdict,
    note: &str,
) -> Result<Outcome> {
    let id = find::approval(&team.home, typed)?;
    if let Some(message) = caller.message()
        && !find::is_ending(typed, id)
    {
        must_be_older(team, id, message)?;
    }
    let approval = decide(team, &id.to_string(), verdict, note)?;
    let text = match caller {
        Caller::CommandLine => long_text(&approval, verdict),
        _ => short_text(&approval, verdict),
    };
    Ok(outcome(&approval, verdict, text))
}

/// A thread's id stands for whatever waits in it. In a message that comes late or twice, that may
/// be something which its writer has never seen.
fn must_be_older(team: &Team, id: Id, message: Id) -> Result<()> {
    // Some services give a message's time in whole seconds.
    let written = message.time().timestamp();
    let newer = approvals::readable(&team.home)?
        .find(|approval| approval.id == id && approval.asked_at.timestamp() > written);
    if let Some(approval) = newer {
        bail!(Misuse(format!(
            "this was asked after you wrote, so give its own id.\n\n{}",
            offer(&approval)
        )));
    }
    Ok(())
}

/// Records the owner's word, given on this host or another.
pub fn decide(team: &Team, typed: &str, verdict: Verdict, note: &str) -> Result<Approval> {
    let id = find::approval(&team.home, typed)?;
    let note = team.settings.secrets.mask(note.trim());
    let note = (!note.is_empty()).then_some(note);
    let approval = approvals::decide(team, id, verdict, note)?;
    nudge(&team.home, Some(approval.thread));
    Ok(approval)
}

/// One line on what waits, with the command that approves it.
pub(super) fn offer(approval: &Approval) -> String {
    format!(
        "{} asks to {}: `orchestrator approve {}`",
        approval.agent,
        approval.headline(),
        approval.id
    )
}

fn outcome(approval: &Approval, verdict: Verdict, text: String) -> Outcome {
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

fn short_text(approval: &Approval, verdict: Verdict) -> String {
    let done = match verdict {
        Verdict::Approved => "Approved",
        _ => "Denied",
    };
    format!("{done}: {}, to {}.", approval.agent, approval.headline())
}

fn long_text(approval: &Approval, verdict: Verdict) -> String {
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
