//! `status`, `doctor`, `cost` and `trace`, in words.

use std::time::Duration;

use anyhow::Result;

use super::out::{Out, row, section, table};
use super::{Went, jobs};
use crate::clock;
use crate::money::Usd;
use crate::problem::Misuse;
use crate::report::cost::{Cost, Row};
use crate::report::doctor::Diagnosis;
use crate::report::find;
use crate::report::status::Status;
use crate::report::trace::{Run, Trace};
use crate::team::Team;
use crate::text::count;

const THREADS_SHOWN: usize = 10;

pub fn status(team: &Team, out: Out) -> Result<Went> {
    let status = Status::of(team)?;
    out.report(&status, |status| {
        let rows = team.agents.iter().zip(&status.agents).map(|(agent, it)| {
            let oldest = it
                .oldest_seconds
                .map_or("-".into(), |age| clock::roughly(Duration::from_secs(age)));
            let aside = it
                .host
                .as_ref()
                .map(|host| format!(" (on {host})"))
                .or(it.paused.then(|| " (paused)".into()));
            row![
                format!("{} {}{}", agent.emoji, it.name, aside.unwrap_or_default()),
                it.pending,
                it.running,
                it.waiting,
                it.failed,
                oldest,
                it.spent_today_usd
            ]
        });
        let waits = status.agents.iter().flat_map(|agent| {
            agent
                .waits
                .iter()
                .map(|it| format!("{} {}: {}", agent.name, it.id, it.why))
        });
        let unread: String = [
            (status.unread, "letter", "inbox"),
            (status.approvals, "question", "approvals"),
        ]
        .iter()
        .filter(|(number, ..)| *number > 0)
        .map(|(number, noun, command)| {
            format!(
                " You have {}: `orchestrator {command}`.",
                count(*number, noun)
            )
        })
        .collect();
        let routines = status
            .agents
            .iter()
            .filter(|it| it.host.is_none())
            .map(|agent| &agent.heartbeat)
            .chain(&status.jobs);
        let routines =
            routines.map(|it| row![it.title(), it.schedule, jobs::next(it), jobs::last(it)]);
        let serving = if status.serving {
            "`serve` is running."
        } else {
            "Nothing is serving."
        };
        table(
            [row![
                "   agent", "pending", "running", "waiting", "failed", "oldest", "today"
            ]]
            .into_iter()
            .chain(rows),
        ) + &format!(
            "\n\n{}",
            table(
                [row!["", "schedule", "next", "last"]]
                    .into_iter()
                    .chain(routines)
            )
        ) + &format!(
            "\n\n{serving} Spent today: {} of {}.{unread}",
            status.spent_today_usd, status.day_cap_usd
        ) + &section(
            "Channels",
            status
                .channels
                .iter()
                .map(|it| format!("{}: {}, {} to send", it.name, it.state, it.pending)),
        ) + &section(
            "Bridge",
            status
                .bridge
                .iter()
                .map(|it| format!("this is {}: {}", it.host, it.state)),
        ) + &section("Waiting", waits)
            + &section("Problems", &status.problems)
    })?;
    Ok(Went::fine_if(status.problems.is_empty()))
}

pub fn doctor(team: Result<Team>, out: Out) -> Result<Went> {
    let is_misused = team.as_ref().is_err_and(anyhow::Error::is::<Misuse>);
    let diagnosis = Diagnosis::of(team);
    out.report(&diagnosis, |diagnosis| {
        let lines = diagnosis.checks.iter().map(|check| {
            let lines: String = check
                .problems
                .iter()
                .chain(&check.notes)
                .map(|line| format!("\n    {line}"))
                .collect();
            format!(
                "{} {}{lines}",
                if check.problems.is_empty() {
                    "✓"
                } else {
                    "✗"
                },
                check.name
            )
        });
        let failed: Vec<_> = diagnosis
            .checks
            .iter()
            .filter(|it| !it.problems.is_empty())
            .map(|it| it.name)
            .collect();
        let verdict = if failed.is_empty() {
            "No problems.".into()
        } else {
            format!("To mend, marked ✗ above: {}.", failed.join(", "))
        };
        lines
            .chain([format!("\n{verdict}")])
            .collect::<Vec<_>>()
            .join("\n")
    })?;
    Ok(if is_misused {
        Went::Misused
    } else {
        Went::fine_if(diagnosis.problems.is_empty())
    })
}

pub fn cost(team: &Team, days: u32, out: Out) -> Result<Went> {
    let cost = Cost::of(team, days)?;
    out.report(&cost, |cost| {
        let Cost {
            from,
            to,
            total,
            saved_by_cache_usd,
            saved_by_tiers_usd,
            unsettled_usd,
            ..
        } = cost;
        let mut words = format!(
            "{} for {}, from {from} to {to}.",
            total.cost_usd,
            count(total.calls, "model call")
        );
        if total.calls > 0 {
            words += &format!(
                " Caching saved {saved_by_cache_usd}, and cheaper tiers {saved_by_tiers_usd}."
            );
            let threads = &cost.by_thread[..cost.by_thread.len().min(THREADS_SHOWN)];
            let groups = [
                ("day", &*cost.by_day),
                ("agent", &cost.by_agent),
                ("tier", &cost.by_tier),
                ("model", &cost.by_model),
                ("thread, dearest first", threads),
            ];
            words += &format!(
                "\n{}",
                table(
                    groups
                        .into_iter()
                        .flat_map(|(title, rows)| breakdown(title, rows))
                )
            );
        }
        let unsettled = format!(
            "{unsettled_usd} of it is calls that are in flight or were cut off, counted at their \
             worst case."
        );
        words
            + &section(
                "Notes",
                (*unsettled_usd > Usd::ZERO)
                    .then_some(&unsettled)
                    .into_iter()
                    .chain(&cost.problems),
            )
    })?;
    Ok(Went::fine_if(cost.problems.is_empty()))
}

fn breakdown(title: &str, rows: &[Row]) -> Vec<Vec<String>> {
    let rows = rows.iter().map(|Row { name, sum }| {
        row![
            format!("  {name}"),
            sum.calls,
            sum.tokens.prompt(),
            sum.tokens.cache_read,
            sum.tokens.output,
            sum.cost_usd
        ]
    });
    [
        Vec::new(),
        row![
            format!("By {title}"),
            "calls",
            "tokens in",
            "cached",
            "out",
            "cost"
        ],
    ]
    .into_iter()
    .chain(rows)
    .collect()
}

pub fn trace(team: &Team, typed: &str, out: Out) -> Result<Went> {
    out.report(
        &Trace::of(team, find::thread(&team.home, typed)?)?,
        |trace| tree(team, trace),
    )?;
    Ok(Went::Fine)
}

pub fn tree(team: &Team, trace: &Trace) -> String {
    if trace.run.is_none() && !trace.is_partial {
        return format!(
            "Thread {} has no run: its letter is pending, or was refused.",
            trace.thread
        );
    }
    let mut lines = vec![format!(
        "Thread {}: {}, {}",
        trace.thread,
        count(trace.model_calls, "model call"),
        trace.cost_usd
    )];
    trace
        .run
        .iter()
        .chain(&trace.branches)
        .for_each(|run| branch(team, run, "", &mut lines));
    lines.extend(
        trace
            .is_partial
            .then(|| "That is this host's part. Run this on the other hosts for theirs.".into()),
    );
    lines.join("\n")
}

fn branch(team: &Team, run: &Run, margin: &str, lines: &mut Vec<String>) {
    let emoji = team.agent(&run.agent).map_or("", |agent| &agent.emoji);
    let who = run.persona.as_ref().map_or_else(
        || format!("{emoji} {}", run.agent),
        |persona| format!("↳ {persona}"),
    );
    lines.push(format!(
        "{margin}{who} ({}): {}, {}",
        run.tier, run.status, run.cost_usd
    ));
    // A wait is the run's last step, and is shown there, unless the journal doesn't tell it.
    if let Some(why) = &run.why
        && !run
            .steps
            .last()
            .is_some_and(|last| last.text.ends_with(why))
    {
        lines.push(format!("{margin}│  {why}"));
    }
    for (place, step) in run.steps.iter().enumerate() {
        let (twig, stem) = if place + 1 == run.steps.len() {
            ("└─", "   ")
        } else {
            ("├─", "│  ")
        };
        let time = step
            .at
            .with_timezone(&team.settings.timezone)
            .format("%H:%M:%S");
        lines.push(format!("{margin}{twig} {time} {}", step.text));
        if let Some(caused) = &step.run {
            branch(team, caused, &format!("{margin}{stem}"), lines);
        }
    }
}
