//! `write`: a whole file.

use serde::Deserialize;
use serde_json::Value;

use super::{Action, Context, Error, Parameter, Shape, Tool, arguments, files};

pub const TOOL: Tool = Tool {
    name: "write",
    description: "Write a whole file, making its folders.",
    parameters: &[Parameter("path", Shape::RequiredText, ""), Parameter("content", Shape::RequiredText, "")],
    central_only: false,
    run,
};

#[derive(Deserialize)]
struct Arguments {
    path: String,
    content: String,
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let Arguments { path, content } = arguments(written)?;
    Ok(Action::Done(files::save(context, &path, &content)?))
}
