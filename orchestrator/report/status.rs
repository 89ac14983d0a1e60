//! What each agent has in hand, and everything that is stuck, with its cause and its remedy.

use std::time::Duration;

use anyhow::Result;
use camino::Utf8Path;
use serde::Serialize;

use super::links::{BridgeStatus, ChannelStatus};
use super::schedule::Outlook;
use super::standing::{Look, Standing};
use super::strays;
use crate::budget::Ledger;
use crate::config::Cap;
use crate::id::Id;
use crate::journal::{Ending, History, Wait};
use crate::live::{Holds, Presence, Role};
use crate::mailbox::{Abroad, Filed, Inbox};
use crate::mcp::catalogue::Catalogue;
use crate::model::Outages;
use crate::money::Usd;
use crate::name::Name;
use crate::problem::explain;
use crate::schedule::Duty;
use crate::skills::reading::Reading;
use crate::team::{Agent, Pauses, Team};
use crate::text::count;
use crate::{approvals, clock, parallel, skills};

/// An outage that holds no work, because a fallback serves, is shown for this long after it was
/// last seen.
const OUTAGE_SHOWS: Duration = Duration::from_hours(1);
/// How many of an agent's failed letters are explained one by one.
const FAILURES_SHOWN: usize = 5;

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
    pub jobs: Vec<Outlook>,
    pub channels: Vec<ChannelStatus>,
    pub bridge: Option<BridgeStatus>,
}

#[derive(Serialize)]
pub struct AgentStatus {
    pub name: Name,
    pub pending: usize,
    pub waiting: usize,
    pub failed: usize,
    pub spent_today_usd: Usd,
    pub running: usize,
    /// The age of its oldest letter that is pending or claimed.
    pub oldest_seconds: Option<u64>,
    pub waits: Vec<Waiting>,
    pub paused: bool,
    pub heartbeat: Outlook,
    /// None unless it lives on another one.
    pub host: Option<Name>,
    /// Something that `status` names holds some of its work.
    #[serde(skip)]
    pub is_held: bool,
}

#[derive(Serialize)]
pub struct Waiting {
    pub id: Id,
    pub thread: Id,
    pub why: String,
    /// It waits for the owner or a limit, and not for a colleague.
    #[serde(skip)]
    pub is_hold: bool,
}

impl Status {
    pub fn of(team: &Team) -> Result<Self> {
        // Parsing these takes as long as all the rest.
        let of_files = || {
            team.personas()
                .problems()
                .chain(team.skills().problems())
                .cloned()
                .collect::<Vec<_>>()
        };
        let (of_files, mut status) = parallel::both(of_files, || Self::of_work(team));
        status.problems = [team.problems.clone(), of_files, status.problems].concat();
        Ok(status)
    }

    fn of_work(team: &Team) -> Self {
        let home = &team.home;
        let settings = &team.settings;
        let unreadable = |error| Ledger {
            damage: vec![explain(&error)],
            ..Ledger::default()
        };
        let ledger = Ledger::read(home, clock::today(settings.timezone)).unwrap_or_else(unreadable);
        let mut status = Self {
            agents: Vec::new(),
            problems: ledger.damage.clone(),
            spent_today_usd: ledger.calls().map(|(_, bill)| bill.cost_usd).sum(),
            day_cap_usd: settings.budget.day,
            unread: 0,
            approvals: 0,
            serving: Role::Server.is_filled(home),
            jobs: Vec::new(),
            channels: Vec::new(),
            bridge: None,
        };
        status.problems.extend(Presence::of(home).problem());
        status.note(Holds::read(home));
        let look = Look::at(team);
        let pauses = status.note(Pauses::read(home)).unwrap_or_default();
        status.jobs = Outlook::of_jobs(team, &pauses);
        let abroad = status.note(Abroad::unanswered(home)).unwrap_or_default();
        for agent in &team.agents {
            let spent_today_usd = ledger
                .calls()
                .filter(|(ticket, _)| ticket.agent == agent.name)
                .map(|(_, bill)| bill.cost_usd)
                .sum();
            let mut row = AgentStatus {
                name: agent.name.clone(),
                pending: 0,
                waiting: 0,
                failed: 0,
                spent_today_usd,
                running: 0,
                oldest_seconds: None,
                waits: Vec::new(),
                is_held: false,
                host: settings.remote_host_of(&agent.name).cloned(),
                paused: pauses.is_paused(&agent.name),
                heartbeat: Outlook::of(Duty::heartbeat(team, agent), &pauses),
            };
            let looked = status.look_at(team, &look, agent, &abroad, &mut row);
            status.note(looked);
            status.agents.push(row);
        }
        status.look_at_schedule();
        status.look_at_skills_and_servers(team);
        status.bridge = status
            .note(BridgeStatus::of(team, status.serving))
            .flatten();
        status.problems.extend(
            status
                .bridge
                .iter()
                .flat_map(|bridge| bridge.problems.clone()),
        );
        for channel in settings.own_channels() {
            let row = status.note(ChannelStatus::of(team, channel, status.serving));
            status
                .problems
                .extend(row.iter().flat_map(|row| row.problems.clone()));
            status.channels.extend(row);
        }
        let approvals = status.note(approvals::pending(home)).unwrap_or_default();
        status.approvals = approvals
            .into_iter()
            .filter_map(|approval| status.note(approval))
            .count();
        for (seen, outage) in status.note(Outages::recorded(home)).unwrap_or_default() {
            if clock::since(seen) < OUTAGE_SHOWS
                && settings.all_models().any(|model| model.id == outage.model)
            {
                status.add(outage.to_string());
            }
        }
        let unread = Inbox::of(home, &Name::owner()).pending();
        status.unread = status.note(unread).map_or(0, |letters| letters.len());
        let strays = status.note(strays::find(team));
        status.problems.extend(strays.into_iter().flatten());
        status
    }

    fn look_at(
        &mut self,
        team: &Team,
        look: &Look<'_>,
        agent: &Agent,
        abroad: &[(Id, Name)],
        row: &mut AgentStatus,
    ) -> Result<()> {
        let home = &team.home;
        let inbox = Inbox::of(&team.home, &agent.name);

        let pending = inbox.pending()?;
        let mut active = inbox.active()?;
        let failed = inbox.failed()?;
        let mut oldest = pending.first().map(|letter| clock::age_of(letter.modified));
        let paths = pending
            .iter()
            .filter_map(|file| Utf8Path::from_path(&file.path));
        for hold in paths.filter_map(|path| look.hold_on(path)) {
            self.note_hold(hold, row);
        }
        // The bridge is sending them, unless they are runs.
        if let Some(host) = &row.host {
            for run in std::mem::take(&mut active)
                .iter()
                .filter(|claim| home.journal(claim.id).exists())
            {
                self.add(format!(
                    "{} has moved to `{host}`, but its run {} is here. Move it back until that \
                     ends",
                    agent.name, run.id
                ));
            }
        }
        for (id, _) in abroad.iter().filter(|(_, to)| *to == agent.name) {
            row.waits.push(Waiting {
                id: *id,
                thread: *id,
                why: "has been sent, and has no result yet".into(),
                is_hold: false,
            });
        }
        for claim in &active {
            let state = self
                .note(History::read(home, claim.id))
                .flatten()
                .map(|history| history.state);
            oldest = oldest.max(state.as_ref().map(|state| clock::since(state.started_at)));
            let standing = match &state {
                Some(state) => look.of_run(state),
                None => look.of_letter(&agent.name, claim.path.as_std_path()),
            };
            let thread = state.map_or(claim.id, |state| state.start.thread);
            // A run that has ended stays claimed while its result can't be delivered.
            if let Some(hold) = look.hold_on(&claim.path).or(standing.hold()) {
                self.note_hold(hold, row);
            }
            if standing == Standing::CutOff {
                self.add(format!(
                    "{}'s run {} was cut off. The next tick takes it up",
                    agent.name, claim.id
                ));
            }
            match standing.why() {
                Some(why) => row.waits.push(Waiting {
                    id: claim.id,
                    thread,
                    why,
                    is_hold: standing.hold().is_some(),
                }),
                None if standing == Standing::Running => row.running += 1,
                // It is claimed and has yet to begin, or has ended and has yet to be filed.
                None => row.pending += 1,
            }
        }
        failed
            .iter()
            .rev()
            .take(FAILURES_SHOWN)
            .for_each(|letter| self.add(failure(team, &inbox, letter)));
        if failed.len() > FAILURES_SHOWN {
            let folder = home.relative(&inbox.folder);
            self.add(format!(
                "{} has {} more in {folder}/.failed/",
                agent.name,
                count(failed.len() - FAILURES_SHOWN, "failed letter")
            ));
        }
        row.pending += pending.len();
        row.is_held |= row.paused;
        row.waiting = row.waits.len();
        row.failed = failed.len();
        row.oldest_seconds = oldest.map(|age| age.as_secs());
        Ok(())
    }

    fn note_hold(&mut self, hold: &Wait, row: &mut AgentStatus) {
        row.is_held = true;
        if hold.is_problem() {
            self.add(hold.to_string());
        }
    }

    fn look_at_schedule(&mut self) {
        let all = || {
            self.agents
                .iter()
                .map(|agent| &agent.heartbeat)
                .chain(&self.jobs)
        };
        let mut problems: Vec<_> = all().filter_map(|it| it.problem.clone()).collect();
        let names = |is_one: fn(&&Outlook) -> bool| {
            all()
                .filter(is_one)
                .map(Outlook::title)
                .collect::<Vec<_>>()
                .join(", ")
        };
        let remedy = if self.serving {
            "`serve` is running: read its log, and restart it"
        } else {
            "Nothing is serving: start `orchestrator serve`, or run `orchestrator tick --all` from \
             cron"
        };
        if let Some(since) = all().filter(|it| it.overdue).filter_map(|it| it.next).min() {
            let late = clock::roughly(clock::since(since.to_utc()));
            problems.push(format!(
                "overdue by up to {late}: {}. {remedy}",
                names(|it| it.overdue)
            ));
        }
        if all().any(|it| it.unseen) {
            problems.push(format!(
                "no tick has seen these yet: {}. {remedy}",
                names(|it| it.unseen)
            ));
        }
        self.problems.extend(problems);
    }

    /// The skills that the settings name, the probes, and the MCP servers.
    fn look_at_skills_and_servers(&mut self, team: &Team) {
        for duty in Duty::all(team).filter(|duty| duty.timetable().is_some()) {
            let named = duty
                .job
                .map_or(&team.settings.rules(&duty.agent.name).probe, |job| {
                    &job.skill
                });
            let problem = match named
                .as_ref()
                .map(|name| skills::find(team, duty.agent, name))
            {
                Some(Err(cause)) => Some(format!("{duty} can't use its skill: {cause}")),
                Some(Ok(_)) if !duty.has_work().unwrap_or(true) => Some(format!(
                    "{duty} has a probe, but never runs. Write a checklist in its HEARTBEAT.md"
                )),
                Some(Ok(_)) if duty.job.is_none() => self
                    .note(Reading::of(team, duty.agent))
                    .flatten()
                    .and_then(|reading| reading.problem(duty.agent)),
                _ => None,
            };
            self.problems.extend(problem);
        }
        self.problems.extend(
            team.settings
                .mcp
                .iter()
                .filter_map(|server| Catalogue::read(&team.home, server)?.problem),
        );
    }

    fn add(&mut self, problem: String) {
        if !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }

    /// What can't be read is a problem, and is never shown as empty.
    fn note<T>(&mut self, read: Result<T>) -> Option<T> {
        read.map_err(|error| self.add(explain(&error))).ok()
    }
}

fn failure(team: &Team, inbox: &Inbox, letter: &Filed) -> String {
    let history = History::read(&team.home, letter.id).ok().flatten();
    let what = match (
        history.as_ref().and_then(|history| history.state.ending()),
        inbox.read(letter.path.as_std_path()),
    ) {
        (Some(Ending::Failed { cause, .. }), _) => format!("failed: {cause}"),
        (_, Err(cause)) => format!("was refused: {cause}"),
        (_, Ok(_)) => "was set aside, and can be read now".into(),
    };
    let path = team.home.relative(&letter.path);
    let id = letter.id;
    format!("{path} {what}. `orchestrator retry {id}` sends it again, and `cancel` dismisses it")
}
