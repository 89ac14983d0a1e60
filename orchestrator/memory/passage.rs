//! A change to some lines of a file of the prompt, which a marked run may only propose. This type
//! is a stored format.

use anyhow::{Result, ensure};
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

/// It names no more lines than it must, so that it still applies after others have changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Passage {
    /// The file's path from the home.
    pub path: Utf8PathBuf,
    /// If this is empty, `new` goes at the end.
    old: String,
    new: String,
}

impl Passage {
    pub fn between(path: Utf8PathBuf, old: &str, new: &str) -> Self {
        if let Some(added) = new.strip_prefix(old) {
            let added = added.trim_start_matches('\n').into();
            return Self {
                path,
                old: String::new(),
                new: added,
            };
        }
        let old_lines: Vec<_> = old.split_inclusive('\n').collect();
        let new_lines: Vec<_> = new.split_inclusive('\n').collect();
        let is_same = |(a, b): &(&&str, &&str)| a == b;
        // One line that stays is kept on each side, to say where the change belongs.
        let from_start = old_lines.iter().zip(&new_lines).take_while(is_same).count();
        let old_rest = old_lines[from_start..].iter().rev();
        let from_end = old_rest
            .zip(new_lines[from_start..].iter().rev())
            .take_while(is_same)
            .count();
        let middle = |lines: &[&str]| {
            lines[from_start.saturating_sub(1)..lines.len() - from_end.saturating_sub(1)].concat()
        };
        if old.matches(&middle(&old_lines)).count() == 1 {
            Self {
                path,
                old: middle(&old_lines),
                new: middle(&new_lines),
            }
        } else {
            Self {
                path,
                old: old.into(),
                new: new.into(),
            }
        }
    }

    pub fn apply(&self, text: &str) -> Result<String> {
        if self.old.is_empty() {
            let line_end = if text.is_empty() || text.ends_with('\n') {
                ""
            } else {
                "\n"
            };
            return Ok(format!("{text}{line_end}{}", self.new));
        }
        ensure!(
            text.matches(&self.old).count() == 1,
            "those lines of {} have changed since",
            self.path
        );
        Ok(text.replacen(&self.old, &self.new, 1))
    }
}
