//! `skill`: load a skill's instructions or, if it has a permission list, run it.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::chain::Footprint;
use super::spec::allow_if;
use super::step::Nature;
use super::{
    Action, Assignment, BuiltIn, Context, Delegate, Error, arguments, files, lookup, output,
};
use crate::home::WORK;
use crate::model::Outcome;
use crate::skills;
use crate::team::Skill;

const NAME: &str = "skill";
const DESCRIPTION: &str = "Use a skill. You get its instructions to follow or, if it runs by \
                           itself on `input`, its answer.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        freest_level: |team, agent| allow_if(!team.skills().of(agent).is_empty()),
        nature: |_| Nature::Consults,
        footprint,
        ..BuiltIn::new::<Arguments>(NAME, DESCRIPTION, run)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    name: String,
    #[schemars(with = "Option<String>")]
    input: Option<Value>,
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let Arguments { name, input } = arguments::parse(written)?;
    let &Context { team, agent, .. } = context;
    let skill = team
        .skills()
        .find(agent, &name)
        .map_err(|unknown| unknown + &suggestions(context, &name))?;
    if skills::vetted(team, agent, skill)?.is_hidden {
        return Err(Error::Refused(
            "only the owner, or a job, can start that skill.".into(),
        ));
    }
    files::look(context, &team.home.root().join(&skill.path));
    if !skill.permissions.are_enforced() {
        let instructions = Outcome::ok(skills::instructions(skill));
        context.take_in(&instructions.text, None);
        return Ok(Action::Done(output::capped_at(
            context,
            instructions,
            output::LARGEST,
        )?));
    }
    if skill.permissions.cooldown.is_some() && is_under_way(context, skill) {
        return Err(
            "That skill has a cooldown, and an earlier call of this step runs it already.".into(),
        );
    }
    let task = input.map(arguments::into_text).unwrap_or_default();
    Ok(Action::Delegate(Assignment {
        delegate: Delegate::Skill(skill),
        task: task.into(),
        save_to: None,
    }))
}

/// Whether an earlier call of this step runs the same skill. Side by side, two runs would both find
/// that no cooldown has begun.
fn is_under_way(context: &Context<'_>, skill: &Skill) -> bool {
    let Context {
        team, agent, run, ..
    } = context;
    run.children()
        .filter_map(|(call, _)| run.last_reply()?.calls.get(call))
        .filter(|call| call.tool.eq_ignore_ascii_case(NAME))
        .filter_map(|call| call.arguments["name"].as_str())
        .filter_map(|name| team.skills().find(agent, name).ok())
        .any(|other| other.path == skill.path)
}

fn suggestions(context: &Context<'_>, typed: &str) -> String {
    let offered = skills::offered(context.team, context.agent);
    let known = offered.map(|skill| (skill.name.as_str(), skill.description.as_str()));
    lookup::suggestions(typed, known.collect())
}

/// A skill that runs by itself may use any file in `work/`, as far as its tools let it.
fn footprint(context: &Context<'_>, written: &Value) -> Option<Footprint> {
    let Arguments { name, .. } = arguments::parse(written).ok()?;
    let skill = context.team.skills().find(context.agent, &name).ok()?;
    let permissions = &skill.permissions;
    let has_any = |tools: &[&str]| {
        permissions.are_enforced() && tools.iter().any(|tool| permissions.allow(tool))
    };
    let mut footprint = Footprint::default();
    if has_any(&["read", "edit", "exec", "attach", "persona"]) {
        footprint = Footprint::reading(context, &[WORK]);
    }
    if has_any(&["write", "edit", "exec"]) {
        footprint = footprint.working_in(&context.agent.file(WORK));
    }
    Some(footprint)
}
