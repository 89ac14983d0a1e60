//! A run's steps, with the runs that it caused inside it.

use askama::Template;
use chrono::NaiveDate;

use super::words;
use crate::clock;
use crate::report::steps::StepKind;
use crate::report::trace::{Step, TracedRun};
use crate::team::Team;
use crate::web::markdown;

#[derive(Template)]
#[template(path = "timeline.html")]
pub struct Timeline<'a> {
    team: &'a Team,
    run: &'a TracedRun,
    /// The day of the step that caused the run, if one did.
    day_before: Option<NaiveDate>,
}

impl<'a> Timeline<'a> {
    pub fn of(team: &'a Team, run: &'a TracedRun) -> Self {
        Self {
            team,
            run,
            day_before: None,
        }
    }

    fn caused_by(&self, step: &'a Step) -> Option<Self> {
        Some(Self {
            team: self.team,
            run: step.run.as_ref()?,
            day_before: Some(self.day(step)),
        })
    }

    /// Each step, with its day if that is a new one. A wait for another agent is left out once it is
    /// over, since it would stand below that agent's answer.
    fn steps(&self) -> Vec<(&'a Step, Option<NaiveDate>)> {
        let last_line = self.run.steps.last().map(|step| step.line);
        let is_past_wait =
            |step: &Step| step.kind == StepKind::Awaiting && Some(step.line) != last_line;
        let mut day_before = self.day_before;
        let steps = self
            .run
            .steps
            .iter()
            .filter(|step| !is_past_wait(step))
            .map(|step| {
                let day = self.day(step);
                (step, (day_before.replace(day) != Some(day)).then_some(day))
            });
        steps.collect()
    }

    fn day(&self, step: &Step) -> NaiveDate {
        clock::day_of(step.at, self.team.settings.timezone)
    }

    fn time(&self, step: &Step) -> String {
        step.at
            .with_timezone(&self.team.settings.timezone)
            .format("%H:%M:%S")
            .to_string()
    }
}

fn label(kind: &StepKind) -> &'static str {
    match kind {
        StepKind::Run => "run",
        StepKind::Model => "model",
        StepKind::Tool => "tool",
        StepKind::Delegation => "asks",
        StepKind::Awaiting | StepKind::Wait => "wait",
        StepKind::Trouble => "fault",
    }
}
