//! A heartbeat's probe, which measures the outside world before the beat is decided.

use anyhow::Result;

use super::AgentRoutine;
use crate::accounts::Gathered;
use crate::mailbox::alert;
use crate::skills::{self, reading::Reading};
use crate::stop::Stopped;
use crate::team::{Agent, Skill};

/// Runs a skill's probe. The caller supplies it, since tools lie above this module.
pub type Measure<'a> = &'a dyn Fn(&Agent, &Skill) -> Result<Result<Gathered, String>, Stopped>;

impl<'a> AgentRoutine<'a> {
    /// The name of the skill that probes, if this is a heartbeat that has one.
    pub(super) fn probe_skill(self) -> Option<&'a str> {
        match self.job {
            Some(_) => None,
            None => self.rules().probe.as_deref(),
        }
    }

    /// Runs the probe, if there is one, and saves its reading. If the probe fails, this tells the
    /// owner once and returns the problem.
    pub(super) fn run_probe(self, measure: Measure<'_>) -> Result<Option<String>> {
        let Self { team, agent, .. } = self;
        let Some(name) = self.probe_skill() else {
            return Ok(None);
        };
        let measured = match skills::find(team, agent, name) {
            Ok(skill) => measure(agent, skill)?.map(|gathered| gathered.facts),
            Err(cause) => Err(cause),
        };
        let reading = Reading::new(name, measured);
        reading.save(team, agent)?;
        let subject = format!("probe of {}", agent.name);
        let problem = reading.problem(agent);
        if let Some(problem) = &problem {
            alert::once(&team.home, &subject, None, problem)?;
        } else {
            alert::clear(&team.home, &subject)?;
        }
        Ok(problem)
    }
}
