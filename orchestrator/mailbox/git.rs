//! Dropped requests in a home that is kept in git, which must not run again when git puts them back.
//!
//! A letter that the runtime wrote has an id, so it is known again if git puts it back. One that
//! was dropped by hand may have none, and would be a new request.

use std::path::Path;

use anyhow::Result;

use crate::home::Home;
use crate::id::{Digest, Id};
use crate::sandbox::git;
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

/// Whether git is changing the files around this one, and so can't yet say which are its own.
pub fn is_git_at_work(file: &Path) -> bool {
    file.ancestors()
        .any(|folder| folder.join(".git/index.lock").exists())
}

/// An id for a dropped file that git has in spite of the rules, which is the same each time that git
/// puts it back. The same bytes that anything else writes there are a new request, and get none.
pub fn id_in_git(file: &Path) -> Option<Id> {
    file.ancestors()
        .find(|folder| folder.join(".git").exists())?;
    let entry = git::about_file(
        &["ls-files", "--error-unmatch", "--stage", "--full-name"],
        file,
    )?;
    // This goes by the file's inode and times, so it fails for a copy that git didn't make.
    git::about_file(&["diff-files", "--quiet"], file)?;
    let commit = git::about_file(&["rev-list", "--max-count=1", "HEAD"], file).unwrap_or_default();
    Some(Digest::of([entry, commit].concat()).id())
}
