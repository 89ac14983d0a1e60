//! The coming week's wake-ups and what they may cost, worked out with no model call.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::{NaiveDate, TimeDelta};
use serde::Serialize;

use super::schedule::{self, Local, PastSlot, SlotOutcome};
use crate::budget::Scope;
use crate::clock::{self, Time};
use crate::config::{Cap, Model, Tokens};
use crate::money::Usd;
use crate::name::Name;
use crate::problem::explain;
use crate::schedule::{AgentRoutine, Position, Skip, checklist};
use crate::team::{Agent, Pauses, Team};

const DAYS: u32 = 7;
/// With no past run to go by, a run is taken to be so many calls, each with its prompt and so many
/// tokens of output.
const GUESSED_CALLS: u32 = 3;
const GUESSED_OUTPUT: u64 = 500;
const BYTES_PER_TOKEN: usize = 4;
/// Fewer past beats than this say little about the next, since the first always runs.
const ENOUGH_BEATS: usize = 24;

#[derive(Serialize)]
pub struct Forecast {
    pub from: Time,
    pub to: Time,
    pub wakeups: usize,
    pub likely_usd: Usd,
    /// The cost if no wake-up is skipped.
    pub busy_usd: Usd,
    /// The cost if every run spends all that the caps allow.
    pub worst_usd: Cap,
    pub routines: Vec<RoutineForecast>,
    pub problems: Vec<String>,
}

#[derive(Serialize)]
pub struct RoutineForecast {
    pub name: String,
    pub agent: Name,
    pub next: Option<Local>,
    /// The slots that could lead to a model call.
    pub wakeups: usize,
    pub likely_runs: usize,
    pub per_run_usd: Usd,
    /// How many of last week's runs `per_run_usd` is the mean of. With none, it is a guess from
    /// the prompt's size.
    pub past_runs: usize,
    pub likely_usd: Usd,
    #[serde(skip)]
    wakeups_by_day: BTreeMap<NaiveDate, usize>,
}

impl Forecast {
    /// `prompt_size` gives the bytes of an agent's system prompt and tools.
    pub fn of(team: &Team, prompt_size: impl Fn(&Agent) -> Result<usize>) -> Result<Self> {
        let from = clock::now();
        let pauses = Pauses::read(&team.home)?;
        let to = from + TimeDelta::days(DAYS.into());
        let mut routines = Vec::new();
        let mut problems = Vec::new();
        for routine in AgentRoutine::all(team) {
            if !routine.is_enabled() || pauses.is_paused(&routine.agent.name) {
                continue;
            }
            let size = prompt_size(routine.agent);
            match size.and_then(|size| RoutineForecast::of(routine, from, to, size)) {
                Ok(forecast) => routines.push(forecast),
                Err(error) => problems.push(explain(&error)),
            }
        }
        let worst_usd = worst_case(team, from, &routines);
        let capped = |sum: Usd| match worst_usd {
            Cap::At(worst) => sum.min(worst),
            Cap::Unlimited => sum,
        };
        let likely = routines.iter().map(|routine| routine.likely_usd).sum();
        let busy = routines.iter().map(RoutineForecast::busy_usd).sum();
        if capped(likely) < likely {
            problems.push(format!(
                "the likely work would cost {likely}, so the caps will hold some of it. Raise \
                 them under [budget] in orchestrator.toml, or schedule less"
            ));
        }
        Ok(Self {
            from,
            to,
            wakeups: routines.iter().map(|routine| routine.wakeups).sum(),
            likely_usd: capped(likely),
            busy_usd: capped(busy),
            worst_usd,
            routines,
            problems,
        })
    }
}

impl RoutineForecast {
    fn of(routine: AgentRoutine<'_>, from: Time, to: Time, prompt_size: usize) -> Result<Self> {
        let past = PastSlot::recent(routine, DAYS)?;
        let task = match routine.job {
            Some(job) => Some(job.task.clone()),
            None => checklist::read(routine.team, routine.agent)?,
        };
        let position = routine.read_position()?;

        let mut next = None;
        let mut wakeups_by_day = BTreeMap::new();
        if task.is_some() {
            for slot in wakeups_between(routine, &position, from, to) {
                next.get_or_insert(schedule::local(routine, slot));
                let day = clock::day_of(slot, routine.team.settings.timezone);
                *wakeups_by_day.entry(day).or_default() += 1;
            }
        }
        let wakeups = wakeups_by_day.values().sum();

        let runs = past.iter().filter(|slot| has_ended(slot));
        let past_runs = runs.clone().count();
        let per_run_usd = if past_runs == 0 {
            guessed_cost(routine, prompt_size + task.unwrap_or_default().len())
        } else {
            let total: Usd = runs.map(|slot| slot.cost_usd).sum();
            Usd::from(f64::from(total) / past_runs as f64)
        };
        let likely_runs = likely_runs(routine, &position, wakeups, &past)?;
        Ok(Self {
            name: routine.name().into(),
            agent: routine.agent.name.clone(),
            next,
            wakeups,
            likely_runs,
            per_run_usd,
            past_runs,
            likely_usd: per_run_usd.times(likely_runs as u32),
            wakeups_by_day,
        })
    }

    fn busy_usd(&self) -> Usd {
        self.per_run_usd.times(self.wakeups as u32)
    }
}

fn wakeups_between(
    routine: AgentRoutine<'_>,
    position: &Position,
    from: Time,
    to: Time,
) -> impl Iterator<Item = Time> {
    // However many slots are overdue, one of them runs, and it does so at once.
    let is_overdue = routine
        .slots(position)
        .next()
        .is_some_and(|slot| slot <= from);
    let overdue = is_overdue.then_some(from);
    let coming = routine
        .slots_after(from, position)
        .take_while(move |slot| *slot <= to);
    overdue
        .into_iter()
        .chain(coming)
        .filter(move |slot| routine.may_start_at(*slot))
}

fn has_ended(slot: &PastSlot) -> bool {
    matches!(
        slot.outcome,
        SlotOutcome::Silent | SlotOutcome::Spoke | SlotOutcome::Failed
    )
}

fn guessed_cost(routine: AgentRoutine<'_>, input_bytes: usize) -> Usd {
    let tokens = Tokens {
        input: (input_bytes / BYTES_PER_TOKEN) as u64,
        output: GUESSED_OUTPUT,
        ..Tokens::default()
    };
    let model = routine.team.settings.first_choice(routine.tier());
    model.price.cost(tokens).times(GUESSED_CALLS)
}

/// How many of the week's `wakeups` are likely to lead to a run, going by the `past` week's slots.
fn likely_runs(
    routine: AgentRoutine<'_>,
    position: &Position,
    wakeups: usize,
    past: &[PastSlot],
) -> Result<usize> {
    let past_runs = past.iter().filter(|slot| has_ended(slot)).count();
    Ok(match routine.material(position.run)? {
        // With no news now, a routine that watches files runs as often as last week.
        _ if routine.lacks_watched_news(position.run)? => past_runs.min(wakeups),
        // Upkeep runs as often as last week, and once more for what is new now.
        Some(material) => (past_runs + usize::from(!material.news.is_empty())).min(wakeups),
        None if routine.is_heartbeat() => likely_beats(routine, wakeups, past_runs, past),
        None if routine.job.is_some_and(|job| !job.watch.is_empty()) => {
            (past_runs + 1).min(wakeups)
        }
        None => wakeups,
    })
}

/// A heartbeat runs once for each `max_quiet`, or on last week's share of its beats if that is more
/// and is known.
fn likely_beats(
    routine: AgentRoutine<'_>,
    wakeups: usize,
    past_runs: usize,
    past: &[PastSlot],
) -> usize {
    let max_quiet = routine.rules().max_quiet.as_secs().max(1);
    let least = (u64::from(DAYS) * 86_400).div_ceil(max_quiet) as usize;
    let has_rested = |slot: &&PastSlot| {
        matches!(
            slot.skip,
            Some(Skip::Unchanged | Skip::Fruitless | Skip::Watch)
        )
    };
    let past_beats = past_runs + past.iter().filter(has_rested).count();
    let as_before = if past_beats < ENOUGH_BEATS {
        0
    } else {
        wakeups * past_runs / past_beats
    };
    least.max(as_before).min(wakeups)
}

/// Adds up, for each day that has a wake-up, the lowest of the caps that bind it.
fn worst_case(team: &Team, from: Time, routines: &[RoutineForecast]) -> Cap {
    let settings = &team.settings;
    let is_free = |model: &Model| model.price.worst(1, model.max_tokens) == Usd::ZERO;
    if settings.all_models().all(is_free) {
        return Cap::At(Usd::ZERO);
    }
    let caps = settings.budget;
    let first_day = clock::day_of(from, settings.timezone);
    let mut total = Usd::ZERO;
    // The week starts within one day and ends within another, and the clocks may change in it.
    for day in first_day.iter_days().take(DAYS as usize + 2) {
        let runs = routines
            .iter()
            .filter_map(|routine| routine.wakeups_by_day.get(&day))
            .sum();
        if runs == 0 {
            continue;
        }
        let lowest = Scope::Routines
            .cap(caps)
            .min(times(caps.thread, runs))
            .min(times(caps.agent_day, team.agents.len()));
        match lowest {
            Cap::At(most) => total += most,
            Cap::Unlimited => return Cap::Unlimited,
        }
    }
    Cap::At(total)
}

fn times(cap: Cap, factor: usize) -> Cap {
    match cap {
        Cap::At(cap) => Cap::At(cap.times(factor as u32)),
        Cap::Unlimited => Cap::Unlimited,
    }
}
