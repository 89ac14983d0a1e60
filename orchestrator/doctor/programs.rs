//! Checks of what runs outside this process: skills and runners.

use super::Findings;
use crate::home::SKILL;
use crate::model::claude_code;
use crate::sandbox::system;
use crate::team::{Runner, Skill, Team};
use crate::{skills, store};

pub fn skills_and_runners(team: &Team) -> Findings {
    let home = &team.home;
    let all_skills = &team.skills().all;
    let mut found = Findings::default();
    // A skill that is off costs nothing, so it is no problem.
    let mut off = Vec::new();
    for skill in all_skills.iter().filter(|skill| skill.problem.is_none()) {
        if let Err(lack) = skills::users(team, skill) {
            off.push(skill.name.as_str());
            found.detail(format!(
                "`{}` is off: {lack}{}",
                skill.name,
                setup_advice(skill)
            ));
        }
    }
    if !off.is_empty() {
        found.note(format!(
            "skills that are off until you set them up: {}",
            off.join(", ")
        ));
    }
    for path in store::list(&home.skills()).unwrap_or_default() {
        if !all_skills
            .iter()
            .any(|skill| skill.folder.starts_with(&path))
        {
            let path = home.relative(&path);
            found.note(format!(
                "{path} is no skill, which is a folder with a {SKILL}"
            ));
        }
    }
    let (persona_files, _) = store::walk(&home.personas());
    for path in persona_files {
        if path.extension() == Some("txt") {
            let path = home.relative(&path);
            found.note(format!("{path} is no persona until its name ends in .md"));
        }
    }
    for persona in team.personas().usable() {
        if persona.runner == Runner::ClaudeCode && system::program(claude_code::PROGRAM).is_none() {
            found.problem(format!(
                "{} runs on Claude Code, but `claude` is not on the PATH. Install it, or remove \
                 `runner`",
                persona.path
            ));
        }
    }
    found
}

fn setup_advice(skill: &Skill) -> String {
    let Some(lines) = &skill.permissions.setup else {
        return String::new();
    };
    let indented = lines.replace('\n', "\n    ");
    format!(". For that, put in orchestrator.toml:\n    {indented}")
}
