//! `pause` and `resume`.

use anyhow::Result;
use serde_json::json;

use crate::live::nudge;
use crate::name::Name;
use crate::owner::command::AFTER_A_NAME;
use crate::owner::project;
use crate::owner::verb::{Context, Rules, Syntax, Verb};
use crate::owner::{Command, Outcome};
use crate::problem::Misuse;
use crate::team::{Pauses, Team};

pub(super) const PAUSE: Syntax = Syntax {
    names: &["pause"],
    help: "[AGENT] stops everyone from working, or that agent or project",
    verb: |command, _| {
        let agents = names_in(command);
        Ok(Box::new(Pause { agents }))
    },
};

pub(super) const RESUME: Syntax = Syntax {
    names: &["resume"],
    help: "[AGENT] lets them work again",
    verb: |command, _| {
        let agents = names_in(command);
        Ok(Box::new(Resume { agents }))
    },
};

/// With no agents, it means everyone.
pub struct Pause {
    pub agents: Vec<String>,
}

impl Verb for Pause {
    fn rules(&self) -> Rules {
        Rules::STRICT.open_to_models().without_settings()
    }

    fn run(&self, Context { team, .. }: Context<'_>) -> Result<Outcome> {
        set(team, &self.agents, true)
    }
}

/// With no agents, it means everyone.
pub struct Resume {
    pub agents: Vec<String>,
}

impl Verb for Resume {
    fn rules(&self) -> Rules {
        Rules::STRICT.without_settings()
    }

    fn run(&self, Context { team, .. }: Context<'_>) -> Result<Outcome> {
        set(team, &self.agents, false)
    }
}

/// Reads the words after `/pause` or `/resume`.
fn names_in(command: &Command<'_>) -> Vec<String> {
    let mut names: Vec<_> = command
        .argument()
        .split(AFTER_A_NAME)
        .filter(|word| !word.is_empty())
        .map(|word| word.trim_start_matches('@').to_owned())
        .collect();
    if matches!(names.as_slice(), [only] if only.eq_ignore_ascii_case("all")) {
        return Vec::new();
    }
    names.extend(command.named.map(|agent| agent.name.to_string()));
    names
}

/// Each name is an agent's or a project's. No name at all means every agent.
fn set(team: &Team, typed: &[String], is_paused: bool) -> Result<Outcome> {
    let mut agents = Vec::new();
    let mut projects = Vec::new();
    for typed in typed {
        match project::named(team, typed)? {
            Some(file) => projects.push(file.name),
            None => agents.push(typed.clone()),
        }
    }
    let is_for_agents = !agents.is_empty() || projects.is_empty();
    let pauses = if is_for_agents {
        Pauses::set(&team.home, &residents(team, &agents)?, is_paused)?
    } else {
        Pauses::read(&team.home)?
    };
    let mut lines = Vec::new();
    for name in &projects {
        lines.push(if is_paused {
            project::pause(team, name)?
        } else {
            project::resume(team, name)?
        });
    }
    nudge(&team.home, None);

    let paused: Vec<_> = team
        .agents
        .iter()
        .filter(|agent| pauses.is_paused(&agent.name))
        .map(|agent| agent.name.as_str())
        .collect();
    if is_for_agents {
        lines.insert(0, in_words(team, &paused));
    }
    Ok(Outcome::new(json!({"paused": paused}), lines.join("\n")))
}

/// The agents with these names, all of whom must live on this host.
fn residents<'a>(team: &'a Team, typed: &[String]) -> Result<Vec<&'a Name>> {
    let mut names = Vec::new();
    for typed in typed {
        let agent = team.find(typed).map_err(Misuse)?;
        team.must_be_here(&agent.name)?;
        names.push(&agent.name);
    }
    Ok(names)
}

/// Resuming every agent resumes no project, so those that are still paused are named.
fn in_words(team: &Team, paused_agents: &[&str]) -> String {
    if !paused_agents.is_empty() {
        return format!(
            "Paused: {}. A run stops after its current step, and letters wait until you resume.",
            paused_agents.join(", ")
        );
    }
    let projects = project::paused(team);
    if projects.is_empty() {
        return "No agent or project is paused.".into();
    }
    let mut text = "No agent is paused.".to_owned();
    for name in projects {
        text +=
            &format!("\nThe project `{name}` is still paused, until `orchestrator resume {name}`.");
    }
    text
}
