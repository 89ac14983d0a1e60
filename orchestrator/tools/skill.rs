//! `skill`: load a skill's instructions or, if it has a permission list, run it.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::spec::allow_if;
use super::{Action, Assignment, BuiltIn, Context, Delegate, Error, arguments, capped, files};
use crate::model::Outcome;
use crate::team::Skill;
use crate::{skills, text};

const MOST_SUGGESTED: usize = 12;

const NAME: &str = "skill";
const DESCRIPTION: &str = "Use a skill. You get its instructions to follow or, if it runs by \
                           itself on `input`, its answer.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        freest_level: |team, agent| allow_if(!team.skills().of(agent).is_empty()),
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
        return Ok(Action::Done(capped(context, instructions)?));
    }
    if skill.permissions.cooldown.is_some() && is_under_way(context, skill) {
        return Err(
            "That skill has a cooldown, and an earlier call of this step runs it already.".into(),
        );
    }
    let task = input.map(arguments::into_text).unwrap_or_default();
    Ok(Action::Delegate(Assignment {
        hand: Delegate::Skill(skill),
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

/// Lists the skills that share the most words with an unknown name. This is how a skill is found
/// among more than the prompt can list.
fn suggestions(context: &Context<'_>, typed: &str) -> String {
    let typed = text::head(typed, 200).to_lowercase();
    let words: Vec<_> = typed
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| word.len() > 2)
        .collect();
    let shared_words = |skill: &Skill| {
        let about = format!("{} {}", skill.name, skill.description).to_lowercase();
        words.iter().filter(|word| about.contains(**word)).count()
    };
    let mut related: Vec<_> = skills::offered(context.team, context.agent)
        .filter(|skill| shared_words(skill) > 0)
        .collect();
    related.sort_by_cached_key(|skill| std::cmp::Reverse(shared_words(skill)));
    related
        .iter()
        .take(MOST_SUGGESTED)
        .map(|skill| {
            format!(
                "\n- {}: {}",
                skill.name,
                text::gist(&skill.description, 200)
            )
        })
        .collect()
}
