//! `persona`: give a small task to a persona.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::chain::Footprint;
use super::step::Nature;
use super::{
    Action, Assignment, BuiltIn, Context, Delegate, Error, Workplace, arguments, files, lookup,
    real_folder,
};
use crate::content::{Content, MOST_ATTACHMENTS};
use crate::mailbox::Thread;
use crate::team::{Persona, Runner};
use crate::text::{self, Subject};

/// The most that a persona is handed, in bytes.
const LARGEST_TASK: usize = 1 << 20;
/// With `find`, a file of up to this size stays whole, since it may be the text under review.
const KEPT_WHOLE: usize = 16_000;
/// The room for the passages of a longer one.
const FOUND: usize = 8_000;

const DESCRIPTION: &str = "Have a persona do one task on a cheaper model. It sees only the task \
                           and the files, and has no tools unless its name says so. Put a whole \
                           pipeline in one step: any call waits for earlier ones that write its \
                           files, and other personas run side by side.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        // Claude Code runs commands, with the network.
        asks_when_marked: |context, written| {
            Ok(named(context, written)?.runner == Runner::ClaudeCode)
        },
        subject: |context, written| Ok(Some(Subject::Text(named(context, written)?.name.clone()))),
        nature: |_| Nature::Consults,
        footprint,
        ..BuiltIn::new::<Arguments>("persona", DESCRIPTION, run)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    name: String,
    #[serde(default)]
    #[schemars(!default)]
    task: String,
    #[serde(default)]
    #[schemars(description = "Texts, documents or pictures that exist. No folder")]
    files: Vec<String>,
    #[schemars(description = "Words: of a file over 16 KB it gets only the passages with them")]
    find: Option<String>,
    #[serde(default)]
    #[schemars(description = "true also gives it the request that you got")]
    request: bool,
    #[schemars(
        description = "A file to overwrite with the output. Of a long one you see the start and end"
    )]
    save_to: Option<String>,
    #[schemars(description = "Under work/, for a persona with tools")]
    folder: Option<String>,
}

fn named<'a>(context: &Context<'a>, written: &Value) -> Result<&'a Persona, Error> {
    let Arguments { name, .. } = arguments::parse(written)?;
    let personas = context.team.personas();
    personas.find(&name).map_err(|unknown| {
        let known = personas
            .usable()
            .map(|it| (it.name.as_str(), it.description.as_str()));
        (unknown + &lookup::suggestions(&name, known.collect())).into()
    })
}

fn workplace(
    context: &Context<'_>,
    persona: &Persona,
    folder: Option<String>,
) -> Result<Workplace, String> {
    let letter = context.run.start.letter();
    let repo = letter.and_then(|letter| letter.repo.as_ref());
    Workplace::of(context.team, context.agent, persona, folder, repo)
}

fn footprint(context: &Context<'_>, written: &Value) -> Option<Footprint> {
    let Arguments {
        name,
        mut files,
        save_to,
        folder,
        ..
    } = arguments::parse(written).ok()?;
    // A call that names no persona still fails to write its file.
    let persona = context.team.personas().find(&name).ok();
    let with_tools = persona.filter(|persona| persona.runner != Runner::Model);
    let workplace = with_tools.and_then(|persona| workplace(context, persona, folder).ok());
    files.extend(workplace.iter().map(|it| it.folder.clone()));
    let footprint = Footprint::reading(context, &files).replacing(context, save_to.as_deref());
    let folder = workplace.and_then(|it| real_folder(context.team, context.agent, &it.folder).ok());
    Some(match folder {
        Some(folder) => footprint.working_in(&folder),
        None => footprint,
    })
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let Arguments {
        task,
        files,
        find,
        request,
        save_to,
        folder,
        ..
    } = arguments::parse(written)?;
    let persona = named(context, written)?;
    if task.trim().is_empty() {
        return Err("Say in `task` what the persona is to do.".into());
    }
    let mut task = Content::from(task);
    if request && let Some(letter) = context.run.start.letter() {
        let thread = Thread::read(&context.team.home, context.run.start.thread)?;
        task.append(text::enclosed("the request", &thread.whole_request(&letter.body)).into());
    }
    for typed in &files {
        let (mut file, _) = files::view(context, typed, None)?;
        if let Some(words) = arguments::filled(find.as_deref()) {
            file.text = excerpts(typed, file.text, words);
        }
        if !file.text.is_empty() || file.pictures.is_empty() {
            file.text = text::enclosed(typed, &file.text);
        }
        task.append(file);
        if task.text.len() > LARGEST_TASK || task.pictures.len() > MOST_ATTACHMENTS {
            return Err(
                "The task and its files are over 1 MiB or 20 pictures. Attach less, or split the \
                 task."
                    .into(),
            );
        }
    }
    // Find out before paying whether the output can be saved.
    let save_to = arguments::filled(save_to);
    if let Some(typed) = &save_to {
        files::writable(context, typed)?;
    }
    let workplace = workplace(context, persona, folder)?;
    Ok(Action::Delegate(Assignment {
        delegate: Delegate::Persona(persona, workplace),
        task,
        save_to,
    }))
}

fn excerpts(path: &str, whole: String, words: &str) -> String {
    if whole.len() <= KEPT_WHOLE {
        return whole;
    }
    let found = text::passages::matching(whole.lines(), words, FOUND);
    let found = format!(
        "[These are only the passages that match best, and the file may say more: {words}]\n{found}"
    );
    if text::is_marked_outside(&whole) {
        text::outside(path, &found)
    } else {
        found
    }
}
