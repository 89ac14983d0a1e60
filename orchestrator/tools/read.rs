//! `read`: the text of a file, some lines at a time, and its pictures.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::chain::Footprint;
use super::step::{Nature, Realm};
use super::{Action, BuiltIn, Context, Error, arguments, files, output};
use crate::content::Content;
use crate::journal::Answer;
use crate::memory::said;
use crate::model::Outcome;
use crate::text;

const MOST_LINES: usize = 2_000;
/// A longer line counts as several, so that `offset` can reach every part of it.
const LONGEST_LINE: usize = 8_000;

pub const NAME: &str = "read";
const DESCRIPTION: &str = "Read a text file, a PDF or a Word file, or look at a picture.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        nature: |_| Nature::Reads(Realm::Files),
        footprint: |context, written| {
            Some(Footprint::reading(context, &[written["path"].as_str()?]))
        },
        ..BuiltIn::new::<Arguments>(NAME, DESCRIPTION, run)
    }
}

/// A path, and which lines of its text to show. These are also the arguments of `ls`.
#[derive(Deserialize, JsonSchema)]
pub struct Excerpt {
    #[serde(default)]
    #[schemars(!default)]
    pub path: String,
    #[schemars(description = "The first line, from 1")]
    offset: Option<usize>,
    #[schemars(description = "How many lines")]
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    #[serde(default)]
    #[schemars(!default)]
    path: String,
    #[schemars(description = "The first line, from 1")]
    offset: Option<usize>,
    #[schemars(description = "How many lines")]
    limit: Option<usize>,
    #[schemars(description = "Words: show only the passages that have them")]
    find: Option<String>,
    #[schemars(description = "A PDF's pages to see as pictures, like 3-5")]
    pages: Option<String>,
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let Arguments {
        path,
        offset,
        limit,
        find,
        pages,
    } = arguments::parse(written)?;
    let excerpt = Excerpt {
        path,
        offset,
        limit,
    };
    let find = arguments::filled(find);
    let wanted_part = |text: &str| match &find {
        Some(words) => Ok(found(text, words)),
        None => excerpt.of(text),
    };
    if said::is_address(excerpt.path.trim()) {
        let record = said::open(context.team, context.agent, excerpt.path.trim())
            .map_err(|cause| format!("Can't read {}: {cause:#}.", excerpt.path))?
            .ok_or("You have no such message or conversation.")?;
        for (text, mark) in record.parts {
            context.take_in(&text, mark);
        }
        return Ok(Action::reply(wanted_part(&record.text)?));
    }
    let pages = arguments::filled(pages);
    let pages = pages.map(|typed| page_range(&typed)).transpose()?;
    let (Content { text, mut pictures }, saw) = files::view(context, &excerpt.path, pages)?;
    // Masking comes first, since an excerpt could cut a secret in two.
    let text = context.team.settings.secrets.mask(text);
    let is_only_a_picture = text.is_empty() && !pictures.is_empty();
    let mut shown = if is_only_a_picture {
        "[It is a picture.]".into()
    } else {
        wanted_part(&text)?
    };
    let lacks_start = find.is_some() || excerpt.offset.is_some_and(|offset| offset > 1);
    if lacks_start && !is_only_a_picture {
        // The pictures were shown with the start of the text.
        pictures.clear();
        // A long web page is saved with its outside mark at the top, so a later excerpt needs its own.
        if text::is_marked_outside(&text) {
            shown = text::outside(&excerpt.path, &shown);
        }
    }
    let content = Content {
        text: shown,
        pictures,
    };
    Ok(Action::Done(Answer {
        saw,
        ..Outcome::ok(content).into()
    }))
}

/// The passages that match, each with the `offset` at which it starts.
pub fn found(text: &str, words: &str) -> String {
    text::passages::matching(lines(text), words, output::FOUND)
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive('\n').flat_map(split_long_line)
}

fn page_range(typed: &str) -> Result<RangeInclusive<usize>, Error> {
    let (first, last) = typed.split_once(['-', '–']).unwrap_or((typed, typed));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("Write `pages` like \"4\" or \"3-5\".".into()),
    }
}

impl Excerpt {
    /// The lines of `text` that were asked for, and how to get the next ones.
    pub fn of(&self, text: &str) -> Result<String, Error> {
        if text.trim().is_empty() {
            return Ok("[It is empty.]".into());
        }
        let lines: Vec<_> = lines(text).collect();
        let skipped = self.offset.unwrap_or(1).saturating_sub(1);
        if skipped >= lines.len() {
            return Err(format!(
                "The offset is past the end: there are {}.",
                text::count(lines.len(), "line")
            )
            .into());
        }
        let (limit, room) = match self.limit {
            None | Some(0) => (MOST_LINES, output::USUAL),
            Some(limit) => (limit.min(MOST_LINES), output::LARGEST),
        };
        let mut shown = String::new();
        let mut last = skipped;
        for line in lines[skipped..].iter().take(limit) {
            if shown.len() + line.len() > room {
                break;
            }
            shown.push_str(line);
            last += 1;
        }
        if last < lines.len() {
            shown += &format!(
                "\n[Lines {} to {last} of {}. A `limit` gives up to 48 KB. For more, call again \
                 with offset {}.]",
                skipped + 1,
                lines.len(),
                last + 1
            );
        }
        Ok(shown)
    }
}

fn split_long_line(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let piece = text::head(line, LONGEST_LINE);
        line = &line[piece.len()..];
        (!piece.is_empty()).then_some(piece)
    })
}
