//! `approvals`, `approve` and `deny`.

use anyhow::Result;
use serde_json::json;

use super::Went;
use super::args::Answer;
use super::out::{Out, section};
use crate::approvals::{self, Approval, Verdict};
use crate::clock;
use crate::problem::explain;
use crate::team::Team;
use crate::worker::owner;

pub fn list(team: &Team, out: Out) -> Result<Went> {
    let mut pending = Vec::new();
    let mut went = Went::Fine;
    for read in approvals::pending(&team.home)? {
        match read {
            Ok(approval) => pending.push(approval),
            Err(error) => {
                out.aside(&explain(&error));
                went = Went::Badly;
            }
        }
    }
    out.report(&pending, |pending| {
        let words = |Approval {
                         id,
                         agent,
                         summary,
                         expires_at,
                         proposal,
                         ..
                     }: &Approval| {
            let verb = if proposal.is_some() {
                "proposes"
            } else {
                "asks"
            };
            let until = clock::shown(*expires_at, team.settings.timezone);
            section(
                &format!("{id}  {agent} {verb}, until {until}, to"),
                [summary.trim_end()],
            )
        };
        let all: String = pending.iter().map(words).collect();
        if all.is_empty() {
            "Nothing waits for you.".into()
        } else {
            all.trim_start().to_owned() + "\n\nAnswer with `orchestrator approve ID` or `deny ID`."
        }
    })?;
    Ok(went)
}

pub fn answer(team: &Team, answer: &Answer, verdict: Verdict, out: Out) -> Result<Went> {
    let note = answer
        .note
        .iter()
        .chain(&answer.words)
        .map(|word| word.trim())
        .collect::<Vec<_>>()
        .join(" ");
    let approval = owner::decide(team, &answer.id, verdict, &note)?;
    out.report(
        &json!({"id": approval.id, "agent": approval.agent, "tool": approval.tool, "verdict": verdict}),
        |_| {
            let next = format!(" {} goes on at the next tick, or at once under `serve`.", approval.agent);
            let (what, next) = match (verdict == Verdict::Approved, approval.proposal.is_some()) {
                (true, true) => ("Done", ""),
                (false, true) => ("Denied", ""),
                (true, false) => ("Approved, once", next.as_str()),
                (false, false) => ("Denied", next.as_str()),
            };
            format!("{what}: {}.{next}", approval.headline())
        },
    )?;
    Ok(Went::Fine)
}
