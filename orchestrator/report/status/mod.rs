//! What each agent has in hand, and everything that is stuck, with its cause and its remedy.

mod agent;
mod problems;
mod routines;
mod words;

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

pub use agent::AgentStatus;
use agent::Survey;
use problems::Problems;
pub use problems::{Case, Problem, Remedy};

use super::links::{BridgeStatus, ChannelStatus};
use super::projects::Project;
use super::schedule::RoutineStatus;
use super::standing::Look;
use super::{reminders, stalls, strays};
use crate::budget::{DaySummary, Detail, Today};
use crate::config::Cap;
use crate::id::Id;
use crate::journal::History;
use crate::live::{Holds, Presence, Role};
use crate::mailbox::{Abroad, Inbox};
use crate::mcp::catalogue::Catalogue;
use crate::model::Outages;
use crate::money::Usd;
use crate::name::Name;
use crate::outside::Mark;
use crate::sandbox::Reserve;
use crate::team::{Pauses, Team};
use crate::text;
use crate::{asks, clock, parallel};

/// An outage that holds no work, because a fallback serves, is shown for this long after it was
/// last seen.
const OUTAGE_SHOWS: Duration = Duration::from_hours(1);

#[derive(Serialize)]
pub struct Status {
    pub agents: Vec<AgentStatus>,
    pub problems: Vec<Problem>,
    pub spent_today_usd: Usd,
    /// None if wrong settings keep it from being known.
    pub day_cap_usd: Option<Cap>,
    /// Letters in the owner's inbox.
    pub unread: usize,
    /// Calls and proposals that wait for the owner's word.
    pub approvals: usize,
    pub questions: usize,
    pub serving: bool,
    pub jobs: Vec<RoutineStatus>,
    pub channels: Vec<ChannelStatus>,
    pub bridge: Option<BridgeStatus>,
}

impl Status {
    /// The mark of the first marked run or ask that it quotes.
    pub fn mark(&self, team: &Team) -> Option<Mark> {
        let mut quoted = Vec::new();
        for agent in &self.agents {
            quoted.extend(agent.runs.iter().map(|run| run.id));
            quoted.extend(agent.waits.iter().map(|run| run.id));
        }
        let words = self
            .problems
            .iter()
            .flat_map(|problem| text::words(&problem.text));
        quoted.extend(words.filter_map(|word| word.parse::<Id>().ok()));
        let mut asks = asks::readable(&team.home).into_iter().flatten();
        let of_runs = quoted
            .into_iter()
            .find_map(|run| History::read(&team.home, run).ok()??.state.mark);
        let source = of_runs
            .map(|mark| mark.source)
            .or_else(|| asks.find_map(|ask| ask.background.outside))?;
        Some(Mark::new(source))
    }

    pub fn of(team: &Team) -> Result<Self> {
        // Parsing the personas and skills takes as long as all the rest.
        let (in_files, mut status) =
            parallel::both(|| problems_in_files(team), || Self::of_work(team));
        let in_settings = team.settings_flaw.iter().chain(&team.problems).cloned();
        status
            .problems
            .splice(..0, in_settings.chain(in_files).map(Problem::from));
        Ok(status)
    }

    /// If the settings are wrong, the heartbeats are null, so that no default passes for the
    /// owner's choice.
    pub fn to_json(&self, team: &Team) -> Value {
        let mut json = json!(self);
        if team.lacks_settings {
            for agent in json["agents"].as_array_mut().into_iter().flatten() {
                agent["heartbeat"] = Value::Null;
            }
        }
        json
    }

    pub fn spend_in_words(&self) -> String {
        match self.day_cap_usd {
            Some(cap) => format!("Spent today: {} of {cap}.", self.spent_today_usd),
            None => format!("Spent today: {}.", self.spent_today_usd),
        }
    }

    fn of_work(team: &Team) -> Self {
        let home = &team.home;
        let mut problems = Problems::default();
        let today = Today::read(home, team.settings.timezone);
        let ledger = problems
            .check(today.and_then(|today| DaySummary::read(home, today.date, Detail::Groups)))
            .unwrap_or_default();
        problems.extend(ledger.damage.clone());
        let serving = Role::Server.is_filled(home);
        problems.extend(Presence::of(home).problem());
        problems.check(Holds::read(home));
        problems.extend(Reserve::of(team).problem());

        let survey = Survey {
            team,
            look: Look::at(team),
            pauses: problems.check(Pauses::read(home)).unwrap_or_default(),
            abroad: problems.check(Abroad::unanswered(home)).unwrap_or_default(),
            ledger,
        };
        let jobs = routines::current_jobs(team, &survey.pauses);
        let agents: Vec<_> = team
            .agents
            .iter()
            .map(|agent| survey.agent(agent, &mut problems))
            .collect();
        let heartbeats = agents.iter().map(|agent| &agent.heartbeat);
        let all_routines: Vec<_> = heartbeats.chain(&jobs).collect();
        // Without the settings it is not known what is scheduled, or which inboxes are channels.
        if !team.lacks_settings {
            routines::check_schedule(&all_routines, serving, &mut problems);
            routines::check_skills(team, &mut problems);
            let strays = problems.check(strays::find(team));
            problems.extend(strays.unwrap_or_default());
        }
        check_mcp_servers(team, &mut problems);

        let bridge = problems.check(BridgeStatus::of(team, serving)).flatten();
        if let Some(bridge) = &bridge {
            problems.extend(bridge.problems.clone());
        }
        let channels = check_channels(team, serving, &mut problems);
        check_stalls(team, &agents, &mut problems);
        check_projects(team, &mut problems);
        let overdue = problems.check(reminders::overdue(home));
        problems.extend(overdue.flatten());

        let asks = open_asks(team, &mut problems);
        let questions = asks.iter().filter(|ask| ask.is_question()).count();
        check_outages(team, &mut problems);
        let unread = problems.check(Inbox::of(home, &Name::owner()).census());
        Self {
            agents,
            problems: problems.into(),
            spent_today_usd: survey.ledger.spent(),
            day_cap_usd: (!team.lacks_settings).then_some(team.settings.budget.day),
            unread: unread.map_or(0, |letters| letters.total()),
            approvals: asks.len() - questions,
            questions,
            serving,
            jobs,
            channels,
            bridge,
        }
    }
}

fn problems_in_files(team: &Team) -> Vec<String> {
    let in_personas = team.personas().problems();
    in_personas
        .chain(team.skills().problems())
        .chain(team.settings.keys.problem())
        .cloned()
        .collect()
}

fn check_mcp_servers(team: &Team, problems: &mut Problems) {
    for server in &team.settings.mcp {
        if let Some(catalogue) = Catalogue::read(&team.home, server) {
            problems.extend(catalogue.problem);
        }
    }
}

fn check_channels(team: &Team, is_serving: bool, problems: &mut Problems) -> Vec<ChannelStatus> {
    let mut channels = Vec::new();
    for channel in team.settings.own_channels() {
        if let Some(channel) = problems.check(ChannelStatus::of(team, channel, is_serving)) {
            problems.extend(channel.problems.clone());
            channels.push(channel);
        }
    }
    channels
}

fn check_stalls(team: &Team, agents: &[AgentStatus], problems: &mut Problems) {
    // Wrong settings stop all work, and are a problem already.
    if !team.lacks_settings {
        let mut stalls = stalls::find(team);
        stalls.retain(|stall| stall.is_overdue() && !stall.shows_anyway());
        problems.extend(stalls.iter().map(ToString::to_string));
    }
    if agents.iter().any(AgentStatus::has_work) {
        problems.extend(stalls::unwritable(team));
    }
}

fn check_projects(team: &Team, problems: &mut Problems) {
    let projects = problems.check(Project::without_costs(team));
    let flawed = projects
        .into_iter()
        .flatten()
        .filter(|project| project.is_problem);
    problems.extend(flawed.filter_map(|project| project.why));
}

fn open_asks(team: &Team, problems: &mut Problems) -> Vec<asks::Ask> {
    let pending = problems.check(asks::pending(&team.home));
    let all = pending.into_iter().flatten();
    all.filter_map(|ask| problems.check(ask)).collect()
}

fn check_outages(team: &Team, problems: &mut Problems) {
    let outages = problems.check(Outages::recorded(&team.home));
    for (last_seen, outage) in outages.unwrap_or_default() {
        let is_in_use = team
            .settings
            .all_models()
            .any(|model| model.id == outage.model);
        if is_in_use && clock::since(last_seen) < OUTAGE_SHOWS {
            problems.add(outage.to_string());
        }
    }
}
