//! What a watch has seen in one place, and how much of that is its command's doing.

use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use camino::Utf8PathBuf;

use super::{Change, Recorded, Version};
use crate::home::Home;
use crate::text;

const MOST_LISTED: usize = 8;
/// A file system's clock may be this many seconds behind the machine's.
const LAG: i64 = 2;

pub struct Sighting {
    pub changes: Vec<Change>,
    /// When the watch began, as [`crate::clock::real_seconds`] gives it.
    pub began: i64,
    pub ignored_and_gone: Vec<Utf8PathBuf>,
    /// What was covered, and from now on is not.
    pub now_ignored: Vec<Utf8PathBuf>,
}

impl Sighting {
    /// A watch that a crash left open has also seen whatever was done until the restart. What
    /// changed after the command's time limit is someone else's work.
    pub fn within(mut self, home: &Home, limit: Duration) -> Self {
        let deadline = self.began + limit.as_secs().cast_signed() + LAG;
        self.changes.retain(|change| {
            let file = home.root().join(&change.path).symlink_metadata();
            file.map_or(true, |file| file.ctime() <= deadline)
        });
        self
    }

    pub fn add_to(mut self, recorded: &mut Recorded, home: &Home) {
        if !self.ignored_and_gone.is_empty() {
            let mut gap = format!(
                "A command deleted or moved what is ignored, and so was not kept: {}",
                text::listed(&self.ignored_and_gone, MOST_LISTED)
            );
            let moved = self.take_files_moved_from_ignored(home);
            if !moved.is_empty() {
                gap += &format!(". It may now be {}", text::listed(&moved, MOST_LISTED));
            }
            recorded.gaps.push(gap);
        }
        if !self.now_ignored.is_empty() {
            recorded.gaps.push(format!(
                "Whatever later commands did to these, which a command has made ignored: {}",
                text::listed(&self.now_ignored, MOST_LISTED)
            ));
        }
        recorded.files.append(&mut self.changes);
    }

    /// A new file with an old date, and a content that no covered file has lost, was moved out of
    /// an ignored place. To undo its creation would delete the only copy.
    fn take_files_moved_from_ignored(&mut self, home: &Home) -> Vec<Utf8PathBuf> {
        let lost: Vec<_> = self
            .changes
            .iter()
            .filter_map(|it| it.before.clone())
            .collect();
        let began = self.began;
        let moved = self.changes.extract_if(.., |change| {
            let file = home.root().join(&change.path).symlink_metadata();
            change.before.is_none()
                && file.is_ok_and(|file| file.is_file() && file.mtime() < began - LAG)
                && !lost
                    .iter()
                    .any(|old| Version::is_same(Some(old), change.after.as_ref()))
        });
        moved.map(|change| change.path).collect()
    }
}
