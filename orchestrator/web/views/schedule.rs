//! Schedule: when each job and heartbeat comes next, and what became of the last day's.

use std::cmp::Reverse;

use askama::Template;
use axum::extract::State;

use super::ViewResult;
use super::frame::Section;
use super::words::{self, Badge, Tone};
use crate::report::schedule::{Occasion, Outcome, Outlook};
use crate::schedule::Duty;
use crate::team::{Pauses, Team};
use crate::text;
use crate::web::{AppState, markdown};

const RUNS_SHOWN: usize = 30;

#[derive(Template)]
#[template(path = "schedule.html")]
struct View<'a> {
    team: &'a Team,
    jobs: Vec<Outlook>,
    heartbeats: Vec<Outlook>,
    /// The runs of the last day, newest first.
    runs: Vec<Occasion>,
    skipped: usize,
}

pub async fn show(State(site): State<AppState>) -> ViewResult {
    site.work(|team| {
        let pauses = Pauses::read(&team.home)?;
        let heartbeats = team
            .agents
            .iter()
            .map(|agent| Outlook::of(Duty::heartbeat(team, agent), &pauses))
            .collect();
        // A log that can't be read shows as its routine's problem.
        let occasions =
            Duty::all(team).flat_map(|duty| Occasion::recent(duty, 1).unwrap_or_default());
        let (skips, mut runs): (Vec<_>, Vec<_>) =
            occasions.partition(|occasion| occasion.outcome == Outcome::Skipped);
        runs.sort_by_key(|run| Reverse(run.at));
        let skipped = skips.iter().map(|skip| skip.slots).sum();
        let view = View {
            team,
            jobs: Outlook::of_jobs(team, &pauses),
            heartbeats,
            runs,
            skipped,
        };
        Section::Schedule.around(team, &view)
    })
    .await
}

fn badge(outcome: &Outcome) -> Badge {
    let tone = match outcome {
        Outcome::Skipped => Tone::Quiet,
        Outcome::Outstanding => Tone::Busy,
        Outcome::Silent | Outcome::Spoke => Tone::Good,
        Outcome::Failed => Tone::Bad,
    };
    tone.badge(outcome)
}
