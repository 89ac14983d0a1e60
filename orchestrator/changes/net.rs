//! What many changes come to, file by file.

use std::collections::BTreeMap;

use super::{Change, Kind, Version};
use crate::home::Home;
use crate::text;

/// The changes to one path, with those that follow on from each other joined into one. There are
/// several only if someone else changed the file in between.
pub struct FileHistory {
    earlier: Vec<Change>,
    pub latest: Change,
}

/// Takes changes in the order in which they were made, and gives the files in the order of their
/// paths. One that ended as it began is left out.
pub fn by_file<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Vec<FileHistory> {
    let mut by_path = BTreeMap::<_, Vec<Change>>::new();
    let mut previous = BTreeMap::new();
    for change in changes {
        // A step that is redone after a crash records its change again.
        if previous.insert(&change.path, change) == Some(change) {
            continue;
        }
        let joined = by_path.entry(&change.path).or_default();
        match joined.last_mut() {
            Some(last) if Version::is_same(last.after.as_ref(), change.before.as_ref()) => {
                last.after.clone_from(&change.after);
            }
            _ => joined.push(change.clone()),
        }
    }
    let histories = by_path.into_values().filter_map(|mut earlier| {
        earlier.retain(|it| !Version::is_same(it.before.as_ref(), it.after.as_ref()));
        let latest = earlier.pop()?;
        Some(FileHistory { earlier, latest })
    });
    histories.collect()
}

impl FileHistory {
    /// A folder that comes or goes is no change worth showing.
    pub fn kind(&self) -> Option<Kind> {
        let first = self.earlier.first().unwrap_or(&self.latest);
        let is_file = |version: &Option<Version>| !matches!(version, None | Some(Version::Folder));
        match (is_file(&first.before), is_file(&self.latest.after)) {
            (false, true) => Some(Kind::Created),
            (true, true) => Some(Kind::Modified),
            (true, false) => Some(Kind::Deleted),
            (false, false) => is_file(&self.latest.before).then_some(Kind::Deleted),
        }
    }

    pub fn was_changed_in_between(&self) -> bool {
        !self.earlier.is_empty()
    }

    /// The changes as `diff -u` shows them, or why they can't be shown.
    pub fn diff(&self, home: &Home) -> String {
        let all = self.earlier.iter().chain([&self.latest]);
        let diffs: Vec<_> = all.map(|change| diff(home, change)).collect();
        diffs.join("[Something else changed the file here.]\n")
    }
}

fn diff(home: &Home, change: &Change) -> String {
    let content = |version: &Option<Version>| match version {
        Some(version) => version.content(home),
        None => Ok(Vec::new()),
    };
    let (old, new) = match (content(&change.before), content(&change.after)) {
        (Ok(old), Ok(new)) => (old, new),
        (Err(why), _) => return format!("[The old content {why}.]\n"),
        (_, Err(why)) => return format!("[The new content {why}.]\n"),
    };
    match (text::decode(&old), text::decode(&new)) {
        (Ok(old), Ok(new)) if old != new => text::diff(change.path.as_str(), &old, &new),
        (Ok(old), Ok(_)) if old.is_empty() => "[It is empty.]\n".into(),
        (Ok(_), Ok(_)) => "[Only its mode, its encoding or its line ends differ.]\n".into(),
        _ => format!(
            "[It is not text. It went from {} to {} bytes.]\n",
            old.len(),
            new.len()
        ),
    }
}
