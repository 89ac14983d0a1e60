//! `approve` and `deny`.

use anyhow::{Result, bail};
use serde_json::json;

use crate::asks::{self, Ask, Extent, Proposal, Verdict, Word};
use crate::clock;
use crate::id::Id;
use crate::live::nudge;
use crate::name::Name;
use crate::owner::chat::TIME_TO_READ;
use crate::owner::verb::{AnyVerb, Context, Syntax, Verb};
use crate::owner::{Caller, Chat, Command, Outcome};
use crate::owner::{extent, which_approval};
use crate::problem::Misuse;
use crate::report::find;
use crate::schedule::AgentRoutine;
use crate::team::Team;

pub(super) const APPROVE: Syntax = Syntax {
    names: &["approve"],
    help: "[ID] [NOTE] allows what an agent asks; --step, --always or --like PATTERN \
           allows more",
    verb: |command, chat| parse(command, chat, Verdict::Approved),
};

pub(super) const DENY: Syntax = Syntax {
    names: &["deny"],
    help: "[ID] [NOTE] refuses it",
    verb: |command, chat| parse(command, chat, Verdict::Denied),
};

pub struct Decide {
    pub id: String,
    pub verdict: Verdict,
    pub extent: Extent,
    pub note: String,
}

impl Verb for Decide {
    fn run(&self, Context { team, caller }: Context<'_>) -> Result<Outcome> {
        let typed = &self.id;
        let word = Word {
            verdict: self.verdict,
            extent: self.extent.clone(),
            note: Some(self.note.clone()),
        };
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
        let approval = decide(team, &id.to_string(), word.clone())?;
        let text = if approval.is_question() {
            format!("{} goes on without an answer.", approval.agent)
        } else if caller == Caller::CommandLine {
            long_text(&approval, &word)
        } else {
            short_text(&approval, word.verdict) + &what_stands(&approval, &word.extent)
        };
        Ok(outcome(&approval, word.verdict, text))
    }
}

/// Reads the words after `/approve` or `/deny`.
fn parse<'a>(command: &Command<'a>, chat: &Chat<'a>, verdict: Verdict) -> Result<AnyVerb<'a>> {
    let (extent, words) = match verdict {
        Verdict::Approved => extent::split(command.rest)?,
        _ => (Extent::Once, command.rest.into()),
    };
    let (id, note) = which_approval::split(chat, command.named, &words)?;
    let note = note.into();
    Ok(Box::new(Decide {
        id,
        verdict,
        extent,
        note,
    }))
}

/// A message may come late or twice, so the question must have been there when it was written.
fn must_be_older(approval: &Ask, message: Id) -> Result<()> {
    let written = message.time();
    // Some services give a message's time in whole seconds.
    if approval.asked_at.timestamp() > written.timestamp() {
        bail!(Misuse(format!(
            "this was asked after you wrote, so give its own id.\n\n{}",
            approval.offer()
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
pub fn too_soon(approval: &Ask) -> Misuse {
    Misuse(format!(
        "this question has only just appeared. Read it, and then answer again.\n\n{}",
        approval.offer()
    ))
}

/// Records the owner's word, given on this host or another.
pub fn decide(team: &Team, typed: &str, mut word: Word) -> Result<Ask> {
    let id = find::approval(&team.home, typed)?;
    let note = word
        .note
        .map(|note| team.settings.secrets.mask(note.trim()));
    word.note = note.filter(|note| !note.is_empty());
    let verdict = word.verdict;
    let approval = asks::decide(team, id, word, None)?;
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
    format!(
        "{done}: {}, to {}.",
        approval.agent,
        approval.headline_with_subject()
    )
}

/// What an approval allows besides the call itself.
fn what_stands(approval: &Ask, extent: &Extent) -> String {
    let marked = match (&approval.background.outside, &approval.grant) {
        (None, None) => ", except after outside text",
        _ => "",
    };
    let what = match extent {
        Extent::Once => return String::new(),
        Extent::Step => {
            return " So is the rest of the step that was shown, up to the first failure.".into();
        }
        Extent::Always => "This".into(),
        Extent::Like(pattern) => format!("What is like “{pattern}”"),
    };
    let place = approval
        .host
        .as_ref()
        .map_or(String::new(), |host| format!(" on {host}"));
    format!(
        " {what} asks no more{marked}, until you use `orchestrator permissions revoke {}`{place}.",
        approval.id
    )
}

fn long_text(approval: &Ask, word: &Word) -> String {
    let done = match word.verdict {
        Verdict::Approved if approval.proposal.is_some() => "Done",
        Verdict::Approved if !word.extent.is_once() => "Approved",
        Verdict::Approved if approval.grant.is_some() => "Approved, for this request",
        Verdict::Approved => "Approved, once",
        _ => "Denied",
    };
    let deed = approval.headline_with_subject();
    // With a second dot, `ls .` would read as another command.
    let full_stop = if deed.ends_with('.') { "" } else { "." };
    let mut text = format!(
        "{done}: {deed}{full_stop}{}",
        what_stands(approval, &word.extent)
    );
    if approval.proposal.is_none() {
        text += &format!(
            " {} goes on at the next tick, or at once under `serve`.",
            approval.agent
        );
    }
    text
}
