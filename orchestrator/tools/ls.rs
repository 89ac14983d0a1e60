//! `ls`: what is in a folder.

use serde_json::Value;

use super::read::{PAGE, Page};
use super::{Action, Context, Error, Tool, arguments, files};
use crate::store;

pub const TOOL: Tool = Tool {
    name: "ls",
    description: "List a folder, with sizes.",
    parameters: PAGE,
    run,
    ..Tool::USUAL
};

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let page: Page = arguments(written)?;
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
