//! `write`: a whole file.

use camino::Utf8Path;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::chain::Footprint;
use super::change::{self, Change, Rewrite};
use super::{Action, BuiltIn, Context, Error, arguments, bounds, files};
use crate::{store, text};

pub const NAME: &str = "write";
const DESCRIPTION: &str = "Write a whole file, making its folders.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        footprint: |context, written| {
            Some(Footprint::default().replacing(context, written["path"].as_str()))
        },
        run,
        ..change::tool::<Arguments>(NAME, DESCRIPTION)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: String,
    content: String,
}

impl Rewrite for Arguments {
    fn path(&self) -> &str {
        &self.path
    }

    fn content(&self, context: &Context<'_>, real: &Utf8Path) -> Result<Vec<u8>, Error> {
        Ok(revision(context, real, &self.content).unwrap_or_else(|| self.content.clone().into()))
    }
}

/// A model that rewrites a file which it was shown could not see its encoding and line ends, so
/// those are kept. Any other file is replaced by exactly what the model wrote.
fn revision(context: &Context<'_>, path: &Utf8Path, content: &str) -> Option<Vec<u8>> {
    // The files of which versions are kept are those of the prompt.
    let was_shown =
        files::last_seen(context, path).is_some() || bounds::is_versioned(context.team, path);
    let chooses_line_ends = content.contains('\r');
    if !was_shown || chooses_line_ends {
        return None;
    }
    let old = text::read_open(store::open_exact(path).ok()?).ok()?;
    text::revised(&old, content).ok()
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let Arguments { content, .. } = arguments::parse(written)?;
    let change = Change::of::<Arguments>(context, written)?;
    let has_kept_form = change.content != content.as_bytes();
    let mut action = change.make(context)?;
    // A model that meant to convert the file must learn that it has not.
    if has_kept_form && let Action::Done(answer) = &mut action {
        answer.outcome.text += " It keeps the encoding and the line ends that it had.";
    }
    Ok(action)
}
