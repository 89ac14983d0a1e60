//! `/metrics`, in Prometheus's text format. All are gauges, since the files are read afresh and no
//! count is kept.

use std::fmt::Display;

use anyhow::Result;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;

use super::{AppState, HttpError};
use crate::config::Cap;
use crate::report::cost::Cost;
use crate::report::links::LinkState;
use crate::report::schedule::SlotOutcome;
use crate::report::status::{AgentStatus, Status};
use crate::team::Team;

pub async fn show(State(site): State<AppState>) -> Result<impl IntoResponse, HttpError> {
    let headers = [(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")];
    Ok((headers, site.work(|team| render(team)).await?))
}

fn render(team: &Team) -> Result<String> {
    let status = Status::of(team)?;
    let today = Cost::without_threads(team, 1)?;
    let mut metrics = Metrics::default();
    metrics
        .gauge("build_info", "The release.")
        .sample(&[("version", env!("CARGO_PKG_VERSION"))], 1);
    add_owner(&mut metrics, &status);
    add_agents(&mut metrics, &status.agents);
    add_caps(&mut metrics, team);
    add_channels(&mut metrics, &status);
    add_usage(&mut metrics, &today);
    add_routines(&mut metrics, &status);
    Ok(metrics.text)
}

fn add_owner(metrics: &mut Metrics, status: &Status) {
    metrics
        .gauge("problems", "Problems that `orchestrator status` lists.")
        .sample(&[], status.problems.len());
    metrics
        .gauge("approvals", "Calls and proposals that wait for the owner.")
        .sample(&[], status.approvals);
    metrics
        .gauge("questions", "Questions that wait for the owner's answer.")
        .sample(&[], status.questions);
    metrics
        .gauge("unread_letters", "Letters in the owner's inbox.")
        .sample(&[], status.unread);
}

fn add_agents(metrics: &mut Metrics, agents: &[AgentStatus]) {
    let mut letters = metrics.gauge("letters", "An agent's letters that are not done.");
    for agent in agents {
        for (state, count) in [
            ("pending", agent.pending),
            ("running", agent.running),
            ("waiting", agent.waiting),
            ("failed", agent.failed),
        ] {
            letters.sample(&[("agent", agent.name.as_str()), ("state", state)], count);
        }
    }
    metrics
        .gauge(
            "oldest_letter_age_seconds",
            "The age of an agent's oldest pending or claimed letter.",
        )
        .by_agent(agents, |agent| agent.oldest_seconds.unwrap_or(0));
    metrics
        .gauge("paused", "Whether an agent is paused.")
        .by_agent(agents, |agent| u8::from(agent.paused));
    metrics
        .gauge("spent_today_dollars", "What an agent has spent today.")
        .by_agent(agents, |agent| f64::from(agent.spent_today_usd));
}

fn add_caps(metrics: &mut Metrics, team: &Team) {
    let caps = team.settings.budget;
    let mut gauge = metrics.gauge("cap_dollars", "Each cap that is not unlimited.");
    for (scope, cap) in [
        ("day", caps.day),
        ("agent_day", caps.agent_day),
        ("thread", caps.thread),
    ] {
        if let Cap::At(amount) = cap {
            gauge.sample(&[("scope", scope)], f64::from(amount));
        }
    }
}

fn add_channels(metrics: &mut Metrics, status: &Status) {
    let mut gauge = metrics.gauge(
        "channel_connected",
        "Whether a chat channel works both ways.",
    );
    for channel in &status.channels {
        let is_connected = channel.state == LinkState::Connected;
        gauge.sample(
            &[("channel", channel.name.as_str())],
            u8::from(is_connected),
        );
    }
}

fn add_usage(metrics: &mut Metrics, today: &Cost) {
    metrics
        .gauge("model_calls_today", "Model calls today.")
        .sample(&[], today.total.calls);
    let tokens = today.total.tokens;
    let mut gauge = metrics.gauge("tokens_today", "Tokens today.");
    gauge.sample(&[("kind", "input")], tokens.input);
    gauge.sample(&[("kind", "cache_read")], tokens.cache_read);
    gauge.sample(&[("kind", "cache_write")], tokens.cache_write);
    gauge.sample(&[("kind", "output")], tokens.output);
}

fn add_routines(metrics: &mut Metrics, status: &Status) {
    let mut routines = Vec::new();
    for agent in &status.agents {
        routines.push((
            [("kind", "heartbeat"), ("name", agent.name.as_str())],
            &agent.heartbeat,
        ));
    }
    for job in &status.jobs {
        routines.push(([("kind", "job"), ("name", job.name.as_str())], job));
    }

    let mut gauge = metrics.gauge(
        "routine_next_timestamp_seconds",
        "When a job or a heartbeat is next due.",
    );
    for (labels, outlook) in &routines {
        if let Some(next) = outlook.next {
            gauge.sample(labels, next.timestamp());
        }
    }
    let mut gauge = metrics.gauge(
        "routine_overdue",
        "Whether a job or a heartbeat is overdue.",
    );
    for (labels, outlook) in &routines {
        gauge.sample(labels, u8::from(outlook.overdue));
    }
    let mut gauge = metrics.gauge(
        "routine_failed",
        "Whether a job or a heartbeat failed in its last slot.",
    );
    for (labels, outlook) in &routines {
        gauge.sample(
            labels,
            u8::from(outlook.outcome == Some(SlotOutcome::Failed)),
        );
    }
}

/// The response as it is being written.
#[derive(Default)]
struct Metrics {
    text: String,
}

/// A gauge whose header is written, so that its samples may follow.
struct Gauge<'a> {
    name: String,
    text: &'a mut String,
}

impl Metrics {
    fn gauge(&mut self, name: &str, help: &str) -> Gauge<'_> {
        let name = format!("orchestrator_{name}");
        self.text += &format!("# HELP {name} {help}\n# TYPE {name} gauge\n");
        Gauge {
            name,
            text: &mut self.text,
        }
    }
}

impl Gauge<'_> {
    fn sample(&mut self, labels: &[(&str, &str)], number: impl Display) {
        *self.text += &self.name;
        if !labels.is_empty() {
            let pairs: Vec<_> = labels
                .iter()
                .map(|(key, value)| format!("{key}=\"{}\"", escape(value)))
                .collect();
            *self.text += &format!("{{{}}}", pairs.join(","));
        }
        *self.text += &format!(" {number}\n");
    }

    fn by_agent<T: Display>(&mut self, agents: &[AgentStatus], number: fn(&AgentStatus) -> T) {
        for agent in agents {
            self.sample(&[("agent", agent.name.as_str())], number(agent));
        }
    }
}

fn escape(label: &str) -> String {
    label
        .replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace('\n', r"\n")
}
