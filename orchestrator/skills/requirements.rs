//! What a skill needs, and why an agent may lack it.

use crate::sandbox::system;
use crate::team::{Agent, Skill, Team};

/// Returns the first thing that keeps a skill off for this agent.
pub fn first_unmet(team: &Team, agent: &Agent, skill: &Skill) -> Option<String> {
    let systems = &skill.requires.systems;
    if !systems.is_empty() && !systems.iter().any(|name| is_this_system(name)) {
        return Some(format!("it is only for {}", systems.join(", ")));
    }
    missing_access(team, agent, skill).or_else(|| missing_on_machine(team, agent, skill))
}

/// A service, an account or a folder that the skill's permission list names and the agent lacks.
fn missing_access(team: &Team, agent: &Agent, skill: &Skill) -> Option<String> {
    let permissions = &skill.permissions;
    let settings = &team.settings;
    let rules = settings.rules(&agent.name);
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
    None
}

/// A program, a variable or a setting that the skill requires in OpenClaw's format.
fn missing_on_machine(team: &Team, agent: &Agent, skill: &Skill) -> Option<String> {
    let requires = &skill.requires;
    let settings = &team.settings;
    let rules = settings.rules(&agent.name);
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
