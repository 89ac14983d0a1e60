//! All that is frozen when a run on a letter starts.

use anyhow::Result;
use chrono::TimeDelta;

use super::delegate::{self, Assignee};
use super::opening::{self, Background};
use super::prompt::Prompt;
use super::{marking, size};
use crate::asks::Permission;
use crate::config::{CacheLife, Tier};
use crate::id::Id;
use crate::journal::{Brief, History, Origin, Purpose, RunKind, Start};
use crate::mailbox::{Letter, Routine, Slot, Thread};
use crate::memory::conversation::{self, Conversation, Messages};
use crate::schedule::upkeep::Material;
use crate::schedule::{AgentRoutine, heartbeat};
use crate::team::{Agent, Team};
use crate::{budget, clock, repos, tools};

/// How a run on this letter would start. `file` is the letter's name among the claimed ones.
pub fn start(team: &Team, agent: &Agent, id: Id, file: &str, letter: &Letter) -> Result<Start> {
    if letter.is_talk(&team.settings)
        && let Some(run) = Thread::joined_by(&team.home, id)?
    {
        return Ok(after_joining(agent, id, file, letter, run));
    }
    let agent = &Agent {
        granted: Permission::grants_of(&team.home, &agent.name)?,
        is_overheard: letter.group,
        ..agent.clone()
    };
    let slot = letter.summons();
    let scheduled = slot.and_then(|slot| AgentRoutine::find(team, agent, &slot.routine));
    let previous_run = slot.and_then(|slot| slot.follows);
    let watched = scheduled.and_then(AgentRoutine::watched_fingerprints);
    let conversation = Conversation::of(&team.home, letter);
    let messages = match &conversation {
        Some(conversation) => conversation.messages()?,
        None => Messages::default(),
    };
    let material = match scheduled {
        Some(scheduled) => scheduled.material(previous_run)?,
        None => None,
    };
    let must_close =
        conversation.is_some() && (conversation::asks_to_restart(letter) || messages.is_too_long());
    let purpose = match slot {
        Some(slot) => purpose_of_slot(team, agent, slot, material.as_ref())?,
        None if must_close => Purpose::ClosesConversation,
        None => Purpose::Requested,
    };
    let told = purpose
        .heartbeat()
        .map(|context| context.told.clone())
        .unwrap_or_default();
    let background = Background {
        told,
        material,
        messages,
    };
    let (mut brief, flaw) = match delegate::for_letter(team, agent, letter)? {
        Assignee::Delegate(brief) => (*brief, None),
        Assignee::Agent => (for_agent(team, agent, letter, &background)?, None),
        Assignee::Nobody(flaw) => (for_agent(team, agent, letter, &background)?, Some(flaw)),
    };
    if let Some(tier) = scheduled.and_then(|scheduled| scheduled.job?.tier) {
        brief.tier = tier;
    }
    let mut start = Start {
        agent: agent.name.clone(),
        thread: letter.thread_as(id),
        thread_began: clock::now(),
        purpose,
        origin: origin(file, letter),
        outside: marking::at_start(team, agent, letter, &background, &brief)?,
        is_overheard: letter.group,
        watched,
        brief,
        flaw,
    };
    if start.thread != id {
        start = join_thread(team, start)?;
    }
    if let Some(repo) = &letter.repo
        && let Err(gone) = repos::folder(agent, repo)
    {
        start.flaw = Some(gone.to_string());
    }
    if !size::fits_caps(team, &start)? {
        // The dearer cache is only a saving, so no letter is refused for it.
        start.brief.cache_life = CacheLife::Usual;
        if start.flaw.is_none() {
            start.flaw = size::check(team, agent, &start)?;
        }
    }
    Ok(start)
}

fn purpose_of_slot(
    team: &Team,
    agent: &Agent,
    slot: &Slot,
    material: Option<&Material>,
) -> Result<Purpose> {
    Ok(match (slot.routine.clone(), material) {
        (Routine::Heartbeat, _) => {
            Purpose::Heartbeat(Some(heartbeat::context(team, agent, slot.follows)?))
        }
        (Routine::Job(name), Some(material)) => Purpose::Upkeep(name, Some(material.job.clone())),
        (Routine::Job(name), None) => Purpose::Job(name),
        (Routine::Project(name), _) => Purpose::Project(name),
    })
}

fn origin(file: &str, letter: &Letter) -> Origin {
    Origin::Letter {
        file: file.to_owned(),
        letter: Box::new(letter.clone()),
    }
}

/// The start of a run that calls no model, since its letter has joined this other run.
fn after_joining(agent: &Agent, id: Id, file: &str, letter: &Letter, run: Id) -> Start {
    Start {
        agent: agent.name.clone(),
        thread: id,
        thread_began: clock::now(),
        purpose: Purpose::Requested,
        origin: origin(file, letter),
        brief: Brief {
            persona: None,
            kind: RunKind::Joined(run),
            ..Brief::plain(Tier::Light, "", String::new(), String::new())
        },
        flaw: None,
        outside: None,
        watched: None,
        is_overheard: letter.group,
    }
}

/// A later run counts against the caps of its thread, so it takes over when and why that began.
fn join_thread(team: &Team, start: Start) -> Result<Start> {
    let (thread_began, inherited) = match History::read(&team.home, start.thread) {
        Ok(Some(History { state: first, .. })) => {
            (first.started_at, first.start.purpose.for_handoff())
        }
        // The first run has no readable journal here, as when the thread began on another host.
        Ok(None) | Err(_) => match Thread::read(&team.home, start.thread)?.tally {
            Some(tally) => (tally.began, Purpose::of_routine(tally.routine)),
            None => return Ok(start),
        },
    };
    let purpose = match (start.purpose, inherited) {
        (Purpose::ClosesConversation, Purpose::Requested) => Purpose::ClosesConversation,
        (_, inherited) => inherited,
    };
    Ok(Start {
        thread_began,
        purpose,
        ..start
    })
}

fn for_agent(
    team: &Team,
    agent: &Agent,
    letter: &Letter,
    background: &Background,
) -> Result<Brief> {
    let upkeep = background
        .material
        .as_ref()
        .and_then(|material| material.job.builtin);
    let prompt = match upkeep {
        // Such a run is given the notes in its first message.
        Some(upkeep) if upkeep.reads_new_notes() => Prompt::without_notes(team, agent)?,
        _ => Prompt::of(team, agent)?,
    };
    let tools = if letter.is_talk(&team.settings) {
        tools::offered_in_conversation(team, agent)
    } else {
        tools::offered(team, agent)
    };
    Ok(Brief {
        tier: team.settings.rules(&agent.name).tier,
        persona: None,
        kind: RunKind::Agent,
        system: team.settings.secrets.mask(prompt.text()),
        lasting: prompt.lasting,
        shared_tools: tools::count_alike(&tools),
        cache_life: cache_life(team, agent, letter),
        tools,
        opening: opening::of(team, agent, letter, background)?,
        pictures: Vec::new(),
        saw: prompt.saw,
    })
}

/// A write for an hour costs 2 times input, against 1.25. That pays only if the agent's next run is
/// likely within the hour: in a conversation, or when its last one was that recent.
fn cache_life(team: &Team, agent: &Agent, letter: &Letter) -> CacheLife {
    let an_hour_ago = clock::now() - TimeDelta::hours(1);
    // A ledger that can't be read is reported by the call that it stops.
    let is_busy = || budget::has_called_since(team, &agent.name, an_hour_ago).unwrap_or(false);
    if letter.is_talk(&team.settings) || is_busy() {
        CacheLife::Hour
    } else {
        CacheLife::Usual
    }
}
