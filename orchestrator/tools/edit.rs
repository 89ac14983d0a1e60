//! `edit`: one passage of a file.

use serde::Deserialize;
use serde_json::Value;

use super::{Action, Context, Error, Parameter, Shape, Tool, arguments, files};

pub const TOOL: Tool = Tool {
    name: "edit",
    description: "Replace a passage of a file.",
    parameters: &[
        Parameter("path", Shape::RequiredText, ""),
        Parameter("old_text", Shape::RequiredText, "Must occur exactly once"),
        Parameter("new_text", Shape::RequiredText, ""),
    ],
    central_only: false,
    run,
};

#[derive(Deserialize)]
struct Arguments {
    path: String,
    old_text: String,
    new_text: String,
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let Arguments { path, old_text, new_text } = arguments(written)?;
    let target = files::writable(context, &path)?;
    let file = files::load(context, &path)?;
    let edited = match file.text.matches(&old_text).count() {
        1 => file.text.replacen(&old_text, &new_text, 1),
        0 => return Err(format!("`old_text` is not in {path}. Read the file, and copy the passage exactly.").into()),
        times => return Err(format!("`old_text` occurs {times} times in {path}. Give more of the passage.").into()),
    };
    let edited = if file.is_crlf { edited.replace('\n', "\r\n") } else { edited };
    Ok(Action::Done(files::stage(context, &target, &edited)?))
}
