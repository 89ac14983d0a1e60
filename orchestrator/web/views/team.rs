//! Team: what each agent has in hand, with the problems on top.

use askama::Template;
use axum::extract::State;

use super::ViewResult;
use super::frame::Section;
use super::words::{self, Badge, Tone};
use crate::report::exchange::Exchange;
use crate::report::links::LinkState;
use crate::report::status::{AgentStatus, Remedy, Status};
use crate::team::Team;
use crate::text;
use crate::web::chart::Meter;
use crate::web::{AppState, links, markdown};

const THREADS_SHOWN: usize = 5;

#[derive(Template)]
#[template(path = "team.html")]
struct View<'a> {
    team: &'a Team,
    status: Status,
    threads: Vec<Exchange>,
}

pub async fn show(State(site): State<AppState>) -> ViewResult {
    site.work(|team| {
        let view = View {
            team,
            status: Status::of(team)?,
            threads: Exchange::recent(team, THREADS_SHOWN)?,
        };
        Section::TEAM.live(team, &view)
    })
    .await
}

impl View<'_> {
    fn in_hand(&self) -> usize {
        self.status
            .agents
            .iter()
            .map(|agent| agent.pending + agent.running + agent.waiting)
            .sum()
    }

    fn is_anyone_paused(&self) -> bool {
        self.status.agents.iter().any(|agent| agent.paused)
    }

    fn is_anyone_at_work(&self) -> bool {
        self.status
            .agents
            .iter()
            .any(|agent| !agent.paused && agent.host.is_none())
    }

    fn today(&self) -> Meter {
        Meter {
            spent: self.status.spent_today_usd,
            cap: self.team.settings.budget.day,
        }
    }

    fn today_of(&self, agent: &AgentStatus) -> Meter {
        Meter {
            spent: agent.spent_today_usd,
            cap: self.team.settings.budget.agent_day,
        }
    }
}

fn state(agent: &AgentStatus) -> Badge {
    if let Some(host) = &agent.host {
        Tone::Quiet.badge(format_args!("on {host}"))
    } else if agent.paused {
        Tone::Warning.badge("paused")
    } else if agent.running > 0 {
        Tone::Busy.badge("working")
    } else if agent.waits.iter().any(|wait| wait.is_hold) {
        Tone::Warning.badge("held")
    } else if agent.waiting > 0 {
        Tone::Busy.badge("waiting")
    } else if agent.pending > 0 {
        Tone::Quiet.badge("has mail")
    } else {
        Tone::Quiet.badge("idle")
    }
}

fn health(name: &str, state: &LinkState) -> Badge {
    let tone = match state {
        LinkState::Off => Tone::Quiet,
        LinkState::Connecting => Tone::Busy,
        LinkState::Connected => Tone::Good,
        LinkState::Failing => Tone::Bad,
    };
    tone.badge(format_args!("{name}: {state}"))
}

fn queue(agent: &AgentStatus) -> String {
    let counts = [
        (agent.running, "running"),
        (agent.waiting, "waiting"),
        (agent.pending, "pending"),
        (agent.failed, "failed"),
    ];
    let parts: Vec<_> = counts
        .iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, state)| format!("{number} {state}"))
        .collect();
    if parts.is_empty() {
        "empty".into()
    } else {
        parts.join(", ")
    }
}

/// A wait without its remedy, for which the thread's view has the buttons.
fn first_sentence(why: &str) -> &str {
    let ends = [". ", ", until `"]
        .into_iter()
        .filter_map(|end| why.find(end));
    &why[..ends.min().unwrap_or(why.len())]
}
