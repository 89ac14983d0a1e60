//! `ls`: what is in a folder.

use camino::Utf8Path;
use serde_json::Value;

use super::chain::Footprint;
use super::read::Excerpt;
use super::step::{Nature, Realm};
use super::{Action, BuiltIn, Context, Error, arguments, files};
use crate::marked_files::MarkedFiles;
use crate::outside::Mark;
use crate::store;

pub const NAME: &str = "ls";
const DESCRIPTION: &str = "List a folder, with sizes.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        nature: |_| Nature::Reads(Realm::Files),
        footprint: |context, written| {
            Some(Footprint::reading(context, &[written["path"].as_str()?]))
        },
        ..BuiltIn::new::<Excerpt>(NAME, DESCRIPTION, run)
    }
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let excerpt: Excerpt = arguments::parse(written)?;
    let folder = files::readable(context, &excerpt.path)?;
    if !folder.exists() {
        return Ok(Action::reply(format!(
            "[There is nothing at {} yet.]",
            excerpt.path
        )));
    }
    let entries = store::list_with_leftovers(&folder)
        .map_err(|error| format!("Can't list {}: {}.", excerpt.path, error.root_cause()))?;
    let marked = MarkedFiles::read(context.team)?;
    let mark = entries.iter().find_map(|path| marked.mark_of_name(path));
    context.take_in("", mark.map(|mark| Mark::new(mark.source)));
    let listing: String = entries.iter().map(|path| describe(path)).collect();
    Ok(Action::reply(excerpt.of(&listing)?))
}

fn describe(path: &Utf8Path) -> String {
    let name = path.file_name().unwrap_or_default();
    match path.symlink_metadata() {
        Ok(entry) if entry.is_dir() => format!("{name}/\n"),
        Ok(entry) if entry.is_file() => format!("{name}  {} bytes\n", entry.len()),
        _ => format!("{name}\n"),
    }
}
