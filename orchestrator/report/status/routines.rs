//! The jobs that `status` shows, and what is wrong with jobs and heartbeats.

use super::problems::Problems;
use crate::report::schedule::{RoutineStatus, SlotOutcome};
use crate::schedule::AgentRoutine;
use crate::skills::reading::Reading;
use crate::team::{Pauses, Team};
use crate::{clock, skills};

/// The jobs, without the one-offs that are over. `jobs` still lists those.
pub fn current_jobs(team: &Team, pauses: &Pauses) -> Vec<RoutineStatus> {
    let is_over = |job: &RoutineStatus| {
        let has_no_slot_left = job.enabled && job.next.is_none();
        has_no_slot_left && job.problem.is_none() && job.outcome != Some(SlotOutcome::Outstanding)
    };
    let mut jobs = RoutineStatus::of_jobs(team, pauses);
    jobs.retain(|job| !is_over(job));
    jobs
}

/// Reports the routines that are stopped, overdue, or unknown to any tick.
pub fn check_schedule(routines: &[&RoutineStatus], is_serving: bool, problems: &mut Problems) {
    problems.extend(
        routines
            .iter()
            .filter_map(|routine| routine.problem.clone()),
    );
    let remedy = if is_serving {
        "`serve` is running: read its log, and restart it"
    } else {
        "Nothing is serving: start `orchestrator serve`, or run `orchestrator tick --all` from cron"
    };
    let overdue: Vec<_> = routines.iter().filter(|routine| routine.overdue).collect();
    if let Some(earliest) = overdue.iter().filter_map(|routine| routine.next).min() {
        let late = clock::roughly(clock::since(earliest.to_utc()));
        let titles: Vec<_> = overdue.iter().map(|routine| routine.title()).collect();
        problems.add(format!(
            "overdue by up to {late}: {}. {remedy}",
            titles.join(", ")
        ));
    }
    let unseen = routines.iter().filter(|routine| routine.unseen);
    let titles: Vec<_> = unseen.map(|routine| routine.title()).collect();
    if !titles.is_empty() {
        problems.add(format!(
            "no tick has seen these yet: {}. {remedy}",
            titles.join(", ")
        ));
    }
}

/// Reports on the skills that jobs run and that heartbeats probe with.
pub fn check_skills(team: &Team, problems: &mut Problems) {
    for routine in AgentRoutine::all(team).filter(|routine| routine.is_enabled()) {
        let skill = match routine.job {
            Some(job) => &job.skill,
            None => &routine.rules().probe,
        };
        let Some(skill) = skill else { continue };
        if let Err(cause) = skills::find(team, routine.agent, skill) {
            problems.add(format!("{routine} can't use its skill: {cause}"));
        } else if matches!(routine.has_work(), Ok(false)) {
            problems.add(format!(
                "{routine} has a probe, but never runs. Write a checklist in its HEARTBEAT.md"
            ));
        } else if routine.is_heartbeat()
            && let Some(Some(reading)) = problems.check(Reading::of(team, routine.agent))
        {
            problems.extend(reading.problem(routine.agent));
        }
    }
}
