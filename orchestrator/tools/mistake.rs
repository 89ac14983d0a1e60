//! `mistake`: put one on file, for the weekly review.

use serde_json::Value;

use super::{Action, Context, Error, Parameter, Shape, Tool, arguments, bounds, files};
use crate::journal::Answer;
use crate::memory::mistakes::Mistake;

pub const TOOL: Tool = Tool {
    name: "mistake",
    description: "Record a mistake of yours, so that the team learns from it.",
    parameters: &[
        Parameter("what", Shape::RequiredText, "What happened"),
        Parameter("cause", Shape::RequiredText, ""),
        Parameter("correct", Shape::RequiredText, "The right way"),
        Parameter("next_time", Shape::RequiredText, ""),
    ],
    run,
    ..Tool::USUAL
};

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let mistake: Mistake = arguments(written)?;
    if mistake.what.trim().is_empty() {
        return Err("Say in `what` what happened.".into());
    }
    Ok(Action::Done(file(context, &mistake)?))
}

pub fn file(context: &Context<'_>, mistake: &Mistake) -> Result<Answer, Error> {
    let (path, text) = mistake.file(
        context.team,
        &context.agent.name,
        context.run.start.thread,
        context.id_for("mistake"),
    );
    files::stage(context, &bounds::real(&path).unwrap_or(path), &text)
}
