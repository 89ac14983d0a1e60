//! Folders whose files are named by ids.

use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};
use camino::Utf8Path;

use crate::id::Id;

/// Goes through the ids that name a folder's files. The folder may hold years of them, so it is never
/// held in memory.
pub fn for_each_id_in(folder: &Utf8Path, mut take: impl FnMut(Id)) -> Result<()> {
    let unlistable = || format!("can't list {folder}");
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        listed => listed.with_context(unlistable)?,
    };
    for entry in entries {
        let name = entry.with_context(unlistable)?.file_name();
        let stem = Path::new(&name).file_stem().and_then(OsStr::to_str);
        if let Some(Ok(id)) = stem.map(str::parse) {
            take(id);
        }
    }
    Ok(())
}
