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
use crate::config::{Tier, Timetable};
use crate::id::Id;
use crate::journal::{Ending, History};
use crate::mailbox::{Inbox, Posted};
use crate::money::Usd;
use crate::name::Name;
use crate::problem::explain;
use crate::schedule::{AgentRoutine, GRACE, Skip, SlotEntry, SlotEvent};
use crate::store::Line;
use crate::team::{Pauses, Team};

/// How many slots are searched for one within the active hours. It is enough to get through a
/// night of one-second beats.
const MOST_SEARCHED: usize = 100_000;
/// A tick should have seen a routine this long after the settings were saved.
const SEEN_WITHIN: Duration = Duration::from_hours(1);

/// A time in the routine's own zone.
pub type Local = DateTime<FixedOffset>;

/// When a routine comes next, and how it last went.
#[derive(Serialize)]
pub struct RoutineStatus {
    /// The job's name, or `heartbeat`.
    pub name: String,
    /// None for a job that covers every agent.
    pub agent: Option<Name>,
    /// None while it is switched off.
    pub next: Option<Local>,
    pub enabled: bool,
    pub schedule: String,
    #[serde(skip)]
    pub schedule_in_words: String,
    pub timezone: &'static str,
    pub tier: Tier,
    /// The last slot that came round, what became of it, and why if it was skipped.
    pub last: Option<Local>,
    pub outcome: Option<SlotOutcome>,
    pub skipped: Option<String>,
    pub overdue: bool,
    /// No tick has seen it, long after the settings were saved.
    pub unseen: bool,
    pub problem: Option<String>,
}

/// What became of a slot, or of several missed in a row.
#[derive(Serialize)]
pub struct PastSlot {
    pub name: String,
    pub agent: Name,
    /// When it was due, or when the owner asked for it.
    pub at: Local,
    pub slots: usize,
    pub outcome: SlotOutcome,
    pub skip: Option<Skip>,
    /// The reason for a skip, a wait or a failure, in words.
    pub why: Option<String>,
    pub run: Option<Id>,
    pub cost_usd: Usd,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SlotOutcome {
    Skipped,
    Outstanding,
    Silent,
    /// The owner got its reply.
    Spoke,
    Failed,
}

impl RoutineStatus {
    /// Returns one for each job, even if the job covers every agent.
    pub fn of_jobs(team: &Team, pauses: &Pauses) -> Vec<Self> {
        let of_job = |job| {
            AgentRoutine::of_job(team, job)
                .map(|routine| Self::of(routine, pauses))
                .reduce(Self::merged)
        };
        team.settings.jobs.iter().filter_map(of_job).collect()
    }

    pub fn of(routine: AgentRoutine<'_>, pauses: &Pauses) -> Self {
        let (lines, mut problem) = match routine.log_tail() {
            Ok(lines) => (lines, None),
            Err(error) => (Vec::new(), Some(explain(&error))),
        };
        let has_work = routine.is_enabled()
            && routine.has_work().unwrap_or_else(|error| {
                problem.get_or_insert(explain(&error));
                false
            });
        // A beat with an empty checklist would have done nothing, so it is never overdue.
        let should_run = has_work && !pauses.is_paused(&routine.agent.name);
        let logged = lines.last().map(|line| &line.entry.position);
        let unseen = should_run
            && problem.is_none()
            && !routine.has_begun(logged)
            && are_settings_old(routine.team);
        let position = routine.position(logged);
        let next = routine
            .slots(&position)
            .take(MOST_SEARCHED)
            .find(|slot| routine.may_start_at(*slot));
        let last = PastSlot::last(routine, &lines);
        let (agent, timetable) = match routine.job {
            Some(job) => (job.agent.clone(), Some(&job.timetable)),
            None => (Some(routine.agent.name.clone()), routine.timetable()),
        };
        Self {
            name: routine.name().into(),
            agent,
            next: next.map(|next| local(routine, next)),
            enabled: routine.is_enabled(),
            schedule: timetable.map_or("off".into(), |timetable| timetable.text.clone()),
            schedule_in_words: timetable.map_or("off".into(), Timetable::in_words),
            timezone: routine.zone().name(),
            tier: routine.tier(),
            last: last.as_ref().map(|last| last.at),
            outcome: last.as_ref().map(|last| last.outcome),
            skipped: last
                .filter(|last| last.outcome == SlotOutcome::Skipped)
                .and_then(|last| last.why),
            overdue: should_run && next.is_some_and(|next| next + GRACE < clock::now()),
            unseen,
            problem: problem.or_else(|| routine.never_fires(&position)),
        }
    }

    pub fn title(&self) -> String {
        let agent = self.agent.as_ref().map_or("everyone", Name::as_str);
        format!("{agent}'s {}", self.name)
    }

    /// Joins two agents' parts in one job. The latest slot counts, and of two at one time the
    /// worse.
    fn merged(self, other: Self) -> Self {
        let next = self.next.into_iter().chain(other.next).min();
        let overdue = self.overdue || other.overdue;
        let unseen = self.unseen || other.unseen;
        let problem = self.problem.clone().or(other.problem.clone());
        let is_other_later = (other.last, other.outcome) > (self.last, self.outcome);
        let latest = if is_other_later { other } else { self };
        Self {
            next,
            overdue,
            unseen,
            problem,
            ..latest
        }
    }
}

impl PastSlot {
    /// The slots that were dealt with in the last so many days, oldest first.
    pub fn recent(routine: AgentRoutine<'_>, days: u32) -> Result<Vec<Self>> {
        let from = clock::now() - TimeDelta::days(days.into());
        let lines = read_log_back_to(routine, from)?;
        let withdrawn = withdrawn_letters(&lines);
        let mut slots = Vec::new();
        for line in lines.iter().filter(|line| line.at >= from) {
            slots.extend(Self::of(routine, line, &withdrawn)?);
        }
        Ok(slots)
    }

    /// The last slot in these lines whose run can be read.
    fn last(routine: AgentRoutine<'_>, lines: &[Line<SlotEntry>]) -> Option<Self> {
        let withdrawn = withdrawn_letters(lines);
        lines
            .iter()
            .rev()
            .find_map(|line| Self::of(routine, line, &withdrawn).ok()?)
    }

    /// Returns `None` for a line that is about no slot.
    fn of(
        routine: AgentRoutine<'_>,
        line: &Line<SlotEntry>,
        withdrawn: &HashMap<Id, Skip>,
    ) -> Result<Option<Self>> {
        match &line.entry.event {
            SlotEvent::Skipped { slot, slots, why } => {
                Ok(Some(Self::skipped(routine, *slot, *slots, Some(*why))))
            }
            SlotEvent::Fired { slot, letter } => {
                let at = slot.unwrap_or(line.at);
                let withdrawal = withdrawn.get(&letter.id).copied();
                Self::fired(routine, at, letter, withdrawal).map(Some)
            }
            SlotEvent::Began | SlotEvent::ClockWentBack | SlotEvent::Withdrawn { .. } => Ok(None),
        }
    }

    fn skipped(routine: AgentRoutine<'_>, at: Time, slots: usize, skip: Option<Skip>) -> Self {
        Self {
            name: routine.name().into(),
            agent: routine.agent.name.clone(),
            at: local(routine, at),
            slots,
            outcome: SlotOutcome::Skipped,
            skip,
            why: skip.map(|skip| skip.to_string()),
            run: None,
            cost_usd: Usd::ZERO,
        }
    }

    /// A slot that sent a letter still counts as skipped if that was withdrawn or removed.
    fn fired(
        routine: AgentRoutine<'_>,
        at: Time,
        letter: &Posted,
        withdrawal: Option<Skip>,
    ) -> Result<Self> {
        let home = &routine.team.home;
        let mut slot = Self::skipped(routine, at, 1, withdrawal);
        let history = History::read(home, letter.id)?;
        if let Some(History { state, .. }) = &history {
            slot.run = Some(state.id);
            slot.cost_usd = state.cost();
        }
        if withdrawal.is_some() {
            return Ok(slot);
        }
        if let Some(history) = &history {
            (slot.outcome, slot.why) = outcome_of_run(routine.team, history);
        } else if letter.file.is_unpublished(home.root())
            || Inbox::of(home, &letter.to).path_of(letter.id)?.is_some()
        {
            slot.outcome = SlotOutcome::Outstanding;
        } else {
            slot.why = Some("its letter or journal was removed".into());
        }
        Ok(slot)
    }
}

impl fmt::Display for SlotOutcome {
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

fn are_settings_old(team: &Team) -> bool {
    clock::age_of_file(&team.home.settings()).is_some_and(|age| age > SEEN_WITHIN)
}

/// Reads ever more of a log's end, until that reaches back to `from` or is the whole log.
fn read_log_back_to(routine: AgentRoutine<'_>, from: Time) -> Result<Vec<Line<SlotEntry>>> {
    let mut bytes = 64 << 10;
    let mut lines = routine.read_log(bytes)?;
    while lines.first().is_some_and(|first| first.at >= from) {
        bytes *= 4;
        let more = routine.read_log(bytes)?;
        if more.len() == lines.len() {
            break;
        }
        lines = more;
    }
    Ok(lines)
}

fn withdrawn_letters(lines: &[Line<SlotEntry>]) -> HashMap<Id, Skip> {
    let mut withdrawn = HashMap::new();
    for line in lines {
        if let SlotEvent::Withdrawn { letter, why } = line.entry.event {
            withdrawn.insert(letter, why);
        }
    }
    withdrawn
}

fn outcome_of_run(team: &Team, history: &History) -> (SlotOutcome, Option<String>) {
    match history.state.ending() {
        None => (
            SlotOutcome::Outstanding,
            Look::at(team).of_run(&history.state).why(),
        ),
        Some(Ending::Failed { cause, .. }) => (SlotOutcome::Failed, Some(cause.clone())),
        Some(Ending::Done(_)) if history.last_word().is_some() => (SlotOutcome::Spoke, None),
        Some(Ending::Done(_)) => (SlotOutcome::Silent, None),
        Some(Ending::Silent(why)) => (SlotOutcome::Silent, Some(why.clone())),
    }
}

pub(super) fn local(routine: AgentRoutine<'_>, time: Time) -> Local {
    time.with_timezone(&routine.zone()).fixed_offset()
}
