//! `mistake`: put one on file, for the weekly review.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Action, BuiltIn, Context, Error, arguments, bounds, files};
use crate::journal::Answer;
use crate::memory::mistakes::Mistake;

const DESCRIPTION: &str = "Record a mistake of yours, so that the team learns from it.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        is_faked_in_trials: true,
        is_for_the_record: true,
        ..BuiltIn::new::<Arguments>("mistake", DESCRIPTION, run)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    #[schemars(description = "What happened")]
    what: String,
    cause: String,
    #[schemars(description = "The right way")]
    correct: String,
    next_time: String,
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let Arguments {
        what,
        cause,
        correct,
        next_time,
    } = arguments::parse(written)?;
    let mistake = Mistake {
        what,
        cause,
        correct,
        next_time,
    };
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
