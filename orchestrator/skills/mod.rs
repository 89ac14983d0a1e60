//! Using skills: whether an agent can, and what is kept between uses. `team` reads their files.

pub mod cases;
pub mod cooldown;
pub mod install;
pub mod reading;

use crate::sandbox::system;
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
    if let Some(unmet) = unmet_requirement(team, agent, skill) {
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
        match unmet_requirement(team, agent, skill) {
            Some(unmet) => first_unmet = first_unmet.or(Some(unmet)),
            None => users.push(agent),
        }
    }
    match first_unmet {
        Some(unmet) if users.is_empty() => Err(unmet),
        _ => Ok(users),
    }
}

/// Returns the first thing that keeps a skill off for this agent.
fn unmet_requirement(team: &Team, agent: &Agent, skill: &Skill) -> Option<String> {
    let Skill {
        requires,
        permissions,
        ..
    } = skill;
    let settings = &team.settings;
    let rules = settings.rules(&agent.name);

    if !requires.systems.is_empty() && !requires.systems.iter().any(|name| is_this_system(name)) {
        return Some(format!("it is only for {}", requires.systems.join(", ")));
    }
    if let Some(service) = &permissions.needs_service {
        let mut services = settings.services.iter();
        if !services.any(|lent| lent.name == *service && lent.agents.contains(&agent.name)) {
            return Some(format!(
                "it needs [services.{service}], with the agent among its `agents`"
            ));
        }
    }
    if let Some(kind) = permissions.gather.first() {
        if agent.is_overheard {
            return Some(
                "it reads the owner's own accounts, and others read along in this chat".into(),
            );
        }
        let mut lent = permissions
            .gather
            .iter()
            .flat_map(|kind| settings.accounts_of(&agent.name, *kind));
        if lent.next().is_none() {
            return Some(format!(
                "it needs a [{kind}.NAME], with the agent among its `agents`"
            ));
        }
    }
    if let Some(folder) = &permissions.needs_read {
        let path = team.home.root().join(folder);
        let mut grants = rules.read.iter().chain(&rules.write);
        if !grants.any(|grant| path.starts_with(grant)) {
            return Some(format!("it needs a `read` grant of {folder}"));
        }
    }
    let is_missing = |program: &String| system::program(program).is_none();
    if let Some(program) = requires.programs.iter().find(|program| is_missing(program)) {
        return Some(format!("it needs `{program}` on the PATH"));
    }
    if !requires.any_program.is_empty() && requires.any_program.iter().all(is_missing) {
        let programs = requires.any_program.join("`, `");
        return Some(format!("it needs one of `{programs}` on the PATH"));
    }
    for variable in &requires.variables {
        if !rules.env.contains(variable) || settings.keys.value(variable).is_err() {
            return Some(format!(
                "it needs the variable {variable}, set and listed in the agent's `env`"
            ));
        }
    }
    let setting = requires.settings.first()?;
    Some(format!(
        "it needs OpenClaw's setting `{setting}`. If it works without, remove that from its \
         `requires`"
    ))
}

/// Skills name systems as Node.js does, which calls macOS `darwin`.
fn is_this_system(name: &str) -> bool {
    let this_system = if cfg!(target_os = "macos") {
        "darwin"
    } else {
        std::env::consts::OS
    };
    name.eq_ignore_ascii_case(this_system)
}
