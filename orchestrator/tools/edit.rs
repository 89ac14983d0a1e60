//! `edit`: one passage of a file.

use camino::Utf8Path;
use schemars::JsonSchema;
use serde::Deserialize;

use super::chain::Footprint;
use super::change::{self, Rewrite};
use super::{BuiltIn, Context, Error, files};
use crate::text;

const LONGEST_LINE_SHOWN: usize = 2_000;

pub const NAME: &str = "edit";
const DESCRIPTION: &str = "Replace a passage of a file.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        footprint: |context, written| {
            let path = written["path"].as_str()?;
            Some(Footprint::reading(context, &[path]).replacing(context, Some(path)))
        },
        ..change::tool::<Arguments>(NAME, DESCRIPTION)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: String,
    #[schemars(description = "Must occur exactly once")]
    old_text: String,
    new_text: String,
}

impl Rewrite for Arguments {
    fn path(&self) -> &str {
        &self.path
    }

    fn content(&self, context: &Context<'_>, _: &Utf8Path) -> Result<Vec<u8>, Error> {
        let path = self.path();
        let old_text = text::with_line_feeds(&self.old_text);
        let file = files::load(context, path)?;
        // An edit that matched part of a secret would confirm a guess at it, letter by letter.
        let masked = context.team.settings.secrets.mask(&file.text);
        if !masked.contains(&old_text) {
            return Err(explain_miss(path, &masked, &old_text).into());
        }
        if only_place(&masked, &old_text).is_none() {
            // Two places that overlap are counted as one.
            let times = masked.matches(&old_text).count().max(2);
            return Err(format!(
                "`old_text` occurs {times} times in {path}. Give more of the passage."
            )
            .into());
        }
        let start = only_place(&file.text, &old_text).ok_or(
            "A secret in the file is masked, and can't be matched. Choose a passage without it.",
        )?;
        file.spliced(start..start + old_text.len(), &self.new_text)
    }
}

/// Where a passage starts, if it occurs exactly once.
fn only_place(text: &str, passage: &str) -> Option<usize> {
    text.find(passage)
        .filter(|first| text.rfind(passage) == Some(*first))
}

/// Tells the model that its passage is not in the file, and shows the line that comes closest.
fn explain_miss(path: &str, masked: &str, old_text: &str) -> String {
    let miss = format!("`old_text` is not in {path}.");
    let Some((number, line)) = text::nearest_line(masked, old_text) else {
        return format!("{miss} Read the file, and copy the passage exactly.");
    };
    let mut line = text::clipped(line, LONGEST_LINE_SHOWN);
    if text::is_marked_outside(masked) {
        line = text::outside(path, &line);
    }
    format!("{miss} Copy the passage exactly. The nearest is line {number}:\n{line}")
}
