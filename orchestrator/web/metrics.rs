//! `/metrics`, in Prometheus's text format. All are gauges, since the files are read afresh and no
//! count is kept.

use anyhow::Result;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;

use super::{Fault, Site};
use crate::config::Cap;
use crate::report::cost::Cost;
use crate::report::links::LinkState;
use crate::report::schedule::{Outcome, Outlook};
use crate::report::status::{AgentStatus, Status};
use crate::team::Team;

/// Labels, and a value.
type Sample<'a> = (Vec<(&'static str, &'a str)>, f64);

pub async fn show(State(site): State<Site>) -> Result<impl IntoResponse, Fault> {
    Ok((
        [(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")],
        site.work(all).await?,
    ))
}

fn all(team: &Team) -> Result<String> {
    let status = Status::of(team)?;
    let today = Cost::of(team, 1)?;
    let caps = team.settings.budget;
    let one = |value: usize| [(Vec::new(), value as f64)];
    let by_agent = |value: fn(&AgentStatus) -> f64| {
        status
            .agents
            .iter()
            .map(move |agent| (vec![("agent", agent.name.as_str())], value(agent)))
    };
    let by_routine = |value: fn(&Outlook) -> Option<f64>| {
        let beats = status
            .agents
            .iter()
            .map(|it| ("heartbeat", it.name.as_str(), &it.heartbeat));
        let all = beats.chain(
            status
                .jobs
                .iter()
                .map(|job| ("job", job.name.as_str(), job)),
        );
        all.filter_map(move |(kind, name, outlook)| {
            Some((vec![("kind", kind), ("name", name)], value(outlook)?))
        })
    };
    let letters = status.agents.iter().flat_map(|it| {
        [
            ("pending", it.pending),
            ("running", it.running),
            ("waiting", it.waiting),
            ("failed", it.failed),
        ]
        .map(|(state, number)| {
            (
                vec![("agent", it.name.as_str()), ("state", state)],
                number as f64,
            )
        })
    });
    let caps = [
        ("day", caps.day),
        ("agent_day", caps.agent_day),
        ("thread", caps.thread),
    ]
    .into_iter()
    .filter_map(|(scope, cap)| {
        if let Cap::At(amount) = cap {
            Some((vec![("scope", scope)], amount.into()))
        } else {
            None
        }
    });
    let channels = status.channels.iter().map(|it| {
        (
            vec![("channel", it.name.as_str())],
            (it.state == LinkState::Connected).into(),
        )
    });
    let used = today.total.tokens;
    let tokens = [
        ("input", used.input),
        ("cache_read", used.cache_read),
        ("cache_write", used.cache_write),
        ("output", used.output),
    ]
    .map(|(kind, number)| (vec![("kind", kind)], number as f64));
    Ok([
        gauge(
            "build_info",
            "The release.",
            [(vec![("version", env!("CARGO_PKG_VERSION"))], 1.0)],
        ),
        gauge(
            "problems",
            "Problems that `orchestrator status` lists.",
            one(status.problems.len()),
        ),
        gauge(
            "approvals",
            "Calls and proposals that wait for the owner.",
            one(status.approvals),
        ),
        gauge(
            "unread_letters",
            "Letters in the owner's inbox.",
            one(status.unread),
        ),
        gauge("letters", "An agent's letters that are not done.", letters),
        gauge(
            "oldest_letter_age_seconds",
            "The age of an agent's oldest pending or claimed letter.",
            by_agent(|it| it.oldest_seconds.unwrap_or(0) as f64),
        ),
        gauge(
            "paused",
            "Whether an agent is paused.",
            by_agent(|it| it.paused.into()),
        ),
        gauge(
            "spent_today_dollars",
            "What an agent has spent today.",
            by_agent(|it| it.spent_today_usd.into()),
        ),
        gauge("cap_dollars", "Each cap that is not unlimited.", caps),
        gauge(
            "channel_connected",
            "Whether a chat channel works both ways.",
            channels,
        ),
        gauge(
            "model_calls_today",
            "Model calls today.",
            one(today.total.calls),
        ),
        gauge("tokens_today", "Tokens today.", tokens),
        gauge(
            "routine_next_timestamp_seconds",
            "When a job or a heartbeat is next due.",
            by_routine(|it| it.next.map(|next| next.timestamp() as f64)),
        ),
        gauge(
            "routine_overdue",
            "Whether a job or a heartbeat is overdue.",
            by_routine(|it| Some(it.overdue.into())),
        ),
        gauge(
            "routine_failed",
            "Whether a job or a heartbeat failed in its last slot.",
            by_routine(|it| Some((it.outcome == Some(Outcome::Failed)).into())),
        ),
    ]
    .concat())
}

fn gauge<'a>(name: &str, help: &str, samples: impl IntoIterator<Item = Sample<'a>>) -> String {
    let label = |(key, value): &(&str, &str)| {
        format!(
            "{key}=\"{}\"",
            value
                .replace('\\', r"\\")
                .replace('"', "\\\"")
                .replace('\n', r"\n")
        )
    };
    let line = |(labels, value): Sample<'a>| match labels
        .iter()
        .map(label)
        .collect::<Vec<_>>()
        .join(",")
    {
        labels if labels.is_empty() => format!("orchestrator_{name} {value}\n"),
        labels => format!("orchestrator_{name}{{{labels}}} {value}\n"),
    };
    let lines: String = samples.into_iter().map(line).collect();
    format!("# HELP orchestrator_{name} {help}\n# TYPE orchestrator_{name} gauge\n{lines}")
}
