//! Keeping what `undo` needs within its bounds.

use std::cmp::Reverse;
use std::time::Duration;

use anyhow::Result;

use crate::content::Blob;
use crate::team::Team;
use crate::{clock, store};

/// The copies of a place where no command has run for this long are dropped.
const COPIES_STAY: Duration = Duration::from_hours(30 * 24);

/// Deletes the oldest kept contents until the rest fit their room, and copies that are not in use.
pub fn tidy(team: &Team) -> Result<()> {
    let home = &team.home;
    let mut kept = Vec::new();
    for path in store::list(&home.blobs())? {
        let blob = path.file_name().and_then(Blob::named);
        if blob.is_some_and(|blob| blob.is_for_undo())
            && let Ok(file) = path.metadata()
        {
            kept.push((Reverse(file.modified()?), file.len(), path));
        }
    }
    kept.sort();
    let mut total = 0;
    for (_, size, path) in kept {
        total += size;
        if total > team.settings.retention.undo.0 {
            store::remove(&path)?;
        }
    }

    for path in store::list(&home.copies())? {
        if clock::age_of_file(&path).is_some_and(|age| age > COPIES_STAY) {
            store::remove(&path)?;
        }
    }
    Ok(())
}
