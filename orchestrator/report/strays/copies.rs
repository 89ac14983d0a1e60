//! Files that are named as copies, and so are never taken, but that may be letters in their own
//! right. Two devices that each drop a `request.json` leave one of the two as a conflict copy.

use std::path::Path;

use anyhow::Result;
use camino::Utf8Path;
use chrono::Months;

use crate::clock::Time;
use crate::home::Home;
use crate::mailbox::Inbox;
use crate::store::{self, Leftover};
use crate::text;

/// Describes each copy in an inbox that no letter accounts for.
pub fn in_inbox(home: &Home, inbox: &Inbox) -> Result<Vec<String>> {
    let mut problems = Vec::new();
    for path in store::list_with_leftovers(&inbox.folder)? {
        let Some(copy) = Leftover::named(path.file_name().unwrap_or_default()) else {
            continue;
        };
        let doubt = match copy {
            Leftover::Temporary | Leftover::System => continue,
            Leftover::Backup { .. } => "a backup, but of no letter that came here",
            Leftover::Conflict { .. } => "a conflict copy, but no letter here says the same",
        };
        if !is_accounted_for(inbox, &path, &copy)? {
            problems.push(format!(
                "{} is not taken: it is named as {doubt}. Rename it to send it, or delete it",
                home.relative(&path)
            ));
        }
    }
    Ok(problems)
}

/// Describes each copy of a whole inbox that has letters in it.
pub fn of_inboxes(home: &Home) -> Result<Vec<String>> {
    let mut problems = Vec::new();
    for folder in store::list_with_leftovers(&home.inboxes())? {
        let copy = Leftover::named(folder.file_name().unwrap_or_default());
        let is_copy = matches!(
            copy,
            Some(Leftover::Conflict { .. } | Leftover::Backup { .. })
        );
        if is_copy && folder.is_dir() && !store::list(&folder)?.is_empty() {
            problems.push(format!(
                "{}/ is named as a copy of an inbox, so nothing in it is taken. Move what is new \
                 to the inbox itself, and delete the rest",
                home.relative(&folder)
            ));
        }
    }
    Ok(problems)
}

/// A backup is superseded by its original, whatever that says. A conflict copy must say the same.
fn is_accounted_for(inbox: &Inbox, path: &Utf8Path, copy: &Leftover) -> Result<bool> {
    let Ok(saved) = path.symlink_metadata().and_then(|file| file.modified()) else {
        // It has gone meanwhile.
        return Ok(true);
    };
    let says_the_same = |letter: &Path| match (text::read_bytes(letter), text::read_bytes(path)) {
        (Ok(original), Ok(copied)) => original == copied,
        _ => false,
    };
    let is_original = |name: &str, letter: &Path| {
        let is_backup = matches!(copy, Leftover::Backup { .. });
        copy.may_stem_from(name) && (is_backup || says_the_same(letter))
    };
    let pending = inbox.pending()?;
    if pending
        .iter()
        .any(|file| is_original(&file.name(), &file.path))
    {
        return Ok(true);
    }
    // The original may have been archived a while before the copy was made, but not long before.
    let saved = Time::from(saved);
    let since = saved.checked_sub_months(Months::new(1)).unwrap_or(saved);
    inbox.has_filed(since, |letter| {
        // A letter that the runtime delivered had its id in front from the start.
        let with_id = letter.path.file_name().unwrap_or_default();
        [letter.name(), with_id]
            .iter()
            .any(|name| is_original(name, letter.path.as_std_path()))
    })
}
