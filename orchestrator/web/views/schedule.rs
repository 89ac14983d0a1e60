//! Schedule: when each job and heartbeat comes next, and what became of the last day's.

use std::cmp::Reverse;

use askama::Template;
use axum::extract::State;

use super::ViewResult;
use super::frame::Section;
use super::words::{self, Badge, Tone};
use crate::report::schedule::{PastSlot, RoutineStatus, SlotOutcome};
use crate::schedule::AgentRoutine;
use crate::team::{Pauses, Team};
use crate::text;
use crate::web::{AppState, markdown};

const RUNS_SHOWN: usize = 30;

#[derive(Template)]
#[template(path = "schedule.html")]
struct View<'a> {
    team: &'a Team,
    jobs: Vec<RoutineStatus>,
    heartbeats: Vec<RoutineStatus>,
    /// The runs of the last day, newest first.
    runs: Vec<PastSlot>,
    skipped: usize,
}

pub async fn show(State(site): State<AppState>) -> ViewResult {
    site.work(|team| {
        let pauses = Pauses::read(&team.home)?;
        let heartbeats = team
            .agents
            .iter()
            .map(|agent| RoutineStatus::of(AgentRoutine::heartbeat(team, agent), &pauses))
            .collect();
        // A log that can't be read shows as its routine's problem.
        let occasions = AgentRoutine::all(team)
            .flat_map(|routine| PastSlot::recent(routine, 1).unwrap_or_default());
        let (skips, mut runs): (Vec<_>, Vec<_>) =
            occasions.partition(|occasion| occasion.outcome == SlotOutcome::Skipped);
        runs.sort_by_key(|run| Reverse(run.at));
        let skipped = skips.iter().map(|skip| skip.slots).sum();
        let view = View {
            team,
            jobs: RoutineStatus::of_jobs(team, &pauses),
            heartbeats,
            runs,
            skipped,
        };
        Section::Schedule.around(team, &view)
    })
    .await
}

fn badge(outcome: &SlotOutcome) -> Badge {
    let tone = match outcome {
        SlotOutcome::Skipped => Tone::Quiet,
        SlotOutcome::Outstanding => Tone::Busy,
        SlotOutcome::Silent | SlotOutcome::Spoke => Tone::Good,
        SlotOutcome::Failed => Tone::Bad,
    };
    tone.badge(outcome)
}
