//! `[[jobs]]`: work at an exact time.

use chrono_tz::Tz;
use serde::Deserialize;
use toml::Spanned;

use super::flaw::{Flaw, known_agent};
use super::values::{Span, Zone};
use super::{Missed, Tier, Timetable, Upkeep};
use crate::name::Name;

#[derive(Clone, Debug)]
pub struct Job {
    pub name: Name,
    /// With none, it is for every agent that has something new.
    pub agent: Option<Name>,
    pub upkeep: Option<Upkeep>,
    pub timetable: Timetable,
    pub task: String,
    pub skill: Option<String>,
    pub missed: Missed,
    pub enabled: bool,
    pub tier: Option<Tier>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct JobKeys {
    name: Spanned<Name>,
    agent: Option<Spanned<Name>>,
    cron: Option<Spanned<String>>,
    every: Option<Spanned<Span>>,
    /// Text, or one of TOML's own dates.
    at: Option<Spanned<toml::Value>>,
    #[serde(default)]
    task: String,
    builtin: Option<Upkeep>,
    skill: Option<String>,
    missed: Option<Missed>,
    enabled: Option<bool>,
    tier: Option<Tier>,
    timezone: Option<Zone>,
}

pub(super) fn resolve(all: &[JobKeys], agents: &[&Name], zone: Tz) -> Result<Vec<Job>, Flaw> {
    let mut jobs = Vec::<Job>::new();
    for keys in all {
        let name = keys.name.get_ref();
        let job = if jobs.iter().any(|job| job.name == *name) {
            Err(Flaw(
                keys.name.span(),
                "another job has that name; rename one".into(),
            ))
        } else {
            keys.resolve(agents, zone)
        };
        jobs.push(
            job.map_err(|Flaw(place, cause)| Flaw(place, format!("in the job `{name}`, {cause}")))?,
        );
    }
    Ok(jobs)
}

impl JobKeys {
    fn resolve(&self, agents: &[&Name], zone: Tz) -> Result<Job, Flaw> {
        let here = self.name.span();
        let zone = self.timezone.map_or(zone, |own| own.0);
        self.agent
            .iter()
            .try_for_each(|agent| known_agent(agent, agents))?;
        let (place, timetable) = match (&self.cron, &self.every, &self.at) {
            (Some(cron), None, None) => (cron.span(), Timetable::cron(cron.get_ref(), zone)),
            (None, Some(every), None) => (every.span(), Timetable::every(every.get_ref().0, zone)),
            (None, None, Some(at)) => {
                let date = at
                    .get_ref()
                    .as_datetime()
                    .map(ToString::to_string)
                    .unwrap_or_default();
                (
                    at.span(),
                    Timetable::at(at.get_ref().as_str().unwrap_or(&date), zone),
                )
            }
            _ => (
                here.clone(),
                Err("set exactly one of `cron`, `every` and `at`".into()),
            ),
        };
        let timetable = timetable.map_err(|cause| Flaw(place, cause))?;
        let task = self.task.trim().to_owned();
        if (task.is_empty() && self.builtin.is_none() && self.skill.is_none())
            || task.len() > 64 << 10
        {
            return Err(Flaw(
                here,
                "`task` must say what to do, in at most 64 KiB, unless it has a `skill` or a \
                 `builtin`"
                    .into(),
            ));
        } else if self.skill.is_some() && self.builtin.is_some() {
            return Err(Flaw(here, "set `skill` or `builtin`, and not both".into()));
        }
        Ok(Job {
            name: self.name.get_ref().clone(),
            agent: self.agent.clone().map(Spanned::into_inner),
            upkeep: self
                .builtin
                .or(self.agent.is_none().then_some(Upkeep::OwnTask)),
            timetable,
            task,
            skill: self.skill.clone(),
            missed: self.missed.unwrap_or(Missed::RunOnce),
            enabled: self.enabled.unwrap_or(true),
            tier: self.tier,
        })
    }
}
