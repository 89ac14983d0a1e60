//! A skill with a permission list: the probe measures, the policy guards, and the model judges.

use serde_json::Value;

use super::halt::{Halt, Step};
use super::{Env, Run};
use crate::accounts::Gathered;
use crate::accounts::told::{self, Told};
use crate::journal::{Ending, Entry, FailureKind, SkillRun};
use crate::live::News;
use crate::schedule::silence;
use crate::skills::cooldown;
use crate::team::{Facts, Skill};
use crate::tools::{self, Intake};
use crate::{clock, json, text};

pub const VERDICT: &str = "End with only this JSON: {\"notify\": true or false, \"reason\": \
                           \"…\"}. With true, the reason goes to the owner, so write it for them. \
                           Say true only if it is worth interrupting them.";

const NO_NEED: &str = "the model saw no need";
const NO_NEWS: &str = "there is nothing new";

/// How many opening braces, from the end of a reply, are tried as the start of its verdict.
const MOST_BRACES_TRIED: usize = 20;

impl Run<'_> {
    /// Does what comes before the model: the skill's cooldown, its probe and its policy.
    pub(super) fn run_probe(&mut self, skill_run: &SkillRun) -> Step {
        let env = &self.env;
        let start = &self.state().start;
        let skill = Skill::read(&env.team.home, &env.team.home.root().join(&skill_run.path));
        if let Some(problem) = &skill.problem {
            return Err(Halt::failed(FailureKind::Other, problem));
        }
        if !start.is_trial() {
            check_cooldown(env, &skill, skill_run)?;
        }
        // Whoever asks is shown all that there is, and a job only what is news.
        let is_routine = start.purpose.is_routine() && !skill.permissions.gather.is_empty();
        let told = if is_routine {
            told::read(&env.team.home, &env.agent.name, &skill_run.name)?
        } else {
            Told::default()
        };
        let Gathered { facts, items } = match &skill_run.facts {
            Some(given) => Gathered {
                facts: given.clone(),
                items: Vec::new(),
            },
            None => probe(env, &skill, &told)?,
        };
        let has_no_news =
            skill.permissions.probe.is_none() && items.iter().all(|item| told.has(item));
        let mut objection = (is_routine && has_no_news).then(|| NO_NEWS.to_owned());
        let mut warnings = Vec::new();
        if let Some(policy) = &skill.permissions.policy {
            let ruling = policy.rule(&facts);
            objection = objection.or(ruling.objection);
            warnings = ruling.warnings;
        }
        for warning in &warnings {
            let warning = format!("{}: {warning}", skill.path);
            env.publish(Some(start.thread), News::Warning(warning));
        }
        let opening = format!(
            "{}\n\n{}",
            start.brief.opening,
            shown(&skill_run.name, &facts)
        );
        let found = Value::from(facts).to_string();
        self.take_in(Intake::of(
            &found,
            tools::mark_of_facts(&env.team, env.agent, &skill, &found),
        ))?;
        Ok(self.record(Entry::Measured {
            opening,
            objection,
            warnings,
            gathered: if is_routine { items } else { Vec::new() },
        })?)
    }
}

/// Ends the run in silence if the skill has notified the owner too recently.
fn check_cooldown(env: &Env<'_>, skill: &Skill, skill_run: &SkillRun) -> Step {
    if let Some(span) = skill.permissions.cooldown
        && let Some(age) =
            cooldown::running(&env.team.home, &env.agent.name, &skill_run.name, span)?
    {
        let reason = format!(
            "it notified {} ago, and its cooldown is {}",
            clock::roughly(age),
            clock::roughly(span)
        );
        return Err(Halt::End(Ending::Silent(reason)));
    }
    Ok(())
}

fn probe(env: &Env<'_>, skill: &Skill, told: &Told) -> Result<Gathered, Halt> {
    if !skill.permissions.has_facts() {
        return Ok(Gathered::default());
    }
    tools::measure(&env.team, env.agent, skill, told, env.stop)?.map_err(|cause| {
        let cause = match skill.permissions.probe {
            Some(_) => format!("the probe of {} failed: {cause}", skill.path),
            None => format!("{} has no facts: {cause}", skill.path),
        };
        Halt::failed(FailureKind::Other, cause)
    })
}

/// A probe's facts as a model is shown them.
pub fn shown(skill: &str, facts: &Facts) -> String {
    format!(
        "What the probe found. {}",
        text::outside(skill, &Value::from(facts.clone()).to_string())
    )
}

/// The ending that a reply means, if it holds a verdict. Models like to put prose or a fence round
/// it.
pub fn verdict(reply: &str) -> Option<Ending> {
    if silence::has_silent_word(reply) && silence::spoken(reply).is_none() {
        return Some(Ending::Silent(NO_NEED.into()));
    }
    let end = reply.rfind('}')?;
    let mut readings = reply[..end]
        .rmatch_indices('{')
        .take(MOST_BRACES_TRIED)
        .filter_map(|(start, _)| json::parse(&reply[start..=end]).ok());
    let (notifies, object) =
        readings.find_map(|object| Some((flag(&object["notify"])?, object)))?;
    let reason = object["reason"].as_str().and_then(silence::spoken);
    if notifies {
        // Without a reason there is nothing to send, so that is no verdict.
        Some(Ending::Done(reason?))
    } else {
        Some(Ending::Silent(reason.unwrap_or(NO_NEED.into())))
    }
}

/// True or false, which a small model may write as text.
fn flag(value: &Value) -> Option<bool> {
    match value {
        Value::String(text) => text.trim().to_lowercase().parse().ok(),
        other => other.as_bool(),
    }
}
