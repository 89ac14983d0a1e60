//! Keeping a tool's output to a size that the model can be sent.

use super::{Context, files};
use crate::home::{OVERFLOW, WORK};
use crate::journal::Answer;
use crate::model::Outcome;
use crate::text;

/// The most that one call gives back to the model, in bytes. Every later call of the run pays for
/// it again.
pub const USUAL: usize = 16_000;
/// The most that it gives of what the model has asked to see in full.
pub const LARGEST: usize = 48_000;
/// How much of a cut output comes from its end, since a command's last lines often matter most.
const TAIL_SHOWN: usize = 5_000;
/// The room for the passages that `find` gives.
pub const FOUND: usize = 5_000;

/// Makes an answer of an outcome that may be long. Secrets are masked. If the text is over the cap,
/// all of it is saved to a file, and the model is told how to read on.
pub fn capped(context: &Context<'_>, outcome: Outcome) -> anyhow::Result<Answer> {
    capped_at(context, outcome, USUAL)
}

pub fn capped_at(
    context: &Context<'_>,
    mut outcome: Outcome,
    cap: usize,
) -> anyhow::Result<Answer> {
    outcome.text = context.team.settings.secrets.mask(outcome.text);
    if outcome.text.len() <= cap {
        return Ok(outcome.into());
    }
    let mut path = format!("{WORK}/{OVERFLOW}/{}.md", context.id_for("overflow"));
    if context.agent.workplace.is_some() {
        path = context.agent.folder.join(path).into();
    }
    let (mut answer, advice) = match files::save(context, &path, &outcome.text) {
        Ok(answer) => (
            answer,
            format!(
                "All of it is in {path}: `read` that for the rest, with `find` or `offset`, or \
                 give it to a persona"
            ),
        ),
        Err(error) => (
            error.into_answer()?,
            "The rest could not be saved: ask for less at a time".into(),
        ),
    };
    let head = text::head(&outcome.text, cap - TAIL_SHOWN);
    let tail = text::tail(&outcome.text, TAIL_SHOWN);
    let text = format!(
        "{head}\n\n[Cut here, to {cap} of {} bytes. {advice}.]\n\n{tail}",
        outcome.text.len()
    );
    answer.outcome = Outcome { text, ..outcome };
    Ok(answer)
}
