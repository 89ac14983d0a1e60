//! `write`: a whole file.

use serde::Deserialize;
use serde_json::Value;

use super::files::Change;
use super::{Context, Error, Parameter, Shape, Tool, arguments};

pub const TOOL: Tool = Tool {
    name: "write",
    description: "Write a whole file, making its folders.",
    parameters: &[
        Parameter("path", Shape::RequiredText, ""),
        Parameter("content", Shape::RequiredText, ""),
    ],
    asks: |context, written| Ok(change(context, written)?.asks),
    show: Some(|context, written| change(context, written)?.show(context)),
    run: |context, written| change(context, written)?.make(context),
    ..Tool::USUAL
};

#[derive(Deserialize)]
struct Arguments {
    path: String,
    content: String,
}

fn change(context: &Context<'_>, written: &Value) -> Result<Change, Error> {
    let Arguments { path, content } = arguments(written)?;
    Change::new(context, &path, || Ok(content))
}
