//! The brief of a run in which a persona, a skill or a roundtable works in an agent's place. None
//! sees an agent's identity or memory.

use anyhow::Result;

use super::prompt::Prompt;
use super::skill::VERDICT;
use crate::config::Tier;
use crate::home::WORK;
use crate::journal::{Brief, Conduct, SkillRun};
use crate::mailbox::{Letter, Method, Trial};
use crate::team::{Agent, Runner, Skill, Team};
use crate::tools::{self, Delegate};
use crate::{clock, skills};

/// Who started the run.
#[derive(Clone, Copy)]
pub enum Caller<'a> {
    Agent,
    Owner,
    Schedule,
    Trial(&'a Trial),
}

/// None if the agent itself takes the letter. The inner error is why nobody can.
pub fn for_letter(
    team: &Team,
    agent: &Agent,
    letter: &Letter,
) -> Result<Result<Option<Brief>, String>> {
    let tried;
    let (hand, caller) = match (&letter.method, &letter.persona) {
        (Some(Method::Skill(name)), _) => match skills::find(team, agent, name) {
            Ok(skill) if !skill.permissions.are_enforced() => return Ok(Ok(None)),
            found => (
                found.map(Delegate::Skill),
                if letter.summons().is_some() {
                    Caller::Schedule
                } else {
                    Caller::Owner
                },
            ),
        },
        (Some(Method::Trial(trial)), _) => {
            tried = Skill::read(&team.home, &team.home.root().join(&trial.path));
            // Facts that stand in for the probe do for what it needs, too.
            let usable = if trial.facts.is_some() {
                Ok(&tried)
            } else {
                skills::vetted(team, agent, &tried)
            };
            (
                tried
                    .problem
                    .clone()
                    .map_or(usable, Err)
                    .map(Delegate::Skill),
                Caller::Trial(trial),
            )
        }
        (Some(Method::Roundtable(wanted)), _) => (
            tools::table(team, &letter.body, wanted).map(Delegate::Roundtable),
            Caller::Owner,
        ),
        (None, Some(name)) => (
            team.personas()
                .find(name)
                .map(|it| Delegate::Persona(it, None)),
            Caller::Owner,
        ),
        (None, None) => return Ok(Ok(None)),
    };
    hand.map_or_else(
        |flaw| Ok(Err(flaw)),
        |hand| Ok(Ok(Some(brief(team, agent, hand, &letter.body, caller)?))),
    )
}

pub fn brief(
    team: &Team,
    agent: &Agent,
    hand: Delegate<'_>,
    task: &str,
    caller: Caller<'_>,
) -> Result<Brief> {
    let task = team.settings.secrets.mask(task.trim());
    Ok(match hand {
        Delegate::Persona(persona, folder) => {
            let system = Prompt::around(team, &persona.instructions, &team.home.voice())?;
            let task = if task.is_empty() {
                "[The letter is empty.]".into()
            } else {
                task
            };
            let conduct = match persona.runner {
                Runner::Model => Conduct::Persona,
                Runner::ClaudeCode => Conduct::ClaudeCode(
                    folder.unwrap_or_else(|| format!("{WORK}/{}", persona.name)),
                ),
            };
            Brief {
                conduct,
                ..Brief::plain(persona.tier, &persona.name, system, task)
            }
        }
        Delegate::Skill(skill) => for_skill(team, agent, skill, &task, caller)?,
        Delegate::Roundtable(table) => Brief {
            conduct: Conduct::Roundtable(table),
            ..Brief::plain(Tier::Writing, "roundtable", String::new(), task)
        },
    })
}

fn for_skill(
    team: &Team,
    agent: &Agent,
    skill: &Skill,
    input: &str,
    caller: Caller<'_>,
) -> Result<Brief> {
    let permissions = &skill.permissions;
    let settings = &team.settings;
    // A skill starts no other. A child run can't wait for a letter, and a trial must depend on
    // nobody's memory.
    let (barred, trial): (&[&str], _) = match caller {
        Caller::Agent => (&["skill", "handoff"], None),
        Caller::Owner | Caller::Schedule => (&["skill"], None),
        Caller::Trial(trial) => (&["skill", "handoff", "memory_search"], Some(trial)),
    };
    let mut tools = tools::offered(team, agent);
    tools.retain(|tool| permissions.allow(&tool.name) && !barred.contains(&tool.name.as_str()));
    let is_for_job = matches!(
        caller,
        Caller::Schedule | Caller::Trial(Trial { judges: true, .. })
    );
    let judges = permissions.policy.is_some() || (permissions.probe.is_some() && is_for_job);
    let ending = match caller {
        _ if judges => VERDICT,
        _ if is_for_job => {
            "Your last reply goes to the owner; reply NO_REPLY if they need not know."
        }
        _ => "Your last reply is the result.",
    };
    let paths = if tools.is_empty() {
        ""
    } else {
        " Paths start at the agent's folder, where you can write work/."
    };
    let text = format!(
        "You work for the agent {}.{paths} {ending}\n\n{}",
        agent.name,
        skills::instructions(skill)
    );
    let opening = format!(
        "It is {}.\n\n{}",
        clock::in_words(settings.timezone),
        if input.is_empty() {
            skills::NO_INPUT
        } else {
            input
        }
    );
    let facts = trial.and_then(|trial| trial.facts.clone());
    let skill_run = SkillRun {
        name: skill.name.clone(),
        path: skill.path.clone(),
        measures: permissions.has_precheck() || facts.is_some(),
        judges,
        facts,
    };
    let tier = permissions.tier.unwrap_or(settings.rules(&agent.name).tier);
    let system = Prompt::around(team, &text, &team.home.owners_page())?;
    Ok(Brief {
        conduct: Conduct::Skill(skill_run),
        tools,
        ..Brief::plain(tier, &skill.name, system, opening)
    })
}
