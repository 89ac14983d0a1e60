//! Letters in a home that is kept in git, which must neither take them away nor make them run
//! again.
//!
//! A letter that the runtime wrote has an id, so it is known again if git puts it back. One that
//! was dropped by hand may have none, and would be a new request.

use std::path::Path;

use anyhow::Result;

use crate::home::Home;
use crate::id::{Digest, Id};
use crate::sandbox::git;
use crate::store;

/// The file ignores itself, so that `git clean` leaves it.
const RULES: &str = "\
# Git gets an agent's letter only once it is done or has failed. Before that, cleaning up would
# take it away, and going back to a commit would drop it again.
/.gitignore
/*/*
!/*/.done
!/*/.failed
!/user/*.json
.*.staged
";

/// The rules lie beside the inboxes, since the home's own `.gitignore` is the owner's. If the owner
/// has changed them, they stay as they are.
pub fn keep_open_letters_out_of_git(home: &Home) -> Result<()> {
    let path = home.inboxes().join(".gitignore");
    if !path.exists() {
        store::create(&path, RULES)?;
    }
    Ok(())
}

/// Whether git is changing the files around this one, and so can't yet say which are its own.
pub fn is_git_at_work(file: &Path) -> bool {
    is_in_a_repository(file) && git::index_lock(file).is_some_and(|lock| lock.exists())
}

/// An id for a dropped file that git has in spite of the rules, which is the same each time that
/// git puts it back. The same bytes that anything else writes there are a new request, and get
/// none.
pub fn id_in_git(file: &Path) -> Option<Id> {
    if !is_in_a_repository(file) {
        return None;
    }
    let entry = git::about_file(
        &["ls-files", "--error-unmatch", "--stage", "--full-name"],
        file,
    )?;
    // This goes by the file's inode and times, so it fails for a copy that git has not looked at.
    git::about_file(&["diff-files", "--quiet"], file)?;
    Some(Digest::of(entry).id())
}

fn is_in_a_repository(file: &Path) -> bool {
    file.ancestors().any(|folder| folder.join(".git").exists())
}
