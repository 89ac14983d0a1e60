//! Jobs and heartbeats: when each last came round, when it comes next, and what became of every
//! slot.

use std::collections::HashMap;
use std::fmt;
use std::time::Duration;

use anyhow::Result;
use chrono::{DateTime, FixedOffset, TimeDelta};
use serde::Serialize;

use super::standing::Look;
use crate::clock::{self, Time};
use crate::config::Tier;
use crate::id::Id;
use crate::journal::{Ending, History};
use crate::mailbox::Inbox;
use crate::money::Usd;
use crate::name::Name;
use crate::problem::explain;
use crate::schedule::{self, Duty, Event, GRACE, Mark, Skip};
use crate::store::Line;
use crate::team::{Pauses, Team};

/// Enough slots to get through a night of one-second beats.
const MOST_ASLEEP: usize = 100_000;
const UNSEEN: Duration = Duration::from_hours(1);

/// In the duty's own zone.
pub type Local = DateTime<FixedOffset>;

#[derive(Serialize)]
pub struct Outlook {
    /// The job's name, or `heartbeat`.
    pub name: String,
    /// None for a job that covers every agent.
    pub agent: Option<Name>,
    /// None while it is switched off.
    pub next: Option<Local>,
    pub enabled: bool,
    pub schedule: String,
    pub timezone: &'static str,
    pub tier: Tier,
    /// The last slot that came round, what became of it, and why if it was skipped.
    pub last: Option<Local>,
    pub outcome: Option<Outcome>,
    pub skipped: Option<String>,
    pub overdue: bool,
    /// No tick has seen it, long after the settings were saved.
    pub unseen: bool,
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

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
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
    /// One for each job. Of one that covers every agent, the worst and the latest counts.
    pub fn of_jobs(team: &Team, pauses: &Pauses) -> Vec<Self> {
        let merge = |a: Self, b: Self| {
            let next = a.next.into_iter().chain(b.next).min();
            let overdue = a.overdue || b.overdue;
            let unseen = a.unseen || b.unseen;
            let problem = a.problem.clone().or(b.problem.clone());
            Self {
                next,
                overdue,
                unseen,
                problem,
                ..if (b.last, b.outcome) > (a.last, a.outcome) {
                    b
                } else {
                    a
                }
            }
        };
        team.settings
            .jobs
            .iter()
            .filter_map(|job| {
                Duty::of_job(team, job)
                    .map(|duty| Self::of(duty, pauses))
                    .reduce(merge)
            })
            .collect()
    }

    pub fn title(&self) -> String {
        format!(
            "{}'s {}",
            self.agent.as_ref().map_or("everyone", Name::as_str),
            self.name
        )
    }

    pub fn of(duty: Duty<'_>, pauses: &Pauses) -> Self {
        let (lines, mut problem) = match duty.recent() {
            Ok(lines) => (lines, None),
            Err(error) => (Vec::new(), Some(explain(&error))),
        };
        let standing = duty.standing(lines.last());
        let has_work = duty.timetable().is_some()
            && duty.has_work().unwrap_or_else(|error| {
                problem.get_or_insert(explain(&error));
                false
            });
        let last = lines
            .iter()
            .rev()
            .find_map(|line| Occasion::of(duty, line, &withdrawn(&lines)).ok()?);
        let is_terminal_control = has_work && !pauses.is_paused(&duty.agent.name);
        let edited = || {
            duty.team
                .home
                .settings()
                .metadata()
                .and_then(|file| file.modified())
        };
        let unseen = is_terminal_control
            && problem.is_none()
            && !duty.has_begun(lines.last())
            && edited().is_ok_and(|time| clock::age_of(time) > UNSEEN);
        let next = duty
            .slots(&standing)
            .take(MOST_ASLEEP)
            .find(|slot| duty.is_awake(*slot));
        let timetable = duty.timetable().or(duty.job.map(|job| &job.timetable));
        Self {
            name: name(duty),
            agent: duty
                .job
                .map_or(Some(duty.agent.name.clone()), |job| job.agent.clone()),
            next: next.map(|next| local(duty, next)),
            enabled: duty.timetable().is_some(),
            schedule: timetable.map_or("off".into(), |timetable| timetable.text.clone()),
            timezone: duty.zone().name(),
            tier: duty.tier(),
            last: last.as_ref().map(|last| last.at),
            outcome: last.as_ref().map(|last| last.outcome),
            skipped: last
                .filter(|last| last.outcome == Outcome::Skipped)
                .and_then(|last| last.why),
            // A beat with an empty checklist would have done nothing, so nothing is overdue.
            overdue: is_terminal_control && next.is_some_and(|next| next + GRACE < clock::now()),
            unseen,
            problem: problem.or_else(|| duty.never_fires(&standing)),
        }
    }
}

impl Occasion {
    /// Those that were dealt with in the last so many days, oldest first.
    pub fn recent(duty: Duty<'_>, days: u32) -> Result<Vec<Self>> {
        let from = clock::now() - TimeDelta::days(days.into());
        let mut bytes = 64 << 10;
        let mut lines = schedule::read_log(duty, bytes)?;
        while lines.first().is_some_and(|first| first.at >= from) {
            bytes *= 4;
            let count = std::mem::replace(&mut lines, schedule::read_log(duty, bytes)?).len();
            if lines.len() == count {
                break;
            }
        }
        let withdrawn = withdrawn(&lines);
        lines
            .iter()
            .filter(|line| line.at >= from)
            .filter_map(|line| Self::of(duty, line, &withdrawn).transpose())
            .collect()
    }

    fn of(
        duty: Duty<'_>,
        line: &Line<Mark>,
        withdrawn: &HashMap<Id, Skip>,
    ) -> Result<Option<Self>> {
        let home = &duty.team.home;
        let (at, slots, skip, letter) = match &line.entry.event {
            Event::Skipped { slot, slots, why } => (*slot, *slots, Some(*why), None),
            Event::Fired { slot, letter } => (
                slot.unwrap_or(line.at),
                1,
                withdrawn.get(&letter.id).copied(),
                Some(letter),
            ),
            Event::Began | Event::ClockWentBack | Event::Withdrawn { .. } => return Ok(None),
        };
        let history = letter
            .map(|letter| History::read(home, letter.id))
            .transpose()?
            .flatten();
        let (outcome, why) = match (skip, &history, letter) {
            (Some(skip), ..) => (Outcome::Skipped, Some(skip.to_string())),
            (None, Some(history), _) => outcome(duty.team, history),
            (.., Some(letter))
                if letter.file.is_unpublished(home.root())
                    || Inbox::of(home, &letter.to).path_of(letter.id)?.is_some() =>
            {
                (Outcome::Outstanding, None)
            }
            _ => (
                Outcome::Skipped,
                Some("its letter or journal was removed".into()),
            ),
        };
        let (run, cost_usd) =
            history.map_or((None, Usd::ZERO), |it| (Some(it.state.id), it.state.cost()));
        Ok(Some(Self {
            name: name(duty),
            agent: duty.agent.name.clone(),
            at: local(duty, at),
            slots,
            outcome,
            skip,
            why,
            run,
            cost_usd,
        }))
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Skipped => "skipped",
            Self::Outstanding => "not finished",
            Self::Silent => "ran, silent",
            Self::Spoke => "ran, and wrote to you",
            Self::Failed => "failed",
        })
    }
}

fn withdrawn(lines: &[Line<Mark>]) -> HashMap<Id, Skip> {
    let reason = |event: &Event| {
        if let Event::Withdrawn { letter, why } = event {
            Some((*letter, *why))
        } else {
            None
        }
    };
    lines
        .iter()
        .filter_map(|line| reason(&line.entry.event))
        .collect()
}

fn outcome(team: &Team, history: &History) -> (Outcome, Option<String>) {
    match history.state.ending() {
        None => (
            Outcome::Outstanding,
            Look::at(team).of_run(&history.state).why(),
        ),
        Some(Ending::Failed { cause, .. }) => (Outcome::Failed, Some(cause.clone())),
        Some(Ending::Done(_)) if history.last_word().is_some() => (Outcome::Spoke, None),
        Some(Ending::Done(_)) => (Outcome::Silent, None),
        Some(Ending::Silent(why)) => (Outcome::Silent, Some(why.clone())),
    }
}

pub(super) fn name(duty: Duty<'_>) -> String {
    duty.job
        .map_or("heartbeat".into(), |job| job.name.to_string())
}

pub(super) fn local(duty: Duty<'_>, time: Time) -> Local {
    time.with_timezone(&duty.zone()).fixed_offset()
}
