//! Using skills: whether an agent can, and what is kept between uses. `team` reads their files.

pub mod cases;
pub mod cooldown;
pub mod install;
pub mod reading;

use crate::sandbox::system;
use crate::team::{Agent, Skill, Team};

/// The body of a letter that runs a skill with no input.
pub const NO_INPUT: &str = "Run the skill.";

/// The skill that someone typed, or why the agent can't use it.
pub fn find<'a>(team: &'a Team, agent: &Agent, typed: &str) -> Result<&'a Skill, String> {
    team.skills()
        .find(agent, typed)
        .and_then(|skill| vetted(team, agent, skill))
}

pub fn vetted<'a>(team: &Team, agent: &Agent, skill: &'a Skill) -> Result<&'a Skill, String> {
    let off = || {
        Some(format!(
            "the skill `{}` is off for {}: {}",
            skill.name,
            agent.name,
            lack(team, agent, skill)?
        ))
    };
    skill.problem.clone().or_else(off).map_or(Ok(skill), Err)
}

/// As a model is shown them.
pub fn instructions(
    Skill {
        name, folder, body, ..
    }: &Skill,
) -> String {
    format!(
        "Follow the skill `{name}`, which the owner installed. Its files are in \
         {folder}.\n\n{body}"
    )
}

/// Those that the model is told about.
pub fn offered<'a>(team: &'a Team, agent: &Agent) -> impl Iterator<Item = &'a Skill> {
    let is_on = |skill: &&Skill| {
        !skill.is_hidden && skill.problem.is_none() && lack(team, agent, skill).is_none()
    };
    team.skills().of(agent).into_iter().filter(is_on)
}

/// Who can use it. If nobody, why not.
pub fn users<'a>(team: &'a Team, skill: &Skill) -> Result<Vec<&'a Agent>, String> {
    skill.problem.clone().map_or(Ok(()), Err)?;
    let has_it = |agent: &&Agent| {
        team.skills()
            .find(agent, &skill.name)
            .is_ok_and(|found| found.path == skill.path)
    };
    let (off, on): (Vec<_>, Vec<_>) = team
        .agents
        .iter()
        .filter(has_it)
        .partition(|agent| lack(team, agent, skill).is_some());
    match off.first().and_then(|agent| lack(team, agent, skill)) {
        Some(lack) if on.is_empty() => Err(lack),
        _ => Ok(on),
    }
}

/// What keeps it off for this agent.
fn lack(
    team: &Team,
    agent: &Agent,
    Skill {
        requires,
        permissions,
        ..
    }: &Skill,
) -> Option<String> {
    let settings = &team.settings;
    let rules = team.settings.rules(&agent.name);
    let this_system = if cfg!(target_os = "macos") {
        "darwin"
    } else {
        std::env::consts::OS
    };
    let is_missing = |program: &&String| system::program(program).is_none();
    if !requires.systems.is_empty()
        && !requires
            .systems
            .iter()
            .any(|it| it.eq_ignore_ascii_case(this_system))
    {
        Some(format!("it is only for {}", requires.systems.join(", ")))
    } else if let Some(service) = &permissions.needs_service
        && !settings
            .services
            .iter()
            .any(|lent| lent.name == *service && lent.agents.contains(&agent.name))
    {
        Some(format!(
            "it needs [services.{service}], with the agent among its `agents`"
        ))
    } else if let Some(folder) = &permissions.needs_read
        && !rules
            .read
            .iter()
            .chain(&rules.write)
            .any(|grant| team.home.root().join(folder).starts_with(grant))
    {
        Some(format!("it needs a `read` grant of {folder}"))
    } else if let Some(program) = requires.programs.iter().find(is_missing) {
        Some(format!("it needs `{program}` on the PATH"))
    } else if !requires.any_program.is_empty()
        && requires.any_program.iter().all(|it| is_missing(&it))
    {
        Some(format!(
            "it needs one of `{}` on the PATH",
            requires.any_program.join("`, `")
        ))
    } else if let Some(variable) = requires
        .variables
        .iter()
        .find(|name| !rules.env.contains(name) || settings.keys.value(name).is_err())
    {
        Some(format!(
            "it needs the variable {variable}, set and listed in the agent's `env`"
        ))
    } else {
        let setting = requires.settings.first()?;
        Some(format!(
            "it needs OpenClaw's setting `{setting}`. If it works without, remove that from its \
             `requires`"
        ))
    }
}
