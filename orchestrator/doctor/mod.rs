//! Everything that can be checked of a home. Only `live` calls a model.

mod copies;
mod files;
mod live;
mod models;
mod programs;
mod sandbox;
mod settings;

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

pub use live::try_models;
pub use models::{Answer, Tried};

use crate::clock;
use crate::problem::explain;
use crate::report::status::Status;
use crate::team::Team;

/// A letter that has waited this long with nothing holding it suggests that no tick runs.
const SUSPICIOUS_WAIT: Duration = Duration::from_hours(1);

#[derive(Serialize)]
pub struct Diagnosis {
    pub checks: Vec<Check>,
    /// The problems of all the checks.
    pub problems: Vec<String>,
}

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    #[serde(flatten)]
    pub findings: Findings,
}

#[derive(Default, Serialize)]
pub struct Findings {
    pub problems: BTreeSet<String>,
    /// What the owner should know, though nothing is wrong.
    pub notes: Vec<Note>,
}

#[derive(Serialize)]
#[serde(transparent)]
pub struct Note {
    pub text: String,
    /// Whether it is shown only to an owner who asks for everything.
    #[serde(skip)]
    pub is_detail: bool,
}

impl Diagnosis {
    /// Settings that can't be loaded are one more finding, though they leave nothing else to check.
    pub fn of(team: Result<Team>, tried: &[Tried]) -> Self {
        let mut checks = match team {
            Ok(team) => vec![
                Check::new("settings", Ok(settings::models_and_caps(&team))),
                Check::new("keys", Ok(settings::keys(&team))),
                Check::new("folders", files::folders(&team)),
                Check::new("copies", Ok(copies::find(&team))),
                Check::new("prompts", files::prompts(&team)),
                Check::new("letters and work", work(&team)),
                Check::new(
                    "skills and runners",
                    Ok(programs::skills_and_runners(&team)),
                ),
                Check::new("sandbox", Ok(sandbox::findings(&team))),
            ],
            Err(error) => vec![Check::new("settings", Err(error))],
        };
        if !tried.is_empty() {
            checks.insert(0, Check::new("models", Ok(models::findings(tried))));
        }
        // A problem that two checks find belongs to the first.
        let mut seen = BTreeSet::new();
        for check in &mut checks {
            let problems = &mut check.findings.problems;
            problems.retain(|problem| seen.insert(problem.clone()));
        }
        let problems = checks
            .iter()
            .flat_map(|check| check.findings.problems.clone())
            .collect();
        Self { checks, problems }
    }
}

impl Check {
    /// A check that could not be finished has that as its one problem.
    fn new(name: &'static str, findings: Result<Findings>) -> Self {
        let findings = findings.unwrap_or_else(|error| Findings {
            problems: BTreeSet::from([explain(&error)]),
            notes: Vec::new(),
        });
        Self { name, findings }
    }

    pub fn has_passed(&self) -> bool {
        self.findings.problems.is_empty()
    }
}

impl Findings {
    fn problem(&mut self, problem: impl Into<String>) {
        self.problems.insert(problem.into());
    }

    fn note(&mut self, note: impl Into<String>) {
        self.notes.push(Note {
            text: note.into(),
            is_detail: false,
        });
    }

    fn detail(&mut self, detail: impl Into<String>) {
        self.notes.push(Note {
            text: detail.into(),
            is_detail: true,
        });
    }
}

fn work(team: &Team) -> Result<Findings> {
    let status = Status::of(team)?;
    let mut found = Findings::default();
    found
        .problems
        .extend(status.problems.into_iter().map(|problem| problem.text));
    if status.serving {
        return Ok(found);
    }
    for agent in &status.agents {
        let could_start =
            agent.pending > 0 && agent.running == 0 && !agent.paused && !agent.is_held;
        let age = Duration::from_secs(agent.oldest_seconds.unwrap_or_default());
        if could_start && age > SUSPICIOUS_WAIT {
            found.problem(format!(
                "a letter has waited {} for {}. Start `orchestrator serve`, or run `orchestrator \
                 tick --all`",
                clock::roughly(age),
                agent.name
            ));
        }
    }
    Ok(found)
}
