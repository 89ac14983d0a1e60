//! The coming week's wake-ups and what they may cost, worked out with no model call.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::{NaiveDate, TimeDelta};
use serde::Serialize;

use super::schedule::{self, Local, Occasion, Outcome};
use crate::budget::Scope;
use crate::clock::{self, Time};
use crate::config::{Cap, Tokens};
use crate::money::Usd;
use crate::name::Name;
use crate::problem::explain;
use crate::schedule::{Duty, Skip, checklist};
use crate::team::{Agent, Pauses, Team};

const DAYS: u32 = 7;
/// With no past run to go by, a run is taken to be so many calls, each with its prompt and so many
/// tokens of output.
const GUESSED_CALLS: u32 = 3;
const GUESSED_OUTPUT: u64 = 500;
const BYTES_PER_TOKEN: usize = 4;

#[derive(Serialize)]
pub struct Forecast {
    pub from: Time,
    pub to: Time,
    pub wakeups: usize,
    pub likely_usd: Usd,
    /// If no wake-up is skipped.
    pub busy_usd: Usd,
    /// If every run spends all that the caps allow.
    pub worst_usd: Cap,
    pub routines: Vec<Row>,
    pub problems: Vec<String>,
}

#[derive(Serialize)]
pub struct Row {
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
    by_day: BTreeMap<NaiveDate, usize>,
}

impl Forecast {
    /// `prompt_size` gives the bytes of an agent's system prompt and tools.
    pub fn of(team: &Team, prompt_size: impl Fn(&Agent) -> Result<usize>) -> Result<Self> {
        let from = clock::now();
        let pauses = Pauses::read(&team.home)?;
        let to = from + TimeDelta::days(DAYS.into());
        let mut routines = Vec::new();
        let mut problems = Vec::new();
        for duty in Duty::all(team)
            .filter(|duty| duty.timetable().is_some() && !pauses.is_paused(&duty.agent.name))
        {
            match prompt_size(duty.agent).and_then(|size| Row::of(duty, from, to, size)) {
                Ok(row) => routines.push(row),
                Err(error) => problems.push(explain(&error)),
            }
        }
        let caps = team.settings.budget;
        let is_free = team
            .settings
            .all_models()
            .all(|model| model.price.worst(1, model.max_tokens) == Usd::ZERO);
        let mut worst_usd = Cap::At(Usd::ZERO);
        for day in clock::day_of(from, team.settings.timezone)
            .iter_days()
            .take(DAYS as usize + 2)
        {
            let runs: usize = routines.iter().filter_map(|row| row.by_day.get(&day)).sum();
            let bounds = [
                times(caps.thread, runs),
                Scope::Routines.cap(caps),
                times(caps.agent_day, team.agents.len()),
            ];
            let most = if runs == 0 || is_free {
                Cap::At(Usd::ZERO)
            } else {
                bounds.into_iter().fold(Cap::Unlimited, Cap::min)
            };
            worst_usd = if let (Cap::At(sum), Cap::At(most)) = (worst_usd, most) {
                Cap::At(sum + most)
            } else {
                Cap::Unlimited
            };
        }
        let capped = |sum: Usd| {
            if let Cap::At(worst) = worst_usd {
                sum.min(worst)
            } else {
                sum
            }
        };
        let wanted = routines.iter().map(|row| row.likely_usd).sum();
        if capped(wanted) < wanted {
            problems.push(format!(
                "the likely work would cost {wanted}, so the caps will hold some of it. Raise \
                 them under [budget] in orchestrator.toml, or schedule less"
            ));
        }
        Ok(Self {
            from,
            to,
            wakeups: routines.iter().map(|row| row.wakeups).sum(),
            likely_usd: capped(wanted),
            busy_usd: capped(
                routines
                    .iter()
                    .map(|row| row.per_run_usd.times(row.wakeups as u32))
                    .sum(),
            ),
            worst_usd,
            routines,
            problems,
        })
    }
}

impl Row {
    fn of(duty: Duty<'_>, from: Time, to: Time, prompt_size: usize) -> Result<Self> {
        let settings = &duty.team.settings;
        let past = Occasion::recent(duty, DAYS)?;
        let task = match duty.job {
            Some(job) => Some(job.task.clone()),
            None => checklist::read(duty.team, duty.agent)?,
        };
        let standing = duty.standing(duty.recent()?.last());
        // Of the slots that are overdue, one runs.
        let overdue = duty
            .slots(&standing)
            .next()
            .filter(|slot| *slot <= from)
            .map(|_| from);
        let slots = overdue.into_iter().chain(
            duty.slots_after(from, &standing)
                .take_while(|slot| *slot <= to),
        );
        let mut slots = slots
            .filter(|slot| duty.is_awake(*slot))
            .take_while(|_| task.is_some())
            .peekable();
        let next = slots.peek().map(|slot| schedule::local(duty, *slot));
        let mut by_day = BTreeMap::new();
        slots.for_each(|slot| {
            *by_day
                .entry(clock::day_of(slot, settings.timezone))
                .or_default() += 1
        });

        let is_run = |it: &&Occasion| {
            matches!(
                it.outcome,
                Outcome::Silent | Outcome::Spoke | Outcome::Failed
            )
        };
        let costs: Vec<_> = past.iter().filter(is_run).map(|it| it.cost_usd).collect();
        let per_run_usd = match costs.len() {
            0 => {
                let input = (prompt_size + task.map_or(0, |task| task.len())) / BYTES_PER_TOKEN;
                let tokens = Tokens {
                    input: input as u64,
                    output: GUESSED_OUTPUT,
                    ..Tokens::default()
                };
                settings
                    .first_choice(duty.tier())
                    .price
                    .cost(tokens)
                    .times(GUESSED_CALLS)
            }
            runs => Usd::from(f64::from(costs.iter().copied().sum::<Usd>()) / runs as f64),
        };
        let wakeups = by_day.values().sum();
        let likely_runs = match duty.material(standing.run)? {
            // As often as last week, and once more for what is new now.
            Some(material) => (costs.len() + usize::from(!material.news.is_empty())).min(wakeups),
            None if duty.job.is_some() => wakeups,
            None => likely_beats(duty, wakeups, costs.len(), &past),
        };
        Ok(Self {
            name: schedule::name(duty),
            agent: duty.agent.name.clone(),
            next,
            wakeups,
            likely_runs,
            per_run_usd,
            past_runs: costs.len(),
            likely_usd: per_run_usd.times(likely_runs as u32),
            by_day,
        })
    }
}

/// One for each `max_quiet`, or last week's share of the beats if that is more and is known.
fn likely_beats(duty: Duty<'_>, wakeups: usize, runs: usize, past: &[Occasion]) -> usize {
    /// Fewer beats than this say little, since the first always runs.
    const ENOUGH: usize = 24;
    let max_quiet = duty
        .team
        .settings
        .rules(&duty.agent.name)
        .max_quiet
        .as_secs()
        .max(1);
    let least = (u64::from(DAYS) * 86_400).div_ceil(max_quiet) as usize;
    let beats = runs
        + past
            .iter()
            .filter(|it| matches!(it.skip, Some(Skip::Unchanged | Skip::Fruitless)))
            .count();
    let as_before = if beats < ENOUGH {
        0
    } else {
        wakeups * runs / beats
    };
    least.max(as_before).min(wakeups)
}

fn times(cap: Cap, factor: usize) -> Cap {
    if let Cap::At(cap) = cap {
        Cap::At(cap.times(factor as u32))
    } else {
        cap
    }
}
