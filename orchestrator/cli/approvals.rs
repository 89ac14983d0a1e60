//! `approvals`, and the arguments of `approve` and `deny`.

use anyhow::Result;

use super::Exit;
use super::args::{Approval, Decision};
use super::out::{Out, section};
use crate::asks::{self, Ask, Extent, Verdict};
use crate::clock;
use crate::owner::verbs::decide::Decide;
use crate::problem::explain;
use crate::team::Team;

pub fn list(team: &Team, out: Out) -> Result<Exit> {
    let mut pending = Vec::new();
    let mut exit = Exit::Success;
    for read in asks::pending(&team.home)? {
        match read {
            Ok(ask) if ask.is_question() => {}
            Ok(approval) => pending.push(approval),
            Err(error) => {
                out.aside(&explain(&error));
                exit = Exit::Failure;
            }
        }
    }
    out.report(&pending, |pending| {
        if pending.is_empty() {
            return "Nothing waits for you.".into();
        }
        let sections: String = pending
            .iter()
            .map(|approval| describe(team, approval))
            .collect();
        let wider = if pending.iter().any(|approval| approval.proposal.is_none()) {
            " With `--always` or `--like PATTERN` a call asks no more."
        } else {
            ""
        };
        format!(
            "{}\n\nAnswer with `orchestrator approve ID` or `deny ID`.{wider}\n\
             To know more first, use `ask ID TEXT`.",
            sections.trim_start()
        )
    })?;
    Ok(exit)
}

fn describe(team: &Team, approval: &Ask) -> String {
    let Ask { id, agent, .. } = approval;
    let verb = if approval.proposal.is_some() {
        "proposes"
    } else {
        "asks"
    };
    let until = clock::shown(approval.expires_at, team.settings.timezone);
    let title = format!("{id}  {agent} {verb}, until {until}, to");
    let offers = approval.offers().into_iter();
    let offers: String = offers.map(|offer| format!("\n\n{offer}")).collect();
    section(&title, [approval.summary.trim_end()]) + &background(approval) + &offers
}

pub fn background(ask: &Ask) -> String {
    let parts = ask.background.parts().into_iter();
    parts
        .map(|(title, items)| section(title, items).replacen("\n\n", "\n", 1))
        .collect()
}

impl Approval {
    pub fn verb(self) -> Decide {
        let extent = match self.like {
            Some(pattern) => Extent::Like(pattern.trim().into()),
            None if self.always => Extent::Always,
            None if self.step => Extent::Step,
            None => Extent::Once,
        };
        self.decision.verb(Verdict::Approved, extent)
    }
}

impl Decision {
    pub fn verb(self, verdict: Verdict, extent: Extent) -> Decide {
        let words = self.note.iter().chain(&self.words);
        let note = words.map(|word| word.trim()).collect::<Vec<_>>().join(" ");
        let id = self.id;
        Decide {
            id,
            verdict,
            extent,
            note,
        }
    }
}
