//! Keeping out of git the files that must never come back.
//!
//! A letter that the runtime wrote has an id, so it is known again if git puts it back. One that
//! was dropped by hand may have none, and would be a new request.

use anyhow::Result;

use crate::home::Home;
use crate::store;

const RULES: &str = "\
# Git gets a dropped request only once it has been taken. Before that, going back to a commit would drop it again.
/*/*
!/*/.*
!/*/*-from-*.json
.*.staged
";

/// The rules lie beside the inboxes, since the home's own `.gitignore` is the owner's. If the owner
/// has changed them, they stay as they are.
pub fn keep_drops_out_of_git(home: &Home) -> Result<()> {
    let path = home.inboxes().join(".gitignore");
    if !path.exists() {
        store::create(&path, RULES)?;
    }
    Ok(())
}
