//! `jobs`: the schedule, ahead and behind.

use std::sync::Arc;

use anyhow::{Result, bail};
use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};

use super::args::Jobs;
use super::out::{Out, row, section, table};
use super::wait::{self, Answer};
use super::{Exit, send};
use crate::accounts::told::Told;
use crate::config::Job;
use crate::mailbox::Status;
use crate::name::{self, Name};
use crate::problem::Misuse;
use crate::report::schedule::{Local, PastSlot, RoutineStatus, SlotOutcome};
use crate::schedule::AgentRoutine;
use crate::stop::Stop;
use crate::team::{Pauses, Team};
use crate::text::count;
use crate::tools;

/// The past slots of some routines. A year of heartbeats is too much to hold in memory, so they are
/// read for one routine at a time as they are printed.
struct PastSlots<'a> {
    routines: &'a [AgentRoutine<'a>],
    days: u32,
}

pub fn run(team: &Arc<Team>, action: Option<Jobs>, out: Out) -> Result<Exit> {
    match action.unwrap_or(Jobs::List) {
        Jobs::List => list(team, out),
        Jobs::Run { name, heartbeat } => {
            let routine = if heartbeat {
                AgentRoutine::heartbeat(team, team.find(&name).map_err(Misuse)?)
            } else {
                find_job(team, &name)?
            };
            run_now(team, routine, out.reserved())
        }
        Jobs::History { name, days } => history(team, name.as_deref(), days, out),
    }
}

fn list(team: &Team, out: Out) -> Result<Exit> {
    let jobs = RoutineStatus::of_jobs(team, &Pauses::read(&team.home)?);
    out.report(&jobs, |jobs| list_text(jobs))?;
    Ok(Exit::success_if(
        jobs.iter().all(|job| job.problem.is_none()),
    ))
}

fn list_text(jobs: &[RoutineStatus]) -> String {
    if jobs.is_empty() {
        return "There are no jobs. Add one under [[jobs]] in orchestrator.toml.".into();
    }
    let mut rows = vec![row!["job", "agent", "schedule", "zone", "next", "last"]];
    for job in jobs {
        let agent = job.agent.as_ref().map_or("everyone", Name::as_str);
        rows.push(row![
            job.name,
            agent,
            job.schedule,
            job.timezone,
            next_slot(job),
            last_slot(job)
        ]);
    }
    let problems = jobs.iter().filter_map(|job| job.problem.as_ref());
    table(rows) + &section("Problems", problems)
}

pub fn next_slot(routine: &RoutineStatus) -> String {
    if !routine.enabled {
        "off".into()
    } else if routine.overdue {
        format!("{}, overdue", shown(routine.next))
    } else {
        shown(routine.next)
    }
}

pub fn last_slot(routine: &RoutineStatus) -> String {
    let Some(outcome) = routine.outcome else {
        return "never".into();
    };
    let when = shown(routine.last);
    match &routine.skipped {
        Some(why) => format!("{when} {outcome}: {why}"),
        None => format!("{when} {outcome}"),
    }
}

pub fn shown(time: Option<Local>) -> String {
    match time {
        Some(time) => time.format("%a %Y-%m-%d %H:%M").to_string(),
        None => "never".into(),
    }
}

fn find_job<'a>(team: &'a Team, typed: &str) -> Result<AgentRoutine<'a>> {
    let jobs = &team.settings.jobs;
    for job in jobs.iter().filter(|job| is_named(job, typed)) {
        if let Some(agent) = &job.agent {
            team.must_be_here(agent)?;
        }
        if let Some(routine) = AgentRoutine::of_job(team, job).next() {
            return Ok(routine);
        }
    }
    let names = jobs.iter().map(|job| job.name.as_str());
    bail!(Misuse(name::unknown("job", typed, names)))
}

fn is_named(job: &Job, typed: &str) -> bool {
    job.name.as_str() == name::fold(typed)
}

fn run_now(team: &Arc<Team>, routine: AgentRoutine<'_>, out: Out) -> Result<Exit> {
    let stop = Stop::on_signals()?;
    if let Some(job) = routine.job
        && job.agent.is_none()
    {
        return run_for_everyone(team, job, &stop, out);
    }
    team.must_be_here(&routine.agent.name)?;
    if !routine.has_work()? {
        bail!(Misuse(format!(
            "{routine} has nothing to do; write a checklist in its HEARTBEAT.md"
        )));
    }
    send::report(&fire_and_wait(team, routine, &stop, out)?, out)
}

/// Runs a job of upkeep for each agent that has anything new for it.
fn run_for_everyone(team: &Arc<Team>, job: &Job, stop: &Stop, out: Out) -> Result<Exit> {
    let mut answers = Vec::new();
    let mut lines = Vec::new();
    for routine in AgentRoutine::of_job(team, job) {
        let material = routine.material(routine.read_position()?.run)?;
        if material.is_some_and(|material| !material.news.is_empty()) {
            let answer = fire_and_wait(team, routine, stop, out)?;
            lines.push(format!("{}: {}", answer.finished.agent, answer.body));
            answers.push(answer);
        }
    }
    if answers.is_empty() {
        lines.push("No agent has anything new for it.".into());
    }
    out.report(&answers, |_| lines.join("\n"))?;
    Ok(Exit::success_if(
        answers
            .iter()
            .all(|answer| answer.finished.status == Status::Ok),
    ))
}

fn fire_and_wait(
    team: &Arc<Team>,
    routine: AgentRoutine<'_>,
    stop: &Stop,
    out: Out,
) -> Result<Answer> {
    let id = routine
        .fire_now(&|agent, skill| tools::measure(team, agent, skill, &Told::default(), stop))?;
    wait::answer(team, stop, &routine.agent.name, id, out)
}

fn history(team: &Team, typed: Option<&str>, days: u32, out: Out) -> Result<Exit> {
    let routines = match typed {
        Some(typed) => routines_of_job_or_agent(team, typed)?,
        None => AgentRoutine::all(team).collect(),
    };
    // The words are made even for JSON, so that a damaged log is found before any of that is printed.
    let mut text = String::new();
    for routine in &routines {
        let slots = PastSlot::recent(*routine, days)?;
        // Skips in a row for one reason share a line.
        let groups =
            slots.chunk_by(|earlier, later| earlier.skip.is_some() && earlier.skip == later.skip);
        let title = format!("{}'s {}", routine.agent.name, routine.name());
        text += &section(&title, groups.map(history_line));
    }
    if text.is_empty() {
        text = "No slot has come round.".into();
    }
    let routines = &routines;
    out.report(&PastSlots { routines, days }, |_| text.trim_start().into())?;
    Ok(Exit::Success)
}

impl Serialize for PastSlots<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        for routine in self.routines {
            for slot in PastSlot::recent(*routine, self.days).map_err(S::Error::custom)? {
                list.serialize_element(&slot)?;
            }
        }
        list.end()
    }
}

fn routines_of_job_or_agent<'a>(team: &'a Team, typed: &str) -> Result<Vec<AgentRoutine<'a>>> {
    let is_meant = |routine: &AgentRoutine<'_>| {
        routine.job.is_some_and(|job| is_named(job, typed))
            || routine.agent.name.as_str() == name::fold(typed)
    };
    let routines: Vec<_> = AgentRoutine::all(team).filter(is_meant).collect();
    if routines.is_empty() {
        let jobs = team.settings.jobs.iter().map(|job| job.name.as_str());
        let agents = team.agents.iter().map(|agent| agent.name.as_str());
        bail!(Misuse(name::unknown(
            "job or agent",
            typed,
            jobs.chain(agents)
        )));
    }
    Ok(routines)
}

/// Describes one slot, or several that were skipped for the same reason.
fn history_line(group: &[PastSlot]) -> String {
    let first = &group[0];
    let mut line = format!("{}  ", shown(Some(first.at)));
    if first.outcome == SlotOutcome::Skipped {
        let slots = group.iter().map(|skipped| skipped.slots).sum();
        line += &format!("{} skipped", count(slots, "slot"));
    } else {
        line += &first.outcome.to_string();
    }
    if let Some(run) = first.run {
        line += &format!(": run {run}, {}", first.cost_usd);
    }
    if let Some(why) = &first.why {
        line += &format!(": {why}");
    }
    line
}
