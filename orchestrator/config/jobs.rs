//! `[[jobs]]`: work at an exact time.

use chrono_tz::Tz;
use serde::Deserialize;
use toml::Spanned;

use super::checks::known_agent;
use super::error::ConfigError;
use super::values::{PositiveDuration, Zone};
use super::{Missed, Tier, Timetable, Upkeep, Watch};
use crate::name::Name;

const LONGEST_TASK: usize = 64 << 10;

#[derive(Clone, Debug)]
pub struct Job {
    pub name: Name,
    /// A job that names no agent is for every agent that has something new.
    pub agent: Option<Name>,
    pub upkeep: Option<Upkeep>,
    pub timetable: Timetable,
    pub task: String,
    pub skill: Option<String>,
    pub missed: Missed,
    pub enabled: bool,
    /// Whether its last reply goes to the owner.
    pub delivers: bool,
    pub tier: Option<Tier>,
    pub watch: Watch,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct JobSection {
    name: Spanned<Name>,
    agent: Option<Spanned<Name>>,
    cron: Option<Spanned<String>>,
    every: Option<Spanned<PositiveDuration>>,
    /// Text, or one of TOML's own dates.
    at: Option<Spanned<toml::Value>>,
    /// A date like `at`, from which `every` counts.
    starting: Option<Spanned<toml::Value>>,
    #[serde(default)]
    task: String,
    builtin: Option<Upkeep>,
    skill: Option<String>,
    missed: Option<Missed>,
    enabled: Option<bool>,
    deliver: Option<bool>,
    tier: Option<Tier>,
    timezone: Option<Zone>,
    #[serde(default)]
    watch: Watch,
}

pub(super) fn resolve(
    sections: &[JobSection],
    agents: &[&Name],
    zone: Tz,
) -> Result<Vec<Job>, ConfigError> {
    let mut jobs = Vec::<Job>::new();
    for section in sections {
        let name = section.name.get_ref();
        let job = if jobs.iter().any(|job| job.name == *name) {
            Err(section.error("another job has that name; rename one"))
        } else {
            section.resolve(agents, zone)
        };
        jobs.push(job.map_err(|error| {
            ConfigError::new(error.span, format!("in the job `{name}`, {}", error.cause))
        })?);
    }
    Ok(jobs)
}

impl JobSection {
    fn resolve(&self, agents: &[&Name], team_zone: Tz) -> Result<Job, ConfigError> {
        let agent = match &self.agent {
            Some(agent) => Some(known_agent(agent, agents)?),
            None => None,
        };
        let timetable = self.timetable(self.timezone.map_or(team_zone, |zone| zone.0))?;
        let task = self.task.trim();
        let has_work = !task.is_empty() || self.builtin.is_some() || self.skill.is_some();
        if !has_work || task.len() > LONGEST_TASK {
            return Err(self.error(
                "`task` must say what to do, in at most 64 KiB, unless it has a `skill` or a \
                 `builtin`",
            ));
        }
        if self.skill.is_some() && self.builtin.is_some() {
            return Err(self.error("set `skill` or `builtin`, and not both"));
        }
        let upkeep = match self.builtin {
            None if agent.is_none() => Some(Upkeep::OwnTask),
            builtin => builtin,
        };
        Ok(Job {
            name: self.name.get_ref().clone(),
            agent,
            upkeep,
            timetable,
            task: task.to_owned(),
            skill: self.skill.clone(),
            missed: self.missed.unwrap_or(Missed::RunOnce),
            enabled: self.enabled.unwrap_or(true),
            delivers: self.deliver.unwrap_or(true),
            tier: self.tier,
            watch: self.watch.clone(),
        })
    }

    fn timetable(&self, zone: Tz) -> Result<Timetable, ConfigError> {
        let (span, timetable) = match (&self.cron, &self.every, &self.at) {
            (Some(cron), None, None) => (cron.span(), Timetable::cron(cron.get_ref(), zone)),
            (None, Some(every), None) => (every.span(), Timetable::every(every.get_ref().0, zone)),
            (None, None, Some(at)) => (at.span(), Timetable::at(&date_text(at.get_ref()), zone)),
            _ => return Err(self.error("set exactly one of `cron`, `every` and `at`")),
        };
        let timetable = timetable.map_err(|cause| ConfigError::new(span, cause))?;
        let Some(start) = &self.starting else {
            return Ok(timetable);
        };
        timetable
            .starting(&date_text(start.get_ref()))
            .map_err(|cause| ConfigError::new(start.span(), cause))
    }

    /// An error about the job as a whole, which points at its name.
    fn error(&self, cause: &str) -> ConfigError {
        ConfigError::new(self.name.span(), cause)
    }
}

fn date_text(value: &toml::Value) -> String {
    match value {
        toml::Value::String(text) => text.clone(),
        toml::Value::Datetime(date) => date.to_string(),
        _ => String::new(),
    }
}
