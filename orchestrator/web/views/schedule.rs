//! Schedule: when each reminder, job and heartbeat comes next, and what became of the last day's.

use std::cmp::Reverse;

use askama::Template;
use axum::extract::State;

use super::ViewResult;
use super::frame::Section;
use super::words::{self, Badge, Tone};
use crate::clock::Time;
use crate::report::reminders::Listed;
use crate::report::schedule::{Local, PastSlot, RoutineStatus, SlotOutcome};
use crate::schedule::{AgentRoutine, Skip};
use crate::team::{Pauses, Team};
use crate::text;
use crate::web::{AppState, markdown};

const SKIPS_SHOWN: usize = 500;

#[derive(Template)]
#[template(path = "schedule.html")]
struct View<'a> {
    team: &'a Team,
    reminders: Vec<Listed>,
    jobs: Vec<RoutineStatus>,
    heartbeats: Vec<RoutineStatus>,
    /// The runs of the last day, newest first.
    runs: Vec<PastSlot>,
    /// The slots of the last day that were skipped, newest first.
    skips: Vec<PastSlot>,
    /// Since when slots were missed, because nothing was running.
    missed_since: Option<Local>,
    pauses: Pauses,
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
        let mut slots: Vec<_> = AgentRoutine::all(team)
            .flat_map(|routine| PastSlot::recent(routine, 1).unwrap_or_default())
            .collect();
        slots.sort_by_key(|slot| Reverse(slot.at));
        let (skips, runs): (Vec<_>, Vec<_>) = slots
            .into_iter()
            .partition(|slot| slot.outcome == SlotOutcome::Skipped);
        // One line of the log stands for all the slots of an outage, however long that was.
        let (missed, skips): (Vec<_>, Vec<_>) = skips
            .into_iter()
            .partition(|skip| skip.skip == Some(Skip::Missed));
        let view = View {
            team,
            jobs: RoutineStatus::of_jobs(team, &pauses),
            heartbeats,
            runs,
            skips,
            reminders: Listed::all(&team.home)?,
            missed_since: missed.iter().map(|skip| skip.at).min(),
            pauses,
        };
        Section::SCHEDULE.live(team, &view)
    })
    .await
}

impl View<'_> {
    fn for_picker(&self, time: &Time) -> String {
        time.with_timezone(&self.team.settings.timezone)
            .format("%Y-%m-%dT%H:%M")
            .to_string()
    }

    fn skipped(&self) -> usize {
        self.skips.iter().map(|skip| skip.slots).sum()
    }

    fn is_paused(&self, routine: &RoutineStatus) -> bool {
        match &routine.agent {
            Some(agent) => self.pauses.is_paused(agent),
            None => self
                .team
                .residents()
                .all(|it| self.pauses.is_paused(&it.name)),
        }
    }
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
