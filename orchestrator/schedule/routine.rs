//! What the settings say about one routine of one agent.

use std::fmt;

use anyhow::Result;
use chrono_tz::Tz;

use super::checklist;
use crate::clock::Time;
use crate::config::{Job, Rules, Tier, Timetable};
use crate::mailbox::Routine;
use crate::team::{Agent, Team};

/// A [`Routine`] together with the agent that runs it. A job that covers every agent makes one of
/// these for each.
#[derive(Clone, Copy)]
pub struct AgentRoutine<'a> {
    pub team: &'a Team,
    pub agent: &'a Agent,
    /// This is `None` for a heartbeat.
    pub job: Option<&'a Job>,
}

impl<'a> AgentRoutine<'a> {
    pub fn heartbeat(team: &'a Team, agent: &'a Agent) -> Self {
        Self {
            team,
            agent,
            job: None,
        }
    }

    /// Returns one routine for each agent on this host that the job covers.
    pub fn of_job(team: &'a Team, job: &'a Job) -> impl Iterator<Item = Self> {
        team.residents()
            .filter(|agent| job.agent.as_ref().is_none_or(|only| *only == agent.name))
            .map(move |agent| Self {
                team,
                agent,
                job: Some(job),
            })
    }

    pub fn jobs(team: &'a Team) -> impl Iterator<Item = Self> {
        let jobs = team.settings.jobs.iter();
        jobs.flat_map(move |job| Self::of_job(team, job))
    }

    pub fn all(team: &'a Team) -> impl Iterator<Item = Self> {
        let heartbeats = team
            .agents
            .iter()
            .map(move |agent| Self::heartbeat(team, agent));
        Self::jobs(team).chain(heartbeats)
    }

    /// Finds the routine that a letter to this agent names, unless it is a job that has been
    /// removed, or a project. A job that has moved to another agent still runs its old slot with
    /// this one.
    pub fn find(team: &'a Team, agent: &'a Agent, routine: &Routine) -> Option<Self> {
        let job = match routine {
            Routine::Heartbeat => None,
            Routine::Project(_) => return None,
            Routine::Job(name) => Some(team.settings.jobs.iter().find(|job| job.name == *name)?),
        };
        Some(Self { team, agent, job })
    }

    /// The job's name, or `heartbeat`.
    pub fn name(self) -> &'a str {
        self.job.map_or("heartbeat", |job| job.name.as_str())
    }

    pub fn is_heartbeat(self) -> bool {
        self.job.is_none()
    }

    pub fn is_enabled(self) -> bool {
        self.timetable().is_some()
    }

    pub fn tier(self) -> Tier {
        self.job
            .and_then(|job| job.tier)
            .unwrap_or(self.rules().tier)
    }

    /// Returns `None` while the routine is switched off, or is the heartbeat of another host's
    /// agent.
    pub fn timetable(self) -> Option<&'a Timetable> {
        if let Some(job) = self.job {
            return job.enabled.then_some(&job.timetable);
        }
        let remote_host = self.team.settings.remote_host_of(&self.agent.name);
        self.rules()
            .heartbeat
            .as_ref()
            .filter(|_| remote_host.is_none())
    }

    pub fn zone(self) -> Tz {
        self.job
            .map_or(self.team.settings.timezone, |job| job.timetable.zone)
    }

    /// Whether the routine may start at this time of day. The active hours bind only heartbeats.
    pub fn may_start_at(self, time: Time) -> bool {
        match self.rules().active_hours {
            Some(hours) if self.is_heartbeat() => hours.include(time, self.team.settings.timezone),
            _ => true,
        }
    }

    /// Whether a slot could lead to a model call at all.
    pub fn has_work(self) -> Result<bool> {
        Ok(self.job.is_some() || checklist::read(self.team, self.agent)?.is_some())
    }

    pub fn rules(self) -> &'a Rules {
        self.team.settings.rules(&self.agent.name)
    }

    /// The routine as its letters name it.
    pub(super) fn as_routine(self) -> Routine {
        match self.job {
            Some(job) => Routine::Job(job.name.clone()),
            None => Routine::Heartbeat,
        }
    }

    /// The routine's name in `state/`, from which the ids of its letters derive too.
    pub(super) fn key(self) -> String {
        match self.job {
            Some(job) if job.agent.is_none() => format!("job.{}@{}", job.name, self.agent.name),
            Some(job) => format!("job.{}", job.name),
            None => format!("heartbeat.{}", self.agent.name),
        }
    }
}

impl fmt::Display for AgentRoutine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.job {
            Some(job) if job.agent.is_none() => {
                write!(f, "{}'s job `{}`", self.agent.name, job.name)
            }
            Some(job) => write!(f, "the job `{}`", job.name),
            None => write!(f, "{}'s heartbeat", self.agent.name),
        }
    }
}
