//! `read`: a text file, a page at a time.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Action, BuiltIn, Context, Error, LARGEST_OUTPUT, arguments, files};
use crate::journal::Answer;
use crate::model::Outcome;
use crate::text;

const MOST_LINES: usize = 2_000;
/// A longer line counts as several, so that `offset` can reach every part of it.
const LONGEST_LINE: usize = 8_000;

const DESCRIPTION: &str = "Read a text file.";

pub fn tool() -> BuiltIn {
    BuiltIn::new::<Page>("read", DESCRIPTION, run)
}

#[derive(Deserialize, JsonSchema)]
pub struct Page {
    #[serde(default)]
    #[schemars(!default)]
    pub path: String,
    #[schemars(description = "The first line, from 1")]
    offset: Option<usize>,
    #[schemars(description = "How many lines")]
    limit: Option<usize>,
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let page: Page = arguments::parse(written)?;
    let file = files::load(context, &page.path)?;
    // Before paging, which could cut a secret in two.
    let text = context.team.settings.secrets.mask(file.text);
    let mut shown = page.of(&text)?;
    // A long page is saved with its mark, which only its first lines would show.
    if text::head(&text, 200).contains(text::OUTSIDE)
        && page.offset.is_some_and(|offset| offset > 1)
    {
        shown = text::outside(&page.path, &shown);
    }
    Ok(Action::Done(Answer {
        saw: file.saw,
        ..Outcome::ok(shown).into()
    }))
}

impl Page {
    pub fn of(&self, text: &str) -> Result<String, Error> {
        if text.trim().is_empty() {
            return Ok("[It is empty.]".into());
        }
        let lines: Vec<_> = text.split_inclusive('\n').flat_map(pieces).collect();
        let skipped = self.offset.unwrap_or(1).saturating_sub(1);
        if skipped >= lines.len() {
            return Err(format!(
                "The offset is past the end: there are {}.",
                text::count(lines.len(), "line")
            )
            .into());
        }
        let mut page = String::new();
        let mut last = skipped;
        for line in lines[skipped..].iter().take(
            self.limit
                .filter(|limit| *limit > 0)
                .unwrap_or(MOST_LINES)
                .min(MOST_LINES),
        ) {
            if page.len() + line.len() > LARGEST_OUTPUT {
                break;
            }
            page.push_str(line);
            last += 1;
        }
        if last < lines.len() {
            page += &format!(
                "\n[Lines {} to {last} of {}. For more, call again with offset {}.]",
                skipped + 1,
                lines.len(),
                last + 1
            );
        }
        Ok(page)
    }
}

fn pieces(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let piece = text::head(line, LONGEST_LINE);
        line = &line[piece.len()..];
        (!piece.is_empty()).then_some(piece)
    })
}
