//! `jobs` and `forecast`: the schedule, ahead and behind.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::out::{Out, row, section, table};
use super::{Went, send, wait};
use crate::mailbox::Status;
use crate::name;
use crate::problem::Misuse;
use crate::report::forecast::Forecast;
use crate::report::schedule::{Local, Occasion, Outcome, Outlook};
use crate::run::prompt::Prompt;
use crate::schedule::Duty;
use crate::stop::Stop;
use crate::team::{Pauses, Team};
use crate::text::count;
use crate::tools;

pub fn list(team: &Team, out: Out) -> Result<Went> {
    let pauses = Pauses::read(&team.home)?;
    let jobs = Outlook::of_jobs(team, &pauses);
    out.report(&jobs, |jobs| {
        if jobs.is_empty() {
            return "There are no jobs. Add one under [[jobs]] in orchestrator.toml.".into();
        }
        let rows = jobs.iter().map(|it| {
            row![
                it.name,
                it.agent.as_ref().map_or("everyone", |agent| agent.as_str()),
                it.schedule,
                it.timezone,
                next(it),
                last(it)
            ]
        });
        table(
            [row!["job", "agent", "schedule", "zone", "next", "last"]]
                .into_iter()
                .chain(rows),
        ) + &section(
            "Problems",
            jobs.iter().filter_map(|job| job.problem.as_ref()),
        )
    })?;
    Ok(Went::fine_if(jobs.iter().all(|job| job.problem.is_none())))
}

pub fn next(outlook: &Outlook) -> String {
    match outlook.next {
        _ if !outlook.enabled => "off".into(),
        Some(_) if outlook.overdue => format!("{}, overdue", shown(outlook.next)),
        next => shown(next),
    }
}

pub fn last(outlook: &Outlook) -> String {
    let why = outlook
        .skipped
        .as_ref()
        .map(|why| format!(": {why}"))
        .unwrap_or_default();
    outlook.outcome.map_or("never".into(), |outcome| {
        format!("{} {outcome}{why}", shown(outlook.last))
    })
}

fn shown(time: Option<Local>) -> String {
    time.map_or("never".into(), |time| {
        time.format("%a %Y-%m-%d %H:%M").to_string()
    })
}

pub fn run(team: &Arc<Team>, typed: &str, is_heartbeat: bool, out: Out) -> Result<Went> {
    let out = out.reserved();
    let stop = Stop::on_signals()?;
    let ask = |duty: Duty<'_>| {
        let id = duty.ask(&|agent, skill| tools::measure(team, agent, skill, &stop))?;
        wait::answer(team, &stop, &duty.agent.name, id, out)
    };
    let duty = if is_heartbeat {
        Duty::heartbeat(team, team.find(typed).map_err(Misuse)?)
    } else {
        let named = team
            .settings
            .jobs
            .iter()
            .filter(|job| job.name.as_str() == name::fold(typed));
        named
            .filter_map(|job| job.agent.as_ref())
            .try_for_each(|agent| team.must_be_here(agent))?;
        let job = Duty::jobs(team).find(|duty| is_named(*duty, typed));
        job.ok_or_else(|| {
            Misuse(name::unknown(
                "job",
                typed,
                team.settings.jobs.iter().map(|job| job.name.as_str()),
            ))
        })?
    };
    if let Some(job) = duty.job.filter(|job| job.agent.is_none()) {
        let mut answers = Vec::new();
        for duty in Duty::of_job(team, job) {
            if duty
                .material(duty.standing(duty.recent()?.last()).run)?
                .is_some_and(|material| !material.news.is_empty())
            {
                answers.push(ask(duty)?);
            }
        }
        out.report(&answers, |answers| match answers.as_slice() {
            [] => "No agent has anything new for it.".into(),
            all => all
                .iter()
                .map(|it| format!("{}: {}", it.finished.agent, it.body))
                .collect::<Vec<_>>()
                .join("\n"),
        })?;
        return Ok(Went::fine_if(
            answers
                .iter()
                .all(|answer| answer.finished.status == Status::Ok),
        ));
    }
    team.must_be_here(&duty.agent.name)?;
    if !duty.has_work()? {
        bail!(Misuse(format!(
            "{duty} has nothing to do; write a checklist in its HEARTBEAT.md"
        )));
    }
    send::report(&ask(duty)?, out)
}

pub fn history(team: &Team, typed: Option<&str>, days: u32, out: Out) -> Result<Went> {
    let is_wanted = |duty: &Duty<'_>| {
        typed.is_none_or(|it| is_named(*duty, it) || duty.agent.name.as_str() == name::fold(it))
    };
    let duties: Vec<_> = Duty::all(team).filter(is_wanted).collect();
    if let Some(typed) = typed.filter(|_| duties.is_empty()) {
        let names = team
            .settings
            .jobs
            .iter()
            .map(|job| &job.name)
            .chain(team.agents.iter().map(|agent| &agent.name));
        bail!(Misuse(name::unknown(
            "job or agent",
            typed,
            names.map(|name| name.as_str())
        )));
    }
    let by_duty = duties
        .into_iter()
        .map(|duty| Occasion::recent(duty, days))
        .collect::<Result<Vec<_>>>()?;
    out.report(&by_duty.iter().flatten().collect::<Vec<_>>(), |_| {
        let sections: String = by_duty
            .iter()
            .filter_map(|occasions| words(occasions))
            .collect();
        if sections.is_empty() {
            "No slot has come round.".into()
        } else {
            sections.trim_start().into()
        }
    })?;
    Ok(Went::Fine)
}

/// Skips in a row for one reason share a line.
fn words(occasions: &[Occasion]) -> Option<String> {
    let rows = occasions
        .chunk_by(|a, b| a.skip.is_some() && a.skip == b.skip)
        .map(|alike| {
            let Occasion {
                at,
                outcome,
                why,
                run,
                cost_usd,
                ..
            } = &alike[0];
            let what = match outcome {
                Outcome::Skipped => format!(
                    "{} skipped",
                    count(alike.iter().map(|it| it.slots).sum(), "slot")
                ),
                other => other.to_string(),
            };
            let details: Vec<_> = run
                .map(|run| format!("run {run}, {cost_usd}"))
                .into_iter()
                .chain(why.clone())
                .collect();
            format!(
                "{}  {what}{}{}",
                shown(Some(*at)),
                if details.is_empty() { "" } else { ": " },
                details.join(": ")
            )
        });
    let first = occasions.first()?;
    Some(section(&format!("{}'s {}", first.agent, first.name), rows))
}

fn is_named(duty: Duty<'_>, typed: &str) -> bool {
    duty.job
        .is_some_and(|job| job.name.as_str() == name::fold(typed))
}

pub fn forecast(team: &Team, out: Out) -> Result<Went> {
    let forecast = Forecast::of(team, |agent| {
        Ok(Prompt::of(team, agent)?.text().len()
            + serde_json::to_string(&tools::offered(team, agent))?.len())
    })?;
    out.report(&forecast, |forecast| {
        let Forecast {
            wakeups,
            likely_usd,
            busy_usd,
            worst_usd,
            routines,
            problems,
            ..
        } = forecast;
        let rows = routines.iter().filter(|it| it.likely_runs > 0).map(|it| {
            let basis = if it.past_runs == 0 {
                "prompt size".into()
            } else {
                format!("mean of {}", it.past_runs)
            };
            row![
                format!("{}'s {}", it.agent, it.name),
                shown(it.next),
                it.wakeups,
                it.likely_runs,
                it.per_run_usd,
                basis,
                it.likely_usd
            ]
        });
        let heading = row![
            "",
            "next",
            "wake-ups",
            "likely runs",
            "each",
            "going by",
            "likely"
        ];
        let words = match wakeups {
            0 => "No job or heartbeat can call a model in the next 7 days.".into(),
            _ => format!(
                "{}\n\nIn the next 7 days, likely {likely_usd}. If none of the {} is skipped, \
                 {busy_usd}. The most that the caps allow is {worst_usd}.\nYour own requests come \
                 on top, and so does the upkeep that they cause.",
                table([heading].into_iter().chain(rows)),
                count(*wakeups, "wake-up")
            ),
        };
        words + &section("Problems", problems)
    })?;
    Ok(Went::fine_if(forecast.problems.is_empty()))
}
