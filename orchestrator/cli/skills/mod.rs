//! `skills`: listing and running them.

mod eval;
mod install;

use std::sync::Arc;

use anyhow::Result;
use camino::Utf8Path;
use serde::Serialize;

use install::Mode;

use super::args::Skills;
use super::members::agent_if_named;
use super::out::{Out, row, section, table};
use super::{Exit, send};
use crate::home::SKILLS;
use crate::mailbox::{Letter, Method};
use crate::name::Name;
use crate::problem::Misuse;
use crate::stop::Stop;
use crate::team::{Agent, Skill, Team};
use crate::{owner, skills, text};

#[derive(Serialize)]
struct ListedSkill<'a> {
    name: &'a str,
    description: &'a str,
    path: &'a Utf8Path,
    /// The agents that can use it.
    agents: Vec<&'a Name>,
    /// Why none can.
    problem: Option<String>,
}

pub fn run(
    team: &Arc<Team>,
    typed_agent: Option<&str>,
    action: Option<Skills>,
    out: Out,
) -> Result<Exit> {
    let agent = agent_if_named(team, typed_agent)?;
    let skills_folder = match agent {
        Some(agent) => agent.file(SKILLS),
        None => team.home.skills(),
    };
    match action.unwrap_or(Skills::List) {
        Skills::List => list(team, agent, out),
        Skills::Run { name, input } => {
            let agent = choose_agent(team, agent, &name)?;
            run_skill(team, agent, &name, &input.join(" "), out)
        }
        Skills::New { name, description } => {
            install::new(team, &skills_folder, &name, &description, out)
        }
        Skills::Add {
            source,
            only,
            dry_run,
        } => {
            let mode = if dry_run { Mode::DryRun } else { Mode::Install };
            install::add(team, &skills_folder, source.trim(), &only, mode, out)
        }
        Skills::Eval(asked) => {
            let agent = choose_agent(team, agent, &asked.name)?;
            eval::run(team, agent, &asked, out)
        }
    }
}

fn run_skill(team: &Arc<Team>, agent: &Agent, name: &str, input: &str, out: Out) -> Result<Exit> {
    let skill = skills::find(team, agent, name).map_err(Misuse)?;
    let input = if input.trim().is_empty() {
        skills::NO_INPUT
    } else {
        input
    };
    let letter = Letter {
        method: Some(Method::Skill(skill.name.clone())),
        ..owner::request(team, agent, input)
    };
    let answer = send::ask(team, &Stop::on_signals()?, letter, out)?;
    if answer.is_silent {
        answer.archive(team)?;
    }
    send::report(&answer, out)
}

/// Returns the agent named, or else the central one if it can use the skill, or else the first that
/// can. If none can, one that has the skill is chosen, so that the error says what it lacks.
fn choose_agent<'a>(team: &'a Team, named: Option<&'a Agent>, skill: &str) -> Result<&'a Agent> {
    let usual = send::payer(team, None)?;
    let candidates = || [usual].into_iter().chain(&team.agents);
    let can_use = candidates().find(|agent| skills::find(team, agent, skill).is_ok());
    let has_skill = candidates().find(|agent| team.skills().find(agent, skill).is_ok());
    Ok(named.or(can_use).or(has_skill).unwrap_or(usual))
}

fn list(team: &Team, agent: Option<&Agent>, out: Out) -> Result<Exit> {
    let skills = match agent {
        Some(agent) => team.skills().of(agent),
        None => team.skills().all.iter().collect(),
    };
    let listed: Vec<_> = skills
        .into_iter()
        .map(|skill| ListedSkill::of(team, agent, skill))
        .collect();
    out.report(&listed, |listed| list_text(listed))?;
    Ok(Exit::Success)
}

fn list_text(skills: &[ListedSkill<'_>]) -> String {
    if skills.is_empty() {
        return "There are no skills. `orchestrator skills new` or `skills add` makes one.".into();
    }
    let mut rows = Vec::new();
    let mut reasons = Vec::new();
    for skill in skills {
        let state = if skill.problem.is_none() { "on" } else { "off" };
        rows.push(row![skill.name, state, text::gist(skill.description, 100)]);
        if let Some(problem) = &skill.problem {
            reasons.push(format!("{}: {problem}", skill.name));
        }
    }
    let title = "Why they are off (`orchestrator doctor --all` gives the settings)";
    table(rows) + &section(title, reasons)
}

impl<'a> ListedSkill<'a> {
    /// Describes a skill for one agent or, if none is given, for the whole team.
    fn of(team: &'a Team, agent: Option<&'a Agent>, skill: &'a Skill) -> Self {
        let users = match agent {
            Some(agent) => skills::vetted(team, agent, skill).map(|_| vec![agent]),
            None => skills::users(team, skill),
        };
        let (users, problem) = match users {
            Ok(users) => (users, None),
            Err(problem) => (Vec::new(), Some(problem)),
        };
        Self {
            name: &skill.name,
            description: &skill.description,
            path: &skill.path,
            agents: users.into_iter().map(|agent| &agent.name).collect(),
            problem,
        }
    }
}
