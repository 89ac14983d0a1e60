//! `broadcast`: replace what every agent is told of the owner's interests.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::spec::allow_if;
use super::{Action, BuiltIn, Context, Error, arguments, bounds, files};
use crate::team;

const DESCRIPTION: &str = "Replace the whole of shared/context/interests.md, which is in every \
                           agent's prompt.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        freest_level: |team, agent| allow_if(team.is_central(agent)),
        is_faked_in_trials: true,
        changes_files: true,
        ..BuiltIn::new::<Arguments>("broadcast", DESCRIPTION, run)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    text: String,
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let Arguments { text } = arguments::parse(written)?;
    let path = context.team.home.broadcast();
    let path = bounds::real(&path).unwrap_or(path);
    let content = team::broadcast_text(&text)?;
    Ok(Action::Done(files::stage(context, &path, &content)?))
}
