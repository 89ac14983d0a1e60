//! All that is frozen when a run on a letter starts.

use anyhow::Result;

use super::hands;
use super::opening::{self, Background};
use super::prompt::Prompt;
use crate::id::Id;
use crate::journal::{Brief, Conduct, History, Origin, Start, Vigil};
use crate::mailbox::{Letter, Thread};
use crate::memory::conversation::{self, Conversation};
use crate::schedule::{Duty, heartbeat};
use crate::team::{Agent, Team};
use crate::{clock, tools};

/// How a run on this letter would start.
pub fn start(team: &Team, agent: &Agent, id: Id, file: &str, letter: &Letter) -> Result<Start> {
    let (slot, thread) = (letter.summons(), letter.thread_as(id));
    let (duty, follows) =
        (slot.and_then(|slot| Duty::summoned(team, agent, &slot.routine)), slot.and_then(|slot| slot.follows));
    let vigil = duty.filter(|duty| duty.job.is_none()).map(|_| heartbeat::vigil(team, agent, follows)).transpose()?;
    let talk = Conversation::of(&team.home, letter);
    let background = Background {
        told: vigil.as_ref().map(|vigil| vigil.told.clone()).unwrap_or_default(),
        material: duty.map(|duty| duty.material(follows)).transpose()?.flatten(),
        messages: talk.as_ref().map(Conversation::messages).transpose()?.unwrap_or_default(),
    };
    let (mut brief, flaw) = match hands::for_letter(team, agent, letter)? {
        Ok(Some(brief)) => (brief, None),
        chosen => (for_agent(team, agent, letter, &background)?, chosen.err()),
    };
    brief.tier = duty.and_then(|duty| duty.job?.tier).unwrap_or(brief.tier);
    let start = Start {
        agent: agent.name.clone(),
        thread,
        thread_began: clock::now(),
        routine: slot.map(|slot| slot.routine.clone()),
        vigil,
        is_upkeep: background.material.is_some(),
        chore: background.material.map(|material| material.chore),
        closes: talk.is_some() && (conversation::is_new(letter) || background.messages.is_too_long()),
        origin: Origin::Letter { file: file.to_owned(), letter: Box::new(letter.clone()) },
        brief,
        flaw,
    };
    if thread == id {
        return Ok(start);
    }
    let Ok(Some(History { state: first, .. })) = History::read(&team.home, thread) else {
        let Some(tally) = Thread::read(&team.home, thread)?.tally else { return Ok(start) };
        return Ok(Start { thread_began: tally.began, routine: tally.routine, ..start });
    };
    let vigil = first.start.vigil.as_ref().map(|beat| Vigil { told: beat.told.clone(), ..Vigil::default() });
    Ok(Start {
        thread_began: first.started_at,
        routine: first.start.routine.clone(),
        vigil,
        is_upkeep: first.start.is_upkeep,
        ..start
    })
}

fn for_agent(team: &Team, agent: &Agent, letter: &Letter, background: &Background) -> Result<Brief> {
    let prompt = Prompt::of(team, agent)?;
    Ok(Brief {
        tier: team.settings.rules(&agent.name).tier,
        persona: None,
        conduct: Conduct::Agent,
        system: team.settings.secrets.mask(prompt.text()),
        lasting: prompt.lasting,
        tools: tools::offered(team, agent),
        opening: opening::of(team, agent, letter, background)?,
        saw: prompt.saw,
    })
}
