//! What an agent is told when a child run has ended: a persona's, a skill's or a roundtable's.

use super::{Context, Error, capped, files, with_changed_files, with_files};
use crate::journal::{Answer, Ending, History, State};
use crate::model::Outcome;
use crate::text;

/// How much of the start of a saved output the agent is shown, and of its end, where editors put
/// their notes. The point of saving is to keep the bulk off the dear tier.
const START_SHOWN: usize = 1_000;
const END_SHOWN: usize = 1_800;
/// A smaller gap would save less than the step that it takes to read it.
const LEAST_LEFT_OUT: usize = 600;

/// The answer to the call, once the child run has ended.
pub fn child_answer(
    context: &Context<'_>,
    ending: &Ending,
    save_to: Option<&str>,
) -> anyhow::Result<Answer> {
    // A skill may have attached files, or have sent the owner its verdict.
    let child = state_of_child(context)?;
    let words = ending.to_string();
    let mark = child.as_ref().and_then(|child| child.mark.as_ref());
    context.take_in(&words, mark.map(|mark| mark.for_text(&words)));
    let answer = match (ending, save_to) {
        (Ending::Failed { cause, .. }, _) => {
            Ok(Outcome::error(format!("It failed: {cause}")).into())
        }
        (Ending::Silent(_), _) => capped(context, Outcome::ok(words)),
        (Ending::Done(output), None) if child.as_ref().is_some_and(|it| it.last_word.is_some()) => {
            let outcome = Outcome::ok(format!("The owner has been sent this already: {output}"));
            Ok(Answer {
                said: Some(output.clone()),
                ..capped(context, outcome)?
            })
        }
        (Ending::Done(output), None) => {
            let files = child.as_ref().map(State::attachments).unwrap_or_default();
            with_files(context, Outcome::ok(output), files)
        }
        (Ending::Done(output), Some(typed)) => save_output(context, typed, output),
    };
    let changed = child.as_ref().map(State::changed_files).unwrap_or_default();
    Ok(with_changed_files(answer?, changed))
}

fn state_of_child(context: &Context<'_>) -> anyhow::Result<Option<State>> {
    let mut children = context.run.children();
    let Some((_, child)) = children.find(|(call, _)| *call == context.call) else {
        return Ok(None);
    };
    Ok(History::read(&context.team.home, child.run)?.map(|history| history.state))
}

fn save_output(context: &Context<'_>, typed: &str, output: &str) -> anyhow::Result<Answer> {
    match files::save(context, typed, output) {
        Ok(mut answer) => {
            answer.outcome.text += &format!("\n\n{}", preview(output));
            Ok(answer)
        }
        // The output has been paid for, so the agent gets it anyway.
        Err(Error::Model(cause) | Error::Refused(cause) | Error::NoAccess(cause)) => capped(
            context,
            Outcome::error(format!("The output was not saved. {cause}\n\n{output}")),
        ),
        Err(Error::Machine(error)) => Err(error),
    }
}

fn preview(output: &str) -> String {
    if output.len() <= START_SHOWN + END_SHOWN + LEAST_LEFT_OUT {
        return output.into();
    }
    let start = text::head(output, START_SHOWN);
    let end = text::tail(output, END_SHOWN);
    let left_out = output.len() - start.len() - end.len();
    format!("{start}\n\n[{left_out} bytes are left out here. The file has them.]\n\n{end}")
}
