//! Earlier texts of the files that agents rewrite.

use std::cmp::Reverse;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use crate::home::Home;
use crate::id::Id;
use crate::store::{self, Staged};
use crate::text;

/// Stages a copy of a file as it is now, if it is there.
pub fn keep(home: &Home, file: &Utf8Path, id: Id) -> Result<Option<Staged>> {
    let copy = home
        .versions(file)
        .join(id.to_string())
        .with_extension(file.extension().unwrap_or_default());
    Staged::copy(home.root(), file, &copy, id)
}

/// Lists a file's versions, latest first. An id's time is when that text was replaced.
pub fn list(home: &Home, file: &Utf8Path) -> Result<Vec<(Id, Utf8PathBuf)>> {
    let mut copies: Vec<(Id, _)> = store::list(&home.versions(file))?
        .into_iter()
        .filter_map(|path| Some((path.file_stem()?.parse().ok()?, path)))
        .collect();
    copies.sort_by_cached_key(|(id, path)| {
        let modified = path.metadata().and_then(|file| file.modified()).ok();
        Reverse((id.time(), modified))
    });
    Ok(copies)
}

/// Puts a version back. The text that it replaces becomes a version too.
pub fn restore(home: &Home, file: &Utf8Path, copy: &Utf8Path) -> Result<()> {
    let content = text::read_bytes(copy)?;
    if let Some(kept) = keep(home, file, Id::fresh())? {
        kept.publish(home.root())?;
    }
    // If the file is a link, it stays one.
    let target = file.canonicalize_utf8().unwrap_or_else(|_| file.to_owned());
    store::replace(&target, content)
}
