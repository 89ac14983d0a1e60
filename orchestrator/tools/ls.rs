//! `ls`: what is in a folder.

use serde_json::Value;

use super::read::Page;
use super::{Action, BuiltIn, Context, Error, arguments, files};
use crate::store;

const DESCRIPTION: &str = "List a folder, with sizes.";

pub fn tool() -> BuiltIn {
    BuiltIn::new::<Page>("ls", DESCRIPTION, run)
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let page: Page = arguments::parse(written)?;
    let folder = files::readable(context, &page.path)?;
    if !folder.exists() {
        return Ok(Action::said(format!(
            "[There is nothing at {} yet.]",
            page.path
        )));
    }
    let entries = store::list(&folder)
        .map_err(|error| format!("Can't list {}: {}.", page.path, error.root_cause()))?;
    let line = |path: &camino::Utf8PathBuf| {
        let name = path.file_name().unwrap_or_default();
        match path.symlink_metadata() {
            Ok(entry) if entry.is_dir() => format!("{name}/\n"),
            Ok(entry) if entry.is_file() => format!("{name}  {} bytes\n", entry.len()),
            _ => format!("{name}\n"),
        }
    };
    Ok(Action::said(
        page.of(&entries.iter().map(line).collect::<String>())?,
    ))
}
