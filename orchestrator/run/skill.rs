//! A skill with a permission list: the probe measures, the policy guards, and the model judges.

use serde_json::Value;

use super::{Halt, Run, Step};
use crate::journal::{Ending, Entry, SkillRun, Why};
use crate::skills::cooldown;
use crate::team::{Facts, Skill};
use crate::{clock, json, text, tools};

pub const VERDICT: &str = "End with only this JSON: {\"notify\": true or false, \"reason\": \
                           \"…\"}. With true, the reason goes to the owner, so write it for them. \
                           Say true only if it is worth interrupting them.";

impl Run<'_> {
    pub(super) fn measure(&mut self, skill_run: &SkillRun) -> Step {
        let team = &std::sync::Arc::clone(&self.env.team);
        let agent = self.env.agent;
        let skill = Skill::read(&team.home, &team.home.root().join(&skill_run.path));
        skill
            .problem
            .as_ref()
            .map_or(Ok(()), |problem| Err(Halt::failed(Why::Other, problem)))?;
        if let Some(span) = skill
            .permissions
            .cooldown
            .filter(|_| !self.state().start.is_trial())
            && let Some(age) = cooldown::running(&team.home, &agent.name, &skill_run.name, span)?
        {
            let why = format!(
                "it notified {} ago, and its cooldown is {}",
                clock::roughly(age),
                clock::roughly(span)
            );
            return Err(Halt::End(Ending::Silent(why)));
        }
        let facts = match (&skill_run.facts, &skill.permissions.probe) {
            (Some(given), _) => given.clone(),
            (None, None) => Facts::new(),
            (None, Some(_)) => {
                tools::measure(team, agent, &skill, self.env.stop)?.map_err(|cause| {
                    Halt::failed(
                        Why::Other,
                        format!("the probe of {} failed: {cause}", skill.path),
                    )
                })?
            }
        };
        let ruling = skill.permissions.policy.map(|policy| policy.rule(&facts));
        let (objection, warnings) = ruling
            .map(|ruling| (ruling.objection, ruling.warnings))
            .unwrap_or_default();
        warnings.iter().for_each(|warning| {
            self.env.publish(
                Some(self.state().start.thread),
                crate::live::News::Warning(format!("{}: {warning}", skill.path)),
            )
        });
        let opening = format!(
            "{}\n\n{}",
            self.state().start.brief.opening,
            shown(&skill_run.name, &facts)
        );
        self.record(Entry::Measured {
            opening,
            objection,
            warnings,
        })
        .map_err(Into::into)
    }
}

pub fn shown(skill: &str, facts: &Facts) -> String {
    format!(
        "What the probe found. {}",
        text::outside(skill, &Value::from(facts.clone()).to_string())
    )
}

/// The ending that a reply means, if it holds a verdict. Models like to put prose or a fence round
/// it.
pub fn verdict(reply: &str) -> Option<Ending> {
    let end = reply.rfind('}')?;
    let mut readings = reply[..end]
        .rmatch_indices('{')
        .take(20)
        .filter_map(|(start, _)| json::parse(&reply[start..=end]).ok());
    let object = readings.find(|object| object["notify"].is_boolean())?;
    match (
        object["notify"] == true,
        object["reason"]
            .as_str()
            .map(str::trim)
            .filter(|reason| !reason.is_empty()),
    ) {
        (true, reason) => Some(Ending::Done(reason?.into())),
        (false, reason) => Some(Ending::Silent(
            reason.unwrap_or("the model saw no need").into(),
        )),
    }
}
