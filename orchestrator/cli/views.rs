//! `status`, `cost` and `trace`, in words.

use std::fmt::Display;
use std::time::Duration;

use anyhow::Result;

use super::out::{Out, row, section, table};
use super::{Exit, jobs, open};
use crate::clock;
use crate::home::Home;
use crate::money::Usd;
use crate::report::cost::{Cost, Row, THREADS_NAMED};
use crate::report::find;
use crate::report::status::Status;
use crate::report::trace::Trace;
use crate::team::{Agent, Team};
use crate::text::count;

/// Wrong settings are the first of its problems, so it gives no warning of them.
pub fn status(home: Home, out: Out) -> Result<Exit> {
    let team = Team::open_despite_settings(home)?;
    let status = Status::of(&team)?;
    out.report(&status.to_json(&team), |_| status_text(&team, &status))?;
    if team.lacks_settings {
        open::say_if_serving(&team.home, out);
        return Ok(Exit::Misuse);
    }
    Ok(Exit::success_if(status.problems.is_empty()))
}

fn status_text(team: &Team, status: &Status) -> String {
    let channels = status.channels.iter().map(|channel| {
        format!(
            "{}: {}, {} to send",
            channel.name, channel.state, channel.pending
        )
    });
    let bridge = status
        .bridge
        .iter()
        .map(|bridge| format!("this is {}: {}", bridge.host, bridge.state));
    let mut runs = Vec::new();
    let mut waits = Vec::new();
    for agent in &status.agents {
        for run in &agent.runs {
            runs.push(format!("{} {}: {}", agent.name, run.id, run.subject));
        }
        for wait in &agent.waits {
            waits.push(format!("{} {}: {}", agent.name, wait.id, wait.why));
        }
    }
    let mut parts = vec![agents_table(team, status)];
    if !team.lacks_settings {
        parts.push(routines_table(status));
    }
    parts.push(summary(status));
    let mut text = parts.join("\n\n");
    text += &section("Channels", channels);
    text += &section("Bridge", bridge);
    text += &section("Running", runs);
    text += &section("Waiting", waits);
    text += &section("Problems", &status.problems);
    text
}

fn agents_table(team: &Team, status: &Status) -> String {
    let mut rows = vec![row![
        "   agent", "pending", "running", "waiting", "failed", "oldest", "today"
    ]];
    for (Agent { emoji, .. }, agent) in team.agents.iter().zip(&status.agents) {
        let remark = match &agent.host {
            Some(host) => format!(" (on {host})"),
            None if agent.paused => " (paused)".into(),
            None => String::new(),
        };
        let oldest = match agent.oldest_seconds {
            Some(seconds) => clock::roughly(Duration::from_secs(seconds)),
            None => "-".into(),
        };
        rows.push(row![
            format!("{emoji} {}{remark}", agent.name),
            agent.pending,
            agent.running,
            agent.waiting,
            agent.failed,
            oldest,
            agent.spent_today_usd
        ]);
    }
    table(rows)
}

fn routines_table(status: &Status) -> String {
    let local_agents = status.agents.iter().filter(|agent| agent.host.is_none());
    let heartbeats = local_agents.map(|agent| &agent.heartbeat);
    let mut rows = vec![row!["", "schedule", "next", "last"]];
    for routine in heartbeats.chain(&status.jobs) {
        rows.push(row![
            routine.title(),
            routine.schedule,
            jobs::next_slot(routine),
            jobs::last_slot(routine)
        ]);
    }
    table(rows)
}

fn summary(status: &Status) -> String {
    let serving = if status.serving {
        "`serve` is running."
    } else {
        "Nothing is serving."
    };
    let mut text = format!("{serving} {}", status.spend_in_words());
    if status.unread > 0 {
        let letters = count(status.unread, "letter");
        text += &format!(" You have {letters}: `orchestrator inbox`.");
    }
    if status.approvals > 0 {
        let approvals = count(status.approvals, "thing");
        text += &format!(" You have {approvals} to approve: `orchestrator approvals`.");
    }
    if status.questions > 0 {
        let questions = count(status.questions, "question");
        text += &format!(" You have {questions}: `orchestrator questions`.");
    }
    text
}

pub fn cost(team: &Team, days: u32, out: Out) -> Result<Exit> {
    let cost = Cost::of(team, days)?;
    out.report(&cost, cost_text)?;
    Ok(Exit::success_if(cost.problems.is_empty()))
}

fn cost_text(cost: &Cost) -> String {
    let calls = count(cost.total.calls, "model call");
    let mut text = format!(
        "{} for {calls}, from {} to {}.",
        cost.total.cost_usd, cost.from, cost.to
    );
    if cost.total.calls > 0 {
        let threads = &cost.by_thread[..cost.by_thread.len().min(THREADS_NAMED)];
        let rows = [
            breakdown("day", &cost.by_day),
            breakdown("agent", &cost.by_agent),
            breakdown("tier", &cost.by_tier),
            breakdown("model", &cost.by_model),
            breakdown("thread, dearest first", threads),
        ];
        text += &format!(
            " Caching saved {}, and cheaper tiers {}.\n{}",
            cost.saved_by_cache_usd,
            cost.saved_by_tiers_usd,
            table(rows.concat())
        );
    }
    let mut notes = Vec::new();
    if cost.unsettled_usd > Usd::ZERO {
        notes.push(format!(
            "{} of it is calls that are in flight or were cut off, counted at their worst case.",
            cost.unsettled_usd
        ));
    }
    notes.extend_from_slice(&cost.problems);
    text + &section("Notes", notes)
}

/// Makes one part of the table of costs: a blank row, a heading, and the sums.
fn breakdown(title: &str, sums: &[Row<impl Display>]) -> Vec<Vec<String>> {
    let heading = row![
        format!("By {title}"),
        "calls",
        "tokens in",
        "cached",
        "out",
        "cost"
    ];
    let mut rows = vec![Vec::new(), heading];
    for Row { name, subject, sum } in sums {
        rows.push(row![
            format!("  {name}"),
            sum.calls,
            sum.tokens.prompt(),
            sum.tokens.cache_read,
            sum.tokens.output,
            sum.cost_usd,
            subject.as_deref().unwrap_or_default()
        ]);
    }
    rows
}

pub fn trace(team: &Team, typed: &str, out: Out) -> Result<Exit> {
    let trace = Trace::of(team, find::thread(&team.home, typed)?)?;
    out.report(&trace, |trace| trace.tree(team))?;
    Ok(Exit::Success)
}
