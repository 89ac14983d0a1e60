//! `edit`: one passage of a file.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::files::Change;
use super::{Action, BuiltIn, Context, Error, arguments, files};

const DESCRIPTION: &str = "Replace a passage of a file.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        asks: |context, written| Ok(change(context, written)?.asks),
        show: Some(|context, written| change(context, written)?.show(context)),
        changes_files: true,
        ..BuiltIn::new::<Arguments>("edit", DESCRIPTION, run)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: String,
    #[schemars(description = "Must occur exactly once")]
    old_text: String,
    new_text: String,
}

fn change(context: &Context<'_>, written: &Value) -> Result<Change, Error> {
    let Arguments {
        path,
        old_text,
        new_text,
    } = arguments::parse(written)?;
    Change::new(context, &path, || {
        let file = files::load(context, &path)?;
        // An edit that matched part of a secret would confirm a guess at it, letter by letter.
        let masked = context.team.settings.secrets.mask(&file.text);
        let times = masked.matches(&old_text).count();
        if times > 1 {
            return Err(format!(
                "`old_text` occurs {times} times in {path}. Give more of the passage."
            )
            .into());
        }
        if times == 0 || file.text.matches(&old_text).count() != 1 {
            return Err(format!(
                "`old_text` is not in {path}. Read the file, and copy the passage exactly."
            )
            .into());
        }
        Ok(file.with_same_line_ends(file.text.replacen(&old_text, &new_text, 1)))
    })
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    change(context, written)?.make(context)
}
