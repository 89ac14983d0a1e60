//! `persona`: give a small task to a persona.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Action, Assignment, BuiltIn, Context, Delegate, Error, arguments, capped, files};
use super::{Workplace, with_changed_files, with_files};
use crate::content::{Content, MOST_ATTACHMENTS};
use crate::journal::{Answer, Ending, History, State};
use crate::model::Outcome;
use crate::team::{Persona, Runner};
use crate::text::{self, Subject};

/// The most that a persona is handed, in bytes.
const LARGEST_TASK: usize = 1 << 20;
/// How much of a saved output the agent is shown. The point of saving is to keep the bulk off the
/// dear tier.
const PREVIEW: usize = 2_000;

const DESCRIPTION: &str = "Have a persona do one task on a cheaper model. It sees only the task and \
                           the files, and has no tools unless its name says so. Calls in one step run \
                           in parallel.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        // Claude Code runs commands, with the network.
        asks_when_marked: |context, written| {
            Ok(named(context, written)?.runner == Runner::ClaudeCode)
        },
        subject: |context, written| Ok(Some(Subject::Text(named(context, written)?.name.clone()))),
        ..BuiltIn::new::<Arguments>("persona", DESCRIPTION, run)
    }
}

fn named<'a>(context: &Context<'a>, written: &Value) -> Result<&'a Persona, Error> {
    let Arguments { name, .. } = arguments::parse(written)?;
    Ok(context.team.personas().find(&name)?)
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    name: String,
    task: String,
    #[serde(default)]
    #[schemars(description = "Paths of texts, documents or pictures for it")]
    files: Vec<String>,
    #[schemars(description = "A path for the output")]
    save_to: Option<String>,
    #[schemars(description = "Under work/, for a persona with tools or on Claude Code")]
    folder: Option<String>,
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let Arguments {
        name,
        task,
        files,
        save_to,
        folder,
    } = arguments::parse(written)?;
    let persona = context.team.personas().find(&name)?;
    if task.trim().is_empty() {
        return Err("Say in `task` what the persona is to do.".into());
    }
    let mut task = Content::from(task);
    for typed in &files {
        let (mut file, _) = files::view(context, typed, None)?;
        if !file.text.is_empty() || file.pictures.is_empty() {
            file.text = text::enclosed(typed, &file.text);
        }
        task.append(file);
        if task.text.len() > LARGEST_TASK || task.pictures.len() > MOST_ATTACHMENTS {
            return Err(
                "The task and its files are over 1 MiB or 20 pictures. Attach less, or split the task.".into(),
            );
        }
    }
    // Find out before paying whether the output can be saved.
    let save_to = save_to.filter(|typed| !typed.trim().is_empty());
    if let Some(typed) = &save_to {
        files::writable(context, typed)?;
    }
    let repo = context
        .run
        .start
        .letter()
        .and_then(|letter| letter.repo.as_ref());
    let workplace = Workplace::of(context.team, context.agent, persona, folder, repo)?;
    Ok(Action::Delegate(Assignment {
        hand: Delegate::Persona(persona, workplace),
        task,
        save_to,
    }))
}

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
        (Ending::Silent(_), _) => capped(context, Outcome::ok(ending.to_string())),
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
            let shown = &mut answer.outcome.text;
            shown.push_str("\n\n");
            shown.push_str(text::head(output, PREVIEW));
            if output.len() > PREVIEW {
                shown.push_str("\n\n[That is only its start. `read` the file for the rest.]");
            }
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
