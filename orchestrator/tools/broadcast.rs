//! `broadcast`: replace what every agent is told of the owner's interests.

use serde::Deserialize;
use serde_json::Value;

use super::{Action, Context, Error, Parameter, Shape, Tool, arguments, bounds, files};
use crate::config::Level;
use crate::team;

pub const TOOL: Tool = Tool {
    name: "broadcast",
    description: "Replace the whole of shared/context/interests.md, which is in every agent's \
                  prompt.",
    parameters: &[Parameter("text", Shape::RequiredText, "")],
    least: |team, agent| {
        if team.is_central(agent) {
            Level::Allow
        } else {
            Level::Deny
        }
    },
    run,
    ..Tool::USUAL
};

#[derive(Deserialize)]
struct Arguments {
    text: String,
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let Arguments { text } = arguments(written)?;
    let path = context.team.home.broadcast();
    let path = bounds::real(&path).unwrap_or(path);
    Ok(Action::Done(files::stage(
        context,
        &path,
        &team::broadcast_text(&text)?,
    )?))
}
