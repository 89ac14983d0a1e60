//! Jobs and heartbeats. A slot that is due becomes a letter, and from there on it is work like any
//! other.

pub mod checklist;
mod fire;
pub mod heartbeat;
mod log;
pub mod sight;
pub mod silence;
pub mod upkeep;
mod withdraw;

use std::fmt;

use anyhow::Result;
use chrono::{SubsecRound, TimeDelta};
use chrono_tz::Tz;

pub use fire::{Fired, fire};
pub use log::{Event, Mark, Position, Skip, read_log, trim_logs};

use crate::clock::{self, Time};
use crate::config::{Job, Rules, Tier, Timetable};

use crate::mailbox::Routine;
use crate::store::Line;
use crate::team::{Agent, Team};

/// How late a slot may be before it counts as missed, or as overdue.
pub const GRACE: TimeDelta = TimeDelta::minutes(15);

/// One job, or one agent's heartbeat.
#[derive(Clone, Copy)]
pub struct Duty<'a> {
    pub team: &'a Team,
    pub agent: &'a Agent,
    pub job: Option<&'a Job>,
}

impl<'a> Duty<'a> {
    pub fn heartbeat(team: &'a Team, agent: &'a Agent) -> Self {
        Self {
            team,
            agent,
            job: None,
        }
    }

    /// One for each agent here that the job covers.
    pub fn of_job(team: &'a Team, job: &'a Job) -> impl Iterator<Item = Self> {
        let covered = team
            .residents()
            .filter(|agent| job.agent.as_ref().is_none_or(|only| *only == agent.name));
        covered.map(move |agent| Self {
            team,
            agent,
            job: Some(job),
        })
    }

    pub fn jobs(team: &'a Team) -> impl Iterator<Item = Self> {
        team.settings
            .jobs
            .iter()
            .flat_map(move |job| Self::of_job(team, job))
    }

    /// The one that a letter to this agent is for. A job that has moved to another agent still runs
    /// its old slot there.
    pub fn summoned(team: &'a Team, agent: &'a Agent, routine: &Routine) -> Option<Self> {
        let Routine::Job(name) = routine else {
            return Some(Self::heartbeat(team, agent));
        };
        Some(Self {
            team,
            agent,
            job: Some(team.settings.jobs.iter().find(|job| job.name == *name)?),
        })
    }

    pub fn all(team: &'a Team) -> impl Iterator<Item = Self> {
        Self::jobs(team).chain(
            team.agents
                .iter()
                .map(move |agent| Self::heartbeat(team, agent)),
        )
    }

    pub fn routine(self) -> Routine {
        self.job
            .map_or(Routine::Heartbeat, |job| Routine::Job(job.name.clone()))
    }

    pub fn tier(self) -> Tier {
        self.job
            .and_then(|job| job.tier)
            .unwrap_or(self.rules().tier)
    }

    /// None while it is switched off.
    pub fn timetable(self) -> Option<&'a Timetable> {
        match self.job {
            Some(job) => job.enabled.then_some(&job.timetable),
            None => self.rules().heartbeat.as_ref().filter(|_| {
                self.team
                    .settings
                    .remote_host_of(&self.agent.name)
                    .is_none()
            }),
        }
    }

    /// Where it stands, given the last line of its log. A schedule that is new or changed counts
    /// from now.
    pub fn standing(self, last: Option<&Line<Mark>>) -> Position {
        let now = clock::now();
        let zone = self.zone();
        let earlier = last.map(|last| &last.entry.standing);
        let Some(mut standing) = earlier.filter(|_| self.has_begun(last)).cloned() else {
            let schedule = self.text();
            let run = earlier.and_then(|earlier| earlier.run);
            let anchor = now.trunc_subsecs(0) - self.head_start();
            return Position {
                schedule,
                anchor,
                since: now,
                through: now,
                furthest: now,
                zone,
                run,
            };
        };
        // Today's eight o'clock has been dealt with, in whichever zone.
        if standing.zone != zone && self.timetable().is_some_and(Timetable::follows_local_time) {
            let moved = |time: Time| {
                clock::moment(time.with_timezone(&standing.zone).naive_local(), zone)
                    .unwrap_or(time)
            };
            standing.since = moved(standing.since);
            standing.through = moved(standing.through);
        }
        // The clock was in the past, and is right again.
        if standing.through + GRACE < standing.since && standing.since <= now {
            standing.through = standing.furthest.clamp(standing.since, now);
        }
        Position { zone, ..standing }
    }

    /// Whether a tick has seen its timetable as it is now.
    pub fn has_begun(self, last: Option<&Line<Mark>>) -> bool {
        last.is_some_and(|last| last.entry.standing.schedule == self.text())
    }

    pub fn zone(self) -> Tz {
        self.job
            .map_or(self.team.settings.timezone, |job| job.timetable.zone)
    }

    fn text(self) -> Option<String> {
        self.timetable().map(|timetable| timetable.text.clone())
    }

    /// The slots that have not been dealt with, due or not.
    pub fn slots(self, standing: &Position) -> impl Iterator<Item = Time> + use<'a> {
        self.slots_after(standing.through, standing)
    }

    /// Whether it may start at this time of day.
    pub fn is_awake(self, time: Time) -> bool {
        self.job.is_some()
            || self
                .rules()
                .active_hours
                .is_none_or(|hours| hours.include(time, self.team.settings.timezone))
    }

    /// Whether a slot could lead to a model call at all.
    pub fn has_work(self) -> Result<bool> {
        Ok(self.job.is_some() || checklist::read(self.team, self.agent)?.is_some())
    }

    /// What is wrong with a one-off job whose time had passed when it was first seen.
    pub fn never_fires(self, standing: &Position) -> Option<String> {
        let timetable = self.timetable().filter(|timetable| {
            timetable
                .next(standing.since.min(standing.through), standing.anchor)
                .is_none()
        })?;
        Some(format!(
            "{self} can never fire: `{}` had passed when it was first seen. Change it in \
             orchestrator.toml, or remove it",
            timetable.text
        ))
    }

    fn rules(self) -> &'a Rules {
        self.team.settings.rules(&self.agent.name)
    }

    /// Its name in `state/`, and in the ids of its letters.
    fn key(self) -> String {
        match self.job {
            None => format!("heartbeat.{}", self.agent.name),
            Some(Job {
                name, agent: None, ..
            }) => format!("job.{name}@{}", self.agent.name),
            Some(Job { name, .. }) => format!("job.{name}"),
        }
    }

    /// Spreads the agents' first beats, and so all that follow, over the second half of the
    /// interval.
    fn head_start(self) -> TimeDelta {
        let agents = &self.team.agents;
        let interval = self.timetable().and_then(Timetable::interval);
        let place = agents
            .iter()
            .position(|agent| self.job.is_none() && agent.name == self.agent.name)
            .unwrap_or(0);
        TimeDelta::seconds(
            interval.unwrap_or_default().num_seconds() * place as i64
                / (2 * agents.len().max(1) as i64),
        )
    }

    pub fn slots_after(
        self,
        after: Time,
        standing: &Position,
    ) -> impl Iterator<Item = Time> + use<'a> {
        let anchor = standing.anchor;
        let next =
            move |after: &Time| Some(self.postponed(self.timetable()?.next(*after, anchor)?));
        std::iter::successors(next(&after), next)
    }

    /// A beat outside the active hours moves to their start if they would otherwise pass with none.
    fn postponed(self, slot: Time) -> Time {
        let hours = self.rules().active_hours.filter(|_| self.job.is_none());
        let stretch = hours.and_then(|hours| hours.around(slot, self.team.settings.timezone));
        match stretch.zip(self.timetable().and_then(Timetable::interval)) {
            Some(((opens, closes), interval)) if slot + interval >= closes => slot.max(opens),
            _ => slot,
        }
    }

    /// The last slot after `since` that has come. It looks back twice as far each time, so a long
    /// gap costs little.
    fn latest_slot(self, since: Time, now: Time, standing: &Position) -> Option<Time> {
        let starts = (0..40).map(|doublings| {
            now.checked_sub_signed(TimeDelta::seconds(1 << doublings))
                .unwrap_or(since)
        });
        starts.map(|start| start.max(since)).find_map(|start| {
            self.slots_after(start, standing)
                .take_while(|slot| *slot <= now)
                .last()
        })
    }
}

impl fmt::Display for Duty<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.job {
            Some(Job {
                name, agent: None, ..
            }) => write!(f, "{}'s job `{name}`", self.agent.name),
            Some(job) => write!(f, "the job `{}`", job.name),
            None => write!(f, "{}'s heartbeat", self.agent.name),
        }
    }
}
