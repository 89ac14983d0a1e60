//! `remember`: add to today's note, or to MEMORY.md.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::bounds::{self, Access};
use super::{Action, BuiltIn, Context, Error, arguments, files};
use crate::home::MEMORY;
use crate::journal::Answer;
use crate::memory::notes;
use crate::model::Outcome;
use crate::schedule::appearance;
use crate::team::LARGEST_PROMPT_FILE;

const LONGEST_NOTE: usize = 8_000;

const DESCRIPTION: &str = "Note something down, in today's note.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        is_faked_in_trials: true,
        changes_files: true,
        ..BuiltIn::new::<Arguments>("remember", DESCRIPTION, run)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    text: String,
    #[serde(default)]
    #[schemars(description = "true adds it to MEMORY.md instead")]
    lasting: bool,
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let Arguments { text, lasting } = arguments::parse(written)?;
    if text.trim().is_empty() || text.len() > LONGEST_NOTE {
        return Err(
            "A note needs some text, and at most 8,000 bytes. Put anything longer in work/.".into(),
        );
    }
    // In a group chat the agent has no MEMORY.md. Reflection can still take it from the note.
    let answer = if lasting && !context.agent.is_overheard {
        add_to_memory(context, &text)?
    } else {
        add_to_note(context, &text)?
    };
    Ok(Action::Done(answer))
}

fn add_to_note(context: &Context<'_>, text: &str) -> Result<Answer, Error> {
    let Context {
        team, agent, run, ..
    } = context;
    let mark = context.mark_against_prompts();
    let line = notes::item(team, agent, run.stepped_at, text, mark.as_ref());
    let root = team.home.root();
    let path = bounds::real_if_sound(team, &root.join(&line.target)).ok_or(
        "Today's note is behind a link that is broken, or that an agent could have made. Tell the \
         owner.",
    )?;
    if run.start.purpose.is_quiet() {
        appearance::leave_trail(&team.home, &path, &line.result(root))?;
    }
    Ok(Answer {
        line: Some(line),
        ..Outcome::ok(match mark {
            Some(_) => {
                "It is noted. Since you have read outside text, only `memory_search` will show it."
            }
            None => "It is in today's note.",
        })
        .into()
    })
}

fn add_to_memory(context: &Context<'_>, text: &str) -> Result<Answer, Error> {
    let mut item = format!("- {}\n", notes::indented(text));
    let path = bounds::allow(context.team, context.agent, Access::Write, MEMORY)?;
    let old = if path.exists() {
        Some(files::load(context, MEMORY)?)
    } else {
        None
    };
    let memory = old.as_ref().map_or("", |file| &file.text);
    if format!("\n{memory}\n").contains(&format!("\n{item}")) {
        return Ok(Outcome::ok("MEMORY.md has that already.").into());
    }
    if !memory.is_empty() && !memory.ends_with('\n') {
        item.insert(0, '\n');
    }
    if memory.len() + item.len() > LARGEST_PROMPT_FILE {
        return Err("MEMORY.md would no longer fit your prompt. Shorten it first.".into());
    }
    let content = match &old {
        Some(file) => file.spliced(memory.len()..memory.len(), &item)?,
        None => item.into(),
    };
    let mut answer = files::stage(context, &path, content)?;
    if answer.proposed.is_some() {
        return Ok(answer);
    }
    answer.outcome = Outcome::ok("It is in MEMORY.md.");
    // If the file has changed since the run saw it, adding a line doesn't count as reading it. A
    // later `write` must still be stopped from undoing that change.
    let last_seen = files::last_seen(context, &path);
    if old.is_some_and(|old| old.saw.into_values().next() != last_seen) {
        answer.saw.clear();
    }
    Ok(answer)
}
