//! Jobs and heartbeats: when each last came round, when it comes next, and what became of every slot.

use std::collections::HashMap;

use anyhow::Result;
use chrono::{DateTime, FixedOffset, TimeDelta};
use serde::Serialize;

use crate::clock::{self, Time};
use crate::config::Tier;
use crate::id::Id;
use crate::journal::{Ending, History};
use crate::mailbox::Inbox;
use crate::money::Usd;
use crate::name::Name;
use crate::problem::explain;
use crate::schedule::{self, Duty, Event, GRACE, Skip};
use crate::team::Pauses;

/// Enough slots to get through a night of one-second beats.
const MOST_ASLEEP: usize = 100_000;

/// In the duty's own zone.
pub type Local = DateTime<FixedOffset>;

#[derive(Serialize)]
pub struct Outlook {
    /// The job's name, or `heartbeat`.
    pub name: String,
    pub agent: Name,
    /// None while it is switched off.
    pub next: Option<Local>,
    pub enabled: bool,
    pub schedule: String,
    pub timezone: &'static str,
    pub tier: Tier,
    /// The last slot that came round, and why it didn't run.
    pub last: Option<Local>,
    pub skipped: Option<String>,
    pub overdue: bool,
    pub problem: Option<String>,
}

/// What became of a slot, or of several missed in a row.
#[derive(Serialize)]
pub struct Occasion {
    pub name: String,
    pub agent: Name,
    /// When it was due, or when the owner asked for it.
    pub at: Local,
    pub slots: usize,
    pub outcome: Outcome,
    pub skip: Option<Skip>,
    /// The reason for a skip, a wait or a failure, in words.
    pub why: Option<String>,
    pub run: Option<Id>,
    pub cost_usd: Usd,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Skipped,
    Outstanding,
    Silent,
    /// The owner got its reply.
    Spoke,
    Failed,
}

impl Outlook {
    pub fn of(duty: Duty<'_>, pauses: &Pauses) -> Self {
        let (lines, mut problem) = match duty.recent() {
            Ok(lines) => (lines, None),
            Err(error) => (Vec::new(), Some(explain(&error))),
        };
        let standing = duty.standing(lines.last().map(|line| &line.entry));
        let has_work = duty.timetable().is_some()
            && duty.has_work().unwrap_or_else(|error| {
                problem.get_or_insert(explain(&error));
                false
            });
        let last = lines.iter().rev().find_map(|line| match line.entry.event {
            Event::Fired { slot, .. } => Some((slot.unwrap_or(line.at), None)),
            Event::Skipped { slot, why, .. } => Some((slot, Some(why))),
            Event::Withdrawn { why, .. } => Some((line.at, Some(why))),
            Event::Began | Event::ClockWentBack => None,
        });
        let next = duty.slots(&standing).take(MOST_ASLEEP).find(|slot| duty.is_awake(*slot));
        let timetable = duty.timetable().or(duty.job.map(|job| &job.timetable));
        Self {
            name: name(duty),
            agent: duty.agent.name.clone(),
            next: next.map(|next| local(duty, next)),
            enabled: duty.timetable().is_some(),
            schedule: timetable.map_or("off".into(), |timetable| timetable.text.clone()),
            timezone: zone(duty).name(),
            tier: duty.tier(),
            last: last.map(|(slot, _)| local(duty, slot)),
            skipped: last.and_then(|(_, why)| Some(why?.to_string())),
            // A beat with an empty checklist would have done nothing, so nothing is overdue.
            overdue: has_work
                && !pauses.cover(&duty.agent.name)
                && next.is_some_and(|next| next + GRACE < clock::now()),
            problem: problem.or_else(|| duty.never_fires(&standing)),
        }
    }
}

impl Occasion {
    /// Those that were dealt with in the last so many days, oldest first.
    pub fn recent(duty: Duty<'_>, days: u32) -> Result<Vec<Self>> {
        let (home, from) = (&duty.team.home, clock::now() - TimeDelta::days(days.into()));
        let mut bytes = 64 << 10;
        let mut lines = schedule::read_log(duty, bytes)?;
        while lines.first().is_some_and(|first| first.at >= from) {
            bytes *= 4;
            let count = std::mem::replace(&mut lines, schedule::read_log(duty, bytes)?).len();
            if lines.len() == count {
                break;
            }
        }
        let withdrawn: HashMap<Id, Skip> = (lines.iter())
            .filter_map(|line| {
                if let Event::Withdrawn { letter, why } = line.entry.event { Some((letter, why)) } else { None }
            })
            .collect();
        let skipped = |at, slots, skip: Option<Skip>| Self {
            name: name(duty),
            agent: duty.agent.name.clone(),
            at: local(duty, at),
            slots,
            outcome: Outcome::Skipped,
            skip,
            why: Some(skip.map_or("its letter or journal was removed".into(), |skip| skip.to_string())),
            run: None,
            cost_usd: Usd::ZERO,
        };
        let mut occasions = Vec::new();
        for line in lines.iter().filter(|line| line.at >= from) {
            match &line.entry.event {
                Event::Skipped { slot, slots, why } => occasions.push(skipped(*slot, *slots, Some(*why))),
                Event::Fired { slot, letter } => {
                    let mut occasion = skipped(slot.unwrap_or(line.at), 1, withdrawn.get(&letter.id).copied());
                    if let Some(history) = History::read(home, letter.id)? {
                        (occasion.outcome, occasion.why) = outcome(&history);
                        (occasion.run, occasion.cost_usd) = (Some(letter.id), history.state.cost());
                    } else if letter.file.is_unpublished(home.root()) || Inbox::of(home, &letter.to).has(letter.id)? {
                        (occasion.outcome, occasion.why) = (Outcome::Outstanding, None);
                    }
                    occasions.push(occasion);
                }
                Event::Began | Event::ClockWentBack | Event::Withdrawn { .. } => {}
            }
        }
        Ok(occasions)
    }
}

fn outcome(history: &History) -> (Outcome, Option<String>) {
    match history.state.ending() {
        None => (Outcome::Outstanding, history.state.wait.as_ref().map(ToString::to_string)),
        Some(Ending::Failed { cause, .. }) => (Outcome::Failed, Some(cause.clone())),
        Some(Ending::Done(_)) if history.last_word().is_some() => (Outcome::Spoke, None),
        Some(Ending::Done(_)) => (Outcome::Silent, None),
    }
}

pub(super) fn name(duty: Duty<'_>) -> String {
    duty.job.map_or("heartbeat".into(), |job| job.name.to_string())
}

fn zone(duty: Duty<'_>) -> chrono_tz::Tz {
    duty.job.map_or(duty.team.settings.timezone, |job| job.timetable.zone)
}

pub(super) fn local(duty: Duty<'_>, time: Time) -> Local {
    time.with_timezone(&zone(duty)).fixed_offset()
}
