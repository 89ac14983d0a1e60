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
use crate::schedule::sight;
use crate::team::LARGEST_PROMPT_FILE;

const LONGEST: usize = 8_000;

const DESCRIPTION: &str = "Note something down, in today's note.";

pub fn tool() -> BuiltIn {
    BuiltIn::new::<Arguments>("remember", DESCRIPTION, run)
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
    let Context {
        team, agent, run, ..
    } = context;
    if text.trim().is_empty() || text.len() > LONGEST {
        return Err(
            "A note needs some text, and at most 8,000 bytes. Put anything longer in work/.".into(),
        );
    } else if lasting {
        return keep(context, &format!("- {}\n", notes::indented(&text))).map(Action::Done);
    }
    let line = notes::item(team, agent, run.stepped_at, &text, true);
    let root = team.home.root();
    if run.start.purpose.is_quiet() {
        sight::leave_trail(&team.home, &root.join(&line.target), &line.result(root))?;
    }
    Ok(Action::Done(Answer {
        line: Some(line),
        ..Outcome::ok("It is in today's note.").into()
    }))
}

fn keep(context: &Context<'_>, item: &str) -> Result<Answer, Error> {
    let path = bounds::allow(context.team, context.agent, Access::Write, MEMORY)?;
    let old = path
        .exists()
        .then(|| files::load(context, MEMORY))
        .transpose()?;
    let text = old.as_ref().map_or("", |file| &file.text);
    if format!("\n{text}\n").contains(&format!("\n{item}")) {
        return Ok(Outcome::ok("MEMORY.md has that already.").into());
    }
    let new = format!(
        "{text}{}{item}",
        if text.is_empty() || text.ends_with('\n') {
            ""
        } else {
            "\n"
        }
    );
    if new.len() > LARGEST_PROMPT_FILE {
        return Err("MEMORY.md would no longer fit your prompt. Shorten it first.".into());
    }
    let mut answer = files::stage(
        context,
        &path,
        &if old.as_ref().is_some_and(|file| file.is_crlf) {
            new.replace('\n', "\r\n")
        } else {
            new
        },
    )?;
    // Adding to the owner's latest edit is not having read it.
    if old.is_some_and(|file| {
        file.saw
            .iter()
            .any(|(path, now)| context.run.saw.get(path) != Some(now))
    }) {
        answer.saw.clear();
    }
    Ok(Answer {
        outcome: Outcome::ok("It is in MEMORY.md."),
        ..answer
    })
}
