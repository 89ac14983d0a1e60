//! `write`: a whole file.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::files::Change;
use super::{Action, BuiltIn, Context, Error, arguments};

const DESCRIPTION: &str = "Write a whole file, making its folders.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        asks: |context, written| Ok(change(context, written)?.asks),
        show: Some(|context, written| change(context, written)?.show(context)),
        changes_files: true,
        ..BuiltIn::new::<Arguments>("write", DESCRIPTION, run)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: String,
    content: String,
}

fn change(context: &Context<'_>, written: &Value) -> Result<Change, Error> {
    let Arguments { path, content } = arguments::parse(written)?;
    Change::new(context, &path, || Ok(content))
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    change(context, written)?.make(context)
}
