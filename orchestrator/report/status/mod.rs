//! What each agent has in hand, and everything that is stuck, with its cause and its remedy.

mod agent;
mod problems;
mod routines;

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

pub use agent::AgentStatus;
use agent::Survey;
use problems::Problems;

use super::links::{BridgeStatus, ChannelStatus};
use super::schedule::RoutineStatus;
use super::standing::Look;
use super::strays;
use crate::budget::Ledger;
use crate::config::Cap;
use crate::live::{Holds, Presence, Role};
use crate::mailbox::{Abroad, Inbox};
use crate::mcp::catalogue::Catalogue;
use crate::model::Outages;
use crate::money::Usd;
use crate::name::Name;
use crate::team::{Pauses, Team};
use crate::{approvals, clock, parallel};

/// An outage that holds no work, because a fallback serves, is shown for this long after it was
/// last seen.
const OUTAGE_SHOWS: Duration = Duration::from_hours(1);

#[derive(Serialize)]
pub struct Status {
    pub agents: Vec<AgentStatus>,
    pub problems: Vec<String>,
    pub spent_today_usd: Usd,
    pub day_cap_usd: Cap,
    /// Letters in the owner's inbox.
    pub unread: usize,
    /// Calls and proposals that wait for the owner's word.
    pub approvals: usize,
    pub serving: bool,
    pub jobs: Vec<RoutineStatus>,
    pub channels: Vec<ChannelStatus>,
    pub bridge: Option<BridgeStatus>,
}

impl Status {
    pub fn of(team: &Team) -> Result<Self> {
        // Parsing the personas and skills takes as long as all the rest.
        let (in_files, mut status) =
            parallel::both(|| problems_in_files(team), || Self::of_work(team));
        status.problems = [team.problems.clone(), in_files, status.problems].concat();
        Ok(status)
    }

    fn of_work(team: &Team) -> Self {
        let home = &team.home;
        let mut problems = Problems::default();
        let today = clock::today(team.settings.timezone);
        let ledger = problems
            .check(Ledger::read(home, today))
            .unwrap_or_default();
        problems.extend(ledger.damage.clone());
        let serving = Role::Server.is_filled(home);
        problems.extend(Presence::of(home).problem());
        problems.check(Holds::read(home));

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
        routines::check_schedule(&all_routines, serving, &mut problems);
        routines::check_skills(team, &mut problems);
        check_mcp_servers(team, &mut problems);

        let bridge = problems.check(BridgeStatus::of(team, serving)).flatten();
        if let Some(bridge) = &bridge {
            problems.extend(bridge.problems.clone());
        }
        let mut channels = Vec::new();
        for channel in team.settings.own_channels() {
            if let Some(channel) = problems.check(ChannelStatus::of(team, channel, serving)) {
                problems.extend(channel.problems.clone());
                channels.push(channel);
            }
        }

        let approvals = count_approvals(team, &mut problems);
        check_outages(team, &mut problems);
        let unread = problems.check(Inbox::of(home, &Name::owner()).pending());
        if let Some(strays) = problems.check(strays::find(team)) {
            problems.extend(strays);
        }
        Self {
            agents,
            problems: problems.into(),
            spent_today_usd: survey.ledger.calls().map(|(_, bill)| bill.cost_usd).sum(),
            day_cap_usd: team.settings.budget.day,
            unread: unread.map_or(0, |letters| letters.len()),
            approvals,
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

fn count_approvals(team: &Team, problems: &mut Problems) -> usize {
    let pending = problems
        .check(approvals::pending(&team.home))
        .unwrap_or_default();
    pending
        .into_iter()
        .filter_map(|approval| problems.check(approval))
        .count()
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
