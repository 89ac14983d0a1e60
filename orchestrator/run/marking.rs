//! How a run comes by the outside mark: from what its first message holds, or from what it takes in
//! later.

use anyhow::Result;

use super::opening::{self, Background};
use super::{Run, earlier};
use crate::journal::{Brief, Entry, State};
use crate::mailbox::{Letter, Routine};
use crate::marked_files::MarkedFiles;
use crate::model::{Outcome, Reply, Turn};
use crate::outside::{Links, Mark};
use crate::schedule::checklist;
use crate::skills;
use crate::skills::reading::{Found, Reading};
use crate::team::{Agent, Team};
use crate::tools::{self, Intake};

impl Run<'_> {
    /// Journals what a text brings with it. Call this before journalling the text.
    pub(super) fn take_in(&mut self, mut intake: Intake) -> Result<()> {
        if let Some(own) = &self.state().mark {
            let links = intake.links.without(&own.links);
            return if links.is_empty() {
                Ok(())
            } else {
                self.record(Entry::Linked { links })
            };
        }
        if intake.mark.is_some() {
            intake.links.add(links_so_far(self.state()));
        }
        match intake.into_mark() {
            Some(mark) => self.record(Entry::Marked(mark)),
            None => Ok(()),
        }
    }
}

/// No outside text has had a hand in anything that an unmarked run has been shown, or has said.
fn links_so_far(state: &State) -> Links {
    let mut texts = vec![state.start.brief.system.clone()];
    let of_reply = |reply: &Reply| {
        reply
            .calls
            .iter()
            .map(|call| call.arguments.to_string())
            .collect::<Vec<_>>()
    };
    let of_outcome = |outcome: &Outcome| outcome.text.clone();
    for turn in &state.turns {
        match turn {
            Turn::User(content) => texts.push(content.text.clone()),
            Turn::Model(reply, outcomes) => {
                texts.extend(of_reply(reply));
                texts.extend(outcomes.iter().map(of_outcome));
            }
        }
    }
    for (call, progress) in state.step() {
        texts.push(call.arguments.to_string());
        texts.extend(progress.outcome().map(of_outcome));
    }
    Links::in_text(&texts.join("\n"))
}

/// The mark of a run on this letter, from every part of its first message.
pub(super) fn at_start(
    team: &Team,
    agent: &Agent,
    letter: &Letter,
    background: &Background,
    brief: &Brief,
) -> Result<Option<Mark>> {
    let mut intake = Intake::of(&letter.body, letter.outside.clone());
    for (text, mark) in background.messages.with_marks() {
        intake.add(&text, mark);
    }
    for told in &background.told {
        intake.add(&told.gist, told.outside.clone());
    }
    if let Some(origin) = opening::origin_of_reminder(team, letter) {
        intake.add(&origin.letter.body, origin.letter.outside);
        let answer = origin.answer.unwrap_or_default();
        intake.add(&answer, origin.outside.map(|mark| mark.for_text(&answer)));
    }
    for run in earlier::tries(team, letter) {
        intake.add("", run.mark);
    }
    intake.add(letter.repo.as_ref().map_or("", |repo| &repo.rules), None);
    if let Some(material) = &background.material {
        let marked = MarkedFiles::read(team)?;
        for path in material.job.material.keys().chain(&material.news) {
            let path = tools::real(&team.home.root().join(path));
            intake.add("", path.and_then(|path| marked.mark_of(&path)));
        }
    }
    if letter
        .summons()
        .is_some_and(|slot| slot.routine == Routine::Heartbeat)
    {
        add_heartbeat(team, agent, &mut intake)?;
    }
    if intake.mark.is_some() {
        intake.add(&brief.system, None);
    }
    Ok(intake.into_mark())
}

fn add_heartbeat(team: &Team, agent: &Agent, intake: &mut Intake) -> Result<()> {
    intake.add(&checklist::read(team, agent)?.unwrap_or_default(), None);
    if let Some(reading) = Reading::of(team, agent)?
        && let Ok(skill) = skills::find(team, agent, &reading.skill)
    {
        let found = match reading.found {
            Found::Facts(facts) => serde_json::to_string(&facts)?,
            Found::Failure(cause) => cause,
        };
        intake.add(&found, tools::mark_of_facts(team, agent, skill, &found));
    }
    Ok(())
}
