//! `ls`: what is in a folder.

use camino::Utf8Path;
use serde_json::Value;

use super::read::Excerpt;
use super::step::{Nature, Realm};
use super::{Action, BuiltIn, Context, Error, arguments, files};
use crate::marked_files::MarkedFiles;
use crate::store;

/// A longer name, or one with spaces, could be a sentence. So it counts as its file's text.
const LONGEST_PLAIN_NAME: usize = 48;

const DESCRIPTION: &str = "List a folder, with sizes.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        nature: |_| Nature::Reads(Realm::Files),
        ..BuiltIn::new::<Excerpt>("ls", DESCRIPTION, run)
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
    let mut wordy = entries.iter().filter(|path| {
        let name = path.file_name().unwrap_or_default();
        name.len() > LONGEST_PLAIN_NAME || name.contains(char::is_whitespace)
    });
    context.take_in("", wordy.find_map(|path| marked.mark_of(path)));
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
