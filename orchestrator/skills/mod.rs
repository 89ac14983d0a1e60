//! Using skills: whether an agent can, and what is kept between uses. `team` reads their files.

pub mod cases;
pub mod cooldown;
pub mod install;
pub mod reading;
mod requirements;

use crate::team::{Agent, Skill, Team};

/// The body of a letter that runs a skill with no input.
pub const NO_INPUT: &str = "Run the skill.";

/// Returns the skill that someone typed, or why the agent can't use it.
pub fn find<'a>(team: &'a Team, agent: &Agent, typed: &str) -> Result<&'a Skill, String> {
    vetted(team, agent, team.skills().find(agent, typed)?)
}

/// Returns the skill, or why the agent can't use it.
pub fn vetted<'a>(team: &Team, agent: &Agent, skill: &'a Skill) -> Result<&'a Skill, String> {
    if let Some(problem) = &skill.problem {
        return Err(problem.clone());
    }
    if let Some(unmet) = requirements::first_unmet(team, agent, skill) {
        return Err(format!(
            "the skill `{}` is off for {}: {unmet}",
            skill.name, agent.name
        ));
    }
    Ok(skill)
}

/// Returns a skill's instructions as a model is shown them.
pub fn instructions(skill: &Skill) -> String {
    let Skill {
        name, folder, body, ..
    } = skill;
    format!(
        "Follow the skill `{name}`, which the owner installed. Its files are in \
         {folder}.\n\n{body}"
    )
}

/// Lists the skills that the agent's model is told about.
pub fn offered<'a>(team: &'a Team, agent: &Agent) -> impl Iterator<Item = &'a Skill> {
    let skills = team.skills().of(agent).into_iter();
    skills.filter(|skill| !skill.is_hidden && vetted(team, agent, skill).is_ok())
}

/// Returns the agents that can use a skill or, if none can, the reason.
pub fn users<'a>(team: &'a Team, skill: &Skill) -> Result<Vec<&'a Agent>, String> {
    if let Some(problem) = &skill.problem {
        return Err(problem.clone());
    }
    let mut users = Vec::new();
    let mut first_unmet = None;
    for agent in &team.agents {
        // An agent may have another skill of the same name.
        let found = team.skills().find(agent, &skill.name);
        if !found.is_ok_and(|found| found.path == skill.path) {
            continue;
        }
        match requirements::first_unmet(team, agent, skill) {
            Some(unmet) => first_unmet = first_unmet.or(Some(unmet)),
            None => users.push(agent),
        }
    }
    match first_unmet {
        Some(unmet) if users.is_empty() => Err(unmet),
        _ => Ok(users),
    }
}
